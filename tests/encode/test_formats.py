"""Each format gives back what went in, and refuses what it cannot hold."""

import hashlib
import re
import shutil
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support.ffmpegs import facts_of, stand_in
from support.helpers import pixels_of, small_score, write_midi

import lightstudio
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import FORMATS, sink_for
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice
from lightstudio.render.packings import packed_shape
from lightstudio.render.viewport import Rect
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")
NTSC = Fraction(30000, 1001)
FRAMES = 7
COLOURS = [(0, 0, 0), (255, 255, 255), (200, 30, 30), (0, 136, 0), (40, 60, 220), (11, 13, 18)]
ALPHAS = [0, 255, 128, 255, 64, 200]
YUV_TAGS = "(tv, bt709/bt709/iec61966-2-1"
# What ffmpeg reports of each, and by how many levels a flat patch may be out.
FILMS = {
    "h264.mp4": (["h264", "avc1", f"yuv420p{YUV_TAGS}"], 3),
    "h265.mp4": (["hevc", "hvc1", f"yuv420p{YUV_TAGS}"], 3),
    "av1.mp4": (["av1", "av01", f"yuv420p{YUV_TAGS}"], 3),
    "vp9.webm": (["vp9", f"yuv420p{YUV_TAGS}"], 3),
    "av1.webm": (["av1", f"yuv420p{YUV_TAGS}"], 3),
    "prores.mov": (["prores (HQ)", "yuv422p10le", "bt709/bt709/iec61966-2-1"], 1),
    "ffv1.mkv": (["ffv1", "(pc, gbr/bt709/iec61966-2-1"], 0),
    "gif.gif": ([], 2),
    "webp.webp": ([], 3),
}
WITH_ALPHA = ["vp9.webm", "prores.mov", "ffv1.mkv", "webp.webp"]


