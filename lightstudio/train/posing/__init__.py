"""Finds the poses of bare photos, or of a video's frames, with COLMAP."""

from lightstudio.train.posing.posed import posed_dataset

__all__ = ["posed_dataset"]
