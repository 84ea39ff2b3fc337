"""What lies behind a shot, a layer or a title, since some of their defaults depend on it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from lightstudio.core.vectors import Vector, dot
from lightstudio.score.animated import Track
from lightstudio.score.shot import Shot

LUMINANCE = 0.2126, 0.7152, 0.0722
PALE = 0.4  # that of #aaaaaa, above which ink has far more contrast than light


class Backdrop(NamedTuple):
    colour: Vector  # the background's
    shows: bool  # no photo hides it

    @property
    def is_pale(self) -> bool:
        return self.shows and dot(self.colour, LUMINANCE) > PALE


def _hides_background(shot: Shot, time: Fraction) -> bool:
    span = shot.span
    if shot.style != "photo" or not shot.source.opaque or not span.start <= time < span.end:
        return False
    opacity = shot.blend["opacity"].at(time - span.start) if shot.blend else 1
    return bool(opacity > 0.5 and shot.rig.framing["scale"].at(time - span.start) >= 1)


def backdrop_of(
    background: Track, start: Fraction, end: Fraction, shots: Sequence[Shot], layers: Iterable[Shot]
) -> Backdrop:
    """Half way between those times, in front of these shots and layers."""
    middle = (start + end) / 2
    index = bisect_right(shots, middle, key=lambda shot: shot.span.end)
    behind = *shots[index : index + 1], *layers
    is_hidden = any(_hides_background(one, middle) for one in behind)
    return Backdrop(background.at(middle), not is_hidden)
