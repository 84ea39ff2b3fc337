"""The part of a sound that plays during a clip, with its fades."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import record
from lightstudio.formats.music.audio import Sound
from lightstudio.score.timeline import Timeline

BLOCK = 1 << 18  # samples at a time, so that memory does not grow with the film
TRIMMED_FADE = Fraction(1, 2)


@record
class Soundtrack:
    sound: Sound
    start: Fraction  # the sound's time at the clip's first frame; outside the sound is silence
    duration: Fraction
    fade_out: Fraction = Fraction(0)  # at the film's end
    left: Fraction = Fraction(0)  # of the film, after this clip
    fade_in: Fraction = Fraction(0)  # at the film's start
    past: Fraction = Fraction(0)  # of the film, before this clip

    @property
    def sample_count(self) -> int:
        return max(round(self.duration * self.sound.rate), 1)

    def blocks(self, part: range | None = None) -> Iterator[NDArray[np.int16]]:
        """The samples in order, in blocks. `part` selects a range of them."""
        samples, rate = self.sound.samples, self.sound.rate
        first = round(self.start * rate)
        stop = first + self.sample_count
        opening, closing = first - round(self.past * rate), stop - 1 + round(self.left * rate)
        if part is not None:
            first, stop = first + part.start, min(first + part.stop, stop)
        for at in range(first, stop, BLOCK):
            block = np.zeros((min(BLOCK, stop - at), samples.shape[1]), np.int16)
            audible = samples[max(at, 0) : max(at + len(block), 0)]
            block[max(-at, 0) :][: len(audible)] = audible
            _fade_in(block, at - opening, round(self.fade_in * rate))
            _fade_in(block[::-1], closing - (at + len(block) - 1), round(self.fade_out * rate))
            yield block


def _fade_in(block: NDArray[np.int16], past: int, length: int) -> None:
    """In place. The block starts `past` samples into a fade that lasts `length`."""
    if past < length:
        fading = block[: length - past]
        ramp = (past + np.arange(len(fading))[:, None]) / length
        fading[:] = np.rint(fading * (ramp * ramp * (3 - 2 * ramp)))


def soundtrack_of(timeline: Timeline, numbers: range) -> Soundtrack | None:
    if (music := timeline.music) is None:
        return None
    fps, fade = timeline.fps, timeline.fade_out
    if fade is None:
        # Fade out music that the film cuts short, so that it does not end abruptly.
        overhang = music.sound_start + music.sound.length - timeline.frame_count / fps
        fade = TRIMMED_FADE if overhang * fps > 1 and not timeline.loop else Fraction(0)
    past, left = numbers.start / fps, (timeline.frame_count - numbers.stop) / fps
    clip = past - music.sound_start, len(numbers) / fps
    return Soundtrack(music.sound, *clip, fade, left, timeline.fade_in, past)
