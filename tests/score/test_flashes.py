"""Default reactions against the general flash threshold of WCAG 2.3.1."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import tomli
from support.drums import beat_times, drum_samples, write_wav
from support.helpers import frames_of, save_picture, timeline_of, write_midi

from lightstudio.score.flash_limit import SPACING, spaced_levels
from lightstudio.score.reactions import SIGNALS

pytestmark = pytest.mark.usefixtures("kept_traces")
FPS = 30
SHOT = """[[shot]]
source = "pale.png"
artwork = false
backdrop = "keep"
fit = "cover"
camera.move = "still"
points = 3000
duration = 2.5
"""


@pytest.fixture(autouse=True)
def _inputs(_own_folder):
    """A picture that fills the frame, and 180 bpm with a hit on every sixteenth note."""
    save_picture("pale.png", np.random.default_rng(0).integers(150, 230, (36, 64, 3), np.uint8))
    write_wav(drum_samples(beat_times(180, 9, start=0.1), "blast"))
    notes = [(n / 4, pitch, 127) for n in range(32) for pitch in (42, 38 if n % 2 else 36)]
    write_midi("song.mid", ("Drums", notes), tempo=333_333)


def flashes_a_second(cpu, music):
    """The most in any second. A flash is two opposite changes of relative luminance, each of 0.1
    or more, with the darker state below 0.8."""
    film = timeline_of(f"film = {{ size = '64x36', fps = {FPS} }}\n[music]\n{music}\n{SHOT}")
    encoded = frames_of(cpu, film) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    luminance = linear.mean(axis=(1, 2)) @ [0.2126, 0.7152, 0.0722]
    changes, direction, low, high = np.zeros(len(luminance)), 0, 1, 0
    for frame, now in enumerate(luminance):
        low, high = min(low, now), max(high, now)
        rises, falls = now - low >= 0.1 and low < 0.8, high - now >= 0.1 and now < 0.8
        if (rises and direction <= 0) or (falls and direction >= 0):
            changes[frame], direction, low, high = (
                1,
                1 if rises and direction <= 0 else -1,
                now,
                now,
            )
    return np.convolve(changes, np.ones(FPS)).max() / 2


@pytest.mark.parametrize("signal", SIGNALS)
def test_a_default_reaction_stays_under_three_flashes_a_second(cpu, signal):
    music = f"audio = 'song.wav'\nmidi = 'song.mid'\nreact = '{signal}'"
    assert (0 if signal == "notes" else 1) <= flashes_a_second(cpu, music) < 3


def test_so_does_what_init_writes(cpu, cli):
    assert cli("init", "pale.png", "--music", "song.wav")[0] == 0
    music = Path("film.toml").read_text().split("[music]")[1].split("[[shot]]")[0]
    assert tomli.loads(music)["react"]
    assert 1 <= flashes_a_second(cpu, music) < 3


def test_a_reaction_with_its_own_decay_follows_every_hit(cpu):
    assert flashes_a_second(cpu, "audio = 'song.wav'\nreact = { to = 'onsets', decay = 0.5 }") > 3


def test_levels_keep_their_highest_peaks_and_what_is_sustained():
    step = Fraction(1, 200)
    levels = (0.3 + 0.7 * np.random.default_rng(0).random(2000)).astype(np.float32)
    spaced = spaced_levels(levels, step)
    moves = np.flatnonzero(np.diff(spaced))
    peaks = moves[:-1][np.diff(np.sign(np.diff(spaced)[moves])) < 0]
    assert SPACING <= int(np.diff(peaks).min()) * step <= int(np.diff(peaks).max()) * step < 1
    assert (spaced.max(), spaced.min() >= 0.3, (spaced <= levels).all()) == (levels.max(), 1, 1)
