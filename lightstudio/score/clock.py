"""Turns the times of a score into seconds of its film."""

import re
from contextlib import suppress
from dataclasses import field
from fractions import Fraction
from typing import Literal, NamedTuple

from lightstudio.core.errors import suggest
from lightstudio.core.records import record
from lightstudio.formats.music.meter import Meter
from lightstudio.score.lazy_meter import LazyMeter
from lightstudio.score.units import LONGEST_FILM, Time, format_time, round_half_up

SLACK = Fraction(1, 4)  # seconds, so that a small offset still leaves bar 1 in the film
MOST_MARKER_HINTS = 20  # each searches all the markers
FINEST = 1 << 256  # parts of a second, far beyond what a float or a frame can tell apart
_COUNT = r"(\d{1,9}/0*[1-9]\d{0,8}|\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})"
_LENGTH = re.compile(rf"{_COUNT}\s*(bar|beat)s?", re.IGNORECASE)
_PLACE = re.compile(rf"(?=b)(?:bar\s*{_COUNT})?[\s,]*(?:beat\s*{_COUNT})?", re.IGNORECASE)


def names_a_beat(time: Time) -> bool:
    return bool(_PLACE.fullmatch(time.marker or ""))


def counts_beats(time: Time) -> bool:
    return names_a_beat(time) or bool(_LENGTH.fullmatch(time.marker or ""))


def shortened(time: Fraction) -> Fraction:
    """Under a changing tempo, each shot's end would have more digits than the one before."""
    return Fraction(round(time * FINEST), FINEST) if time.denominator > FINEST else time


class Step(NamedTuple):
    """A length in its own unit, or the moment to go to."""

    amount: Fraction
    unit: Literal["second", "beat", "bar", "moment"]


@record
class Clock:
    fps: Fraction
    meter: Meter | LazyMeter | None = None
    downbeat: Fraction = Fraction(0)  # the film's time at the meter's time 0
    markers: dict[str, Fraction] = field(default_factory=dict)
    _by_lower_case: dict[str, dict[str, Fraction]] = field(default_factory=dict)
    _hints: dict[str, str] = field(default_factory=dict, compare=False)

    def mark(self, name: str, moment: Fraction) -> None:
        self.markers[name] = self._by_lower_case.setdefault(name.lower(), {})[name] = moment

    def frame(self, time: Fraction) -> int:
        return round_half_up(time * self.fps)

    def origin_of(self, time: Time) -> Fraction:
        """A time of the film counts from its start, but beats and bars from the first bar."""
        if _LENGTH.fullmatch(time.marker or ""):
            # Without a meter, it is the time itself that is reported.
            with suppress(ValueError):
                return self.downbeat + self.required_meter().start
        return Fraction(0)

    def moment(self, time: Time) -> Fraction:
        return self.after(self.origin_of(time), time)

    def after(self, start: Fraction, time: Time) -> Fraction:
        """A length counts from `start`. A marker or a numbered bar is its own moment."""
        moment = self._counted(start, time, 1)
        if moment < -SLACK:
            raise ValueError(
                f"with the music's offset, this is {format_time(-moment)} before the film starts: "
                "give a later bar"
            )
        return max(moment, Fraction(0))

    def length(self, start: Fraction, time: Time) -> Fraction:
        """In seconds. It never takes in a lead-in."""
        if (step := self.find(time)) and step.unit != "moment":
            return self.stepped(start, step) - start
        return self.after(start, time) - start

    def before(self, end: Fraction, time: Time) -> Fraction:
        return self._counted(end, time, -1)

    def _counted(self, start: Fraction, time: Time, sign: int) -> Fraction:
        if (step := self.find(time)) is None:
            name = time.marker or ""
            raise ValueError(f'"{name}" is neither a time nor a marker: {self._fix_for(name)}')
        if start == 0 and sign > 0 and step.unit in ("beat", "bar") and step.amount:
            # The film's first "4 bars" take in the lead-in, so that they end on a bar line. With
            # only bpm or midi, and an offset, they are a plain length.
            lead_in = self.required_meter().start
            if lead_in or isinstance(self.meter, LazyMeter):
                start = max(self.downbeat + lead_in, start)
        return self.stepped(start, step, sign)

    def reads_as_time(self, time: Time) -> bool:
        """Whatever the markers are named. Unless the score gives a tempo, "bar 9" may be a name."""
        name, has_tempo = time.marker, isinstance(self.meter, Meter)
        return name is None or bool(_LENGTH.fullmatch(name) or (has_tempo and names_a_beat(time)))

    def find(self, time: Time) -> Step | None:
        """Units come before markers. None for a name that is neither."""
        if (name := time.marker) is None:
            return Step(time.seconds + time.frames / self.fps, "second")
        if length := _LENGTH.fullmatch(name):
            return Step(Fraction(length[1]), "bar" if length[2].lower() == "bar" else "beat")
        if name in self.markers and not self.reads_as_time(time):
            return Step(self.markers[name], "moment")
        if place := _PLACE.fullmatch(name):
            return Step(self._place(place[1], place[2]), "moment")
        alike = self._by_lower_case.get(name.lower(), {})
        return Step(next(iter(alike.values())), "moment") if len(alike) == 1 else None

    def _fix_for(self, name: str) -> str:
        if not self.markers:
            return 'write 2.5, "500ms", "48f" or "1:02.5"'
        if name not in self._hints and len(self._hints) < MOST_MARKER_HINTS:
            self._hints[name] = suggest(name, self.markers)
        return self._hints.get(name, "use a name from [markers]")

    def stepped(self, start: Fraction, step: Step, sign: int = 1) -> Fraction:
        if step.unit == "moment":
            return step.amount
        if step.unit == "second":
            return start + sign * step.amount
        return self._later(start, sign * step.amount, step.unit)

    def simplest(self, step: Step) -> Step:
        """Bars as beats and beats as seconds, as far as the meter is the same throughout."""
        if step.unit == "bar" and (beats := self.required_meter().steady_beats_per_bar):
            step = Step(step.amount * beats, "beat")
        if step.unit == "beat" and (seconds := self.required_meter().steady_beat):
            step = Step(step.amount * seconds, "second")
        return step

    def required_meter(self) -> Meter:
        if self.meter is None:
            raise ValueError("beats and bars need a tempo: set audio, midi or bpm under [music]")
        return self.meter if isinstance(self.meter, Meter) else self.meter.found()

    def _on_film(self, music_time: Fraction) -> Fraction:
        if self.downbeat + music_time > LONGEST_FILM:
            raise ValueError("this is over 24 hours into the film: give an earlier time")
        return shortened(self.downbeat + music_time)

    def _later(self, start: Fraction, count: Fraction, unit: str) -> Fraction:
        meter, now = self.required_meter(), start - self.downbeat
        if unit == "bar":
            return self._on_film(meter.time_of_bar(meter.bar_at(now) + count))
        return self._on_film(meter.time_of_beat(meter.beat_at(now) + count))

    def _place(self, bar: str | None, beat: str | None) -> Fraction:
        bars, beats = Fraction(bar or 1) - 1, Fraction(beat or 1) - 1
        if min(bars, beats) < 0:
            raise ValueError('bars and beats are numbered from 1: the music starts on "bar 1"')
        return self._later(self.downbeat + self.required_meter().time_of_bar(bars), beats, "beat")
