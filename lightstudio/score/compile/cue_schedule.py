"""Where each cue of a layer lies among those that overlap it, and when it arrives and leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from lightstudio.formats.subtitles.cues import Cue, Word

MOST_AT_ONCE = 4
SLOPPY_OVERLAP = Fraction(3, 10)  # seconds: a cue that overlaps the next by less ends at its start
SHORTEST = Fraction(1, 20)  # seconds: shorter cues only bridge others, in automatic captions
# The rest are shares of an exit's length.
PAST_THE_END, PAST_THE_NEXT, IN_A_HURRY = Fraction(1, 2), Fraction(1, 4), Fraction(5, 8)
LEAST_AFTER_A_WORD = Fraction(3, 10)


@dataclass(eq=False)
class Slot:
    """Times are the film's, and lengths are shares of the frame's shorter side."""

    cue: Cue
    height: float
    start: Fraction
    end: Fraction
    lift: float = 0  # upwards, from where it would be alone
    before: list["Slot"] = field(default_factory=list)  # that have just left its place
    next_start: Fraction | None = None  # of the cue that takes its place

    @property
    def last_word(self) -> Fraction:
        return self.start + self.cue.words[-1].delay if self.cue.words else self.start


def as_sung(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each from its first word to its last, and without a line that only rolls up from the cue
    before, as in automatic captions."""
    previous = ""
    for cue in cues:
        if cue.end - cue.start < SHORTEST:
            continue
        rolled, _, rest = cue.text.partition("\n")
        if rest and rolled == previous and all(one.offset > len(rolled) for one in cue.words[1:]):
            words = (Word(max(offset - len(rolled) - 1, 0), delay) for offset, delay in cue.words)
            cue = cue._replace(text=rest, words=tuple(words))
        previous = cue.text.rpartition("\n")[2] if cue.words else ""
        end = cue.end + cue.overrun
        wait = cue.words[0].delay if cue.words and cue.start + cue.words[0].delay < end else 0
        words = (word._replace(delay=word.delay - wait) for word in cue.words)
        yield cue._replace(start=cue.start + wait, end=end, words=tuple(words))


def stack(slots: Sequence[Slot], anchor: float, room: float, memory: Fraction) -> list[Slot]:
    """Gives each the first free place, which it keeps. `anchor` is the part of a lone cue that is
    held in place, from 0 for its top to 1 for its bottom, and the stack grows away from the nearer
    edge. Where `room` runs out, the oldest cue ends early: those are returned. A cue that ended
    over `memory` seconds ago is in nobody's way."""
    upwards = 1 if anchor >= 0.5 else -1

    def extent(slot: Slot) -> tuple[float, float]:
        low = upwards * slot.lift - min(anchor, 1 - anchor) * slot.height
        return low, low + slot.height

    def meet(a: Slot, b: Slot) -> bool:
        return min(extent(a)[1], extent(b)[1]) - max(extent(a)[0], extent(b)[0]) > 1e-9

    recent: list[Slot] = []
    crowded_out = []
    # Of cues that start together, the later one in the list lies higher.
    for slot in sorted(slots[::upwards], key=lambda one: one.start):
        recent = [one for one in recent if one.end + memory > slot.start and one.start < one.end]
        for one in recent:
            if one.last_word + SHORTEST < slot.start < one.end <= slot.start + SLOPPY_OVERLAP:
                one.end = slot.start
        while showing := [one for one in recent if one.end > slot.start]:
            for one in sorted(showing, key=extent):
                if meet(one, slot):
                    slot.lift += upwards * (extent(one)[1] - extent(slot)[0])
            if len(showing) < MOST_AT_ONCE and (not slot.lift or extent(slot)[1] <= room):
                break
            showing[0].end, slot.lift = slot.start, 0
            crowded_out.append(showing[0])
        slot.before = [one for one in recent if one.start < one.end and meet(one, slot)]
        for one in slot.before:
            one.next_start = slot.start if one.next_start is None else one.next_start
        recent.append(slot)
    return crowded_out


def exit_of(slot: Slot, length: Fraction, limit: Fraction) -> tuple[Fraction, Fraction]:
    """When it starts to leave and when it is gone, which is by `limit`. It takes less than
    `length` if it is short, if the next cue is close, or if its last word is late."""
    length = min(
        length,
        (slot.end - slot.start) / 2,
        max(slot.end - slot.last_word, LEAST_AFTER_A_WORD * length),
        length if slot.next_start is None else IN_A_HURRY * length + slot.next_start - slot.end,
    )
    gone = min(slot.end + PAST_THE_END * length, limit)
    if slot.next_start is not None:
        gone = min(gone, slot.next_start + PAST_THE_NEXT * length)
    return gone - length, gone
