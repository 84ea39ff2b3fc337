"""A floor for an object to stand on. It is made of Gaussians, so every style draws it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact import linear_to_srgb
from lightstudio.core.vectors import Vector, add, cross, dot
from lightstudio.formats.captures.decoding import first_harmonic
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.render.gaussians.subject_frame import Rows, SubjectFrame, along
from lightstudio.sources.capture.sampling import colours_of, sample_of
from lightstudio.sources.tables import FloorKind

# Lengths are in the subject frame.
ROOM: dict[FloorKind, float] = {"shadow": 0.1, "mirror": 0.45}  # that the framing leaves below it
REFLECTED, REFLECTANCE = 0.9, 0.5  # the height that is reflected, and how strongly at its foot
CELLS, RADIUS, OVERLAP = 96, 1.9, 0.7  # of the floor's grid. The last is a deviation, in cells
# What lies below each height casts a shadow that is blurred by so many cells, and is so dark.
SHADOWS = (0.08, 2, 0.65), (0.4, 4, 0.45), (math.inf, 8, 0.3)
POOL_COLOUR, POOL_OPACITY = 0.62, 0.42


class Floor(NamedTuple):
    kind: FloorKind
    background: Vector  # linear
    is_lit: bool  # on a dark background, a shadow needs a pool of light to fall in

    def framed(self, frame: SubjectFrame) -> SubjectFrame:
        assert frame.outline is not None
        radii, heights = frame.outline
        below = [[radii[heights.argmin()]], [heights.min() - ROOM[self.kind]]]
        return replace(frame, outline=np.hstack([frame.outline, below]))

    def under(self, gaussians: Gaussians, frame: SubjectFrame) -> Gaussians:
        """The capture with the floor added at its foot."""
        assert frame.outline is not None
        level = float(frame.outline[1].min())
        if self.kind == "mirror":
            added = _reflection(gaussians, frame, level, self.background)
        else:
            added = _shadow(gaussians, frame, level, self.is_lit)
        planes = np.hstack([gaussians.planes, Gaussians.planes_for(len(added), gaussians.degree)])
        planes[: len(added.planes), len(gaussians) :] = added.planes
        precise = (
            None if gaussians.precise is None else np.hstack([gaussians.precise, added.position])
        )
        return Gaussians(planes, antialiased=gaussians.antialiased, precise=precise)


def _placed(frame: SubjectFrame, rows: Rows) -> Gaussians:
    right, up, back = zip(frame.right, frame.up, frame.back, strict=True)
    position = along((right, up, back), rows) * frame.unit + np.array(frame.centre)[:, None]
    gaussians = Gaussians(Gaussians.planes_for(rows.shape[1], 0), precise=position)
    gaussians.planes[:3] = position
    return gaussians


def _reflection(
    gaussians: Gaussians, frame: SubjectFrame, level: float, background: Vector
) -> Gaussians:
    x, y, z = frame.rows_from_capture(gaussians.position)
    kept = np.flatnonzero((y > level) & (y < level + REFLECTED))
    heights = y[kept] - level
    image = _placed(frame, np.stack([x[kept], level - heights, z[kept]]))
    image.log_scale[:] = gaussians.log_scale[:, kept]
    # For a shape that is symmetric about its centre, a reflection is half a turn about the normal.
    (a, b, c), (w, i, j, k) = frame.up, gaussians.rotation[:, kept]
    parts = (
        -a * i - b * j - c * k,
        a * w + b * k - c * j,
        b * w + c * i - a * k,
        c * w + a * j - b * i,
    )
    image.rotation[:] = parts
    left = 1 - heights / REFLECTED
    # Many Gaussians overlap, so opacity alone would not dim it, but only show its far side.
    behind = np.array([[linear_to_srgb(part)] for part in background])
    colours = behind + REFLECTANCE * left * left * (colours_of(gaussians, kept) - behind)
    image.harmonics[0] = first_harmonic(colours)
    opacities = 0.7 * left * exact_arrays.sigmoid(gaussians.logit[kept])
    image.logit[:] = exact_arrays.logit(opacities)
    return image


def _darkness(rows: Rows, level: float) -> Rows:
    """On the grid, as under an overcast sky: darkest and sharpest where the object touches."""
    x, z = np.clip((rows[::2] / RADIUS + 1) * CELLS / 2, 0, CELLS - 1).astype(np.intp)
    light = np.ones((CELLS, CELLS))
    for height, blur, strength in SHADOWS:
        below = rows[1] < level + height
        counts = np.bincount((x * CELLS + z)[below], minlength=CELLS * CELLS).reshape(CELLS, CELLS)
        covered: NDArray[np.uint8] = np.minimum(96 * counts, 255).astype(np.uint8)
        inner = slice(2 * blur, -2 * blur)
        blurred = exact_arrays.box_blur(covered, blur)[inner, inner] / exact_arrays.WHITE
        light *= 1 - strength * np.sqrt(blurred) * np.minimum(3 * blurred, 1)
    return 1 - light.ravel()


def _shadow(gaussians: Gaussians, frame: SubjectFrame, level: float, is_lit: bool) -> Gaussians:
    chosen, opacities = sample_of(gaussians, 65536)
    solid = frame.rows_from_capture(gaussians.position[:, chosen[opacities > 0.2]])
    darkness = _darkness(solid, level)
    x, z = ((np.indices((CELLS, CELLS)).reshape(2, -1) + 0.5) * 2 / CELLS - 1) * RADIUS
    rim = np.maximum(1 - (x * x + z * z) / (RADIUS * RADIUS), 0)
    opacities = POOL_OPACITY * rim * rim * rim if is_lit else darkness * np.minimum(4 * rim, 1)
    floor = _placed(frame, np.stack([x, np.full(len(x), level), z]))
    deviation = OVERLAP * 2 * RADIUS / CELLS * frame.unit
    floor.log_scale[:] = exact_arrays.log([[deviation], [deviation], [deviation / 50]])
    # The shortest turn from the z axis to whichever side of the floor is nearer to it.
    normal = frame.up if frame.up[2] >= 0 else add((0, 0, 0), frame.up, -1)
    floor.rotation[:] = np.array([1 + dot((0, 0, 1), normal), *cross((0, 0, 1), normal)])[:, None]
    # Several overlap at each place, and together they have that opacity.
    depths = -exact_arrays.log(1 - opacities) / (2 * math.pi * OVERLAP * OVERLAP)
    floor.logit[:] = exact_arrays.logit(np.minimum(depths, 0.99))
    floor.harmonics[0] = first_harmonic(np.tile(is_lit * POOL_COLOUR * (1 - darkness), (3, 1)))
    return floor.only(opacities > 0.002)
