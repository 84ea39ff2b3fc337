"""The stretch of a sound that goes with a clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lightstudio.media.music.audio import Sound

BLOCK = 1 << 18  # frames of sound at a time, so that a long film costs no more memory


@dataclass(frozen=True)
class Soundtrack:
    sound: Sound
    start: Fraction  # the sound's time at the clip's first frame; outside the sound is silence
    duration: Fraction
    fade_out: Fraction = Fraction(0)  # a clip shorter than this starts part way through the fade

    def blocks(self) -> Iterator[NDArray[np.int16]]:
        """Exactly `duration` of samples, in order."""
        samples, rate = self.sound.samples, self.sound.rate
        first = round(self.start * rate)
        stop = first + max(round(self.duration * rate), 1)
        fading = round(self.fade_out * rate)
        for at in range(first, stop, BLOCK):
            block = np.zeros((min(BLOCK, stop - at), samples.shape[1]), np.int16)
            part = samples[max(at, 0) : max(at + len(block), 0)]
            block[max(-at, 0) :][: len(part)] = part
            if at + len(block) > stop - fading:
                left = np.minimum((stop - at - 1 - np.arange(len(block))) / fading, 1)[:, None]
                block[:] = np.rint(block * (left * left * (3 - 2 * left)))
            yield block
