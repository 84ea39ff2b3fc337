"""Exact conversion between seconds, beats and bars, through changes of tempo and signature."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple, Self


class Signature(NamedTuple):
    beats: int
    unit: int  # 4 for quarter notes, 8 for eighths

    @property
    def quarters(self) -> Fraction:
        return Fraction(4 * self.beats, self.unit)


class PiecewiseLinear:
    """An increasing function through the origin. Each slope holds from its key to the next,
    and the first also before its key."""

    def __init__(self, slopes: Mapping[Fraction, Fraction]) -> None:
        self._xs = sorted(slopes)
        self._slopes = [slopes[x] for x in self._xs]
        self._ys = [self._xs[0] * self._slopes[0]]
        for x, following, slope in zip(self._xs, self._xs[1:], self._slopes, strict=False):
            self._ys.append(self._ys[-1] + (following - x) * slope)
        zero = max(bisect_right(self._xs, 0) - 1, 0)
        if excess := self._ys[zero] - self._xs[zero] * self._slopes[zero]:
            self._ys = [y - excess for y in self._ys]
        self._float_xs, self._float_ys = list(map(float, self._xs)), list(map(float, self._ys))
        self.steady_slope = self._slopes[0] if len(set(self._slopes)) == 1 else None

    def at(self, x: Fraction) -> Fraction:
        piece = _piece_of(x, self._xs, self._float_xs)
        return self._ys[piece] + (x - self._xs[piece]) * self._slopes[piece]

    def inverse(self, y: Fraction) -> Fraction:
        piece = _piece_of(y, self._ys, self._float_ys)
        return self._xs[piece] + (y - self._ys[piece]) / self._slopes[piece]


def _piece_of(value: Fraction, starts: list[Fraction], floats: list[float]) -> int:
    """Fractions are slow to compare. Rounding keeps their order, so only ties need them."""
    low, high = bisect_left(floats, rounded := float(value)), bisect_right(floats, rounded)
    return max(bisect_right(starts, value, low, high) - 1, 0)


class Meter:
    """Beats and bars count from 0. A beat is the signature's own unit: an eighth note in 6/8."""

    def __init__(
        self,
        tempos: Mapping[Fraction, Fraction],
        signatures: Mapping[Fraction, Signature],
        start: Fraction = Fraction(0),
    ) -> None:
        """Both are keyed by position in quarter notes. A tempo is seconds per quarter. Position 0
        is at the time `start`."""
        self._tempos, self._signatures, self.start = tempos, signatures, start
        self._seconds = PiecewiseLinear(tempos)
        self._beats = PiecewiseLinear({at: Fraction(one.unit, 4) for at, one in signatures.items()})
        bars = _runs_of_bars(signatures)
        self._bars = PiecewiseLinear({at: 1 / quarters for at, quarters in bars.items()})
        # Each is None if it changes in the course of the music.
        self.steady_beat = _ratio(self._seconds, self._beats)  # seconds
        self.steady_beats_per_bar = _ratio(self._beats, self._bars)

    @classmethod
    def steady(cls, bpm: Fraction, beats_per_bar: int) -> Self:
        return cls({Fraction(0): Fraction(60) / bpm}, {Fraction(0): Signature(beats_per_bar, 4)})

    def starting_at(self, time: Fraction) -> "Meter":
        """The nearest beat starts the first bar, and all the beats move so that it is at `time`."""
        zero = self._beats.inverse(Fraction(round(self.beat_at(time))))
        tempos = {at - zero: tempo for at, tempo in self._tempos.items()}
        later = {at - zero: one for at, one in self._signatures.items() if at > zero}
        last = max((at for at in self._signatures if at <= zero), default=min(self._signatures))
        return Meter(tempos, {Fraction(0): self._signatures[last]} | later, time)

    def time_of_beat(self, beats: Fraction) -> Fraction:
        return self.start + self._seconds.at(self._beats.inverse(beats))

    def time_of_bar(self, bars: Fraction) -> Fraction:
        return self.start + self._seconds.at(self._bars.inverse(bars))

    def beat_at(self, time: Fraction) -> Fraction:
        return self._beats.at(self._seconds.inverse(time - self.start))

    def bar_at(self, time: Fraction) -> Fraction:
        return self._bars.at(self._seconds.inverse(time - self.start))


def _ratio(top: PiecewiseLinear, bottom: PiecewiseLinear) -> Fraction | None:
    return top.steady_slope and bottom.steady_slope and top.steady_slope / bottom.steady_slope


def _runs_of_bars(signatures: Mapping[Fraction, Signature]) -> dict[Fraction, Fraction]:
    """Where each run of equal bars starts, and how long its bars are, in quarter notes."""
    start, current = Fraction(0), signatures[Fraction(0)]
    runs = {-current.quarters: current.quarters}
    for at, signature in sorted(signatures.items()):
        if signature == current:
            continue
        # A new signature starts a new bar, which may cut the one before it short.
        if short := (at - start) % current.quarters:
            runs[at - short] = short
        start, current = at, signature
        runs[at] = signature.quarters
    return runs
