"""Keeps a signal's peaks apart, since over three flashes a second can cause seizures.

That is the limit of WCAG 2.3.1. Where peaks come faster, the highest stay.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

SPACING = Fraction(39, 100)  # seconds: just under a beat at 150 bpm

Onset = tuple[Fraction, float]


def spaced_onsets(onsets: Sequence[Onset], step: Fraction) -> list[int]:
    """The indices of those that stay."""
    hops = np.array([int(time / step) for time, _ in onsets], np.intp)
    return _highest(hops, np.array([strength for _, strength in onsets]), step)


def spaced_levels(levels: NDArray[np.float32], step: Fraction) -> NDArray[np.float32]:
    """Between two peaks that stay, a level only falls and then only rises. It is never raised."""
    if levels.ndim > 1:
        return np.stack([spaced_levels(column, step) for column in levels.T], axis=1)
    padded = np.pad(levels, 1)
    peaks = np.flatnonzero((levels > padded[:-2]) & (levels >= padded[2:]))
    kept = peaks[_highest(peaks, levels[peaks], step)].tolist()
    spaced, lowest = levels.copy(), np.minimum.accumulate
    for first, last in pairwise([0, *kept, len(levels) - 1]):
        part = levels[first : last + 1]
        spaced[first : last + 1] = np.maximum(lowest(part), lowest(part[::-1])[::-1])
    return spaced


def _highest(hops: NDArray[np.intp], heights: NDArray[np.floating], step: Fraction) -> list[int]:
    """From the highest down, each that is not too near one already taken. Ties go by time."""
    reach, places = math.ceil(SPACING / step) - 1, hops.tolist()
    is_near, taken = np.zeros(max(places, default=0) + 1, bool), []
    for index in np.argsort(-heights, kind="stable").tolist():
        if not is_near[hop := places[index]]:
            is_near[max(hop - reach, 0) : hop + reach + 1] = True
            taken.append(index)
    return sorted(taken)
