"""The beats and bars of a recording, as a meter."""

import math
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from lightstudio.formats.music.attacks import Attacks, Doubles, find_attacks
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.beats import Beats, track_beats
from lightstudio.formats.music.downbeats import downbeat_weights, find_bars
from lightstudio.formats.music.harmony import pitch_classes
from lightstudio.formats.music.meter import Meter, Signature

TICKS = 1000  # in a second
CLIPPED = Fraction(1, 10)  # seconds of the first bar that may be missing from the file
CONTINUED = 16  # beats at each end, whose mean tempo the grid keeps beyond it


class Rhythm:
    """Each stage is worked out when it is first needed, and kept."""

    def __init__(self, sound: Sound) -> None:
        self._sound = sound

    @cached_property
    def attacks(self) -> Attacks:
        return find_attacks(self._sound)

    @cached_property
    def beats(self) -> Beats:
        return track_beats(self.attacks)

    @cached_property
    def _weights(self) -> Doubles:
        harmony = pitch_classes(self._sound, self.beats.times)
        return downbeat_weights(self.attacks, self.beats.hops, harmony)

    def meter(self, beats_per_bar: int | None = None, equal_bars: bool = False) -> Meter | None:
        """In the recording's time, or None if it has no steady beat. Its first bar is the first
        whole one of the sound, so that silence and a pick-up come before it."""
        if not self.beats.is_steady:
            return None
        times = [Fraction(round(max(t, 0) * TICKS), TICKS) for t in self.beats.times.tolist()]
        heard = int(self.attacks.is_sounding.argmax()) * self.attacks.step
        entry = round((heard - times[0]) / _gaps(times)[0])
        starts, opening, closing = find_bars(self._weights, beats_per_bar, entry)
        lengths = [*(end - start for start, end in pairwise(starts)), closing]
        if equal_bars and not beats_per_bar:
            return self.meter(max(sorted(lengths), key=lengths.count))
        meter = _meter_of(times, starts, lengths, opening)
        # A bar is whole if the sound starts within half a beat of it.
        earliest = max(meter.time_of_beat(meter.beat_at(heard) - Fraction(1, 2)), -CLIPPED)
        start = meter.time_of_bar(Fraction(math.ceil(meter.bar_at(earliest))))
        return meter.starting_at(start)


def _gaps(times: list[Fraction]) -> list[Fraction]:
    """Between the beats, with one more at each end."""
    count = min(CONTINUED, len(times) - 1)
    return [
        (times[count] - times[0]) / count,
        *(later - time for time, later in pairwise(times)),
        (times[-1] - times[-1 - count]) / count,
    ]


def _meter_of(times: list[Fraction], starts: list[int], lengths: list[int], opening: int) -> Meter:
    """It counts from a bar of `opening` beats, which takes in those before the first start."""
    gaps, zero = _gaps(times), starts[0] - opening
    tempos = {Fraction(beat - zero): gap for beat, gap in enumerate(gaps, -1)}
    bars = zip([zero, *starts], [opening, *lengths], strict=True)
    signatures = {Fraction(beat - zero): Signature(length, 4) for beat, length in bars}
    return Meter(tempos, signatures, times[0] + zero * gaps[0])