def patches(number, size):
    """RGBA stripes, which move one place with each frame."""
    stripes = np.roll(np.column_stack([COLOURS, ALPHAS]), number, axis=0).astype(np.uint8)
    return np.tile(stripes[np.arange(size[0]) * 6 // size[0]], (size[1], 1, 1))


def packed(rgba, packing):
    if packing in (abi.Packing.RGB16, abi.Packing.RGBA16):
        return np.ascontiguousarray(rgba[..., : packed_shape(packing, (1, 1))[2]], np.uint16) * 257
    if packing is not abi.Packing.YUV420:
        return np.ascontiguousarray(rgba if packing is abi.Packing.RGBA else rgba[..., :3])
    device, size = CpuDevice(1), rgba.shape[1::-1]
    pixels = device.upload(np.ascontiguousarray(rgba).view(np.uint32))
    planes = device.empty(packed_shape(packing, size), np.uint8)
    args = abi.PackArgs(pixels=pixels, bytes=planes, width=size[0], height=size[1], packing=packing)
    device.run("pack", abi.PackRectArgs(pack=args, rect=Rect.of_frame(size).native(even=False)))
    return device.download(planes)


def write_patches(name, size=(192, 64), fps=Fraction(24), **choices):
    path = Path(name)
    sink = sink_for(path, Encoding(size, fps, range(FRAMES), FRAMES, **choices), path.stem)
    with ExitStack() as stack:
        sink.open(stack)
        for number in range(FRAMES):
            sink.write(number, packed(patches(number, size), sink.packing))
        sink.finish()
    return path


def errors_in(path, size=(192, 64)):
    """By frame, stripe and channel, at the stripes' centres."""
    decoded = np.array(list(read_frames(path)), int)
    assert decoded.shape[:3] == (FRAMES, size[1], size[0])
    expected = np.array([patches(n, size) for n in range(FRAMES)])[..., : decoded.shape[3]]
    return np.abs(decoded - expected)[:, size[1] // 2, size[0] // 12 :: size[0] // 6]


def test_every_software_format_is_listed_here():
    names = {each.codec + each.suffix for each in FORMATS if "nvenc" not in each.codec}
    assert names == {*FILMS, "png.png", "exr.exr"}


@pytest.mark.parametrize("fps", [Fraction(24), NTSC], ids=["24", "29.97"])
@pytest.mark.parametrize("name", FILMS)
def test_frames_size_rate_tags_and_colours(name, fps):
    path, (facts, levels) = write_patches(name, fps=fps), FILMS[name]
    assert errors_in(path).max() <= levels
    if facts:
        stream = re.search("Video: .*", facts_of(path))[0]
        assert [fact for fact in [*facts, f" {float(fps):.4g} fps"] if fact not in stream] == []
        return
    with Image.open(path) as image:
        delays = [frame.copy().info["duration"] for frame in ImageSequence.Iterator(image)]
        assert image.info["loop"] == 0
    tick = 10 if path.suffix == ".gif" else 1
    assert np.abs(np.cumsum(delays) - np.arange(1, FRAMES + 1) * 1000 / fps).max() <= tick / 2


@pytest.mark.parametrize("name", list(FILMS)[2:])
def test_odd_sides_keep_their_size_and_colours(name):
    assert errors_in(write_patches(name, (193, 65)), (193, 65)).max() <= FILMS[name][1]


@pytest.mark.parametrize("name", FILMS)
def test_a_draft_of_the_smallest_size_under_any_name_repeats_its_file(cli, name):
    codec, suffix = name.split(".")
    names = f"-take:1.{suffix}", f"new/a b/100%d é.{suffix.upper()}"
    for threads, output in enumerate(names, 1):
        options = "--codec", codec.upper(), "--draft", "--size", "32x32", "--threads", threads
        assert cli("render", small_score(), f"--output={output}", *options)[0] == 0
    assert Path(names[0]).read_bytes() == Path(names[1]).read_bytes()
    assert [frame.shape for frame in read_frames(Path(names[1]))] == [(16, 16, 3)] * 10
    assert list(Path().rglob(".*")) == []


def test_stills_take_any_name_too(cli):
    assert cli("render", small_score(), "--output=-100%:%02d.PNG", "--frames", 3)[0] == 0
    assert Path("-100%:03.PNG").exists()


@pytest.mark.parametrize("name", WITH_ALPHA)
def test_alpha_survives(name):
    errors = errors_in(write_patches(name, transparent=True))
    assert errors.shape[2] == 4
    assert errors.max() <= FILMS[name][1]
    assert name != "prores.mov" or "prores (4444)" in facts_of(name)


@pytest.mark.parametrize("options", [[], ["--transparent"], ["--draft"]], ids=str)
def test_ffv1_stills_and_hashes_are_the_same_bytes(cli, options):
    command = "render", small_score("background = '#204060'"), "--size", "97x55", *options
    assert cli(*command, "-o", "film.mkv", "--hashes", "sums")[0] == 0
    assert cli(*command, "-o", "stills/%d.png")[0] == 0
    assert cli("diff", "film.mkv", "stills")[0] == 0
    assert cli("still", *command[1:], "--at", "7f", "-o", "one.png")[0] == 0
    still = pixels_of("one.png")
    assert still.shape[2] == 3 + ("--transparent" in options)
    assert f"7 {hashlib.sha256(still.tobytes()).hexdigest()}\n" in Path("sums").read_text()


@pytest.mark.parametrize("name", ["h265.mp4", "av1.webm", "vp9.webm", "webp.webp"])
def test_a_higher_crf_makes_a_smaller_file(cli, name):
    sizes = []
    for crf in 5, 45:
        options = "--codec", Path(name).stem, "--crf", crf, "--frames", "0-2"
        assert cli("render", small_score(), "-o", name, *options)[0] == 0
        sizes.append(Path(name).stat().st_size)
    assert sizes[0] > 1.3 * sizes[1]


def test_a_gifs_palette_knows_the_end_of_the_film(cli):
    title = "[[text]]\ntext = 'I'\nat = 0.9\nfade = 0\nsize = 1\ncolor = '#00ff7b'"
    assert cli("render", small_score(shot=title), "-o", "film.gif", "--quiet") == (0, "")
    *_, last = read_frames(Path("film.gif"))
    assert np.count_nonzero(np.abs(last - np.array([0, 255, 123])).max(axis=2) <= 2) > 50


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o a.mp4 --codec vp9", "end the name with .webm, or use --codec h264, h265"),
        ("-o a.mov --codec av1", ".mp4 or .webm, or use --codec prores"),
        ("--codec h256", 'did you mean "h26'),
        ("--crf 52", "use 0 (the best) to 51"),
        ("-o a.webm --crf 64", "use 0 (the best) to 63"),
        ("--transparent", "H.264 cannot hold the alpha of --transparent: write .webm (VP9)"),
        ("-o a.webm --codec av1 --transparent", "AV1 cannot hold"),
        ("-o a.gif --transparent", ".webp"),
        ("--codec h265 --size 97x54", "use 98x54"),
        ("-o a.gif --fps 60", "add --fps 50"),
        ("-o a.webp --fps 120", "add --fps 60"),
        ("-o picture.webp", "would overwrite an input"),
    ],
)
def test_what_cannot_be_written_is_refused_before_rendering(cli, monkeypatch, options, words):
    monkeypatch.delattr("lightstudio.render.renderer.Renderer.start")
    Image.new("RGB", (32, 32), "white").save("picture.webp")
    status, printed = cli("render", "picture.webp", *options.split())
    assert (status, [*Path().iterdir()]) == (2, [Path("picture.webp")])
    assert words in printed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o a.mov --crf 10", "--crf has no effect on ProRes"),
        ("-o %d.png --codec h264", "--codec has no effect on stills"),
        ("--hashes sums --crf 10", "no effect on hashes"),
        ("-o a.gif --fps 30", "frames will last 3 or 4"),
    ],
)
def test_notes(cli, options, words):
    status, printed = cli("render", small_score(), "--frames", 0, *options.split())
    assert (status, words in printed) == (0, True)


