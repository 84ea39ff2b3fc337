"""The photo style for a picture: its own pixels, warped through a layered depth image."""
