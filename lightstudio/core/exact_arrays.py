"""Array maths that is the same on every CPU, which NumPy's exp, log, sum and random are not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightstudio.core.exact import LN2


def exp(powers: ArrayLike) -> NDArray[np.float64]:
    """The relative error is under 10^-10. Powers are clamped to between -700 and 700."""
    doublings = np.clip(np.asarray(powers, np.float64), -700, 700) / LN2
    whole = np.rint(doublings)
    x, series = (doublings - whole) * LN2, np.ones_like(doublings)
    for divisor in range(9, 0, -1):
        series = 1 + series * x / divisor
    return np.asarray(np.ldexp(series, np.nan_to_num(whole).astype(np.int32)))


def log(values: ArrayLike) -> NDArray[np.float64]:
    """The error is under 10^-10. 0 gives minus infinity and negatives give NaN, with no warning."""
    given = np.asarray(values, np.float64)
    usual = (given > 0) & (given < np.inf)
    mantissa, exponent = np.frexp(np.where(usual, given, 1))
    low = mantissa < 0.7071
    mantissa = np.where(low, 2 * mantissa, mantissa)
    t, series = (mantissa - 1) / (mantissa + 1), np.zeros_like(given)
    for n in range(13, 0, -2):
        series = 1 / n + series * t * t
    special = np.where(given == 0, -np.inf, np.where(given > 0, np.inf, np.nan))
    return np.where(usual, (exponent - low) * LN2 + 2 * t * series, special)


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    return 1 / (1 + exp(-np.asarray(logits, np.float64)))


def logit(probabilities: ArrayLike) -> NDArray[np.float64]:
    """0 and 1 give the infinities."""
    given = np.asarray(probabilities, np.float64)
    return log(given) - log(1 - given)


def total(values: ArrayLike) -> float:
    """A sum that always adds in the same order, which numpy.sum does not promise."""
    running = np.cumsum(np.asarray(values), dtype=np.float64)
    return float(running[-1]) if running.size else 0.0


def quantile(values: NDArray[Any], share: float = 0.5) -> float:
    return float(np.sort(values)[int(len(values) * share)])


def weighted_quantile(values: NDArray[Any], weights: NDArray[Any], share: float) -> float:
    order = np.argsort(values, kind="stable")
    # A running sum always adds in the same order, which numpy.sum does not promise.
    running = np.cumsum(weights[order], dtype=np.float64)
    return float(values[order[np.searchsorted(running, share * running[-1])]])


def uniform(seed: int, count: int) -> NDArray[np.float64]:
    """Values in [0, 1), from SplitMix64's mixing function."""
    words = np.arange(count, dtype=np.uint64) + np.uint64((seed * 0x9E3779B97F4A7C15 + 1) % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return (words >> np.uint64(11)) / 2**53


WHITE = 255 * 16


def _box_mean(values: NDArray[np.int32], radius: int) -> NDArray[np.int32]:
    """A moving average along each row. The result is longer by `radius` at both ends."""
    width, (rows, length) = 2 * radius + 1, values.shape
    running = np.zeros((rows, length + 2 * width - 1), np.int32)
    running[:, width : width + length] = values
    np.cumsum(running, axis=1, out=running)
    means = running[:, width:] - running[:, :-width]
    means //= np.int32(width)
    return means


def box_blur(levels: NDArray[np.uint8], radius: int) -> NDArray[np.int32]:
    """Blurs twice, and scales to between 0 and WHITE. Each side grows by twice the radius."""
    blurred = levels.astype(np.int32) * (WHITE // 255)
    for _ in range(4):
        blurred = _box_mean(blurred.T, radius)
    return blurred


def distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `np.unique`, whose first call imports masked arrays, which takes 20 ms."""
    ordered = np.sort(values, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
