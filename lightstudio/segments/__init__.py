"""Long films in short segments, which can be kept for later and made on other machines."""
