"""Beats and bars from audio alone, `first_beat`, and what `check` says of the tempo."""

import subprocess
from fractions import Fraction

import numpy as np
import pytest
from support.drums import RATE, beat_times, drum_samples, write_wav
from support.helpers import mistakes_in, noise_picture, timeline_of, write_midi, write_score

from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.music import found_meter
from lightstudio.web.preview.outline import _bars

SHOT = "[[shot]]\nsource = 'noise.png'\npoints = 1000\n"
AUDIO = "audio = 'song.wav'\n"


@pytest.fixture(autouse=True)
def _song(_own_folder):
    """120 bpm. A pick-up at 0.7 s leads to bar 1 at 1.2 s."""
    noise_picture()
    write_wav(drum_samples(beat_times(120, 26, start=0.7), pickup=1))


def score_of(music, *shots):
    shots = "".join(f"{SHOT}{shot}\n" for shot in shots or [""])
    return f"film = {{ fps = 100, size = '96x54' }}\n[music]\n{music}\n{shots}"


def film_of(music, *shots):
    return timeline_of(score_of(music, *shots))


def ends_of(film):
    return [float(shot.span.end) for shot in film.shots]


def near(seconds):
    return pytest.approx(seconds, abs=0.025)


def test_cuts_fall_on_the_bars_and_the_first_shot_takes_in_the_lead_in():
    shots = "duration = '2 bars'", "duration = '2 beats'", "", "at = 'bar 5'\nduration = '9 bars'"
    film = film_of(AUDIO, *shots)
    assert ends_of(film) == near([5.2, 6.2, 9.2, 27.2])
    assert [film.frame_at(time) / 100 for time in ("bar 1", "1 bar")] == near([1.2, 3.2])
    assert _bars(film)[:2] == pytest.approx([120, 320], abs=2.5)


def test_a_decay_in_beats_has_no_lead_in():
    film = film_of(AUDIO + "react = { to = 'bass', decay = '1 beat' }")
    assert float(film.shots[0].reactions[0].reader.decay) == near(0.5)


@pytest.mark.parametrize(
    ("offset", "start"), [("'bar 3'", -5.2), ("'-2 bars'", -5.2), ("'1 beat'", 0.5), ("-0.5", -0.5)]
)
def test_the_bars_move_with_the_music(offset, start):
    film = film_of(f"{AUDIO}offset = {offset}", "duration = 'bar 5'")
    assert [float(film.music.sound_start), *ends_of(film)] == near([start, start + 9.2])


def test_a_film_that_starts_at_a_bar_has_whole_bars():
    assert ends_of(film_of(f"{AUDIO}offset = 'bar 3'", "duration = '2 bars'")) == near([4])


def test_a_score_with_no_beats_in_it_never_looks_for_them(monkeypatch):
    monkeypatch.setattr(found_meter, "find_attacks", lambda sound: pytest.fail("it looked"))
    markers = "\n[markers]\n'bar 2' = 7\nend = 9"
    music = f"{AUDIO}first_beat = 1\noffset = -1\nreact = 'onsets'{markers}"
    film = film_of(music, "", "at = 'bar 2'\nduration = 'end'", "")
    film.describe(3)
    assert (ends_of(film)[:2], _bars(film)) == ([7, 9], [])


@pytest.mark.parametrize(
    ("music", "bar_2"),
    [
        (f"{AUDIO}bpm = 60\nfirst_beat = '370ms'", 4.37),
        (f"{AUDIO}bpm = 60\nfirst_beat = -0.1", 3.9),
        (f"{AUDIO}first_beat = '1.75s'", 3.75),
        (f"{AUDIO}first_beat = 0.7\nbeats_per_bar = 3", 2.2),
        ("midi = 'song.mid'\nfirst_beat = 0.5", 2.5),
        (f"{AUDIO}midi = 'song.mid'\nmidi_offset = 0.2\nfirst_beat = 0.7", 2.7),
    ],
)
def test_first_beat_moves_the_grid_and_not_the_sound(music, bar_2):
    write_midi("song.mid", ("Lead", [(20, 60, 90)]))
    film = film_of(f"{music}\noffset = 1", "duration = '1 bar'", "duration = 'bar 3'")
    assert ends_of(film)[0] == near(1 + bar_2)
    assert (film.music.sound_start, film.music.song_start < Fraction(13, 10)) == (1, True)


def test_bar_one_is_exactly_at_first_beat():
    film = film_of(f"{AUDIO}first_beat = '370ms'", "at = 'bar 1'")
    assert film.shots[0].span.start == Fraction(37, 100)


def test_a_video_with_sound_has_beats_too():
    picture = "-f lavfi -i color=s=16x16:r=1:d=14"
    command = f"-v error {picture} -i song.wav -c:v mpeg4 -c:a aac clip.mp4"
    subprocess.run([find_ffmpeg(), *command.split()], check=True)
    assert ends_of(film_of("audio = 'clip.mp4'", "duration = 'bar 3'")) == near([5.2])


def test_a_damaged_file_is_named_where_its_bars_are_used():
    write_score("junk", "song.wav")
    assert all("damaged" in line for line in mistakes_in(score_of(AUDIO, "at = '2 bars'")))


@pytest.mark.parametrize(
    ("music", "words"),
    [
        (AUDIO, "120 bpm, 4 beats to a bar, bar 1 at 0:01.20, found in the audio\n"),
        (
            "bpm = 92.5\nbeats_per_bar = 3\noffset = 2",
            "92.5 bpm, 3 beats to a bar, bar 1 at 0:02.00\n",
        ),
        ("audio = 'hiss.wav'", "hiss.wav has no steady beat: for beats and bars, set bpm"),
    ],
)
def test_check_prints_the_tempo(cli, music, words):
    write_wav(np.random.default_rng(0).normal(0, 0.1, 3 * RATE), "hiss.wav")
    status, printed = cli("check", write_score(score_of(music)))
    assert (status, f"\ntempo: {words}" in printed) == (0, True), printed


def test_check_gives_the_range_of_a_tempo_that_drifts(cli):
    write_wav(drum_samples(beat_times(100, 49, last_bpm=124)))
    assert "tempo: 102 to 12" in cli("check", write_score(score_of(AUDIO)))[1]
