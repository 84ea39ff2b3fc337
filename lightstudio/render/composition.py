"""What a frame has to keep of a picture, judged from the first of its points."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import total, weighted_quantile
from lightstudio.render.subject import FACE, FIGURE, LIT, Subject, skin_of
from lightstudio.score.easing import smootherstep

PADDING = 0.06  # of a box's size, which a sample of points may miss
SCENE_KEPT = 0.2, 0.6  # of a scene's width and of its height
BAND, CONTACT = 0.05, 0.18  # a strip along a side, and the share of it that a cut subject fills

Span = tuple[float, float]
Box = tuple[Span, Span]  # x and y on the picture's plane
Floats = NDArray[np.float64]


class Composition(NamedTuple):
    lit: Box  # all but the backdrop
    kept: Box  # what must stay in the frame
    is_cut: tuple[tuple[bool, bool], tuple[bool, bool]]  # its light runs over that end of that axis
    centre: tuple[float, float]
    sceneness: float  # from 0 for a picture of one subject to 1 for one that has none


def _mixed(one: Span, other: Span, share: float) -> Span:
    return one[0] + (other[0] - one[0]) * share, one[1] + (other[1] - one[1]) * share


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
    area = weight * (emphasis >= min(LIT, usual)) + 1e-12
    capped = np.minimum(emphasis, FACE - 0.2)
    cubed = capped * capped * capped
    interest, skin = area * (cubed * cubed + 1e-12), skin_of(points)

    # With no one subject, the interest is spread right across the picture.
    low, high = _span(axes[0], interest, 0.05, 0)
    sceneness = smootherstep(((high - low) / (2 * view.aspect) - 0.45) / 0.25)
    figure = total(interest * (emphasis > FIGURE) * (emphasis < FACE)) / total(interest)
    sceneness *= (1 - view.isolation) * (1 - smootherstep(2 * figure))

    def along(axis: int) -> tuple[Span, Span, tuple[bool, bool], float]:
        values, half = axes[axis], halves[axis]
        lit, core = _span(values, area, 0.002), _span(values, interest, 0.01)
        middle, reach = weighted_quantile(values, interest, 0.5), SCENE_KEPT[axis] * half
        first, last = (
            total(area * (side * values > (1 - 2 * BAND) * half)) > CONTACT * BAND * len(points)
            for side in (-1, 1)
        )
        # Light that runs over both sides is the ground, and not the subject.
        ends = _mixed(core, lit, view.isolation * (not (first and last) or axis))
        low, high = _mixed(ends, (middle - reach, middle + reach), sceneness)
        if skin is not None:
            faces = _span(values, area * skin, 0.06, 3 * PADDING)  # with room for hair
            low, high = min(low, faces[0]), max(high, faces[1])
        if axis and not last:  # what stands highest against the backdrop is likely a head
            high += (
                max(_span(values, area, 0.01, 0)[1] - high, 0)
                * (1 - sceneness / 2)
                * (skin is None)
            )
        return (
            lit,
            (low, high),
            (first, last),
            middle + ((low + high) / 2 - middle) * (1 - sceneness),
        )

    x, y = along(0), along(1)
    return Composition((x[0], y[0]), (x[1], y[1]), (x[2], y[2]), (x[3], y[3]), sceneness)
