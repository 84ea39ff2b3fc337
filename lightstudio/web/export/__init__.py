"""A shot as a static folder, which a small WebGL player draws."""
