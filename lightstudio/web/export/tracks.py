"""Values sampled at every frame, kept as the few keys that straight lines need."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FLOOR = 0.02  # of a track's peak, below which an error no longer counts relative to the value

Track = list[float] | dict[str, list[Any]]  # a constant, or frames and a row of values for each


def _short(value: float, digits: int) -> float:
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if rounded.is_integer() else rounded


def shortened(values: ArrayLike, digits: int = 5) -> list[float]:
    return [_short(value, digits) for value in np.ravel(values).tolist()]


def _keys(rows: NDArray[np.float64], allowed: NDArray[np.float64]) -> list[int]:
    """Splits each stretch where a straight line misses most, until none misses too much."""
    kept, stretches = {0, len(rows) - 1}, [(0, len(rows) - 1)]
    while stretches:
        first, last = stretches.pop()
        if last - first < 2:
            continue
        shares = np.arange(last - first + 1)[:, None] / (last - first)
        line = rows[first] + (rows[last] - rows[first]) * shares
        misses = np.abs(rows[first : last + 1] - line).max(axis=1) / allowed[first : last + 1]
        if misses[worst := int(misses.argmax())] > 1:
            kept.add(first + worst)
            stretches += (first, first + worst), (first + worst, last)
    return sorted(kept)


def track_of(samples: ArrayLike, tolerance: float = 2e-4) -> Track:
    """`samples` has a number or a row for each frame, and `tolerance` is a share of its size."""
    rows = np.asarray(samples, np.float64)
    rows = rows.reshape(len(rows), -1)
    sizes = np.abs(rows).max(axis=1, initial=1e-30)
    allowed, digits = tolerance * np.maximum(sizes, FLOOR * sizes.max()), 5 - 2 * (tolerance > 0.01)
    rows = np.where(np.abs(rows) < allowed[:, None] / 100, 0, rows)
    if (np.abs(rows - rows[0]) <= allowed[:, None]).all():
        return shortened(rows[0], digits)
    keys = _keys(rows, allowed)
    return {"at": keys, "values": [shortened(rows[key], digits) for key in keys]}
