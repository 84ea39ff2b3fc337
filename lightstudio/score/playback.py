"""Which frame of a clip its shot shows at each moment."""

from fractions import Fraction

from lightstudio.core.records import identity_record
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.times import FrameTimes

MOST_SAMPLES, SAMPLE_GAP = 6, Fraction(1, 2)  # the least seconds of the clip between two


@identity_record
class Playback:
    times: FrameTimes
    start: Fraction  # in the clip
    speed: Fraction
    loops: bool  # or else its last frame stays

    def number_at(self, time: Fraction) -> int:
        """`time` counts from the shot's start."""
        moment, times = self.start + self.speed * time, self.times
        if self.loops:
            moment = (moment + times.slack) % times.length - times.slack
        return times.number_at(moment)

    def samples(self, clip: Clip, duration: Fraction) -> tuple[int, ...]:
        """Frames from across a shot that lasts that long."""
        shown = min(self.speed * duration, self.times.length - self.start * (not self.loops))
        count, chosen = max(min(int(shown / SAMPLE_GAP), MOST_SAMPLES), 1), set[int]()
        plain = Playback(self.times, self.start, Fraction(1), self.loops)
        for part in range(count):
            first, middle, last = (
                plain.number_at(shown * (part + Fraction(n, 8)) / count) for n in (1, 4, 7)
            )
            # A keyframe needs no other frame decoded.
            entries = (clip.entry_to(middle), clip.entry_to(last))
            chosen.add(next((entry for entry in entries if first <= entry <= last), middle))
        return tuple(sorted(chosen))
