"""From a valid score to its timeline: times are resolved, defaults filled in and files found."""
