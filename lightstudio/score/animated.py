"""The one mechanism that animates every number, vector and colour."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Generic, Self, TypeVar

from lightstudio.core.records import record
from lightstudio.score.description import Interpolation
from lightstudio.score.easing import EASINGS, Easing, hold, linear, ping_pong
from lightstudio.score.fields import SOME, EasingField, Limits, TimeField
from lightstudio.score.keys import Table, optional, required
from lightstudio.score.units import Time, format_time

Value = TypeVar("Value")


def require_return_time(last: Fraction, room: Fraction, fps: Fraction) -> None:
    """Of a loop's keys. `room` is the time that the last one leaves for a return to the first."""
    if room * fps <= 1:
        raise ValueError(
            f"the key at {format_time(last)} leaves this loop no time to return to the first key: "
            "put it earlier, or end on the first key's value by the film's end"
        )


@record
class Track:
    """An animated value whose times are known, in seconds from its shot's start."""

    times: tuple[Fraction, ...]
    values: tuple[Any, ...]
    easings: tuple[Easing, ...]
    limits: Limits = None
    round_trip: Fraction | None = None  # plays forwards and then backwards within this time

    @classmethod
    def constant(cls, value: object) -> Self:
        return cls((Fraction(0),), (value,), (linear,))

    def with_holds_on(self, frame_time: Callable[[Fraction], Fraction]) -> Self:
        """A hold ends in a cut, so it is rounded to a frame as other cuts are."""
        times = list(self.times)
        for index in range(1, len(times)):
            if self.easings[index] is hold:
                rounded = max(frame_time(times[index]), times[index - 1])
                times[index] = min([rounded, *times[index + 1 : index + 2]])
        return replace(self, times=tuple(times))

    @property
    def cuts(self) -> list[Fraction]:
        pairs = zip(self.times[1:], self.easings[1:], strict=True)
        return [time for time, easing in pairs if easing is hold]

    def closed(self, period: Fraction, fps: Fraction) -> Self:
        """For a loop's keys, which keep their times and then return to the first."""
        times, values, easings = self.times, self.values, self.easings
        if self.at(Fraction(0)) == self.at(period):
            return self
        room = period - times[-1]
        require_return_time(times[-1], room + times[0] if room >= 0 else room, fps)
        back = EASINGS["in-out-sine"] if easings[0] is linear else easings[0]
        return replace(
            self,
            times=(times[-1] - period, *times, times[0] + period),
            values=(values[-1], *values, values[0]),
            easings=(back, back, *easings[1:], back),
        )

    @cached_property
    def _seconds(self) -> list[float]:
        return list(map(float, self.times))

    @cached_property
    def _steps(self) -> list[tuple[int, int, int]]:
        """From each key to the next: the start and the length, in ticks, and a second's ticks."""
        ratios = pairwise(time.as_integer_ratio() for time in self.times)
        return [(a * d, c * b - a * d, b * d) for (a, b), (c, d) in ratios]

    def at(self, time: Fraction) -> Any:
        if len(self.times) == 1:
            return self.values[0]
        if period := self.round_trip:
            # An easing of its own already slows the value for its turns.
            eased = any(easing is not linear for easing in self.easings)
            share = Fraction(ping_pong(float(time / period)))
            time = period - abs(period - 2 * time) if eased else period * share
        # Fractions are slow to compare, and only a tie of their floats needs them.
        count, unit = time.as_integer_ratio()
        after = bisect_right(self._seconds, seconds := count / unit)
        if after and self._seconds[after - 1] == seconds:
            after = bisect_right(self.times, time)
        if after in (0, len(self.times)):
            return self.values[max(after - 1, 0)]
        start, length, ticks = self._steps[after - 1]
        progress = self.easings[after]((count * ticks - start * unit) / (length * unit))
        return self._between(self.values[after - 1], self.values[after], progress)

    def _between(self, old: Any, new: Any, share: float) -> Any:
        if isinstance(old, tuple) and isinstance(new, tuple):
            if len(old) == 3:  # as most are, for which this is thrice as quick
                (x, y, z), (to_x, to_y, to_z) = old, new
                return x + (to_x - x) * share, y + (to_y - y) * share, z + (to_z - z) * share
            return tuple([a + (b - a) * share for a, b in zip(old, new, strict=True)])
        if not (isinstance(old, float) and isinstance(new, float)):
            return Interpolation(old, new, share)
        number = old + (new - old) * share
        # An easing that overshoots must not leave the range that the key allows.
        return min(max(number, self.limits[0]), self.limits[1]) if self.limits else number


class Keyframe(Table, Generic[Value]):
    at: TimeField = required()
    value: Value = required()
    ease: EasingField | None = optional()


class Animated(Table, Generic[Value]):
    """A constant, `{ from, to, ease }` or `{ keys = [{ at, value, ease }] }`."""

    start: Value | None = optional(alias="from")
    to: Value | None = optional()
    ease: EasingField | None = optional()
    keys: Annotated[list[Keyframe[Value]], SOME] | None = optional()

    @classmethod
    def long_form(cls, written: object) -> object:
        is_animated = isinstance(written, dict) and list(written) != ["file"]
        return written if is_animated else {"keys": [{"at": 0, "value": written}]}

    def check(self) -> None:
        if [self.start, self.to].count(None) != (2 if self.keys else 0):
            raise ValueError("an animated value needs either `from` and `to`, or `keys`")

    def track(self, span: Fraction, seconds: Callable[[Time], Fraction], limits: Limits) -> Track:
        """A key's easing shapes the way to it. The first key's is the default for the rest."""
        if not self.keys:
            easings = (linear, self.ease or linear)
            return Track((Fraction(0), span), (self.start, self.to), easings, limits)
        times = tuple(seconds(key.at) for key in self.keys)
        if any(later <= earlier for earlier, later in pairwise(times)):
            raise ValueError("each key must come later than the one before: put them in order")
        default = self.ease or self.keys[0].ease or linear
        values = tuple(key.value for key in self.keys)
        return Track(times, values, tuple(key.ease or default for key in self.keys), limits)
