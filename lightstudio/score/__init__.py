"""The score: its model, its parsing, and the timeline it compiles to."""
