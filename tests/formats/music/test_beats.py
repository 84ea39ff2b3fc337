"""Finding beats and bars in sound."""

import hashlib
from fractions import Fraction

import numpy as np
import pytest
from support.drums import RATE, beat_times, chord_samples, drum_samples, sound_of
from support.helpers import on_a_plain_cpu, real_input

from lightstudio.formats.music import attacks, harmony
from lightstudio.formats.music.audio import Sound, read_audio
from lightstudio.formats.music.found_meter import Rhythm
from lightstudio.formats.music.meter import Meter, Signature


def meter_of(samples, **options):
    return Rhythm(sound_of(samples)).meter(**options)


def assert_grid(meter, beats, per_bar=4, pickup=0):
    found = [float(meter.time_of_beat(Fraction(n - pickup))) for n in range(len(beats))]
    assert found == pytest.approx(beats, abs=0.025)
    lines = beats[pickup::per_bar]
    found = [float(meter.time_of_bar(Fraction(n))) for n in range(len(lines))]
    assert found == pytest.approx(lines, abs=0.025)


@pytest.mark.parametrize(("bpm", "pickup"), [(70, 0), (78, 1), (113, 2), (140, 3), (180, 1)])
@pytest.mark.parametrize("pattern", ["rock", "sixteenths", "disco", "pushed", "clicks", "waltz"])
def test_drums_have_their_beats_and_bars_start_on_the_accent(pattern, bpm, pickup):
    per_bar = 3 if pattern == "waltz" else 4
    beats, pickup = beat_times(bpm, 33), pickup % per_bar
    assert_grid(meter_of(drum_samples(beats, pattern, pickup)), beats, per_bar, pickup)


@pytest.mark.parametrize(("first", "last"), [(100, 125), (170, 145)])
def test_the_beats_follow_a_tempo_that_drifts(first, last):
    beats = beat_times(first, 65, last_bpm=last)
    assert_grid(meter_of(drum_samples(beats)), beats[:-1])


def test_the_beats_follow_a_drummer_who_wavers_under_noise():
    random = np.random.default_rng(1)
    beats = 0.2 + np.cumsum(0.55 + 0.015 * np.sin(np.arange(49) / 4)) + random.normal(0, 0.006, 49)
    samples = drum_samples(beats)
    assert_grid(meter_of(samples + random.normal(0, 0.0005, len(samples))), beats[:-1])


def test_bar_one_follows_the_silence_and_the_grid_runs_on_through_a_break_and_past_the_ends():
    beats = beat_times(126, 49, start=5.2)
    samples = drum_samples(beats)
    samples[round(beats[20] * RATE) : round(beats[28] * RATE)] = 0
    meter = meter_of(np.pad(samples, (0, 6 * RATE)))
    assert_grid(meter, beat_times(126, 57, start=5.2))
    assert float(meter.time_of_bar(Fraction(-2))) == pytest.approx(5.2 - 480 / 126, abs=0.025)


def test_an_introduction_with_no_beat_has_bars_too():
    beats = beat_times(120, 49, start=1)
    samples = drum_samples(beats[16:])
    assert_grid(meter_of(samples + chord_samples(1, 9, [57, 64, 69], len(samples))), beats)


@pytest.mark.parametrize("per_bar", [3, 4])
def test_new_chords_start_the_bars_when_no_beat_is_accented(per_bar):
    beats = beat_times(110, 38)
    samples, lines = drum_samples(beats, "even"), beats[1::per_bar]
    chords = [[55, 59, 62], [57, 60, 64], [53, 58, 62]]
    for bar, (start, end) in enumerate(zip([beats[0], *lines], lines, strict=False)):
        samples += chord_samples(start, end, chords[bar % 3], len(samples))
    assert_grid(meter_of(samples), beats, per_bar, pickup=1)


def test_a_short_bar_is_found_unless_the_bars_are_said_to_be_equal():
    beats = beat_times(150, 99)
    late = drum_samples(beats[51:])
    early = drum_samples(beats[:52])
    rhythm = Rhythm(sound_of(late + np.pad(early, (0, len(late) - len(early)))))

    def lengths(meter):
        return np.diff([meter.beat_at(meter.time_of_bar(Fraction(n))) for n in range(20)]).tolist()

    assert lengths(rhythm.meter()) == [4] * 12 + [3] + [4] * 6
    assert lengths(rhythm.meter(equal_bars=True)) == [4] * 19
    assert lengths(rhythm.meter(5)) == [5] * 19
    assert lengths(rhythm.meter(1)) == [1] * 19


