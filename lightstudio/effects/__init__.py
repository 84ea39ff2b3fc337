"""Post effects: kernels that are compiled as a film renders, and their launch scripts."""
