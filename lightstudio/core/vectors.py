"""Sizes and vectors. Sums are written out, since NumPy's products change with the CPU."""

import math
from collections.abc import Sequence

from lightstudio.core import exact

Size = tuple[int, int]
Vector = tuple[float, float, float]
Place = tuple[float, float]


def add(a: Vector, b: Vector, times: float = 1) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


def direction(*choices: Vector) -> Vector:
    """The unit vector of the first choice that has a length."""
    for a in choices:
        if (size := length(a)) > 1e-9:
            return scaled(a, 1 / size)
    raise ValueError("no choice has a length")


def turned(a: Vector, b: Vector, degrees: float) -> tuple[Vector, Vector]:
    """Two perpendicular axes, turned in their plane from `a` towards `b`."""
    if not degrees:
        return a, b
    cos, sin = exact.cos_degrees(degrees), exact.sin_degrees(degrees)
    (ax, ay, az), (bx, by, bz) = a, b
    return (
        (ax * cos + sin * bx, ay * cos + sin * by, az * cos + sin * bz),
        (bx * cos - sin * ax, by * cos - sin * ay, bz * cos - sin * az),
    )


def solved(columns: tuple[Vector, Vector, Vector], sums: Vector) -> Vector:
    """Three linear equations, by Cramer's rule."""
    a, b, c = columns
    parts = dot(sums, cross(b, c)), dot(sums, cross(c, a)), dot(sums, cross(a, b))
    return scaled(parts, 1 / dot(a, cross(b, c)))


def middle_of(positions: Sequence[Vector]) -> Vector:
    x, y, z = (math.fsum(column) / len(positions) for column in zip(*positions, strict=True))
    return x, y, z


def nearest_to_lines(lines: Sequence[tuple[Vector, Vector]]) -> Vector:
    """Each is a start and a direction. Where they are parallel, it is pulled ahead of them."""
    spread = max(length(add(start, lines[0][0], -1)) for start, _ in lines) or 1

    def across(way: Vector, vector: Vector) -> Vector:
        return add(vector, way, -0.999 * dot(vector, way))

    units = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    a, b, c = (middle_of([across(way, unit) for _, way in lines]) for unit in units)
    ahead = [across(way, add(start, way, 2 * spread)) for start, way in lines]
    return solved((a, b, c), middle_of(ahead))
