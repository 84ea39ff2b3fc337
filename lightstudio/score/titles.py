"""A title whose times are known, and how it looks at any moment."""

from dataclasses import replace
from fractions import Fraction

from lightstudio.core.records import record
from lightstudio.core.vectors import Place
from lightstudio.formats.text.lettering import Lettering
from lightstudio.score.description import Title
from lightstudio.score.shot import Tracks, values_at


@record
class TimedTitle:
    lettering: Lettering
    anchor: Place
    frames: range
    fade_in: int  # frames, as is the next
    fade_out: int
    start: Fraction  # from which its tracks count
    tracks: Tracks

    def title(self, number: int, fps: Fraction) -> Title:
        values = values_at(self.tracks, number / fps - self.start)
        fades = (
            (number - self.frames.start, self.fade_in),
            (self.frames[-1] - number, self.fade_out),
        )
        for elapsed, length in fades:
            if elapsed < length:
                share = elapsed / length
                values["opacity"] *= share * share * (3 - 2 * share)
        lettering = replace(self.lettering, tracking=values.pop("tracking"))
        return Title(lettering, anchor=self.anchor, **values)
