"""A few thousand points that represent a capture's subject, normalised in position and scale."""

import math

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import total, uniform, weighted_quantile
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud
from lightstudio.render.gaussians import subject_frame
from lightstudio.render.gaussians.subject_frame import lengths

Floats = NDArray[np.float64]

_READ, _SAMPLE_SIZE, _MIN_POINTS = 32768, 6144, 64
_BACKGROUND = 5  # times the median distance from the middle


@identity_record
class Sample:
    """Points of equal weight. A property that the capture does not record is zero."""

    position: Floats  # from their mean, in units of their root-mean-square distance from it
    brightness: Floats
    fineness: Floats
    facing: Vector  # the mean of a point cloud's normals


def along(position: Floats, axis: Vector) -> Floats:
    return np.asarray(subject_frame.along((axis,), position)[0])


def mean_of(vectors: Floats) -> Vector:
    x, y, z = (total(row) / len(row) for row in vectors)
    return x, y, z


def cells_of(rows: Floats | list[Floats], width: float) -> NDArray[np.int64]:
    """A number for each point's cell, in a grid of 32 cells a side about the origin."""
    cells = np.zeros(len(rows[0]), np.int64)
    for row in rows:
        cells = 32 * cells + np.clip(np.floor(row / width) + 16, 0, 31).astype(np.int64)
    return cells


def sample_of(capture: Gaussians | PointCloud) -> Sample | None:
    """None if the capture has too few usable points."""
    # Sample at random, because a fixed stride could alias with a spatially sorted file.
    count = len(capture)
    rows = np.arange(count) if count <= _READ else (uniform(1, _READ) * count).astype(np.int64)
    position = capture.position[:, rows].astype(np.float64)
    opacity, log_size, brightness = _appearance(capture, rows)
    usable = np.flatnonzero((np.abs(position) < 1e100).all(axis=0) & (opacity > 1e-3))
    if len(usable) < _MIN_POINTS:
        return None
    subject = usable[_subject_among(position[:, usable], opacity[usable])]
    if len(subject) < _MIN_POINTS:
        return None

    # Weight by size, so that a floor of a few wide Gaussians counts beside a detailed object.
    ordered = np.sort(log_size[subject])
    small, large = ordered[len(subject) // 10], ordered[-len(subject) // 10]
    size = exact_arrays.exp(np.clip(log_size[subject], small, large) - large)
    running = np.cumsum(opacity[subject] * size)
    kept = min(_SAMPLE_SIZE, len(subject))
    drawn = subject[np.searchsorted(running, (np.arange(kept) + 0.5) / kept * running[-1])]

    centred = position[:, drawn] - np.array(mean_of(position[:, drawn]))[:, None]
    radius = math.sqrt(total(centred * centred) / kept)
    if radius == 0:
        return None
    facing = _mean_normal(capture, rows[drawn])
    return Sample(centred / radius, brightness[drawn], -log_size[drawn], facing)


def _appearance(
    capture: Gaussians | PointCloud, rows: NDArray[np.int64]
) -> tuple[Floats, Floats, Floats]:
    """Opacity, the logarithm of size, and brightness."""
    if isinstance(capture, PointCloud):
        nothing = np.zeros(len(rows))
        colour = np.zeros((3, len(rows))) if capture.color is None else capture.color[:, rows]
        return nothing + 1, nothing, nothing + colour[0] + colour[1] + colour[2]
    _, middle, longest = np.sort(_bounded(capture.log_scale[:, rows]), axis=0)
    red, green, blue = _bounded(capture.harmonics[0][:, rows])
    return exact_arrays.sigmoid(capture.logit[rows]), (middle + longest) / 2, red + green + blue


def _mean_normal(capture: Gaussians | PointCloud, rows: NDArray[np.int64]) -> Vector:
    if isinstance(capture, Gaussians) or capture.normal is None:
        return 0, 0, 0
    normal = _bounded(capture.normal[:, rows])
    return mean_of(normal / np.maximum(lengths(normal), 1e-9))


def _bounded(values: NDArray[np.float32]) -> Floats:
    return np.clip(np.nan_to_num(values.astype(np.float64)), -100.0, 100.0)


def _subject_among(position: Floats, opacity: Floats) -> NDArray[np.int64]:
    """The points that are neither distant background nor floating alone."""
    few = slice(None, None, 1 + len(opacity) // _SAMPLE_SIZE)
    middle = np.array([weighted_quantile(row[few], opacity[few], 0.5) for row in position])
    centred = position - middle[:, None]
    distance = lengths(centred)
    median = weighted_quantile(distance[few], opacity[few], 0.5)
    near = np.flatnonzero(distance < _BACKGROUND * median)
    cells = cells_of(centred[:, near], median * 0.4)
    return near[np.bincount(cells)[cells] > len(near) // 10_000]
