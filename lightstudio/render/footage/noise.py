"""How noisy a clip is."""

import math

import numpy as np
from numpy.typing import NDArray

SIDE = 12  # of the blocks that are compared
QUIETEST = 0.1  # the share of them that is taken to hold no motion
MOST = 12 / 255


def noise_between(one: NDArray[np.uint16], next_one: NDArray[np.uint16]) -> float:
    """The deviation of a colour from 0 to 1, given the planes of two frames in a row."""
    rows, columns = (side // SIDE for side in one.shape[1:])
    change = (one[:3].astype(np.int64) - next_one[:3])[:, : rows * SIDE, : columns * SIDE]
    blocks, cells = change.reshape(3, rows, SIDE, columns, SIDE), SIDE * SIDE
    # A change of light is no noise.
    spread = cells * np.square(blocks).sum(axis=(2, 4)) - np.square(blocks.sum(axis=(2, 4)))
    # Black bars say nothing about the rest. But if most of it is unchanged, the rest has moved.
    changed = np.sort((total := spread.sum(axis=0))[total > 0])
    if 2 * len(changed) <= total.size:
        return 0
    variance = int(changed[int(QUIETEST * len(changed))]) / (3 * cells * cells)
    return min(math.sqrt(variance / 2) / 65535, MOST)
