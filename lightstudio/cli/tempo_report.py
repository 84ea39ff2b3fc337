"""A meter in words, for `check` and for the comments that `init` writes."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise

from lightstudio.cli.console import counted
from lightstudio.formats.music.meter import Meter
from lightstudio.score.units import format_time

SPAN = 8  # beats over which a tempo is measured
MOST_MEASURED = 4000
MOST_NAMED = 5  # bars of another length


def describe_meter(meter: Meter, end: Fraction, shift: Fraction = Fraction(0)) -> str:
    """Up to the meter's time `end`. `shift` turns its times into the film's."""
    first = shift + meter.start
    place = f"{'-' * (first < 0)}{format_time(abs(first))}"
    return f"{_bpm(meter, end)} bpm, {_bars(meter, end)}, bar 1 at {place}"


def _bpm(meter: Meter, end: Fraction) -> str:
    if meter.steady_beat:
        return f"{float(60 / meter.steady_beat):.5g}"
    count = max(math.floor(meter.beat_at(end)), SPAN)
    span = max(SPAN, count // MOST_MEASURED)
    times = [meter.time_of_beat(Fraction(beat)) for beat in range(0, count + 1, span)]
    tempos = sorted(float(60 * span / (later - time)) for time, later in pairwise(times))
    # A closing ritardando or one fermata does not make a range.
    slow, fast = tempos[len(tempos) // 10], tempos[-1 - len(tempos) // 10]
    if fast > 1.03 * slow:
        return f"{slow:.0f} to {fast:.0f}"
    usual = [tempo for tempo in tempos if slow <= tempo <= fast]
    return f"{math.fsum(usual) / len(usual):.1f}".removesuffix(".0")


def _bars(meter: Meter, end: Fraction) -> str:
    count = min(max(math.floor(meter.bar_at(end)), 1), MOST_MEASURED)
    lines = [meter.beat_at(meter.time_of_bar(Fraction(bar))) for bar in range(count + 1)]
    lengths = [math.ceil(later - line) for line, later in pairwise(lines)]
    [(usual, _)] = Counter(lengths).most_common(1)
    odd = [f"bar {n} has {length}" for n, length in enumerate(lengths, 1) if length != usual]
    others = ", ".join(odd) if len(odd) <= MOST_NAMED else f"{len(odd):,} bars differ"
    return f"{counted(usual, 'beat')} to a bar{f' ({others})' * bool(odd)}"
