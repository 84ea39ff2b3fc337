"""Shots with no duration share evenly what the others leave of the music."""

from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from lightstudio.score.clock import Clock, Step
from lightstudio.score.compile.context import Context
from lightstudio.score.music import Music

FINEST = 1 << 256  # parts of a second, far beyond what a float or a frame can tell apart


class _Steps(NamedTuple):
    first: Step
    rest: "_Steps | None"


class _Ahead(NamedTuple):
    """From one shot to the last."""

    stated: _Steps | None  # the durations that are written
    sharing: int  # how many shots have none


class Shares:
    def __init__(self, context: Context, music: Music) -> None:
        self._context, self._music = context, music
        stated, sharing, self._ahead = None, 0, []
        for shot in reversed(context.score.shot):
            if shot.duration is None:
                sharing += 1
            else:
                # A wrong duration is reported when its own shot is placed.
                with suppress(ValueError):
                    stated = _joined(context.clock, context.clock.step(shot.duration), stated)
            self._ahead.append(_Ahead(stated, sharing))
        self._ahead.reverse()

    def end_of(self, index: int, start: Fraction) -> Fraction | None:
        """None if less than a frame of the music is left for the shot."""
        clock, (stated, sharing) = self._context.clock, self._ahead[index]
        with self._context.mistakes.at("music", "audio"):
            share = (self._music.end - _after(clock, start, stated)) / max(sharing, 1)
            return _shortened(start + share) if share * clock.fps >= 1 else None
        return None


def _joined(clock: Clock, step: Step, rest: _Steps | None) -> _Steps:
    """Adds up what can be, so that no shot has to go through all the later ones."""
    if step.unit == "moment":
        return _Steps(Step(_after(clock, step.amount, rest), "moment"), None)
    if rest and rest.first.unit == "moment":
        return rest
    step = clock.simplest(step)
    if rest and rest.first.unit == step.unit:
        return _Steps(Step(step.amount + rest.first.amount, step.unit), rest.rest)
    return _Steps(step, rest)


def _after(clock: Clock, time: Fraction, steps: _Steps | None) -> Fraction:
    while steps:
        with suppress(ValueError):
            time = clock.stepped(time, steps.first)
        steps = steps.rest
    return time


def _shortened(time: Fraction) -> Fraction:
    """Under a changing tempo each share would have more digits than the one before."""
    return Fraction(round(time * FINEST), FINEST) if time.denominator > FINEST else time
