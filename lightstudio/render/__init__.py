"""Drawing and finishing frames."""
