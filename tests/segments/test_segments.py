"""`render --resume`: what is made again, and that the joined film is right."""

import json
import random
import re
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from support.helpers import SAMPLES, noise_picture, packet_times, write_midi, write_score

from lightstudio.formats.music.audio import read_audio
from lightstudio.formats.playback import read_film
from lightstudio.loading import load_timeline
from lightstudio.segments.planning import cut

pytestmark = pytest.mark.usefixtures("store")
NTSC = Fraction(30000, 1001)


def film_of(*shots, film="fps = 5", rest=""):
    noise_picture(), noise_picture("other.png", seed=1)
    tables = "".join(f"[[shot]]\nsource = 'noise.png'\npoints = 300\n{shot}\n" for shot in shots)
    return write_score(f"[film]\nsize = '48x32'\n{film}\n{tables}{rest}")


@pytest.fixture
def resume(cli):
    """Gives how many segments were made, and how many there are."""

    def run(output="film.mkv", *options):
        status, said = cli("render", "film.toml", "-o", output, "--resume", *options)
        assert status == 0, said
        reused, total = map(int, re.search(r"reused (\d+) of (\d+)", said).groups())
        return total - reused, total

    return run


def frames_in(path):
    return np.array(list(read_film(Path(path))))


def test_cuts_cover_any_range_and_follow_the_shots():
    lengths = 5, 0.1, 0.1, 2.2, 7.7
    timeline = load_timeline(film_of(*(f"duration = {n}" for n in lengths), film="fps = 30"))
    whole = list(cut(timeline, range(timeline.frame_count)))
    assert [part.start for part in whole] == [0, 60, 120, 150, 222, 282, 342, 402]
    for first, stop in (0, 453), (59, 61), (7, 8), (150, 300):
        parts = list(cut(timeline, range(first, stop)))
        assert [number for part in parts for number in part] == list(range(first, stop))
        assert all(part in whole for part in parts[1:-1])


def test_changing_one_title_in_a_minute_redoes_only_its_segments(resume):
    title = "[[text]]\ntext = 'One'\nat = 21\nduration = 4\n[[text]]\ntext = 'Two'\nat = 50"
    score = film_of("duration = 40", "duration = 20\ntransition = 'morph'", rest=title)
    assert resume("film.mp4") == (30, 30)
    assert resume("film.mp4") == (0, 30)
    score.write_text(score.read_text().replace("One", "Won"))
    assert resume("film.mp4") == (3, 30)


def test_what_does_not_change_a_frame_redoes_none(resume):
    score = film_of("duration = 2", "duration = 4\ncamera.move = 'pan'")
    assert resume() == (3, 3)
    Path("noise.png").rename("renamed.png")
    sound = f"[music]\naudio = {json.dumps(str(SAMPLES / 'prelude.wav'))}"
    score.write_text(f"# A comment\n{score.read_text().replace('noise', 'renamed')}{sound}")
    assert resume("other.mkv", "--threads", 1) == (0, 3)
    assert resume("part.mkv", "--from", 2) == (0, 2)
    score.write_text(score.read_text().replace("duration = 2", "duration = 2.2"))
    assert resume() == (1, 3)


def test_each_setting_of_the_encoder_has_its_own_segments(resume):
    film_of("duration = 1")
    for options in (), ("--crf", 30), ("--draft",), ("--codec", "h265"), ("--hashes", "sums"):
        assert resume("film.mp4", *options) == (1, 1)
    assert resume("film.mp4") == (0, 1)
    assert [resume("film.mkv", *alpha) for alpha in ((), ("--transparent",))] == [(1, 1)] * 2


def test_another_renderer_or_ffmpeg_redoes_everything(resume, monkeypatch):
    film_of("duration = 1")
    resume()
    for name in "code_revision", "ffmpeg_version":
        monkeypatch.setattr(f"lightstudio.segments.planning.{name}", lambda: "later")
        assert resume() == (1, 1)


def edited_score(chance, choices):
    """Changes one choice, or one file."""
    options = {
        "first": ["duration = 2", "duration = 2.3", "duration = 3\nlook.style = 'photo'"],
        "second": ["", "transition = 'morph'", "transition = 'fade'", "at = 4", "exit = 'sweep'"],
        "source": [
            "source = 'other.png'",
            "source = 'noise.png'\nmask = 'other.png'",
            "text = 'A'",
        ],
        "film": ["", "seed = 3", "shutter = 180", "loop = true", "background = '#123'"],
        "look": ["", "exposure = 1", "visible = { from = 0.2, to = 1 }"],
        "title": ["text = 'Hi'", "text = 'Hi'\nat = 3", "subtitles = 'words.srt'"],
        "react": ["", "react = 'notes'", "react = 'loudness'"],
        "effect": ["use = 'trail'", "use = 'trail'\nat = 1\nduration = 2", "use = 'grain'"],
    }
    name = chance.choice([*options, "picture", "song", "subtitles"])
    if name == "picture" or not choices:
        noise_picture("other.png", seed=chance.randrange(99))
    if name == "song" or not choices:
        write_midi("song.mid", ("", [(chance.randrange(8), 60, 99), (9, 64, 99)]))
    if name == "subtitles" or not choices:
        Path("words.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{chance.randrange(99)}\n")
    for key, values in options.items():
        if key == name or key not in choices:
            choices[key] = chance.choice([one for one in values if one != choices.get(key)])
    return write_score(
        "[film]\nsize = '48x32'\nfps = 4\n{film}\n[look]\n{look}\n[music]\nmidi = 'song.mid'\n"
        "[[shot]]\nsource = 'noise.png'\npoints = 200\n{first}\n{react}\n"
        "[[shot]]\n{source}\npoints = 200\nduration = 3\n{second}\n"
        "[[text]]\n{title}\nsize = 0.4\n[[effect]]\n{effect}".format(**choices)
    )


