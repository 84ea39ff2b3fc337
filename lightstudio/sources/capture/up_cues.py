"""Evidence that a direction is up. Each cue is at most 1, and negative if it suggests otherwise."""

import math

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import quantile
from lightstudio.core.records import record
from lightstudio.core.vectors import Vector, cross, direction, dot
from lightstudio.sources.capture.up_planes import MIN_PLANE_SHARE, THICKNESS
from lightstudio.sources.capture.up_sample import Floats, Sample, along, cells_of


@record
class Cues:
    stability: float  # it would stand on its lowest points, and not topple
    ground: float  # things stand on its level surfaces, and do not hang from them
    symmetry: float  # its sides match each other better than its top matches its bottom
    light: float  # it is brighter from above than from below
    detail: float  # it is sharper from above, since cameras seldom get underneath
    facing: float  # for the same reason, more of its normals point up than down

    @property
    def evidence(self) -> float:
        """Lighting or uneven camera coverage can bias the last four, so they count for half."""
        weaker = self.symmetry + self.light + self.detail + self.facing
        return self.stability + self.ground + weaker / 2


def cues_both_ways(sample: Sample, up: Vector) -> tuple[Cues, Cues]:
    """The cues for a direction, and for its opposite."""
    across = direction(cross(up, (1, 0, 0)), cross(up, (0, 1, 0)))
    x, y, height = (along(sample.position, axis) for axis in (across, cross(up, across), up))
    upwards = np.argsort(height, kind="stable")
    layers = _horizontal_layers(height[upwards])
    ground = math.fsum(min(4 * share, 1) * _supports(x, y, height - at) for at, share in layers)
    ground = min(max(ground, -1), 1)
    symmetry = _symmetry(x, y, height)
    top, bottom = _column_ends(x, y, upwards)
    light = _more_often_greater(sample.brightness[top], sample.brightness[bottom])
    detail = _more_often_greater(sample.fineness[top], sample.fineness[bottom])
    facing = dot(sample.facing, up)
    upright = _stability(x, y, height, [at for at, _ in layers])
    inverted = _stability(x, y, -height, [-at for at, _ in layers])
    return (
        Cues(upright, ground, symmetry, light, detail, facing),
        Cues(inverted, -ground, symmetry, -light, -detail, -facing),
    )


def _stability(x: Floats, y: Floats, height: Floats, levels: list[float]) -> float:
    """How far the base extends past the centre of mass on its worst side, relative to the width."""
    bases = [height < quantile(height, 0.005) + THICKNESS]
    # The ground need not be lowest: slopes, reflections and stray Gaussians can lie below it.
    for above in (height - level for level in levels):
        if 3 * np.count_nonzero(above < -THICKNESS) < np.count_nonzero(above > THICKNESS):
            bases.append(np.abs(above) <= THICKNESS)
    directions = [x, y, (x + y) * 0.7071, (x - y) * 0.7071]
    reach = max(
        min(quantile(side * row[base], 0.95) for row in directions for side in (1, -1))
        for base in bases
    )
    width = quantile(np.sqrt(x * x + y * y), 0.8)
    return min(max(reach / max(width, THICKNESS), -0.5), 1)


def _horizontal_layers(heights: Floats) -> list[tuple[float, float]]:
    """The height of each horizontal surface, and its share of the points. `heights` is sorted. A
    surface must exceed the layers next to it, which rules out walls."""
    edges = [np.searchsorted(heights, heights + n * THICKNESS) for n in (-1.5, -0.5, 0.5, 1.5)]
    below, within, above = np.diff(edges, axis=0)
    excess = (within - np.maximum(below, above)) / len(heights)
    layers = []
    while excess[best := int(np.argmax(excess))] > MIN_PLANE_SHARE:
        layers.append((float(heights[best]), float(excess[best])))
        excess[np.abs(heights - heights[best]) < 2 * THICKNESS] = 0
    return layers


def _supports(x: Floats, y: Floats, above: Floats) -> float:
    """Compares the points above a layer's middle with those below. The rim is ignored, because a
    box's walls and a table's legs would count there when upside down."""
    layer = np.abs(above) <= THICKNESS / 2
    x, y = x - quantile(x[layer], 0.5), y - quantile(y[layer], 0.5)
    distance = x * x + y * y
    close = (distance < quantile(distance[layer], 0.25)) & (np.abs(above) < 0.5)
    over, under = (int(np.count_nonzero(close & (side * above > THICKNESS))) for side in (1, -1))
    return (over - under) / max(over + under, len(x) / 50)


def _symmetry(x: Floats, y: Floats, height: Floats) -> float:
    counts = np.bincount(cells_of([x, y, height], 0.3), minlength=32**3).reshape(32, 32, 32)
    half_turned = int(np.abs(counts - counts[::-1, ::-1, :]).sum())
    mirrored = int(np.abs(counts - counts[:, :, ::-1]).sum())
    return (mirrored - half_turned) / len(x) / 2


def _column_ends(
    x: Floats, y: Floats, upwards: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The points seen from straight above, and those seen from below at the same places."""
    columns = cells_of([x, y], 0.12)[upwards].astype(np.int16)
    order = np.argsort(columns, kind="stable")
    starts = np.flatnonzero(np.diff(columns[order], prepend=-1))
    return upwards[order[np.roll(starts, -1) - 1]], upwards[order[starts]]


def _more_often_greater(a: Floats, b: Floats) -> float:
    return int(np.count_nonzero(a > b) - np.count_nonzero(a < b)) / len(a)
