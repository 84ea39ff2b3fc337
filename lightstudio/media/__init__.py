"""Files in: pictures, masks, depth maps and traced points, as arrays."""
