"""Made-up drum tracks whose beats and bars are known."""

import wave

import numpy as np

from lightstudio.formats.music.audio import Sound

RATE = 22050
# Each line repeats. A character is a sixteenth note, and each digit a hit's strength.
PATTERNS = {
    "rock": {"kick": "9.......6.......", "snare": "....7.......7...", "hat": "5.4.5.4.5.4.5.4."},
    "sixteenths": {"kick": "9.......6.......", "snare": "....7.......7...", "hat": "5343" * 4},
    "disco": {"kick": "9...6...6...6...", "snare": "....4.......4...", "hat": "..7...7...7...7."},
    "pushed": {"kick": "9.....4.6.......", "snare": "....7.......7...", "hat": "5.4.5.4.5.4.5.4."},
    "clicks": {"click": "9...5...5...5..."},
    "blast": {"kick": "9...6...", "snare": "..9...7.", "hat": "9757"},
    "even": {"click": "7..."},
    "waltz": {"kick": "9...........", "snare": "....5...5...", "hat": "4.3.4.3.4.3."},
}


def _voices(random):
    time = np.arange(RATE // 3) / RATE
    noise = random.uniform(-1, 1, len(time))
    return {
        "kick": np.sin(2 * np.pi * (50 * time + 2 * (1 - np.exp(-time * 40)))) * np.exp(-time * 18),
        "snare": (0.6 * noise + 0.4 * np.sin(2 * np.pi * 190 * time)) * np.exp(-time * 30),
        "hat": 0.25 * np.diff(noise, prepend=0) * np.exp(-time * 70),
        "click": np.sin(2 * np.pi * 1000 * time) * np.exp(-time * 120),
    }


def beat_times(bpm, count, start=0.37, last_bpm=None):
    gaps = 60 / np.linspace(bpm, last_bpm or bpm, count - 1)
    return start + np.concatenate([[0], np.cumsum(gaps)])


def drum_samples(beats, pattern="rock", pickup=0, seed=0):
    """It plays up to the last of these times. The first bar starts after `pickup` beats."""
    voices = _voices(np.random.default_rng(seed))
    mix = np.zeros(round((beats[-1] + 0.5) * RATE))
    times = np.interp(np.arange(4 * len(beats) - 4) / 4, np.arange(len(beats)), beats)
    for name, line in PATTERNS[pattern].items():
        for step, time in enumerate(times):
            if (hit := line[(step - 4 * pickup) % len(line)]) != ".":
                mix[round(time * RATE) :][: RATE // 3] += voices[name] * int(hit) / 14
    return mix


def chord_samples(start, end, pitches, length):
    time = np.arange(round((end - start) * RATE)) / RATE
    chord = sum(np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time) for pitch in pitches)
    mix = np.zeros(length)
    mix[round(start * RATE) :][: len(time)] = 0.08 * chord * np.minimum(50 * time[::-1], 1)
    return mix


def sound_of(samples):
    return Sound((np.clip(samples, -1, 1) * 30000).astype(np.int16)[:, None], RATE)


def write_wav(samples, name="song.wav"):
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound_of(samples).samples.tobytes())
