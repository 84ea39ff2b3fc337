"""The weights that bring one axis of a frame's plane to another length."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Axis(NamedTuple):
    samples: int
    span: float  # of the whole picture, in samples. An odd size leaves chroma some over
    first: float = 0.5  # the place of the first sample's centre


def filter_for(
    axis: Axis, length: int, is_sharp: bool
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Each output's first sample, and a row of weights for each tap.

    The filter is Catmull-Rom's or a tent, as wide as the coarser of the two grids.
    """
    if axis == (length, length, 0.5):
        return np.arange(length, dtype=np.int32), np.ones((1, length), np.float32)
    step = axis.span / length
    centres, width = (np.arange(length) + 0.5) * step - axis.first, max(step, 1)
    reach = width * (2 if is_sharp else 1)
    starts, taps = np.floor(centres - reach).astype(np.int64) + 1, math.ceil(2 * reach)
    kept = min(taps, axis.samples)
    first = starts.clip(0, axis.samples - kept)
    weights, total = np.zeros((kept, length)), np.zeros(length)
    for place in starts + np.arange(taps)[:, None]:
        x = np.abs(place - centres) / width
        outer = ((2.5 - 0.5 * x) * x - 4) * x + 2
        cubic = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, np.where(x < 2, outer, 0))
        weight = cubic if is_sharp else np.maximum(1 - x, 0)
        # The border repeats.
        weights[place.clip(0, axis.samples - 1) - first, np.arange(length)] += weight
        total += weight
    return first.astype(np.int32), (weights / total).astype(np.float32)
