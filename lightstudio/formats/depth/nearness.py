"""Converts a depth map's raw values to 16-bit nearness (normalised disparity) with no holes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FLAT = 40000  # the nearness that lies on the picture's own plane
MOST_HOLES = 0.25  # more zeros than this are a cut-out's background
SMALLEST_SKY = 0.05
LARGEST = 1e30

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def nearness_of(
    values: NDArray[Any], opaque: Flags, larger_is_farther: bool
) -> tuple[NDArray[np.uint16], float]:
    """Returns the nearness, and the share of the pixels that had a value."""
    with np.errstate(all="ignore"):
        depth = np.clip(values.astype(np.float64), -LARGEST, LARGEST)
    known = opaque & np.isfinite(values)
    infinite = opaque & (values == np.inf) & larger_is_farther
    if larger_is_farther and not _is_grey_levels(values, known) and _is_distance(depth[known]):
        # Nearness is 1 / distance, and a sensor writes 0 where it measured nothing.
        known &= depth > 0
        depth = 1 / np.maximum(depth, 1 / LARGEST)
    elif larger_is_farther:
        known &= ~_no_data(depth, known, zero=is_speckled(values == 0))
        depth = -depth
    else:
        known &= ~_no_data(depth, known, zero=True)
    known &= ~_outliers(depth, known)
    if not known.all():
        far, farthest = infinite | _sky(known), depth[known].min()
        depth[~known] = np.inf
        depth = np.where(far, farthest, _fill_rows(_fill_rows(depth).T).T)
        known |= far
    return _normalised(depth), np.count_nonzero(known) / known.size


def _is_scattered(flags: Flags) -> bool:
    """Whether the flags are mostly isolated pixels, not connected shapes."""
    count = int(np.count_nonzero(flags))
    return bool(
        np.count_nonzero(flags[:, 1:] != flags[:, :-1]) > 0.5 * min(count, flags.size - count)
    )


def is_speckled(flags: Flags) -> bool:
    """Whether the flags look like a sensor's holes, ragged and speckled, not like drawn shapes."""
    starts, ends = flags[:, 1:] & ~flags[:, :-1], flags[:, :-1] & ~flags[:, 1:]
    runs = int(np.count_nonzero(starts))
    specks = np.count_nonzero(starts[:, :-2] & (ends[:, 1:-1] | ends[:, 2:]))
    return bool(10 * specks > runs and runs * runs > 20 * np.count_nonzero(flags))


def _is_grey_levels(values: NDArray[Any], known: Flags) -> bool:
    """Whether it runs from black to white, so that 0 is its nearest level and not a hole."""
    if values.dtype.itemsize == 1:
        return True
    levels, black = values[known], known & (values == 0)
    if values.dtype.kind in "iu" and not (levels.astype(np.int64) % 257).any():
        return True  # 8 bits, saved as 16
    # A renderer's empty background is black too, and reaches the top.
    if not black.any() or 2 * np.count_nonzero(black[0]) > len(black[0]) or is_speckled(black):
        return False
    if values.dtype.kind == "f":
        return float(levels.max()) in (1, 255, 65535)
    return bool(levels.max() <= 65535 and ((levels > 32767) & (levels < 65535)).any())


def _sky(known: Flags) -> Flags:
    """A large hole that reaches the top edge."""
    from_top: Flags = np.logical_and.accumulate(~known, axis=0)
    is_large = np.count_nonzero(from_top) > SMALLEST_SKY * known.size
    return from_top & (is_large and not _is_scattered(known))


def _outliers(depth: Floats, known: Flags) -> Flags:
    """Isolated extreme values, if there are too many for `_normalised` to ignore."""
    ordered = np.sort(depth[known])
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    outliers: Flags = known & ((depth < low - 5 * (high - low)) | (depth > high + 5 * (high - low)))
    many = np.count_nonzero(outliers) >= depth.size // 200
    return outliers if high > low and many and _is_scattered(outliers) else np.zeros_like(known)


def _is_distance(values: Floats) -> bool:
    """Whether the values are true distances, not ones that were rescaled to start at 0."""
    positive = np.sort(values[values > 0])
    plenty = len(positive) > 0 and len(np.unique(values[values < 0])) <= 1
    return plenty and bool(20 * positive[len(positive) // 1000] > positive[len(positive) // 2])


def _no_data(depth: Floats, known: Flags, zero: bool) -> Flags:
    """Marks the pixels that hold a "no data" value far from all the others, such as -9999."""
    values, no_data = depth[known], np.zeros(depth.shape, bool)
    lowest, highest = values.min(), values.max()
    rest = values[(values > lowest) & (values < highest)]
    if len(rest) == 0 or (span := rest.max() - rest.min()) == 0:
        return no_data
    gap = rest.min() - lowest
    # Stereo writes 0 where it found no match, but in a painted map of few levels 0 is real.
    few = np.count_nonzero(values == 0) < MOST_HOLES * len(values)
    unmatched = zero and lowest == 0 and (few or _is_scattered(depth == 0))
    if gap > 10 * span or (unmatched and gap > span / 20 and len(np.unique(rest)) > 40):
        no_data |= depth == lowest
    if highest - rest.max() > 10 * span:
        no_data |= depth == highest
    return no_data


def _fill_rows(depth: Floats) -> Floats:
    """A hole takes the farther of its two ends: most holes are background that a subject hid."""
    known, columns = np.isfinite(depth), np.arange(depth.shape[1])
    before = np.maximum.accumulate(np.where(known, columns, 0), axis=1)
    after = np.minimum.accumulate(np.where(known, columns, columns[-1])[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(np.take_along_axis(depth, before, 1), np.take_along_axis(depth, after, 1))


def _normalised(depth: Floats) -> NDArray[np.uint16]:
    # A few wild values must not flatten everything else.
    ordered = np.sort(depth, axis=None)
    low, high = ordered[ordered.size // 200], ordered[-1 - ordered.size // 200]
    margin = (high - low) / 10 if high > low else np.inf
    low, high = max(low - margin, ordered[0]), min(high + margin, ordered[-1])
    if high <= low:
        return np.full(depth.shape, FLAT, np.uint16)
    nearness = (np.clip(depth, low, high) - low) / (high - low)
    return np.ascontiguousarray(np.rint(nearness * 65535), np.uint16)


def near_part(
    nearness: NDArray[np.uint16], share: float | None, seen: NDArray[np.uint16] | None = None
) -> NDArray[np.uint8]:
    """A soft mask of the nearest `share` of the depth's range. None uses Otsu's threshold, of the
    values that were `seen` if those are given."""
    judged = nearness if seen is None else seen
    limit = _otsu_threshold(judged) if share is None else round((1 - share) * 65535)
    return np.clip((nearness.astype(np.int32) - limit) // 8 + 255, 0, 255).astype(np.uint8)


def _otsu_threshold(nearness: NDArray[np.uint16]) -> int:
    """If the histogram has a gap, the threshold is in the middle of it."""
    counts = np.bincount(nearness.reshape(-1) >> 8, minlength=256)
    below, mass = np.cumsum(counts).astype(float), np.cumsum(counts * np.arange(256)).astype(float)
    apart = mass[-1] * below - mass * below[-1]
    variance = apart * apart / np.maximum(below * (below[-1] - below), 1)
    best = np.flatnonzero(variance == variance.max())
    return 256 * (int(best[0] + best[-1]) // 2 + 1) if variance.any() else 0
