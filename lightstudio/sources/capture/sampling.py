"""Samples a capture's Gaussians, and turns their own axes into the capture's."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import uniform
from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians, PointCloud
from lightstudio.render.gaussians.subject_frame import Rows


def sample_of(capture: Gaussians | PointCloud, count: int) -> tuple[NDArray[np.intp], Rows]:
    """A stratified random sample of indices, and their opacities."""
    chosen = np.arange(len(capture))
    if len(capture) > count:
        chosen = ((np.arange(count) + uniform(0, count)) * (len(capture) / count)).astype(np.intp)
    if isinstance(capture, PointCloud):
        return chosen, np.ones(len(chosen))
    return chosen, exact_arrays.sigmoid(capture.logit[chosen]) + 1e-9


def from_own_axes(gaussians: Gaussians, chosen: NDArray[np.intp], vectors: Rows) -> Rows:
    """Rotates vectors from each Gaussian's local axes to the capture's."""
    (x, y, z), (w, i, j, k) = vectors, gaussians.rotation[:, chosen].astype(np.float64)
    twice = 2 / np.maximum(w * w + i * i + j * j + k * k, 1e-30)
    a, b, c = j * z - k * y, k * x - i * z, i * y - j * x
    parts = w * a + j * c - k * b, w * b + k * a - i * c, w * c + i * b - j * a
    return np.asarray(vectors + twice * np.stack(parts))


def colours_of(gaussians: Gaussians, chosen: NDArray[np.intp]) -> Rows:
    first = gaussians.harmonics[0][:, chosen].astype(np.float64)
    return np.asarray(np.clip(0.5 + HARMONIC_0 * first, 0, 1))
