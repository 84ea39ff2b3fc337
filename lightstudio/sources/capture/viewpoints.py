"""Searches a capture for its good views: at random or from its photos, and then near the best."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import total, uniform
from lightstudio.core.vectors import add, length, nearest_to_lines
from lightstudio.render.gaussians.region import UP, Aim
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.sources.capture.proxy import Proxy
from lightstudio.sources.capture.trial_views import Rater, Views, unit_rows

SCATTERED = 1024
NEAREST, SPAN = 0.2, 3.0  # of the distance at which a median Gaussian is resolved; a logarithm
PARENTS, CHILDREN = 48, 6
STRIDES = 0.25, 0.2, 0.15, 0.1  # of each round, in depths and in radians
STEEPEST = 0.94  # a sine, beyond which a level camera would spin
SUBJECT_RADIUS, GAP = 0.25, 0.06  # of a view's depth. Such a gap above a subject ends it
TOP = 0.97  # of a subject's Gaussians above the target, which leaves out a wall behind it
HEAD_AT, MOST_HEADROOM = 0.9, 0.45  # of the frame's upper half


class Rated(NamedTuple):
    positions: Rows
    forwards: Rows
    depths: Rows
    qualities: Rows

    def best(self, count: int, apart: float) -> NDArray[np.intp]:
        """Each differs from those before it by that many depths and radians together."""
        left = np.argsort(-self.qualities, kind="stable")
        kept: list[int] = []
        while len(left) and len(kept) < count:
            kept.append(first := left[0])
            moved, turned = (lengths(rows[:, left] - rows[:, [first]]) for rows in self[:2])
            left = left[moved / self.depths[first] + turned > apart]
        return np.array(kept, np.intp)

    def aims(self, chosen: NDArray[np.intp]) -> list[Aim]:
        positions, forwards = (rows[:, chosen].T.tolist() for rows in self[:2])
        parts = zip(positions, forwards, self.depths[chosen].tolist(), strict=True)
        return [Aim((x, y, z), add((x, y, z), ahead, depth)) for (x, y, z), ahead, depth in parts]


def _noise(seed: int, count: int) -> Rows:
    """Three rows, from -1 to 1."""
    return 2 * uniform(seed, 3 * count).reshape(3, count) - 1


def _tilted_at_most(forwards: Rows) -> Rows:
    x, y, z = unit_rows(forwards)
    y = np.clip(y, -STEEPEST, STEEPEST)
    x, _, z = unit_rows(np.stack([x + 1e-9, 0 * y, z])) * np.sqrt(1 - y * y)
    return np.stack([x, y, z])


def rated(rater: Rater, views: Views) -> Rated:
    views = views._replace(forwards=_tilted_at_most(views.forwards))
    qualities, seen = rater.rate(views)
    return Rated(*views, seen.depth, qualities)


def scattered(proxy: Proxy, count: int = SCATTERED) -> Views:
    """Each looks at a Gaussian, so that they gather where the detail is."""
    targets = proxy.samples[:, (uniform(1, count) * proxy.samples.shape[1]).astype(np.intp)]
    x, y, z = _noise(2, count)
    forwards = unit_rows(unit_rows(np.stack([x, 0 * y, z])) + (0.4 * y - 0.2) * np.eye(3)[:, [1]])
    distances = NEAREST * proxy.size / proxy.resolved * exact_arrays.exp(SPAN * uniform(3, count))
    return Views(targets - forwards * distances, forwards)


def refined(rater: Rater, found: Rated) -> Rated:
    for turn, stride in enumerate(STRIDES):
        parents = np.repeat(found.best(PARENTS, stride), CHILDREN)
        moved, turned = (stride * _noise(10 + 2 * turn + n, len(parents)) for n in range(2))
        positions = found.positions[:, parents] + moved * found.depths[parents]
        children = rated(rater, Views(positions, found.forwards[:, parents] + turned))
        found = Rated._make(map(np.hstack, zip(found, children, strict=True)))
    return found


def at_subject(aim: Aim, samples: Rows, shown: NDArray[np.bool_]) -> Aim:
    """Turned to the densest cluster of Gaussians that it shows, which is what was photographed."""
    if not shown.any():
        return aim
    radius = SUBJECT_RADIUS * aim.distance

    def closeness(offsets: Rows) -> Rows:
        return np.asarray(np.maximum(1 - lengths(offsets) / radius, 0))

    seeds = samples[:, shown]
    seeds = seeds[:, :: 1 + seeds.shape[1] // 64]
    densities = np.cumsum(closeness(samples[:, None] - seeds[:, :, None]), axis=1)[:, -1]
    centre = seeds[:, [np.argmax(densities)]]
    for _ in range(4):  # mean shift
        weights = closeness((samples - centre) / 1.5)
        centre = np.array([[total(row * weights) / total(weights)] for row in samples])
    x, y, z = centre[:, 0].tolist()
    turned = Aim(aim.position, (x, y, z))
    return turned if turned.distance > radius and abs(turned.forward[1]) < STEEPEST else aim


def at_common_point(aims: Sequence[Aim], photos: Views) -> list[Aim]:
    """Those that look near the point which is nearest to every photo's axis, turned to it."""
    positions, forwards = (map(tuple, rows.T.tolist()) for rows in photos)
    point = nearest_to_lines(list(zip(positions, forwards, strict=True)))
    is_near = (length(add(aim.target, point, -1)) < aim.distance / 2 for aim in aims)
    return [aim._replace(target=point) for aim in compress(aims, is_near)]


def with_headroom(aim: Aim, slope: float, samples: Rows) -> tuple[Aim, float]:
    """If its subject only just fails to fit, the top of the frame rises, and the bottom stays.
    `slope` is the tangent of half the vertical angle."""
    x, heights, z = samples - np.array(aim.target)[:, None]
    is_over = (lengths(np.stack([x, 0 * x, z])) < SUBJECT_RADIUS * aim.distance) & (heights > 0)
    heights = np.concatenate([[0], np.sort(heights[is_over]), [np.inf]])
    top = heights[int(TOP * np.argmax(np.diff(heights) > GAP * aim.distance))]
    rise = -aim.forward[1]
    level = math.sqrt(1 - rise * rise)
    missing = float(top * level / max(aim.distance - top * rise, 1e-9)) / HEAD_AT - slope
    if not 0 < missing < MOST_HEADROOM * slope:
        return aim, slope
    return aim._replace(
        target=add(aim.target, UP, missing / 2 * aim.distance / level)
    ), slope + missing / 2
