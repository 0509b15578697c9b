"""The surface of an asset, and what can be worked out from its shape."""
