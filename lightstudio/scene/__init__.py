"""What a frame holds: clouds of points, a camera and a lamp."""