@pytest.mark.parametrize("output", ["a.gif", "a.webp", "%d.png"])
def test_music_is_not_made_for_a_format_without_sound(cli, monkeypatch, output):
    monkeypatch.delattr("lightstudio.score.music.synthesise")
    write_midi("song.mid", ("Lead", [(0, 60, 90)]))
    score = small_score(shot="[music]\nmidi = 'song.mid'\nreact = []")
    status, printed = cli("render", score, "-o", output)
    assert (status, "has no sound" in printed) == (0, True)


def test_h264_has_the_quick_search_for_motion(cli):
    assert cli("render", small_score(), "-o", "a.mp4", "--frames", 0)[0] == 0
    assert b" me=dia subme=1 " in Path("a.mp4").read_bytes()


def test_nvenc_is_tried_at_the_films_size_and_then_used(cli, monkeypatch):
    stand_in(monkeypatch, ["h264_nvenc"])
    assert cli("render", small_score(), "--codec", "h264-nvenc", "--crf", 30)[0] == 0
    trial, film = Path("calls").read_text().splitlines()
    assert trial.endswith("-f null -")
    assert all(re.search("96x54.*h264_nvenc.*-cq 30", call) for call in (trial, film))
    assert len(list(read_frames(Path("film.mp4")))) == 10


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("Cannot load libnvidia-encode.so.1", "driver was not found: install it"),
        ("Driver does not support the required nvenc API version", "too old"),
        ("OpenEncodeSessionEx failed: unsupported device (2)", "no GPU here has NVENC"),
        ("Width 8192 exceeds 4096\nNo capable devices found", "change --size"),
        ("OpenEncodeSessionEx failed: out of memory (10)\nNo capable devices", "stop other"),
        ("something new", "something new"),
    ],
)
def test_a_failed_nvenc_trial_names_the_cause(cli, monkeypatch, said, words):
    monkeypatch.delattr("lightstudio.render.renderer.Renderer.start")
    stand_in(monkeypatch, ["hevc_nvenc"], said)
    status, printed = cli("render", small_score(), "--codec", "h265-nvenc", "-o", "new/a.mp4")
    assert (status, words in printed, Path("new").exists()) == (1, True, False)


