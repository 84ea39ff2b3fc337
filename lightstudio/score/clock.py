"""Turns the times of a score into seconds of its film."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from lightstudio.media.music.meter import Meter
from lightstudio.score.units import LONGEST_FILM, Time, format_time, round_half_up

SLACK = Fraction(1, 4)  # seconds, so that a small offset still leaves bar 1 in the film
_COUNT = r"(\d{1,9}/0*[1-9]\d{0,8}|\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})"
_LENGTH = re.compile(rf"{_COUNT}\s*(bar|beat)s?", re.IGNORECASE)
_PLACE = re.compile(rf"(?=b)(?:bar\s*{_COUNT})?[\s,]*(?:beat\s*{_COUNT})?", re.IGNORECASE)


def names_a_beat(time: Time) -> bool:
    return bool(_PLACE.fullmatch(time.marker or ""))


@dataclass(frozen=True)
class Clock:
    fps: Fraction
    meter: Meter | None = None
    downbeat: Fraction = Fraction(0)  # the film's time at the meter's start
    markers: dict[str, Fraction] = field(default_factory=dict)

    def frame(self, time: Fraction) -> int:
        return round_half_up(time * self.fps)

    def moment(self, time: Time) -> Fraction:
        """A time of the film. Beats and bars count from the music's start."""
        return self.after(
            self.downbeat if _LENGTH.fullmatch(time.marker or "") else Fraction(0), time
        )

    def after(self, start: Fraction, time: Time) -> Fraction:
        """A length counts from `start`. A marker or a numbered bar is its own moment."""
        moment = self._counted(start, time, 1)
        if moment < -SLACK:
            raise ValueError(
                f"with the music's offset, this is {format_time(-moment)} before the film starts: "
                "give a later bar"
            )
        return max(moment, Fraction(0))

    def before(self, end: Fraction, time: Time) -> Fraction:
        return self._counted(end, time, -1)

    def _counted(self, start: Fraction, time: Time, sign: int) -> Fraction:
        if time.marker is None:
            return start + sign * time.resolve(self.fps, self.markers)
        if time.marker not in self.markers:
            if length := _LENGTH.fullmatch(time.marker):
                return self._later(start, sign * Fraction(length[1]), length[2].lower())
            if place := _PLACE.fullmatch(time.marker):
                return self._place(place[1], place[2])
        moment = time.resolve(self.fps, self.markers)
        is_marker = time.marker.lower() in map(str.lower, self.markers)
        return moment if is_marker else start + sign * moment

    def _meter(self) -> Meter:
        if self.meter is None:
            raise ValueError("beats and bars need a tempo: set bpm, or midi, under [music]")
        return self.meter

    def _on_film(self, music_time: Fraction) -> Fraction:
        if self.downbeat + music_time > LONGEST_FILM:
            raise ValueError("this is over 24 hours into the film: give an earlier time")
        return self.downbeat + music_time

    def _later(self, start: Fraction, count: Fraction, unit: str) -> Fraction:
        meter, now = self._meter(), start - self.downbeat
        if unit == "bar":
            return self._on_film(meter.time_of_bar(meter.bar_at(now) + count))
        return self._on_film(meter.time_of_beat(meter.beat_at(now) + count))

    def _place(self, bar: str | None, beat: str | None) -> Fraction:
        bars, beats = Fraction(bar or 1) - 1, Fraction(beat or 1) - 1
        if min(bars, beats) < 0:
            raise ValueError('bars and beats are numbered from 1: the music starts on "bar 1"')
        return self._later(self.downbeat + self._meter().time_of_bar(bars), beats, "beat")