@pytest.mark.parametrize(("seed", "suffix"), [(0, "mkv"), (1, "mkv"), (2, "mp4")])
def test_after_any_edit_a_resumed_film_is_a_fresh_one(cli, resume, monkeypatch, seed, suffix):
    noise_picture()
    chance, choices, spared = random.Random(seed), {}, 0
    for edit in range(7):
        score = edited_score(chance, choices)
        made, total = resume(f"resumed.{suffix}")
        spared += total - made
        with monkeypatch.context() as patch:
            patch.setenv("LIGHTSTUDIO_CACHE_DIR", f"empty{edit}")
            assert resume(f"fresh.{suffix}") == (total, total)
        assert Path(f"resumed.{suffix}").read_bytes() == Path(f"fresh.{suffix}").read_bytes()
        if suffix == "mkv":
            assert cli("render", score, "-o", "plain.mkv")[0] == 0
            assert np.array_equal(frames_in("resumed.mkv"), frames_in("plain.mkv"))
    assert spared > 0


def test_joined_h264_has_every_frame_evenly_and_unbroken_sound(cli, resume):
    sound = f"[music]\naudio = {json.dumps(str(SAMPLES / 'prelude.wav'))}"
    shots = (f"duration = 2.7\nlook.exposure = {{ from = -3, to = {n} }}" for n in range(3))
    film_of(*shots, film="fps = 29.97", rest=sound)
    # The first segment then has one frame, which an encoder times differently.
    options = "--frames", "59-222", "--crf", "10"
    assert resume("film.mp4", *options) == (6, 6)
    assert cli("render", "film.toml", "-o", "plain.mp4", *options)[0] == 0
    assert packet_times("film.mp4", "0:v") == list(pairwise(n / NTSC for n in range(165)))
    joined, plain = frames_in("film.mp4").astype(int), frames_in("plain.mp4")
    assert joined.shape == plain.shape
    assert np.abs(joined.mean(axis=(1, 2, 3)) - plain.mean(axis=(1, 2, 3))).max() < 1.5
    assert packet_times("film.mp4", "0:a") == packet_times("plain.mp4", "0:a")
    heard, whole = (read_audio(Path(name)).samples for name in ("film.mp4", "plain.mp4"))
    assert heard.any()
    assert np.array_equal(heard, whole)


@pytest.mark.parametrize(
    ("output", "options", "exact"),
    [
        ("film.mp4", ["--codec", "h265"], False),
        ("film.mp4", ["--codec", "av1", "--draft"], False),
        ("film.webm", ["--transparent"], False),
        ("film.mov", ["--transparent"], True),
        ("film.mkv", ["--transparent"], True),
        ("film.gif", [], True),
        ("film.webp", ["--transparent"], True),
    ],
)
def test_every_format_joins_into_what_a_plain_render_holds(cli, resume, output, options, exact):
    film_of("duration = 0.6", "duration = 0.5\nlook.exposure = -2", film="fps = 29.97")
    options = [*options, "--size", "128x128", "--frames", "16-26"]
    assert resume(output, *options, "--hashes", "sums") == (2, 2)
    assert (
        cli("render", "film.toml", "-o", f"plain/{output}", *options, "--hashes", "plain/sums")[0]
        == 0
    )
    assert Path("sums").read_text() == Path("plain/sums").read_text()
    joined, plain = frames_in(output).astype(int), frames_in(f"plain/{output}")
    assert joined.shape == plain.shape
    if exact:
        assert np.array_equal(joined, plain)
    # The second shot is far darker, so a frame that is out of place would show.
    assert np.abs((joined - plain).mean(axis=(1, 2))).max() < 2.5
    if not output.endswith("webp"):
        assert packet_times(output, "0:v") == packet_times(f"plain/{output}", "0:v")


def test_stills_and_bare_hashes_can_be_resumed_too(cli, resume):
    film_of("duration = 4")
    assert cli("render", "film.toml", "-o", "plain/%d.png", "--hashes", "plain.txt")[0] == 0
    assert [resume("stills/%d.png"), resume("film.mkv")] == [(2, 2), (0, 2)]
    assert cli("diff", "plain", "stills")[0] == 0
    for reused in 0, 2:
        assert (
            f"reused {reused} of 2" in cli("render", "film.toml", "--hashes", "sums", "--resume")[1]
        )
        assert Path("sums").read_text() == Path("plain.txt").read_text()


def test_a_shot_that_comes_twice_is_drawn_once(cli, resume, store):
    film_of("duration = 2", "duration = 2\nlook.bloom = 1", "duration = 2")
    assert resume() == (3, 3)
    assert len(list(store.glob("*.mkv"))) == 2
    assert cli("render", "film.toml", "-o", "plain.mkv")[0] == 0
    assert np.array_equal(frames_in("film.mkv"), frames_in("plain.mkv"))
