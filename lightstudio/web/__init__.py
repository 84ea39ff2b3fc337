"""What runs in a browser: the preview, and a shot exported for a web page."""
