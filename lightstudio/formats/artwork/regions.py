"""The connected regions of a mask."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.pixels import Mask


def regions_of(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """Numbers the regions from 1, with 0 outside the mask. Also returns the highest number + 1."""
    starts = mask.copy()
    starts[:, 1:] &= ~mask[:, :-1]
    runs = np.cumsum(starts, dtype=np.int32).reshape(mask.shape) * mask
    joined = mask[:-1] & mask[1:] & (starts[:-1] | starts[1:])
    above, below = runs[:-1][joined], runs[1:][joined]
    root = np.arange(np.count_nonzero(starts) + 1, dtype=np.int32)
    while (apart := root[above] != root[below]).any():
        above, below = root[above[apart]], root[below[apart]]
        np.minimum.at(root, np.maximum(above, below), np.minimum(above, below))
        while not np.array_equal(root, further := root[root]):
            root = further
    roots, numbers = np.unique(root, return_inverse=True)
    return numbers.astype(np.int32)[runs], len(roots)


def count_in(regions: NDArray[np.int32], count: int, mask: Mask) -> NDArray[np.intp]:
    """How many of the mask's pixels each region has."""
    return np.bincount(regions[mask], minlength=count)
