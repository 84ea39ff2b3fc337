"""What lies behind a shot, a layer or a title, since some of their defaults depend on it.

A default holds for the whole of a span, so only what is true throughout that span may change it.
A layer therefore never changes a frame outside its own time.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction

from lightstudio.core.records import record
from lightstudio.core.vectors import Vector, dot
from lightstudio.score.animated import Track
from lightstudio.score.description import Style
from lightstudio.score.shot import Shot

LUMINANCE = 0.2126, 0.7152, 0.0722
PALE = 0.4  # that of #aaaaaa, above which ink has far more contrast than light
DARK = 0.02  # on a darker background, light shows any colour
MID_GREY = 0.18  # stands for a photo
NEAR_ASPECT = 1.05  # the bars beside a picture so near the film's shape are thinner than a margin


def _is_photo(shot: Shot) -> bool:
    return shot.style == "photo" and shot.source.opaque


@record
class Backdrop:
    background: Track
    aspect: Fraction  # of the film
    start: Fraction
    end: Fraction
    shots: Sequence[Shot]  # those that lie behind, as do these
    layers: Sequence[Shot]

    @property
    def colour(self) -> Vector:
        colour: Vector = self.background.at((self.start + self.end) / 2)
        return colour

    @property
    def _least_luminance(self) -> float:
        keys = (time for time in self.background.times if self.start < time < self.end)
        colours = map(self.background.at, (self.start, *keys, self.end))
        return min(dot(colour, LUMINANCE) for colour in colours)

    @property
    def is_pale(self) -> bool:
        """Whether the background shows, and is pale throughout."""
        return self._least_luminance > PALE and self.shows

    @property
    def is_dark(self) -> bool:
        """Whether the background shows, and is ever too dark to show a shadow."""
        return self._least_luminance < DARK and self.shows

    @property
    def shows(self) -> bool:
        """Whether some of the background shows at some time."""
        if any(map(self._fills_frame, self._lasting_layers())):
            return False
        reached = self.start
        for shot in self._shots():
            if shot.span.start > reached or not self._fills_frame(shot):
                return True
            reached = shot.span.end
        return reached < self.end

    @property
    def has_photo(self) -> bool:
        return any(map(_is_photo, (*self._shots(), *self._lasting_layers())))

    def style_for(self, colour: Vector, usual: Style) -> Style:
        """Light can only brighten, and ink only darken. The photo style can do both."""
        own, behind = dot(colour, LUMINANCE), self._least_luminance
        if usual == "ink":
            return "ink" if own < behind else "photo"
        if self.has_photo:
            return "ink" if own < MID_GREY else usual
        return "ink" if behind > max(own, DARK) else usual

    def _shots(self) -> Sequence[Shot]:
        first = bisect_right(self.shots, self.start, key=lambda shot: shot.span.end)
        stop = bisect_left(self.shots, self.end, key=lambda shot: shot.span.start)
        return self.shots[first:stop]

    def _lasting_layers(self) -> list[Shot]:
        return [
            one for one in self.layers if one.span.end >= self.end and one.span.start <= self.start
        ]

    def _fills_frame(self, shot: Shot) -> bool:
        if not _is_photo(shot) or min(shot.rig.framing["scale"].values) < 1:
            return False
        if shot.blend and min(shot.blend["opacity"].values) <= 0.5:
            return False
        if shot.rig.fit == "cover":
            return True
        shape = shot.source.aspect_in_header()
        return bool(shape and 1 / NEAR_ASPECT < shape / self.aspect < NEAR_ASPECT)
