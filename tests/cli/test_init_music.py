"""What init makes of music and lyrics."""

from pathlib import Path

import numpy as np
import pytest
import tomli
from support.drums import RATE, beat_times, chord_samples, drum_samples, write_wav
from support.helpers import noise_picture, write_midi

from lightstudio.cli.starter_cuts import choose_cuts
from lightstudio.loading import load_timeline

LYRICS = "[00:01.00]Leave the light\n[00:04.00]\n"


def pictures(count):
    return [noise_picture(f"{n}.png", seed=n) for n in range(count)]


def written(key):
    return [shot.get(key) for shot in tomli.loads(Path("film.toml").read_text())["shot"]]


def test_the_cuts_are_on_bars_where_the_music_changes(cli):
    """Even shots would change at bars 7 and 13."""
    beats = beat_times(140, 73, start=0.6)
    samples = drum_samples(beats)
    samples += chord_samples(beats[20], beats[52], [45, 57, 64, 69, 76], len(samples))
    write_wav(samples)
    assert cli("init", *pictures(3), "--music", "song.wav")[0] == 0
    assert written("at") == [None, "bar 6", "bar 14"]
    film = load_timeline(Path("film.toml"))
    ends = [float(shot.span.end) for shot in film.shots]
    assert ends == pytest.approx([beats[20], beats[52], len(samples) / RATE], abs=0.025)


def test_a_midi_file_is_cut_where_its_parts_change(cli):
    low, high = (
        [(n, pitch, 90) for n in beats] for pitch, beats in [(40, range(48)), (80, range(28, 48))]
    )
    write_midi("song.mid", ("Bass", low), ("Lead", high))
    assert cli("init", *pictures(2), "--music", "song.mid")[0] == 0
    assert written("at") == [None, "bar 8"]


def test_more_pictures_than_the_music_holds_still_change_on_bars(cli):
    write_wav(drum_samples(beat_times(150, 21)))
    assert cli("init", *pictures(4), "--music", "song.wav")[0] == 0
    assert written("duration") == ["4 bars"] * 4


def test_music_with_no_beat_is_shared_evenly(cli):
    write_wav(np.random.default_rng(0).normal(0, 0.1, 8 * RATE))
    status, printed = cli("init", *pictures(2), "--music", "song.wav")
    assert (status, "no steady beat" in printed) == (0, True)
    assert [shot.span.end for shot in load_timeline(Path("film.toml")).shots] == [4, 8]


@pytest.mark.parametrize(("bars", "shots"), [(5, 5), (7, 2), (200, 31), (9, 8)])
def test_every_shot_gets_a_bar(bars, shots):
    cuts = choose_cuts(np.random.default_rng(0).random(bars), [bars / shots] * shots)
    assert (len(cuts), np.diff([0, *cuts, bars]).min() >= 1) == (shots - 1, True)


def test_music_that_never_changes_is_cut_in_even_phrases():
    assert choose_cuts(np.zeros(25), [25 / 3] * 3) == [8, 16]


@pytest.mark.parametrize("arguments", [["words.LRC"], ["--lyrics", "words.LRC"]])
def test_lyrics_become_a_layer(cli, arguments):
    Path("words.LRC").write_text(LYRICS)
    assert cli("init", *arguments, noise_picture(), "-o", "films/one.toml")[0] == 0
    score = tomli.loads(Path("films/one.toml").read_text())
    assert (score["layer"], len(score["shot"])) == ([{"subtitles": "../words.LRC"}], 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.lrc", "name a picture"),
        ("noise.png a.lrc --lyrics junk.srt", "one lyrics file"),
        ("noise.png junk.srt", "there are no subtitles"),
        ("noise.png gone.vtt", "gone.vtt"),
    ],
)
def test_wrong_lyrics_write_no_score(cli, arguments, words):
    noise_picture(), Path("a.lrc").write_text(LYRICS), Path("junk.srt").write_text("junk")
    status, printed = cli("init", *arguments.split())
    assert (status, words in printed, Path("film.toml").exists()) == (2, True, False)
