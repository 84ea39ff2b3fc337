"""Moves Gaussians by an affine transform: their positions, shapes and harmonics."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.records import record
from lightstudio.core.vectors import Vector, add, cross, dot, length, scaled
from lightstudio.formats.captures.decoding import is_far_from_origin, slices
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.harmonics import HarmonicRotation

Axes = tuple[Vector, Vector, Vector]
Rows = NDArray[np.float64]

UNIT_AXES: Axes = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_FLATTEST = -40  # a log scale; a flat Gaussian needs some thickness to keep its normal
_SWEEPS = 6  # Jacobi's method converges quadratically, and three columns need about four


@record
class Transform:
    axes: Axes = UNIT_AXES  # the matrix's columns
    offset: Vector = (0.0, 0.0, 0.0)

    def vector(self, given: Vector) -> Vector:
        x, y, z = self.axes
        return add(add(scaled(x, given[0]), y, given[1]), z, given[2])

    def after(self, first: Self) -> Self:
        x, y, z = map(self.vector, first.axes)
        return replace(self, axes=(x, y, z), offset=add(self.vector(first.offset), self.offset))

    @property
    def determinant(self) -> float:
        return _determinant(self.axes)

    @property
    def is_finite(self) -> bool:
        return all(length(vector) < 1e30 for vector in (*self.axes, self.offset))

    @property
    def is_invertible(self) -> bool:
        x, y, z = map(length, self.axes)
        return min(x, y, z) > 1e-30 and abs(self.determinant) > 1e-9 * x * y * z


def _determinant(axes: Axes) -> float:
    return dot(axes[0], cross(axes[1], axes[2]))


def transformed(gaussians: Gaussians, transform: Transform) -> Gaussians:
    """The result reuses the memory of `gaussians`. The transform must be invertible."""
    if transform == Transform():
        return gaussians
    position = np.empty((3, len(gaussians)))
    axes, offset = np.array(transform.axes)[:, :, None], np.array(transform.offset)[:, None]
    for part in slices(len(gaussians)):
        position[:, part] = _times(axes, gaussians.position[:, part]) + offset
    gaussians.planes[:3] = position
    if transform.axes != UNIT_AXES:
        _transform_shapes(gaussians, transform)
    return replace(gaussians, precise=position if is_far_from_origin(position) else None)


def _transform_shapes(gaussians: Gaussians, transform: Transform) -> None:
    axes, turn = transform.axes, _nearest_orthonormal(transform.axes)
    size = length(axes[0])
    is_uniform = all(
        length(add(a, b, -size)) < 1e-6 * size for a, b in zip(axes, turn, strict=True)
    )
    # A Gaussian is symmetric about its centre, so a mirror acts on it as its negative does.
    quaternion = _quaternions(np.array(turn)[:, :, None] * (1 if transform.determinant > 0 else -1))
    harmonic_rotation = HarmonicRotation(turn, gaussians.degree)
    for part in slices(len(gaussians)):
        log_scale, rotation = gaussians.log_scale[:, part], gaussians.rotation[:, part]
        if is_uniform:
            log_scale += exact_arrays.log(size)
            rotation[:] = quaternion_product(quaternion, rotation.astype(np.float64))
        else:
            log_scale[:], rotation[:] = _stretched(log_scale, rotation, axes)
        harmonic_rotation.apply(gaussians.harmonics[:, :, part])


def _nearest_orthonormal(axes: Axes) -> Axes:
    """The polar decomposition's first factor, by averaging with the inverse's transpose."""
    for _ in range(300):
        (x, y, z), share = axes, 0.5 / _determinant(axes)
        before = axes
        axes = (
            add(scaled(x, 0.5), cross(y, z), share),
            add(scaled(y, 0.5), cross(z, x), share),
            add(scaled(z, 0.5), cross(x, y), share),
        )
        if max(length(add(a, b, -1)) for a, b in zip(axes, before, strict=True)) < 1e-12:
            break
    return axes


def _times(axes: Rows, rows: NDArray[Any]) -> Rows:
    return np.asarray(axes[0] * rows[0] + axes[1] * rows[1] + axes[2] * rows[2])


def _dot(a: Rows, b: Rows) -> Rows:
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def quaternion_product(first: Rows, second: Rows) -> Rows:
    """Both are rows of w, x, y and z."""
    (a, b, c, d), (w, x, y, z) = first, second
    return np.array(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ]
    )


def normalised(quaternions: NDArray[Any]) -> Rows:
    """A quaternion of no length becomes the identity."""
    w, x, y, z = rows = quaternions.astype(np.float64)
    size = np.sqrt(w * w + x * x + y * y + z * z)
    return np.where(size == 0, [[1.0], [0.0], [0.0], [0.0]], rows / np.where(size == 0, 1, size))


def axes_of(quaternions: NDArray[Any]) -> Rows:
    """Rotation matrices, indexed by column, row and quaternion."""
    w, x, y, z = normalised(quaternions)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)],
            [2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)],
            [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def _quaternions(axes: Rows) -> Rows:
    """The inverse of `axes_of`. Each choice is a multiple of it, and the longest is the safest."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    choices = np.array(
        [
            [1 + xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz],
        ]
    )
    return normalised(np.choose(choices.diagonal().argmax(axis=1), choices))


def _stretched(
    log_scale: NDArray[np.float32], rotation: NDArray[np.float32], axes: Axes
) -> tuple[Rows, Rows]:
    """An uneven scale shears a Gaussian's axes. One-sided Jacobi rotations make them orthogonal
    again and keep the covariance, where LAPACK's result would differ between CPUs."""
    scales = exact_arrays.exp(np.clip(log_scale, _FLATTEST, -_FLATTEST))
    matrix = np.array(axes)[:, :, None]
    columns = [_times(matrix, axis * s) for axis, s in zip(axes_of(rotation), scales, strict=True)]
    for i, j in [(0, 1), (0, 2), (1, 2)] * _SWEEPS:
        a, b = columns[i], columns[j]
        gap, overlap = _dot(b, b) - _dot(a, a), 2 * _dot(a, b)
        divisor = gap + np.copysign(np.sqrt(gap * gap + overlap * overlap), gap)
        tangent = overlap / np.where(divisor == 0, 1, divisor)
        cosine = 1 / np.sqrt(1 + tangent * tangent)
        columns[i], columns[j] = cosine * (a - tangent * b), cosine * (b + tangent * a)
    sizes = np.sqrt([_dot(column, column) for column in columns])
    x, y = columns[0] / sizes[0], columns[1] / sizes[1]
    z = np.roll(x, -1, 0) * np.roll(y, 1, 0) - np.roll(x, 1, 0) * np.roll(y, -1, 0)
    new_log_scale = np.where((log_scale < np.inf).all(axis=0), exact_arrays.log(sizes), np.nan)
    return new_log_scale, _quaternions(np.array([x, y, z]))
