"""The picture whose style is wanted."""
