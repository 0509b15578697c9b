"""Paint a 3D asset in the style of a picture."""
