"""What a frame holds: clouds of points, a camera, lamps, transitions, notes and titles."""
