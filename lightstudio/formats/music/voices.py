"""The synthesiser's instruments. Each gives one undamped note, as a mellow and a bright part."""

import math
from typing import NamedTuple

import numpy as np

from lightstudio.core.exact import cos_degrees, exp2, power, sin_degrees
from lightstudio.formats.music.fourier import Floats

RATE = 44100
ATTACK = 176  # samples
# The strength of each harmonic in the mellow part and in the bright one.
HARMONICS = (
    (1.0, 0.0),
    (0.28, 0.3),
    (0.08, 0.26),
    (0.03, 0.16),
    (0.0, 0.1),
    (0.0, 0.06),
    (0.0, 0.025),
    (0.0, 0.02),
)


class Tone(NamedTuple):
    mellow: Floats
    bright: Floats  # a higher velocity mixes in more of this


class Drum(NamedTuple):
    hertz: float
    tone: float
    hiss: float
    half_life: float


DRUMS = {
    (35, 36): Drum(55, 1.3, 0.01, 0.06),  # kicks
    (37, 38, 39, 40): Drum(185, 0.45, 0.3, 0.035),  # snares and claps
    (41, 43, 45): Drum(98, 0.8, 0.02, 0.08),  # low toms
    (47, 48, 50): Drum(147, 0.7, 0.02, 0.07),  # high toms
    (42, 44, 54, 69, 70): Drum(0, 0, 0.14, 0.016),  # closed hats and shakers
    (46, 51, 53, 59): Drum(0, 0, 0.1, 0.09),  # open hats and rides
    (49, 52, 55, 57): Drum(0, 0, 0.14, 0.14),  # crashes
}


def piano(pitch: int, length: int) -> Tone:
    fundamental = 440 * exp2((pitch - 69) / 12)
    half_life = min(0.8 * power(262 / fundamental, 0.6), 1.6)
    tone = Tone(np.zeros(length, np.float32), np.zeros(length, np.float32))
    for number, strengths in enumerate(HARMONICS, 1):
        # A stiff string's overtones are a little sharp, and the high ones die first.
        hertz = fundamental * number * (1 + 0.0001 * (number * number - 1))
        if hertz < 0.45 * RATE:
            wave = _damped_sine(hertz, half_life / (0.6 + 0.4 * number), length)
            softening = 1 / math.sqrt(1 + hertz * hertz / (2500 * 2500))
            for part, strength in zip(tone, strengths, strict=True):
                if strength:
                    part[: len(wave)] += wave * np.float32(strength * softening)
    return _with_attack(tone, ATTACK)


def drum(pitch: int, length: int) -> Tone:
    wood_block = Drum(440 * exp2((pitch - 69) / 24), 0.4, 0.03, 0.025)
    kind = next((kind for pitches, kind in DRUMS.items() if pitch in pitches), wood_block)
    tone = Tone(np.zeros(length, np.float32), np.zeros(length, np.float32))
    body = _damped_sine(kind.hertz, kind.half_life, length)
    decay = _damped_sine(0, kind.half_life, length, phase=90)
    noise = _noise(len(decay) + 2)
    hiss = (noise[2:] - noise[:-2]) * decay * np.float32(kind.hiss / 2)
    tone.mellow[: len(body)] = body * np.float32(kind.tone) + hiss
    tone.bright[: len(hiss)] = hiss
    return _with_attack(tone, ATTACK // 4)


def _with_attack(tone: Tone, samples: int) -> Tone:
    progress = np.arange(1, samples + 1, dtype=np.float32) / samples
    for part in tone:
        part[:samples] *= (progress * (2 - progress))[: len(part)]
    return tone


def _damped_sine(hertz: float, half_life: float, length: int, phase: float = 0) -> Floats:
    """Ends once inaudible. Each pass doubles its length, by rotating and scaling what is there."""
    length = min(length, int(18 * half_life * RATE))
    cosine, sine = np.empty(length, np.float32), np.empty(length, np.float32)
    turn = 360 * hertz / RATE
    cosine[0], sine[0] = cos_degrees(phase + turn), sin_degrees(phase + turn)
    done = 1
    while done < length:
        count, shrink = min(done, length - done), exp2(-done / (half_life * RATE))
        c, s = shrink * cos_degrees(turn * done), shrink * sin_degrees(turn * done)
        later_sine = np.multiply(sine[:count], c, out=sine[done : done + count])
        later_sine += cosine[:count] * s
        if 3 * done < length:  # or else no later pass reads these
            later_cosine = np.multiply(cosine[:count], c, out=cosine[done : done + count])
            later_cosine -= sine[:count] * s
        done += count
    return sine


def _noise(length: int) -> Floats:
    """From -1 to 1: a hash of each sample's number."""
    bits = np.arange(1, length + 1, dtype=np.uint32)
    for _ in range(3):
        bits *= np.uint32(0x9E3779B1)
        bits ^= bits >> 15
    return (bits >> 8).astype(np.float32) / np.float32(1 << 23) - np.float32(1)