def test_av1_falls_back_to_an_encoder_that_takes_the_film(cli, monkeypatch):
    stand_in(monkeypatch, ["libsvtav1", "libaom-av1"], "Source Width must be at least 64")
    assert cli("render", small_score(), "--codec", "av1", "--frames", "0-1")[0] == 0
    assert re.findall(r"-c:v (\S+)", Path("calls").read_text()) == ["libsvtav1", "libaom-av1"]


def test_a_missing_encoder_is_refused_and_doctor_says_so(cli, monkeypatch):
    stand_in(monkeypatch, ["libx264", "ffv1"])
    status, printed = cli("render", small_score(), "-o", "a.webm")
    assert (status, "has no libvpx-vp9 encoder: name an ffmpeg" in printed) == (1, True)
    status, printed = cli("doctor")
    assert status == 0
    assert re.findall(r"writes .* --codec (\S+):", printed) == [
        "h264",
        "ffv1",
        "webp",
        "png",
        "exr",
    ]
    assert "lacks  .webm --codec vp9" in printed


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.webm"])
def test_an_interruption_leaves_nothing(name):
    def interrupted():
        sink = sink_for(Path("new", name), Encoding((32, 32), Fraction(25), range(2), 2))
        with ExitStack() as stack:
            sink.open(stack)
            sink.write(0, packed(patches(0, (32, 32)), sink.packing))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [*Path().iterdir()] == []


def test_a_webps_frames_may_arrive_in_any_order():
    sink = sink_for(Path("a.webp"), Encoding((192, 64), Fraction(24), range(5, 5 + FRAMES), 99))
    with ExitStack() as stack:
        sink.open(stack)
        for index in 2, 0, 1, 6, 5, 4, 3:
            sink.write(5 + index, packed(patches(index, (192, 64)), sink.packing))
        sink.finish()
    assert Path("a.webp").read_bytes() == write_patches("webp.webp").read_bytes()


def test_diff_reads_every_frame_of_a_webp_and_refuses_a_cut_one(cli):
    shutil.copy(write_patches("webp.webp"), "copy.webp")
    assert "differing bytes: 0 of 258,048" in cli("diff", "webp.webp", "copy.webp")[1]
    Path("copy.webp").write_bytes(Path("webp.webp").read_bytes()[:-40])
    assert cli("diff", "webp.webp", "copy.webp")[0] == 2


def test_the_api_gives_the_pixels_of_a_transparent_still(cli):
    assert cli("still", small_score(), "--transparent", "-o", "a.png")[0] == 0
    frame = lightstudio.load("film.toml", transparent=True).frame(0)
    assert frame.shape == (54, 96, 4)
    assert np.array_equal(frame, pixels_of("a.png"))


@pytest.mark.parametrize(
    ("size", "fps", "codec", "encoder"),
    [
        ((3840, 2160), 60, None, "libx264"),
        ((2304, 4096), 30, None, "libx264"),
        ((3840, 2160), 120, None, "libx265"),
        ((4096, 4096), 30, None, "libx265"),
        ((5120, 1440), 30, None, "libx265"),
        ((7680, 4320), 30, None, "libx265"),
        ((7680, 4320), 30, "h264", "libx264"),
    ],
)
def test_an_mp4_above_4k_is_h265_unless_asked_otherwise(size, fps, codec, encoder):
    sink = sink_for(Path("a.mp4"), Encoding(size, Fraction(fps), range(1), 1), codec)
    assert encoder in sink.picture_arguments()[1]
