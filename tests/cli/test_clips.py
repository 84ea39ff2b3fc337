"""The commands, given a clip."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.clips import clip_score, ffmpeg, numbered, write_clip, write_numbered
from support.depth_models import write_model
from support.helpers import SAMPLES, pixels_of, write_score

from lightstudio.formats.depth.estimation.steadying import Steadier
from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.music.audio import read_audio
from lightstudio.loading import load_timeline

SMALL = "--size", "64x36", "--draft"


def test_a_bare_clip_keeps_its_sound_in_step_and_loses_its_tags(cli):
    write_clip("silent.mp4", numbered(15))
    # The sound starts 0.1 s into the clip, and has a click 0.2 s later.
    sound = "-itsoffset 0.1 -f lavfi -i aevalsrc=between(t\\,0.2\\,0.202):d=0.5 -c:a pcm_s16le"
    tags = "-metadata location=+12.3456+065.4321/ -metadata title=Secret -metadata:s:v title=Secret"
    ffmpeg("-i", "silent.mp4", *f"{sound} -c:v copy {tags} -f mov".split(), "clip.mp4")
    before = Path("clip.mp4").read_bytes()
    assert b"12.3456" in before
    assert cli("render", "clip.mp4", *SMALL)[0] == 0
    film = Path("clip.film.draft.mp4")
    assert not re.search(rb"12\.3456|Secret|loci|\xa9xyz", film.read_bytes())
    heard = read_audio(film)
    assert np.argmax(heard.samples[:, 0] > 10000) / heard.rate == pytest.approx(0.3, abs=0.005)
    assert open_clip((film.absolute(),)).count == 15
    status, said = cli("render", "clip.mp4", "-o", "clip.mp4", "--force")
    assert (status, Path("clip.mp4").read_bytes()) == (2, before)
    assert "would overwrite an input" in said


@pytest.mark.parametrize(
    ("rate", "shape", "fps", "size"),
    [
        ("24000/1001", (72, 128), Fraction(24000, 1001), (1920, 1080)),
        (12, (72, 40), 24, (1066, 1920)),
        (120, (72, 72), 60, (1080, 1080)),
    ],
)
def test_a_bare_clip_gives_a_film_of_its_own_shape_and_rate(rate, shape, fps, size):
    write_clip("a.mp4", numbered(24)[:, : shape[0], : shape[1]], rate=rate)
    timeline = load_timeline(Path("a.mp4"))
    assert (timeline.fps, timeline.size, timeline.music) == (fps, size, None)
    assert timeline.duration == 24 / Fraction(rate)


def test_a_range_and_segments_equal_the_whole_film(cli, store):
    write_numbered("h264.mp4", 30, 25)
    score = write_score(clip_score("h264.mp4", "duration = 2.4", "fps = 10", "light", "64x36"))
    for name, options in {"whole": (), "parts": ("--resume",), "range": ("--from", 1.3)}.items():
        assert cli("render", score, "--hashes", name, *options)[0] == 0
    whole, parts, part = (Path(n).read_text().splitlines() for n in ("whole", "parts", "range"))
    assert whole == parts
    assert whole[13:] == part


def test_the_other_commands_take_a_sequence(cli):
    Path("shot").mkdir()
    for number, frame in enumerate(numbered(3)):
        Image.fromarray(frame).save(f"shot/{number}.png")
    assert "clip, sequence" in cli("info", "shot/%d.png")[1]
    assert cli("render", "shot/%d.png", *SMALL)[0] == 0
    assert Path("shot.draft.mp4").exists()
    assert "overwrite an input" in cli("render", "shot/%d.png", "-o", "shot/%d.png")[1]
    assert cli("init", "shot/%d.png", SAMPLES / "coffee.png")[0] == 0
    assert "# speed = 0.5" in Path("film.toml").read_text()
    assert cli("check", "film.toml")[0] == 0


@pytest.mark.parametrize("style", ["light", "photo"])
def test_a_page_holds_one_frame_and_says_so(cli, style):
    write_clip("a.mp4", numbered(10))
    status, said = cli("export", write_score(clip_score("a.mp4", style=style)), "-o", "site")
    assert status == 0
    assert "a.mp4 does not change" in said
    if style == "photo":
        assert np.abs(pixels_of("site/photo.webp") - numbered(10)[5].astype(int)).mean() < 2


def test_depth_writes_a_clip_that_a_bare_render_uses(cli):
    clip = np.zeros((6, 72, 128, 3), np.uint8)
    clip[..., 0] = np.linspace(20, 120, 72)[:, None]
    for number, frame in enumerate(clip):
        frame[20:40, 10 * number :][:, :20, 0] = 200
    write_clip("a.mov", clip)
    assert cli("depth", "a.mov", "--model", write_model())[0] == 0
    depth = [one.plane(0) for one in open_clip((Path("a.depth.mp4").absolute(),)).frames(0)]
    assert len(depth) == 6
    assert depth[5][30, 60] > depth[5][68, 100] > depth[5][30, 10] > depth[5][2, 100]
    assert load_timeline(Path("a.mov")).shots[0].source.depth == (Path("a.depth.mp4"),)
    assert "--force" in cli("depth", "a.mov", "--model", "model.onnx")[1]


def test_estimated_depth_is_steadied_without_trailing_or_crossing_a_cut():
    random, steadier, steady, raw = np.random.default_rng(0), Steadier(), [], []
    for number in range(20):
        truth = np.tile(np.linspace(0, 1, 40)[:, None], 60)
        truth[5:25, 2 * number :][:, :12] = 1 + number / 10  # it comes nearer, and sets the range
        frame = Image.fromarray(np.uint8(truth * 80)).convert("RGB")
        estimate = random.uniform(1, 9) * (truth + random.normal(0, 0.02, truth.shape)) + number
        steady.append(steadier.next(estimate, frame))
        raw.append(Steadier().next(estimate, frame))
    changes = [np.abs(np.diff(np.array(one)[:, 28:], axis=0)).mean() for one in (steady, raw)]
    assert changes[0] < changes[1] / 3
    assert abs(steady[-1][10, 36] - steady[-1][10, 58]) < 0.05  # where it has just been
    flipped = estimate[::-1, ::-1], frame.rotate(180)
    assert np.array_equal(steadier.next(*flipped), Steadier().next(*flipped))


def test_a_dropout_in_a_videos_sound_moves_nothing_after_it():
    sound = "aevalsrc=between(t\\,0.8\\,0.802)/2:d=1,aselect='not(between(t,0.2,0.5))'"
    ffmpeg(
        "-i",
        write_clip("a.mp4", numbered(25)),
        "-f",
        "lavfi",
        "-i",
        sound,
        "-c:a",
        "pcm_s16le",
        "b.mkv",
    )
    heard = read_audio(Path("b.mkv"))
    assert np.argmax(heard.samples[:, 0] > 10000) / heard.rate == pytest.approx(0.8, abs=0.003)


def test_init_keeps_a_lone_clips_length_and_sound_and_moves_on_in_one_that_returns(cli):
    ffmpeg("-i", write_clip("a.mp4", numbered(50)), "-f", "lavfi", "-i", "sine=d=2", "b.mkv")
    assert cli("init", "b.mkv")[0] == 0
    timeline = load_timeline(Path("film.toml"))
    assert (timeline.music.audio, round(timeline.duration, 1)) == (Path("b.mkv"), 2)
    ffmpeg("-f", "lavfi", "-i", "sine=d=48:r=8000", "long.wav")
    assert "put --music before it" in cli("init", "a.mp4", "long.wav", "--force")[1]
    assert cli("init", "a.mp4", "b.mkv", "--music", "long.wav", "--force")[0] == 0
    assert [shot.playback.start for shot in load_timeline(Path("film.toml")).shots] == [0, 0, 1, 1]
