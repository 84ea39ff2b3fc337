"""An effect whose times are known, and how far back a frame's effects remember."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lightstudio.score.description import (
    Effect,
    EffectCode,
    EffectValue,
    Interpolation,
    ShippedCode,
)
from lightstudio.score.shot import Tracks

LARGEST_CODE = 32 << 20  # bytes of a kernel's or a script's source


@dataclass(frozen=True)
class TimedEffect:
    code: EffectCode | ShippedCode
    name: str
    frames: range
    history: int | None  # frames. None reaches back to its start
    start: Fraction  # from which its tracks count
    constants: tuple[tuple[str, EffectValue], ...]
    tracks: Tracks

    @property
    def is_shipped(self) -> bool:
        return isinstance(self.code, ShippedCode)

    def effect(self, number: int, time: Fraction, seed: int) -> Effect:
        values: dict[str, Any] = {"time": time.numerator / time.denominator, "frame": number}
        values.update(self.constants)
        for name, track in self.tracks.items():
            value = track.at(time - self.start if self.start else time)
            # Words and switches hold until their next key.
            values[name] = value.old if isinstance(value, Interpolation) else value
        return Effect(self.code, number, seed, tuple(values.items()))


def first_remembered(effects: Sequence[TimedEffect], number: int, loop: int | None) -> int | None:
    """The first frame with an influence on this one, or None if no effect has memory in it.
    `loop` is a loop's length. Below 0 means from the lap before, so that trails cross the seam."""
    with_memory = [one for one in effects if one.code.remembers]
    if not any(number in one.frames for one in with_memory):
        return None
    histories = [one.history for one in with_memory if one.history is not None]
    all_limited = len(histories) == len(with_memory)
    if loop and all_limited and any(len(one.frames) == loop for one in with_memory):
        return number - sum(histories)
    first = number
    for one in reversed(with_memory):
        if one.frames.start < first < one.frames.stop:
            first = max(one.frames.start, -1 if one.history is None else first - one.history)
    return first
