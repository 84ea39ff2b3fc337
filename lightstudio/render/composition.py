"""What a frame has to keep of a picture, judged from the first of its points."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import total, weighted_quantile
from lightstudio.render.subject import FACE, FIGURE, LIT, Subject, skin_of
from lightstudio.score.easing import smootherstep

PADDING = 0.06  # of a box's size, which a sample of points may miss
ALONE_LIT = 0.6  # as LIT, for a subject that stands alone, none of which is faint
ALONE_BAND = 0.015  # as BAND, since a cut-out may end just short of its border
OVERHANG = 1.04
FEET = 0.2  # of a subject's height
SCENE_KEPT = 0.2  # of a scene's width
BAND, CONTACT = 0.05, 0.18  # a strip along a side, and the share of it that a cut subject fills

Span = tuple[float, float]
Box = tuple[Span, Span]  # x and y on the picture's plane
Floats = NDArray[np.float64]


class Composition(NamedTuple):
    lit: Box  # all but the backdrop
    kept: Box  # what must stay in the frame
    is_cut: tuple[tuple[bool, bool], tuple[bool, bool]]  # its light runs over that end of that axis
    sceneness: float  # from 0 for a picture of one subject to 1 for one that has none
    is_isolated: bool  # its backdrop is gone, so its border does not show
    top_matters: float  # from 0 to 1: how far the subject reaches the middle of the top
    focal_x: float  # the x to stay with, if what is kept is wider than the frame


def _mixed(one: Span, other: Span, share: float) -> Span:
    return one[0] + (other[0] - one[0]) * share, one[1] + (other[1] - one[1]) * share


def _inside(span: Span, half: float) -> Span:
    """Padding need not reach far past the picture."""
    return max(span[0], -OVERHANG * half), min(span[1], OVERHANG * half)


def _span(values: Floats, weights: Floats, left_out: float, padding: float = PADDING) -> Span:
    low, high = (weighted_quantile(values, weights, at) for at in (left_out, 1 - left_out))
    return low - padding * (high - low), high + padding * (high - low)


@lru_cache(maxsize=32)
def composition_of(subject: Subject) -> Composition:
    points, view = subject.sample, subject.sample.viewpoint
    weight, emphasis = (one.astype(np.float64) for one in (points.weight, points.emphasis))
    u, v = points.uv.astype(np.float64).T
    axes, halves = ((2 * u - 1) * view.aspect, 1 - 2 * v), (view.aspect, 1.0)
    usual = weighted_quantile(emphasis, weight * emphasis * emphasis, 0.5)
    area = weight * (emphasis >= min(LIT + (ALONE_LIT - LIT) * view.isolation, 0.7 * usual)) + 1e-12
    capped = np.minimum(emphasis, FACE - 0.2)
    cubed = capped * capped * capped
    interest, skin = area * (cubed * cubed + 1e-12), skin_of(points)

    def is_cut(axis: int) -> tuple[bool, bool]:
        width = BAND + (ALONE_BAND - BAND) * view.isolation
        bands = (side * axes[axis] > (1 - 2 * width) * halves[axis] for side in (-1, 1))
        first, last = (total(area * band) > CONTACT * width * len(points) for band in bands)
        return first, last

    # Light that runs over both sides is the ground or a skyline, whatever is behind it.
    isolation = view.isolation * (not all(is_cut(0)))
    # With no one subject, the interest is spread right across the picture.
    low, high = _span(axes[0], interest, 0.05, 0)
    spread = (high - low) / (2 * view.aspect)
    figure = total(interest * (emphasis > FIGURE) * (emphasis < FACE)) / total(interest)
    # A tall frame has to crop the sides of a scene, but a wide one can nearly do without cropping.
    open_to = (1 - isolation) * (1 - smootherstep(2 * figure))
    sideways, sceneness = (open_to * smootherstep((spread - at) / 0.2) for at in (0.42, 0.55))
    # Grass and gravel spread it too, but then the sides are clearly fainter than the rest.
    aside = weight * (np.abs(u - 0.5) > 0.42) + 1e-12
    evenness = (
        total(aside * capped)
        * total(weight + 1e-12)
        / (total(aside) * total(weight * capped) + 1e-12)
    )
    sideways *= smootherstep((evenness - 0.55) / 0.2)

    def kept(axis: int) -> Span:
        values, core = axes[axis], _span(axes[axis], interest, 0.01)
        if axis:
            # Dark hair and spires draw little interest, so all that stands high counts.
            high = max(core[1], _span(values, area, 0.002, PADDING * (1 - 0.8 * sceneness))[1])
            # Feet blend into the ground.
            low = _mixed((core[0] - FEET * (core[1] - core[0]), 0), lit[1], isolation)[0]
        else:
            middle, reach = weighted_quantile(values, interest, 0.5), SCENE_KEPT * view.aspect
            ends = _mixed(core, lit[0], isolation)
            low, high = _mixed(ends, (middle - reach, middle + reach), sideways)
        faces = (low, high) if skin is None else _span(values, area * skin, 0.06, 3 * PADDING)
        return _inside((min(low, faces[0]), max(high, faces[1])), halves[axis])

    wide, tall = (_inside(_span(axes[axis], area, 0.002), halves[axis]) for axis in (0, 1))
    lit = wide, tall
    focal_x = weighted_quantile(axes[0], interest if skin is None else area * skin, 0.5)
    at_top, is_isolated = (v < 0.15) * (np.abs(u - 0.5) < 0.2), isolation >= 0.5
    density = total(interest * at_top) / total(interest) / (0.15 * 0.4)
    cuts, top_matters = (is_cut(0), is_cut(1)), smootherstep((density - 0.4) / 0.5)
    return Composition(lit, (kept(0), kept(1)), cuts, sceneness, is_isolated, top_matters, focal_x)
