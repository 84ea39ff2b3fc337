"""Which way is up, and the orbit from which a trained capture looks right: one that stays near the
cameras of its photos."""

import math
from collections.abc import Sequence

import numpy as np

from lightstudio.core import exact
from lightstudio.core.vectors import Vector, add, cross, direction, dot, length, scaled, turned
from lightstudio.formats.captures.cameras import Orbit, View
from lightstudio.train.views import Rows, TrainingView, looked_at, middle_of, quantile, solved

STEP = 5  # degrees between the places of an orbit that are tried
NEAR_ENOUGH = 0.3  # to a photo's camera, in radii of the orbit
NARROWEST = 4  # degrees to each side
MOST_STARTS = 64


def up_of(views: Sequence[TrainingView]) -> Vector:
    """People tilt a camera up and down freely, but hold it level. So up is square to the cameras'
    right axes, and their own up only settles what that leaves open."""
    usual = direction(scaled(middle_of([view.axes[1] for view in views]), -1), (0, -1, 0))
    up, units = usual, [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]
    for _ in range(4):
        # A photo that was held on its side counts for little.
        rights = [
            (one, 1 / (1 + 10 * dot(one, up) * dot(one, up))) for one in (v.axes[0] for v in views)
        ]
        a, b, c = (
            add(middle_of([scaled(one, by * dot(one, unit)) for one, by in rights]), unit, 0.004)
            for unit in units
        )
        up = direction(solved((a, b, c), usual), usual)
    return up


def _pivot(view: TrainingView, common: Vector, points: Rows) -> Vector:
    """What all the cameras look at, if this one does too, or else what is in its middle."""
    u, v, depth = view.project(np.hstack([np.array(common)[:, None], points]))
    central = (np.abs(u - 0.5) < 0.25) & (np.abs(v - 0.5) < 0.25) & (depth > 0)
    depths = depth[1:][central[1:]]
    typical = quantile(depths) if len(depths) else abs(float(depth[0])) or 1
    if central[0] and 0.5 < depth[0] / typical < 1.5:
        return common
    return add(view.position, view.axes[2], typical)


def _around(offset: Vector, up: Vector, degrees: float) -> Vector:
    upwards = scaled(up, dot(offset, up))
    return add(upwards, turned(add(offset, upwards, -1), cross(up, offset), degrees)[0])


def _gaps(start: Vector, pivot: Vector, up: Vector, views: Sequence[TrainingView]) -> list[float]:
    """From each place of the orbit to the nearest camera that has the pivot in view."""
    offset = add(start, pivot, -1)
    showing = [
        add(view.position, pivot, -1)
        for view in views
        if dot(direction(add(pivot, view.position, -1), up), view.axes[2]) > 0.85
    ]
    x, y, z = np.array([*showing, offset]).T
    places = (_around(offset, up, angle) for angle in range(0, 360, STEP))
    squares = ((x - a) * (x - a) + (y - b) * (y - b) + (z - c) * (z - c) for a, b, c in places)
    return [math.sqrt(row.min()) / length(offset) for row in squares]


def _reach(gaps: list[float]) -> int:
    """How many steps there are to the last place that is about as near to a camera as any."""
    steps = next((step for step, gap in enumerate(gaps) if gap > NEAR_ENOUGH), len(gaps)) - 1
    while 0 < steps < len(gaps) - 1 and gaps[steps] > gaps[steps - 1]:
        steps -= 1
    return steps


def orbit_of(views: Sequence[TrainingView], points: Rows, origin: Vector) -> View:
    """The views are upright. The result is in the dataset's coordinates, and so has `origin`."""
    up, common, choices = up_of(views), looked_at(views), []
    for view in views[:: -(-len(views) // MOST_STARTS)]:
        pivot = _pivot(view, common, points)
        gaps, offset = _gaps(view.position, pivot, up, views), add(view.position, pivot, -1)
        ahead, back = _reach(gaps), _reach([gaps[0], *gaps[:0:-1]])
        span = min(ahead + back + 1, len(gaps))
        closeness = math.fsum(1 - gaps[step] / NEAR_ENOUGH for step in range(-back, ahead + 1))
        closeness *= span / (ahead + back + 1)
        # From straight above, an orbit only spins. From close by, it shows only a part.
        rise = dot(direction(offset), up)
        merit = (span + closeness) * (1.05 - rise * rise) * math.sqrt(length(offset))
        is_whole = span == len(gaps)
        arc = 180 if is_whole else max(STEP * (ahead + back) / 2, NARROWEST)
        offset = _around(offset, up, 0 if is_whole else STEP * (ahead - back) / 2)
        choices.append((merit, view.lens, pivot, offset, arc))
    _, lens, pivot, offset, arc = max(choices, key=lambda choice: choice[0])
    fov = 2 * exact.atan_degrees(lens.size[1] / 2 / lens.fy)
    position, forward = add(add(pivot, offset), origin), direction(scaled(offset, -1))
    aspect, orbit = lens.size[0] / lens.size[1], Orbit(length(offset), arc)
    return View("", position, forward, up, fov, aspect, orbit=orbit)
