"""How much of each of the twelve pitch classes sounds in each beat."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.formats.music.attacks import Doubles, moving_sum
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.fourier import power_spectra

SIZE, RATE = 1024, 4000  # about a quarter of a second, which parts the semitones of a bass
LOWEST, HIGHEST = 55, 1500  # hertz
NEIGHBOURS = 6  # bins on each side, above whose mean a partial stands out
BLOCK = 64  # beats at a time


def pitch_classes(sound: Sound, beats: Doubles) -> Doubles:
    """Beats x 12, as shares of the whole spectrum, so that drums and noise give little."""
    factor = max(sound.rate // RATE, 1)
    classes = _classes(sound.rate / factor)
    middles = (beats + np.append(beats[1:], beats[-1])) / 2
    found = np.zeros((len(beats), 12))
    for first in range(0, len(beats), BLOCK):
        block = slice(first, first + BLOCK)
        windows = (_windows(sound, times[block], factor) for times in (beats, middles))
        early, late = power_spectra(*windows)
        amplitude = (np.sqrt(early) + np.sqrt(late)).astype(np.int64)
        partials = np.maximum(
            amplitude - 2 * moving_sum(amplitude, NEIGHBOURS) // (2 * NEIGHBOURS + 1), 0
        )
        whole = np.maximum(amplitude[classes >= 0].sum(axis=0), 1)
        for pitch in range(12):
            found[block, pitch] = partials[classes == pitch].sum(axis=0) / whole
    return found


def _windows(sound: Sound, starts: Doubles, factor: int) -> NDArray[np.float32]:
    """A column for each start. Summing runs of samples is filter enough for finding chords."""
    columns = np.zeros((SIZE, len(starts)), np.float32)
    for column, start in zip(columns.T, starts, strict=True):
        part = sound.samples[max(int(start * sound.rate), 0) :][: SIZE * factor]
        count = len(part) // factor
        runs = part[: count * factor].reshape(count, factor * part.shape[1])
        column[:count] = runs.sum(axis=1, dtype=np.int32)
    place = (np.arange(SIZE, dtype=np.float32)[:, None] + 0.5) / SIZE
    columns *= place * (1 - place)
    return columns


@cache
def _classes(rate: float) -> NDArray[np.intp]:
    """Of each bin, or -1 outside the range."""
    hertz = (k * rate / SIZE for k in range(SIZE // 2))
    return np.array(
        [round(12 * exact.log2(f / LOWEST)) % 12 if LOWEST <= f <= HIGHEST else -1 for f in hertz]
    )
