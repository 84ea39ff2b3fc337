"""Rotates spherical harmonics, with arithmetic that is the same on every machine."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.vectors import Vector, direction, dot

# Lebedev's 26 directions, to a cube's faces, edges and corners. They integrate polynomials of up
# to degree 7 over the sphere exactly, and a product of two harmonics has at most degree 6.
_WEIGHTS = {1: 1 / 21, 2: 4 / 105, 3: 9 / 280}
_QUADRATURE = [
    (direction((x, y, z)), 4 * math.pi * _WEIGHTS[x * x + y * y + z * z])
    for x, y, z in product((-1, 0, 1), repeat=3)
    if x or y or z
]


def _band(degree: int, towards: Vector) -> list[float]:
    """The real harmonics of degree 1 to 3, in the order and with the signs of INRIA's trainer."""
    x, y, z = towards
    xx, yy, zz = x * x, y * y, z * z
    if degree == 1:
        terms = [(3 / 4, -y), (3 / 4, z), (3 / 4, -x)]
    elif degree == 2:
        terms = [(15 / 4, x * y), (15 / 4, -y * z), (5 / 16, 3 * zz - 1)]
        terms += [(15 / 4, -x * z), (15 / 16, xx - yy)]
    else:
        terms = [(35 / 32, y * (yy - 3 * xx)), (105 / 4, x * y * z), (21 / 32, y * (1 - 5 * zz))]
        terms += [(7 / 16, z * (5 * zz - 3)), (21 / 32, x * (1 - 5 * zz))]
        terms += [(105 / 16, z * (xx - yy)), (35 / 32, x * (3 * yy - xx))]
    return [math.sqrt(norm / math.pi) * value for norm, value in terms]


def _wigner_matrix(degree: int, axes: tuple[Vector, Vector, Vector]) -> list[list[float]]:
    """Projects each rotated harmonic of a band onto the unrotated ones."""
    samples = []
    for towards, weight in _QUADRATURE:
        x, y, z = (dot(axis, towards) for axis in axes)
        samples.append((weight, _band(degree, towards), _band(degree, (x, y, z))))
    orders = range(2 * degree + 1)
    return [
        [math.fsum(weight * new[i] * old[j] for weight, new, old in samples) for j in orders]
        for i in orders
    ]


class HarmonicRotation:
    """`axes` are where x, y and z go. They are orthonormal, and may be mirrored."""

    def __init__(self, axes: tuple[Vector, Vector, Vector], degree: int) -> None:
        self._matrices = {band: _wigner_matrix(band, axes) for band in range(1, degree + 1)}

    def apply(self, harmonics: NDArray[np.float32]) -> None:
        """In place, to an array that is indexed by coefficient first."""
        for degree, matrix in self._matrices.items():
            band = harmonics[degree * degree : (degree + 1) * (degree + 1)]
            old = band.astype(np.float64)
            for row, weights in zip(band, matrix, strict=True):
                # Without the zeros' rounding errors, a half turn is exact.
                row[:] = sum(w * one for w, one in zip(weights, old, strict=True) if abs(w) > 1e-12)
