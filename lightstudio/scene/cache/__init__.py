"""Traced points, kept on disk between runs. It changes speed alone."""
