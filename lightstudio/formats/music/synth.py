"""Synthesises a song with a piano and drums. It is our own, so that its samples never vary."""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lightstudio.core.errors import InputError
from lightstudio.core.exact import cos_degrees, exp2, sin_degrees
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.fourier import Floats
from lightstudio.formats.music.midi import Note, Song
from lightstudio.formats.music.voices import RATE, drum, piano

MAX_MINUTES = 60
DRUM_CHANNEL = 9
TAIL = Fraction(3, 2)  # seconds after the song's end
# In samples.
RELEASE = RATE // 5
SHORTEST, LONGEST = RATE // 50, 10 * RATE  # how long a key can be held
DRUM_HOLD = RATE
PEAK = 29000  # 1 dB under full scale, which leaves room for an encoder's overshoot
# The reverb.
DELAYS = (1031, 1213, 1429, 1637, 1871, 2111, 2381, 2687)  # primes, so that echoes seldom meet
BLOCK = 1024  # under the shortest delay, so that a block never feeds itself
STRETCH = 16 * BLOCK
HALF_LIFE = 4800  # samples
WET = 0.1
DC = 1e-12  # an offset that keeps a dying echo clear of subnormal numbers, which are slow


def synthesise(song: Song) -> Sound:
    if song.length > MAX_MINUTES * 60:
        raise InputError(
            f"this MIDI file lasts over {MAX_MINUTES} minutes, which is too long to synthesise: "
            "cut it shorter, or give a recording of it"
        )
    mix = np.zeros((2, math.ceil((song.length + TAIL) * RATE)), np.float32)
    keys = defaultdict(list)
    for note in song.notes:
        keys[note.channel == DRUM_CHANNEL, note.pitch].append(note)
    for (is_drum, pitch), notes in keys.items():
        _play_key(mix, is_drum, pitch, notes)
    _add_reverb(mix)
    mix[:, -RELEASE:] *= _release()
    if song.notes:
        mix *= np.float32(PEAK) / max(mix.max(), -mix.min())
    return Sound(np.rint(mix, out=mix).T.astype(np.int16, order="C"), RATE)


def _play_key(mix: Floats, is_drum: bool, pitch: int, notes: list[Note]) -> None:
    """Mixes in every note of one key. They are all cut from one tone, which is computed once."""
    holds = [DRUM_HOLD if is_drum else _hold(note) for note in notes]
    tone = (drum if is_drum else piano)(pitch, max(holds) + RELEASE)
    # Pan low notes a little to the left and high ones to the right, as the pianist hears them.
    angle = 45 if is_drum else 45 + min(max(pitch - 62, -30), 30) / 2
    gains, release = (cos_degrees(angle), sin_degrees(angle)), _release()
    for note, hold in zip(notes, holds, strict=True):
        level, start, length = note.velocity / 127, round(note.start * RATE), hold + RELEASE
        wave = tone.bright[:length] * np.float32(level * level)
        wave += tone.mellow[:length]
        wave[hold:] *= release
        for channel, gain in zip(mix, gains, strict=True):
            channel[start : start + length] += wave * np.float32(level * math.sqrt(level) * gain)


def _hold(note: Note) -> int:
    return min(max(round((note.end - note.start) * RATE), SHORTEST), LONGEST)


def _release() -> Floats:
    """The release envelope, from 1 to 0. It is flat at both ends and falls fastest early on."""
    left = np.arange(RELEASE - 1, -1, -1, dtype=np.float32) / np.float32(RELEASE)
    gain: Floats = left * left * left * left * (5 - 4 * left)
    return gain


def _add_reverb(mix: Floats) -> None:
    """A feedback delay network of eight lines. It changes a mix of 2 x samples in place."""
    lines = len(DELAYS)
    # Divide by 2 for the two-sample mean below, and by the root to normalise the Hadamard matrix.
    gains = [[exp2(-delay / HALF_LIFE) / 2 / math.sqrt(lines)] for delay in DELAYS]
    losses = np.array(gains, np.float32).repeat(BLOCK, axis=1)
    # Each line's samples slide along a longer row, and are moved back after each stretch.
    span = max(DELAYS) + 1
    rows = np.zeros((lines, span + STRETCH), np.float32)
    blocks = sliding_window_view(rows.reshape(-1), BLOCK, writeable=True)
    inlets = np.arange(lines) * rows.shape[1] + DELAYS + 1
    outlets, echoes = np.empty((2, lines, BLOCK), np.float32)
    butterflies, pairs = _hadamard(outlets, echoes), echoes.reshape(-1, 2, BLOCK)
    fed, wet = np.zeros((2, 2, STRETCH), np.float32)
    for first in range(0, mix.shape[1], STRETCH):
        dry = mix[:, first : first + STRETCH]
        count = dry.shape[1]
        fed[:, :count] = dry * np.float32(WET) + np.float32(DC)
        for at in range(0, count, BLOCK):
            block = slice(at, at + BLOCK)
            # The mean of neighbouring samples is a low-pass filter, which dulls each echo.
            np.add(rows[:, block], rows[:, at + 1 : at + BLOCK + 1], outlets)
            outlets *= losses
            for even, odd, sums, differences in butterflies:
                np.add(even, odd, sums)
                np.subtract(even, odd, differences)
            np.add(pairs[0], pairs[2], wet[:, block])
            pairs += fed[:, block]
            blocks[inlets + at] = echoes
        dry += wet[:, :count]
        rows[:, :span] = rows[:, STRETCH:]


def _hadamard(lines: Floats, mixed: Floats) -> list[tuple[Floats, Floats, Floats, Floats]]:
    """The operands of a Hadamard transform of eight rows, in which each gets an equal share of
    every other. Its three passes go back and forth, and end in `mixed`."""
    passes = (lines, mixed), (mixed, lines), (lines, mixed)
    return [(source[::2], source[1::2], target[:4], target[4:]) for source, target in passes]
