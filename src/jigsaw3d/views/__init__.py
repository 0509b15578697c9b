"""Pictures of an asset from known cameras: drawing them, storing them, and turning them into a Paint."""
