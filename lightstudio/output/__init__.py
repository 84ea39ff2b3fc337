"""Files out: video, stills, hashes, sheets and references."""
