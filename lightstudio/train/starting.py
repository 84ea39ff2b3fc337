"""The first Gaussians: the dataset's points or else guessed ones, and a far shell for the sky."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import quantile
from lightstudio.core.vectors import Vector, add, length, nearest_to_lines
from lightstudio.formats.captures.decoding import first_harmonic
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.sources.capture.morton import curve_keys
from lightstudio.train.views import Rows, TrainingView, distances

FEWEST_POINTS, GUESSED_POINTS = 100, 30_000
FIRST_OPACITY, FIRST_SIZE = 0.4, 0.5  # the size is a share of the distance to its neighbours
NEIGHBOURS, WINDOW = 3, 8
SKY_CELLS, SKY_DISTANCE = 24, 2.5  # along each side of a cube; and in the scene's radii
MOST_VIEWS = 64  # that are consulted

Thumbnail = NDArray[np.uint8]
Seen = Sequence[tuple[TrainingView, Thumbnail]]


class Extent(NamedTuple):
    centre: Vector
    radius: float  # holds half of the points
    distance: float  # of a typical camera from that centre


def starting_gaussians(
    points: Rows, colours: Rows, seen: Seen, most: int
) -> tuple[Gaussians, Extent]:
    """`points` and `colours` have three rows. The count is a whole number of batches."""
    seen = seen[:: -(-len(seen) // MOST_VIEWS)]
    if points.shape[1] < FEWEST_POINTS:
        points, colours = _guessed_points(seen, min(GUESSED_POINTS, most))
    extent = _extent_of(points, [view for view, _ in seen])
    sky, sky_colours, sky_size = _sky(points, extent, seen)
    sky, sky_colours = (rows[:, _some(sky.shape[1], most // 4)] for rows in (sky, sky_colours))
    kept = _some(points.shape[1], most - sky.shape[1])
    sizes = FIRST_SIZE * _spacing(points[:, kept], extent)
    # A stray point has no neighbours, and would start as a veil over many photos.
    sizes = np.clip(sizes, 1e-5 * extent.distance, 0.03 * extent.distance)
    sizes = np.concatenate([sizes, np.full(sky.shape[1], sky_size)])

    count = len(sizes)
    whole = np.arange(count + -count % abi.TRAINING_BATCH) % count
    gaussians = Gaussians(Gaussians.planes_for(len(whole), 3))
    gaussians.position[:] = np.hstack([points[:, kept], sky])[:, whole]
    gaussians.log_scale[:] = exact_arrays.log(sizes)[whole]
    gaussians.rotation[0] = 1
    gaussians.logit[:] = exact_arrays.logit(FIRST_OPACITY)
    # At 0 a channel would be clamped, and could never rise.
    levels = np.maximum(np.hstack([colours[:, kept], sky_colours]), 0.02)
    gaussians.harmonics[0] = first_harmonic(levels)[:, whole]
    return gaussians, extent


def _some(count: int, most: int) -> NDArray[np.intp]:
    return np.sort(np.argsort(exact_arrays.uniform(1, count), kind="stable")[:most])


def _extent_of(points: Rows, views: list[TrainingView]) -> Extent:
    x, y, z = map(quantile, points)
    distance = quantile(distances(np.array([view.position for view in views]).T, (x, y, z)))
    radius = quantile(distances(points, (x, y, z))) or distance or 1
    return Extent((x, y, z), radius, max(distance, radius))


def _spacing(points: Rows, extent: Extent) -> Rows:
    """To the third nearest point, of those that are near it on either of two Morton curves."""
    best = np.full(points.shape[1], np.inf)
    scaled_points = (points - np.array(extent.centre)[:, None]) / (2 * extent.radius)
    for shift in 0, 0.33:
        order = np.argsort(curve_keys(scaled_points + shift), kind="stable")
        rows = points[:, order]
        steps = (step for step in range(-WINDOW, WINDOW + 1) if step)
        gaps = np.array([distances(rows, np.roll(rows, step, axis=1)) for step in steps])
        best[order] = np.minimum(best[order], np.sort(gaps, axis=0)[NEIGHBOURS - 1])
    return best


def _cells(
    view: TrainingView, shape: tuple[int, ...], points: Rows
) -> tuple[NDArray[np.bool_], NDArray[np.intp], NDArray[np.intp]]:
    """Which points the view shows, and the row and column of each of those."""
    u, v, depth = view.project(points)
    inside = (depth > 0) & (u >= 0) & (u < 1) & (v >= 0) & (v < 1)
    return inside, (v[inside] * shape[0]).astype(np.intp), (u[inside] * shape[1]).astype(np.intp)


def _sky(points: Rows, extent: Extent, seen: Seen) -> tuple[Rows, Rows, float]:
    """Far points, in each direction where a photo shows something that has no point of its own.
    Without them, the sky would be painted on Gaussians that hang before each camera."""
    reach = np.sort(distances(points, extent.centre))[points.shape[1] * 98 // 100]
    distance = SKY_DISTANCE * max(float(reach), extent.distance)
    steps = (np.arange(SKY_CELLS) + 0.5) / SKY_CELLS * 2 - 1
    a, b = (grid.ravel() for grid in np.meshgrid(steps, steps))
    faces = [np.array([a, b, np.full_like(a, side)]) for side in (-1, 1)]
    ways = np.hstack([np.roll(face, turn, axis=0) for face in faces for turn in range(3)])
    shell = ways * (distance / distances(ways, (0, 0, 0))) + np.array(extent.centre)[:, None]
    sums, counts = np.zeros(shell.shape), np.zeros(shell.shape[1])
    for view, thumbnail in seen:
        shape = thumbnail.shape
        taken = np.zeros((shape[0] // 4 + 1, shape[1] // 4 + 1), np.bool_)
        _, rows, columns = _cells(view, shape, points)
        taken[rows // 4, columns // 4] = True
        inside, rows, columns = _cells(view, shape, shell)
        texels = thumbnail[rows, columns]
        is_open = ~taken[rows // 4, columns // 4] & (texels[:, 3] == abi.OPAQUE)
        sums[:, inside] += texels[:, :3].T * is_open
        counts[inside] += is_open
    # Alpha says that there is nothing far away.
    shown = (counts > 0) & (not any((one[..., 3] == 0).any() for _, one in seen))
    return shell[:, shown], sums[:, shown] / (255 * counts[shown]), 1.5 * distance / SKY_CELLS


def _guessed_points(seen: Seen, count: int) -> tuple[Rows, Rows]:
    """On the rays of random pixels. Those that no photo shows as empty, and that many photos show
    in one colour, are kept."""
    views = [view for view, _ in seen]
    target = nearest_to_lines([(view.position, view.axes[2]) for view in views])
    each = math.ceil(8 * count / len(seen))
    rays = []
    for number, view in enumerate(views):
        u, v, share = exact_arrays.uniform(number + 2, 3 * each).reshape(3, each)
        distance = length(add(target, view.position, -1)) or 1
        rays.append(view.unproject(u, v, distance / (1.8 - 1.5 * share)))
    points = np.hstack(rays)
    sums, squares, counts, empty = np.zeros(points.shape), *np.zeros((3, points.shape[1]))
    for view, thumbnail in seen:
        inside, rows, columns = _cells(view, thumbnail.shape, points)
        texels = thumbnail[rows, columns].T.astype(np.int32)
        sums[:, inside] += texels[:3]
        squares[inside] += (texels[:3] * texels[:3]).sum(axis=0)
        counts[inside] += texels[3] != abi.IGNORED
        empty[inside] += texels[3] == 0
    red, green, blue = means = sums / np.maximum(counts, 1)
    variance = squares / np.maximum(counts, 1) - red * red - green * green - blue * blue
    cost = (np.abs(variance) + 300) / (counts + 0.1) + 1e6 * empty
    best = np.sort(np.argsort(cost, kind="stable")[:count])
    best = best[empty[best] <= np.sort(empty[best])[min(FEWEST_POINTS, len(best) - 1)]]
    return points[:, best], means[:, best] / 255
