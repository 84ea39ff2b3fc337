"""Segments at every depth, and of films with layers, give what a plain render does."""

import re
import shutil
from pathlib import Path

import pytest
from support.clusters import Cluster
from support.helpers import SAMPLES, noise_picture, packet_times, write_score

from lightstudio.loading import load_timeline
from lightstudio.native.abi import Packing
from lightstudio.segments import planning
from lightstudio.segments.inputs import Inputs

pytestmark = pytest.mark.usefixtures("store")
SHOT = (
    "[film]\nsize = '96x64'\nfps = 4\n[[shot]]\nsource = 'noise.png'\npoints = 300\nduration = 8\n"
)
LOGO = "[[layer]]\nsource = 'logo.svg'\npoints = 300\nat = 2\nduration = 2\nscale = 0.5\n"
WORDS = "[[layer]]\ntext = 'نور'\nfont = 'font.ttf'\npoints = 300\nat = 6\nshadow = 0.5\n"


@pytest.fixture
def score():
    noise_picture()
    shutil.copy(SAMPLES / "logo.svg", "logo.svg")
    shutil.copy(SAMPLES / "NotoSansArabic.ttf", "font.ttf")
    return write_score(SHOT + LOGO + WORDS).absolute()


def reused(cli, *arguments):
    status, said = cli("render", "film.toml", "--resume", *arguments)
    assert status == 0, said
    return int(re.search(r"reused (\d+)", said)[1])


def files_in(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def keys_of(score):
    timeline, spec = load_timeline(score), planning.OutputSpec(False, Packing.RGB)
    segments = planning.plan(timeline, range(timeline.frame_count), spec, Inputs(timeline))
    return [segment.name for segment in segments]


@pytest.mark.parametrize(
    "options",
    ["%d.exr", "%d.exr --transparent", "%d.png --bits 16 --transparent", "%d.png --size 97x65"],
)
def test_resumed_stills_are_the_plain_files(cli, score, options):
    name, *rest = options.split()
    assert cli("render", score, "-o", f"plain/{name}", "--hashes", "plain/sums", *rest)[0] == 0
    assert reused(cli, "-o", f"part/{name}", "--hashes", "part/sums", "--from", 4, *rest) == 0
    assert reused(cli, "-o", f"resumed/{name}", "--hashes", "resumed/sums", *rest) == 2
    assert files_in("resumed") == files_in("plain")


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        ("a.mkv --bits 16", True),
        ("a.mov --size 97x65 --transparent", True),
        ("a.mp4 --bits 10", False),
        ("a.mp4 --bits 10 --codec av1 --crf 10 --draft --size 256x128", False),
        ("a.webm --bits 10 --transparent", False),
    ],
)
def test_a_resumed_video_keeps_its_depth(cli, score, options, exact):
    name, *rest = *options.split(), "--from", 1, "--to", 3
    assert cli("render", score, "-o", f"plain/{name}", "--hashes", "plain/sums", *rest)[0] == 0
    assert reused(cli, "-o", name, "--hashes", "sums", *rest) == 0
    assert Path("sums").read_text() == Path("plain/sums").read_text()
    assert packet_times(name, "0:v") == packet_times(f"plain/{name}", "0:v")
    status, said = cli("diff", name, f"plain/{name}")
    assert "differing values" in said
    assert status == 0 if exact else float(re.search(r"mean error: (\S+)", said)[1]) < 12


def test_each_depth_has_its_own_segments(cli, score):
    score.write_text(SHOT.replace("duration = 8", "duration = 1"))
    outputs = (
        *(f"-o a.mp4 --codec h265 --bits {bits}" for bits in (8, 10)),
        *(f"-o a.mkv --bits {bits}" for bits in (8, 16)),
        *(f"--hashes sums --bits {bits}" for bits in (8, 16)),
        "-o %d.exr --hashes sums",
    )
    for count in 0, 1:
        assert [reused(cli, *one.split()) for one in outputs] == [count] * len(outputs)
    listed = set(re.findall(r"film\.\S+", cli("segments")[1]))
    assert listed >= {"film.mp4", "film.10-bit.mp4", "film.16-bit.mkv", "film.16-bit.exrs"}


def test_a_still_picture_at_another_rate_gets_its_own_exr_headers(cli, score):
    for fps in 4, 5:
        assert reused(cli, "-o", "%d.exr", "--frames", 0, "--fps", fps) == 0


def test_large_frames_of_16_bits_make_shorter_segments(score):
    score.write_text(SHOT.replace("96x64", "4k").replace("fps = 4", "fps = 60"))
    spec = planning.OutputSpec(False, None, planning.EXR_FILES, bits=16)
    segments = planning.plan(timeline := load_timeline(score), range(480), spec, Inputs(timeline))
    # 14 frames of 18 bytes a pixel are just under 2 GB.
    assert [len(segment.numbers) for segment in segments] == [14] * 34 + [4]


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("film.toml", "scale = 0.5", "scale = 0.5\nopacity = 0.5", [1]),
        ("film.toml", "scale = 0.5", "scale = 0.5\norder = -1", [1]),
        ("film.toml", "at = 2", "at = 4", [1, 2]),
        ("film.toml", "shadow = 0.5", "shadow = 0.6", [3]),
        ("film.toml", LOGO, "", [1]),
        ("logo.svg", "</svg>", "<circle r='9'/></svg>", [1]),
    ],
)
def test_an_edit_to_a_layer_changes_only_the_keys_in_its_time(score, file, old, new, changed):
    before = keys_of(score)
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert [n for n, key in enumerate(keys_of(score)) if key != before[n]] == changed


def test_a_cluster_gets_the_layers_files_and_makes_every_depth(
    cli, score, tmp_path, tmp_path_factory
):
    with Cluster(tmp_path_factory.mktemp("cluster"), hidden=[tmp_path]) as cluster:
        cluster.add("one")
        far = "--device", "cpu", "--cluster", cluster.ready()
        for number, options in enumerate(["%d.png", "%d.png --bits 16", "%d.exr", "a.mov"]):
            name, *rest = options.split()
            for folder, where in (f"near{number}", ()), (f"far{number}", far):
                outputs = "-o", f"{folder}/{name}", "--hashes", f"{folder}/sums"
                status, said = cli("render", score, *outputs, *rest, *where)
                assert status == 0, said
            near, made = files_in(f"near{number}"), files_in(f"far{number}")
            assert made["sums"] == near["sums"]
            assert made == near or name == "a.mov"
        assert cli("diff", "near3/a.mov", "far3/a.mov")[0] == 0

        score.write_text(f"{SHOT}{WORDS}look.exposure = -20")
        status, said = cli("render", score, "--hashes", "sums", *far)
        assert (status, "exposure" in said) == (2, True), said
