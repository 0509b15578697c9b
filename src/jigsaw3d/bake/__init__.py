"""From a Paint to the textures of an asset."""
