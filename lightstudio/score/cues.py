"""A layer that shows a subtitle file cue by cue, and the transitions of those cues."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from lightstudio.core import exact
from lightstudio.core.records import record, values_of
from lightstudio.score.description import Camera, Flight, TransitionState
from lightstudio.score.shot import Shot
from lightstudio.score.source import Source
from lightstudio.score.transitions import DIRECTIONS, TRANSITIONS, ShotMotion, Transition

LINE_SPREAD = 0.25  # a line is read as a whole, so its front is quick
# Shares of one word's flight: how long its front takes to cross it, and how ragged that is.
WORD_SPREAD, WORD_RAGGED = 0.16, 0.2
LEAST_RAGGED = 1e-3  # the words' delays reach the kernel as raggedness, so there must be some
_IN_PLACE = ShotMotion(front=1)


def shows_cues(source: Source | type[Source]) -> bool:
    return "lyrics" in source.default_cases


@record
class CueLayer(Shot):
    """Only its cues are drawn. Its own source and transitions are its first cue's, and stand for
    them all wherever layers are listed or tried."""

    cues: tuple[Shot, ...] = ()  # in order of their start. Their keyframes count from the layer's


@record
class StaggeredFlight(Flight):
    """Each word has a delay of its own, in place of a front."""

    delays: tuple[float, ...] = ()  # of each word's end, from 1 for the first to arrive to 0
    across: float = 0  # how much greater the delay is at a word's start


@record
class CueTransition(Transition):
    """A whole line arrives or leaves. It has no run-up, which would use up its few frames."""

    def state_at(
        self, frame: Fraction | int, arriving: bool, partner: tuple[Source, Camera] | None = None
    ) -> TransitionState:
        if not TRANSITIONS[self.name].arriving.front:
            return super().state_at(frame, arriving)
        elapsed = exact.between(self.frames.start, frame) / len(self.frames)
        progress = min(max(self.ease(min(max(elapsed, 0), 1)), 0), 1)
        away = 1 - progress if arriving else progress
        return TransitionState(away, 1, arriving, self._flights[arriving], alone=True)

    def _flight(self, part: ShotMotion, arriving: bool) -> Flight:
        part, reading = part._replace(spread=LINE_SPREAD), self.leaver.reading_order
        if arriving or self.direction or not reading:
            return super()._flight(part, arriving)
        # It leaves in reading order, which makes room where the next line arrives first.
        onwards = 1 if reading.rightwards else -1
        wind = DIRECTIONS["right" if onwards * part.front > 0 else "left"]
        flight = replace(self, direction=wind)._flight(part, arriving)
        return replace(flight, front=(onwards / reading.lines, 1 - 1 / reading.lines, 0, 0))


@record
class WordByWord(Transition):
    """One flight brings all of a cue's words, so that they cost no more than one layer does."""

    landings: tuple[int, ...] = ()  # the frame by which each word is in place
    lead: float = 0  # the frames that a word takes to arrive

    def state_at(
        self, frame: Fraction | int, arriving: bool, partner: tuple[Source, Camera] | None = None
    ) -> TransitionState:
        away = exact.between(frame, self.landings[-1]) / self._total
        return TransitionState(min(max(away, 0), 1), 1, True, self._staggered, alone=True)

    @property
    def _total(self) -> float:
        return self.landings[-1] - self.landings[0] + self.lead

    @cached_property
    def _staggered(self) -> StaggeredFlight:
        # With no flight of its own, as in a fade, a point only fades in.
        part = TRANSITIONS[self.name].arriving
        flight = self._flight(part if part.front else _IN_PLACE, True)
        crossing = WORD_SPREAD * self.lead
        waiting = self._total - self.lead + crossing
        own: dict[str, Any] = values_of(flight) | {
            "front": (0, 0, 0, 0),
            "fitted": False,
            "spread": waiting / self._total,
            "ragged": min(max(WORD_RAGGED * self.lead / waiting, LEAST_RAGGED), 1),
        }
        delays = tuple((self.landings[-1] - frame) / waiting for frame in self.landings)
        return StaggeredFlight(**own, delays=delays, across=crossing / waiting)
