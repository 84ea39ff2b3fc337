"""The live preview: a server on loopback, and its page."""
