"""What the beat is found from: how hard the sound attacks in each hop of about 10 ms."""

from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.records import identity_record
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.spectrogram import Spectrogram, band_power

Integers = NDArray[np.int64]
Doubles = NDArray[np.float64]
Number = TypeVar("Number", np.int64, np.float64)

HOPS_PER_SECOND = 100
BANDS, GROUPS = 48, 8
BLOCK = 128
LAG, MEMORY = 2, 3  # hops: a band is compared with its loudest of MEMORY hops, LAG before
WOBBLE = Fraction(9, 8)  # a held note's loudness varies this much with its waveform
QUIET = 8  # times less loudness, which is 36 dB
UNITS = 16  # of loudness, in the square root of a sample's step


@identity_record
class Attacks:
    """Loudness is the fourth root of a band's power, summed over bands. In a logarithm, a hi-hat
    would count for as much as a kick, and the beat could not be told from its parts."""

    step: Fraction
    loudness: NDArray[np.int32]  # GROUPS of bands, from low to high, x hops
    rises: NDArray[np.int32]  # in that loudness

    @cached_property
    def total_loudness(self) -> Integers:
        total: Integers = self.loudness.sum(axis=0, dtype=np.int64)
        return total

    @cached_property
    def is_sounding(self) -> NDArray[np.bool_]:
        """For each hop. Hiss and a dying echo do not count."""
        level = self.total_loudness
        # The louder hops weigh more, so that a long silence does not set the usual level.
        return level * QUIET > exact_arrays.weighted_quantile(level, level, 0.5)

    def rise_at(self, hops: NDArray[np.intp], groups: slice = slice(None)) -> Integers:
        """The whole of the attack at each of these hops."""
        return moving_sum(self.rises[groups].sum(axis=0, dtype=np.int64), LAG + 1)[hops]


def find_attacks(sound: Sound) -> Attacks:
    spectrogram = Spectrogram(sound, HOPS_PER_SECOND)
    count, bands = spectrogram.hops, spectrogram.log_spaced(BANDS)
    levels, rises = np.empty((2, GROUPS, count), np.int32)
    past = np.zeros((BANDS, LAG + MEMORY - 1), np.int64)
    for first in range(0, count, BLOCK):
        hops, block = range(first, min(first + BLOCK, count)), slice(first, first + BLOCK)
        power = band_power(spectrogram.running_power(hops), bands)
        loudness = (np.sqrt(np.sqrt(power)) * UNITS).astype(np.int64)
        recent = np.concatenate([past, loudness], axis=1)
        past = recent[:, len(hops) :]
        before = np.maximum.reduce([recent[:, k : k + len(hops)] for k in range(MEMORY)])
        rise = np.maximum(loudness - before * WOBBLE.numerator // WOBBLE.denominator, 0)
        for groups, values in (levels, loudness), (rises, rise):
            groups[:, block] = values.reshape(GROUPS, -1, len(hops)).sum(axis=1)
    return Attacks(spectrogram.step, levels, rises)


def moving_sum(values: NDArray[Number], radius: int) -> NDArray[Number]:
    """Along the first axis, with zeros beyond the ends."""
    padding = [(radius + 1, radius)] + [(0, 0)] * (values.ndim - 1)
    running = np.cumsum(np.pad(values, padding), axis=0)
    sums: NDArray[Number] = running[2 * radius + 1 :] - running[: -2 * radius - 1]
    return sums


def moving_mean(values: NDArray[Number], radius: int) -> Doubles:
    """Of those values in reach that there are."""
    return moving_sum(values, radius) / moving_sum(np.ones(len(values)), radius)
