"""What the first points of a cloud say about it: where its subject is, and how bright.

Any prefix samples the whole picture, so these hold for every number of points.
"""

import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector
from lightstudio.formats.points import Points, linear_levels
from lightstudio.render.gaussians.subject_frame import SubjectFrame

HIGHLIGHT = 1.7  # the linear light that a subject's bright parts are brought towards
TRUE_GAIN = 2.7  # at which a picture's points show about its own tones
DARKEST_SKIN, PALEST_SKIN = 0.35, 1.25  # the light of its bright parts
PORTRAIT, DIMMEST_FOR_SKIN = 0.06, 0.4  # from this share of skin, the gain may fall to that share
BRIGHTEST_TYPICAL = 0.7  # the light of a subject's median
THIN, THIN_BOOST = 0.25, 2.2  # lines that cover less of a picture than this get that much more
# Emphases above which a point is no backdrop, stands out in depth, and is skin: see grade.h.
LIT, FIGURE, FACE = 0.22, 1.15, 1.45
FEWEST_ON_SKIN = 8
NEIGHBOURS = 5


@identity_record
class Subject:
    # Its extent on the picture's plane, where the picture is 2 high and y is up.
    left: float
    right: float
    bottom: float
    top: float
    gain: float  # the light style's automatic exposure
    mean_light: float  # over the whole picture, before that gain
    near: Vector  # the picture's foreground, and next its background
    far: Vector
    sample: Points
    subject_frame: SubjectFrame | None = None  # of a capture, whose points all lie on it
    closeness: float = 1  # its camera comes this share of a picture's distance from a surface
    box: tuple[float, float, float, float] | None = None  # as its extent, of all that it draws
    spray: float = 0  # how far some points lie outside that box
    has_steady_border: bool = False  # a photo's, inside which the picture never runs out
    moves: bool = False  # in a clip, where it may go further than its sample shows

    @classmethod
    def of(cls, points: Points) -> Self:
        colour = linear_levels()[points.color].astype(np.float64)
        luminance = 0.2126 * colour[:, 0] + 0.7152 * colour[:, 1] + 0.0722 * colour[:, 2]
        radiance = (luminance + colour.max(axis=1)) / 2 * points.emphasis
        light = radiance * points.weight
        highlight = max(weighted_quantile(radiance, light, 0.75), 0.03)

        emphasis = points.emphasis.astype(np.float64)
        interest = points.weight * emphasis * emphasis * emphasis
        u, v = points.uv.T
        left, right = (2 * weighted_quantile(u, interest, share) - 1 for share in (0.03, 0.97))
        top, bottom = (1 - 2 * weighted_quantile(v, interest, share) for share in (0.01, 0.995))
        aspect = points.viewpoint.aspect
        gain = exact.power(HIGHLIGHT / highlight, 0.8)
        if points.viewpoint.density == "detail":
            gain = _for_picture(gain, points, radiance)
        far, near = (
            _typical(points, np.abs(points.position[:, 2] - z))
            for z in (weighted_quantile(points.position[:, 2], light, s) for s in (0.03, 0.97))
        )
        extent = left * aspect, right * aspect, bottom, top
        return cls(*extent, gain, math.fsum(light) / len(points), near, far, points)

    @property
    def centre(self) -> Vector:
        view = self.sample.viewpoint
        half = (1 - view.subject_z / view.eye) / 2
        return (self.left + self.right) * half, (self.bottom + self.top) * half, view.subject_z

    @cached_property
    def outline(self) -> NDArray[np.float64]:
        """Rows of x, y and z, of points that span it. The sample alone could miss a small part."""
        rows = self.sample.position.T.astype(np.float64)
        if self.subject_frame:
            return rows
        aspect = self.sample.viewpoint.aspect
        left, right, bottom, top = self.box or (-aspect, aspect, -1, 1)
        corners = np.array([(x, y, 0) for x in (left, right) for y in (bottom, top)], np.float64).T
        return corners if self.box else np.hstack([rows, corners])

    def surface_at(self, u: float, v: float) -> Vector:
        x, y = (self.sample.uv.astype(np.float64) - (u, v)).T
        x *= self.sample.viewpoint.aspect
        return _typical(self.sample, x * x + y * y)


def skin_of(points: Points) -> NDArray[np.bool_] | None:
    on_skin = points.emphasis > FACE
    return on_skin if np.count_nonzero(on_skin) >= FEWEST_ON_SKIN else None


def _for_picture(gain: float, points: Points, radiance: NDArray[np.float64]) -> float:
    lit = points.emphasis > LIT
    if (skin := skin_of(points)) is not None:
        brightest = max(weighted_quantile(radiance[skin], points.weight[skin], 0.8), 1e-9)
        # Skin keeps its own tone, unless the picture is very dark.
        true = min(max(TRUE_GAIN, DARKEST_SKIN / brightest), PALEST_SKIN / brightest, gain)
        share = min(np.count_nonzero(skin) / (PORTRAIT * len(points)), 1)
        gain += (max(true, DIMMEST_FOR_SKIN * gain) - gain) * share * share
    if not lit.any():
        return gain
    is_ink = (points.emphasis > FIGURE) & (points.emphasis < FACE)
    area = math.fsum(points.weight[lit]) / len(points)
    ink = np.count_nonzero(is_ink) / len(points) * points.viewpoint.isolation * (area < THIN)
    # A subject that is bright all over would burn out. Thin lines lose much light to bloom.
    typical = max(weighted_quantile(radiance[lit], points.weight[lit], 0.5), 1e-9)
    return min(gain, BRIGHTEST_TYPICAL / typical) * (1 - ink) + gain * THIN_BOOST * ink


def _typical(points: Points, distances: NDArray[np.floating]) -> Vector:
    """Of the closest few, the one in the middle by depth, so that a stray point cannot decide."""
    closest = points.position[np.argsort(distances, kind="stable")[:NEIGHBOURS]]
    x, y, z = closest[np.argsort(closest[:, 2], kind="stable")[len(closest) // 2]].tolist()
    return x, y, z
