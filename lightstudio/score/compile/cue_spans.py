"""Each cue's frames and transitions, from those that its layer names."""

import math
import zlib
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from lightstudio.core.records import values_of
from lightstudio.score.clock import Clock
from lightstudio.score.compile.cue_schedule import Slot, exit_of
from lightstudio.score.cues import CueTransition, WordByWord
from lightstudio.score.easing import linear
from lightstudio.score.shot import Span
from lightstudio.score.tables import TransitionTable
from lightstudio.score.transitions import TRANSITIONS, Participant, Transition

ENTRANCE, EXIT = Fraction(3, 5), Fraction(4, 5)  # seconds
# A word that does not fly far can be read early in its entrance, so that is shorter.
WORD_GATHER, WORD_ENTRANCE = Fraction(9, 20), Fraction(1, 5)
# An entrance's first points are faint, so it may start this much before the last cue's exit does.
HEAD_START = Fraction(5, 4)
SUDDEN = 0.25  # frames, for a word that cuts in


class CueSpans(NamedTuple):
    clock: Clock
    layer: Span
    coming: TransitionTable
    going: TransitionTable

    @property
    def entrance(self) -> Fraction:
        return _length(self.coming, self.layer.transition, ENTRANCE)

    @property
    def exit(self) -> Fraction:
        return _length(self.going, self.layer.exit, EXIT)

    def span_of(self, slot: Slot, own: Participant) -> Span | None:
        """None if the cue gets no frame."""
        frame, layer = self.clock.frame, self.layer
        if (start := frame(slot.start)) >= frame(slot.end):
            return None
        leaves, gone = map(frame, exit_of(slot, self.exit, layer.end))
        leaves, gone = max(leaves, start), max(gone, start + 1)
        # It is complete on the layer's last frame, so that the film ends on its background.
        leaving = range(leaves, min(gone, layer.frames.stop - 1))
        name = TRANSITIONS[self.going.type].exit or self.going.type
        going = CueTransition(**self._keys(self.going, name, leaving, slot, own))
        coming = self._entrance(slot, own, max(leaves - 1, start))
        return replace(
            layer,
            frames=range(coming.frames.start, gone),
            transition=coming if coming.frames else None,
            exit=going if going.frames else None,
        )

    def _entrance(self, slot: Slot, own: Participant, latest: int) -> Transition:
        """Every word is in place by the frame `latest`."""
        frame, first = self.clock.frame, self.layer.frames.start
        name = TRANSITIONS[self.coming.type].entrance or self.coming.type
        length = self.entrance
        if len(slot.cue.words) < 2:
            for other in slot.before if self.exit else ():
                leaves, _ = exit_of(other, self.exit, self.layer.end)
                length = min(length, HEAD_START * (slot.start - leaves))
            frames = range(max(frame(slot.start - length), first), frame(slot.start))
            return CueTransition(**self._keys(self.coming, name, frames, slot, own))
        if not self.coming.duration:
            length = min(length, WORD_GATHER if name == "gather" else WORD_ENTRANCE)
        landings = tuple(min(frame(slot.start + word.delay), latest) for word in slot.cue.words)
        lead = max(float(length * self.clock.fps), SUDDEN)
        frames = range(max(landings[0] - math.floor(lead), first), landings[-1])
        keys = self._keys(self.coming, name, frames, slot, own)
        keys["length"] = length
        return WordByWord(**keys, landings=landings, lead=lead)

    def _keys(
        self, table: TransitionTable, name: str, frames: range, slot: Slot, own: Participant
    ) -> dict[str, Any]:
        # Each cue has a flow of its own, which no other cue can change.
        seed = zlib.crc32(f"{slot.start} {table.seed or 0}".encode())
        length, ease = len(frames) / self.clock.fps, table.ease or linear
        settings = table.direction, table.amount, table.glow, ease, True, table.color
        return values_of(Transition(name, length, frames, *settings, seed, table.scale, own, own))


def _length(table: TransitionTable, compiled: Transition | None, usual: Fraction) -> Fraction:
    if table.type == "cut":
        return Fraction(0)
    if table.duration is None:
        return usual
    return compiled.length if compiled else Fraction(0)
