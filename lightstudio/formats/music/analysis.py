"""Audio features that a film can react to: band levels, a spectrum and onsets.

They affect pixels, so they use only integer sums, running sums and real + - * / sqrt.
"""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.fourier import Floats
from lightstudio.formats.music.onsets import SpectralFlux, find_onsets
from lightstudio.formats.music.spectrogram import Spectrogram, band_power

BANDS = ("bass", "mids", "treble", "loudness")
SPECTRUM_BANDS = 16

BAND_HERTZ = ((0, 250), (250, 2500), (2500, math.inf), (0, math.inf))
ONSET_BANDS = 96
BLOCK = 128  # hops at a time: few enough to stay in the cache
HOLD = 5  # hops: one period of the lowest note, so that no level follows its waveform
NOISE_FLOOR = 4.0  # of 32768, so that dither is not amplified to fill the range
MAX_GAIN = 30  # so that leakage from neighbouring bands is not amplified either
ONSET_FLOOR = 1e-4  # the faintest band that counts towards an onset, against the mean power


@identity_record
class AudioFeatures:
    """Value i depends only on the sound up to time i * step. The last value is of silence."""

    step: Fraction
    levels: Mapping[str, NDArray[np.float32]]  # each of BANDS, 0 to 1, scaled to the piece
    spectrum: NDArray[np.float32]  # hops x SPECTRUM_BANDS, low to high, scaled likewise
    onsets: tuple[tuple[Fraction, float], ...]  # time, and strength from 0 to 1


def analyse_audio(sound: Sound) -> AudioFeatures:
    spectrogram = Spectrogram(sound)
    count = spectrogram.hops
    named = [[spectrogram.row_of(edge) for edge in edges] for edges in BAND_HERTZ]
    bands = np.concatenate([named, spectrogram.log_spaced(SPECTRUM_BANDS)])
    # The lowest bands share rows, which gives the bass, and so the beat, more weight in onsets.
    narrow = spectrogram.log_spaced(ONSET_BANDS)
    detector = SpectralFlux(len(narrow), ONSET_FLOOR * max(_mean_square(sound), 1000))

    amplitudes = np.empty((len(bands), count), np.float32)
    flux, roughness = np.empty(count, np.int64), np.empty(count)
    for first in range(0, count, BLOCK):
        hops, block = range(first, min(first + BLOCK, count)), slice(first, first + BLOCK)
        totals = spectrogram.running_power(hops)
        amplitudes[:, block] = np.sqrt(band_power(totals, bands))
        flux[block] = detector.of(band_power(totals, narrow))
        roughness[block] = spectrogram.roughness(hops)

    loudness = amplitudes[BANDS.index("loudness")]
    onsets = find_onsets(flux, roughness, loudness)
    least = max(_reference_level(_peak_hold(loudness)) / MAX_GAIN, NOISE_FLOOR)
    for band in amplitudes:
        held = _peak_hold(band)
        band[:] = np.minimum(held / np.float32(max(_reference_level(held), least)), 1)
    return AudioFeatures(
        spectrogram.step,
        dict(zip(BANDS, amplitudes, strict=False)),
        amplitudes[len(BANDS) :].T,
        tuple((hop * spectrogram.step, strength) for hop, strength in onsets),
    )


def _mean_square(sound: Sound) -> float:
    total, frames = 0, 1 << 16
    for first in range(0, len(sound.samples), frames):
        total += int(np.square(sound.samples[first : first + frames], dtype=np.int64).sum())
    return total / max(sound.samples.size, 1)


def _peak_hold(amplitude: Floats) -> Floats:
    held = amplitude.copy()
    for age in range(1, HOLD):
        np.maximum(held[age:], amplitude[:-age], out=held[age:])
    return held


def _reference_level(amplitude: Floats) -> float:
    """The 98th percentile while the band sounds, so that one crash does not set the scale."""
    sounding = np.sort(amplitude[amplitude >= amplitude.max() / 1000], kind="stable")
    return float(sounding[len(sounding) * 49 // 50])
