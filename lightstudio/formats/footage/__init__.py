"""Clips: videos, animated pictures and numbered sequences, read one frame at a time."""