def _without_a_beat(name):
    random, time = np.random.default_rng(2), np.arange(12 * RATE) / RATE
    return {
        "silence": lambda: 0 * time,
        "noise": lambda: random.normal(0, 0.2, len(time)),
        "drone": lambda: (
            0.3 * np.sin(2 * np.pi * 110 * time) + 0.2 * np.sin(2 * np.pi * 112 * time)
        ),
        "taps": lambda: drum_samples(np.cumsum(0.08 + random.exponential(0.3, 50)), "even"),
        "rubato": lambda: drum_samples(np.cumsum(random.uniform(0.35, 0.8, 40)), "even"),
        "four beats": lambda: drum_samples(beat_times(120, 5)),
    }[name]()


@pytest.mark.parametrize("name", ["silence", "noise", "drone", "taps", "rubato", "four beats"])
def test_no_steady_beat_gives_no_meter(name):
    assert meter_of(_without_a_beat(name)) is None


@pytest.mark.parametrize(("frames", "rate"), [(1, 44100), (900, 8000), (50, 1), (3000, 300)])
def test_a_scrap_of_sound_gives_no_meter(frames, rate):
    samples = np.random.default_rng(0).integers(-32768, 32768, (frames, 2), np.int16)
    assert Rhythm(Sound(samples, rate)).meter() is None


def test_jazz_is_found_at_130_bpm():
    meter = Rhythm(read_audio(real_input("music/vibe_ace.ogg"))).meter()
    seconds = meter.time_of_bar(Fraction(30)) - meter.start
    assert float(30 * 4 * 60 / seconds) == pytest.approx(130, abs=0.2)


def digest():
    """Of every stage, from a sound whose own samples take no transcendental function."""
    samples = np.zeros(10 * RATE, np.int64)
    ramp = np.arange(4000)
    for beat in range(20):
        tooth = (ramp * (3 + beat // 4 % 3) % 300 - 150) * (4000 - ramp) // 50
        samples[beat * 10_300 + beat * beat * 9 :][:4000] += tooth * (1 + (beat % 4 == 0))
    rhythm = Rhythm(Sound(samples.astype(np.int16)[:, None], RATE))
    bars = [rhythm.meter().time_of_bar(Fraction(bar)) for bar in range(6)]
    stages = rhythm.attacks.rises, rhythm.beats.times, rhythm._weights
    return hashlib.sha256(b"".join(s.tobytes() for s in stages) + repr(bars).encode()).hexdigest()


def test_neither_the_cpu_nor_the_blocks_change_a_bit(monkeypatch):
    elsewhere = on_a_plain_cpu("import formats.music.test_beats as t; print(t.digest())")
    monkeypatch.setattr(attacks, "BLOCK", 37)
    monkeypatch.setattr(harmony, "BLOCK", 3)
    assert digest() == elsewhere


def test_a_meter_that_starts_elsewhere_keeps_its_changes_with_their_beats():
    tempos = {Fraction(0): Fraction(1, 2), Fraction(1): Fraction(1), Fraction(6): Fraction(2)}
    meter = Meter(tempos, {Fraction(0): Signature(4, 4), Fraction(6): Signature(3, 4)})
    moved = meter.starting_at(Fraction(8, 5))  # just after beat 2, from 0
    times = [moved.time_of_beat(Fraction(beat)) - Fraction(1, 10) for beat in range(-2, 6)]
    assert times == [meter.time_of_beat(Fraction(beat)) for beat in range(8)]
    assert [moved.beat_at(moved.time_of_bar(Fraction(bar))) for bar in range(3)] == [0, 4, 7]


@pytest.mark.parametrize("start", [20, 25, 45])
def test_an_excerpt_in_four_is_not_heard_in_three(start):
    whole = read_audio(real_input("music/vibe_ace.ogg"))
    excerpt = Sound(whole.samples[start * whole.rate :][: 15 * whole.rate], whole.rate)
    assert 60 / np.median(np.diff(Rhythm(excerpt).beats.times)) == pytest.approx(130, abs=2)
