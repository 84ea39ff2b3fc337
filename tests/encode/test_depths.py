"""Outputs of 10 and 16 bits hold the levels that 8 bits lose."""

import hashlib
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.ffmpegs import facts_of, stand_in
from support.helpers import pixels_of, small_score, write_score

import lightstudio
from lightstudio.encode.yuv import SUBSAMPLING, yuv_planes
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")
TEN_BITS = {
    "prores.mov": "prores (HQ)",
    "h265.mp4": "hevc (Main 10)",
    "av1.mp4": "av1",
    "av1.webm": "av1",
    "vp9.webm": "vp9 (Profile 2)",
}


def render(cli, score, name, *options):
    status, said = cli("render", score, "-o", name, "--codec", Path(name).stem, *options)
    assert status == 0, said
    return Path(name)


def raw(path, pixels, *options):
    """The values as ffmpeg decodes them."""
    command = [find_ffmpeg(), "-v", "error", *options, "-i", path, "-pix_fmt", pixels]
    return np.frombuffer(subprocess.check_output([*command, "-f", "rawvideo", "-"]), "<u2")


def frames_of(score, **options):
    return np.array(list(lightstudio.load(score, bits=16, **options).frames()))


@pytest.mark.parametrize("name", TEN_BITS)
def test_a_smooth_ramp_has_over_700_levels(cli, name):
    ramp = np.linspace(0, 65535, 2048).astype(np.uint16)
    tifffile.imwrite("ramp.tif", np.tile(ramp[:, None], (64, 1, 3)), photometric="rgb")
    score = write_score(
        "[film]\nsize = '2048x64'\nfps = 1\n[[shot]]\nsource = 'ramp.tif'\nduration = 1\n"
        "look.style = 'photo'\nfit = 'cover'\ncamera.move = 'still'\npoints = 200000"
    )
    path = render(cli, score, name, "--bits", 10)
    row = raw(path, "yuv422p10le" if "prores" in name else "yuv420p10le")[32 * 2048 :][:2048]
    print(name, len(set(row)))
    assert len(set(row)) > 700
    # Noise would add levels too.
    wanted = 64 + frames_of(score)[0, 32, :, 1] * (876 / 65535)
    assert np.sqrt(np.mean((row - wanted) ** 2)) < 1


@pytest.mark.parametrize("size", ["96x64", "97x65"])
@pytest.mark.parametrize("name", TEN_BITS)
def test_ten_bits_keep_flat_colours_sizes_and_tags_and_repeat(cli, name, size):
    if name == "h265.mp4" and size == "97x65":
        size = "98x66"
    colours = "#ffffff", "#ce1e5b", "#000000", "#2060dc"
    keys = ", ".join(f"{{ at = {n}, value = '{one}' }}" for n, one in enumerate(colours))
    score = write_score(
        f"[film]\nsize = '{size}'\nfps = 1\nbackground.keys = [{keys}]\n"
        "[[shot]]\ntext = 'A'\npoints = 100\nduration = 4\nlook = { visible = 0, dust = 0 }"
    )
    path = render(cli, score, name, "--bits", 10, "--threads", 1)
    assert path.read_bytes() == render(cli, score, f"b/{name}", "--bits", 10).read_bytes()
    stream = re.search("Video: .*", facts_of(path))[0]
    facts = [TEN_BITS[name], "p10le(", size]
    if (name, size) == ("prores.mov", "97x65"):
        facts = ["prores (4444)", "yuv444p12le(", size]
    facts.append(f"{'(tv, ' * (path.stem != 'prores')}bt709/bt709/iec61966-2-1")
    assert [fact for fact in facts if fact not in stream] == []
    wanted = np.array([list(bytes.fromhex(one[1:])) for one in colours])[:, None, None]
    deep, shallow = (np.array(list(read_frames(path, is_deep))) for is_deep in (True, False))
    levels = 0.5 if path.stem == "prores" else 3
    assert np.abs(deep / 257 - wanted).max() <= levels
    assert np.abs(shallow - wanted).max() <= np.ceil(levels)


@pytest.mark.parametrize("layout", SUBSAMPLING)
@pytest.mark.parametrize("shape", [(70, 12), (35, 9)])
def test_yuv_planes_are_the_nearest_levels(layout, shape):
    frame = np.random.default_rng(0).integers(0, 65536, (*shape, 3 + ("yuva" in layout)), np.uint16)
    frame[:2, :2], frame[2:4, :2] = 65535, 0
    values, (rows, columns) = frame / 65535, SUBSAMPLING[layout]
    luma = values[..., :3] @ [0.2126, 0.7152, 0.0722]

    def chroma(plane):
        tops, lefts = range(0, shape[0], rows), range(0, shape[1], columns)
        means = [plane[y : y + rows, x : x + columns].mean() for y in tops for x in lefts]
        return 512 + 896 * np.array(means)

    cb, cr = chroma((values[..., 2] - luma) / 1.8556), chroma((values[..., 0] - luma) / 1.5748)
    wanted = np.concatenate([64 + 876 * luma.ravel(), cb, cr, 1023 * values[..., 3:].ravel()])
    assert np.abs(yuv_planes(frame, layout) - wanted).max() < 0.501


def test_prores_holds_alpha_in_all_its_10_bits(cli):
    path = render(cli, small_score(), "prores.mov", "--transparent", "--size", "97x55")
    wanted = frames_of("film.toml", transparent=True, size="97x55")[..., 3] * (1023 / 65535)
    alpha = np.array(list(read_frames(path, deep_video=True)))[..., 3] * (1023 / 65535)
    assert np.abs(alpha - wanted).max() < 1
    assert len(np.unique(np.rint(alpha))) > 500


def test_vp9_holds_alpha_in_10_bits(cli):
    options = "--transparent", "--bits", 10, "--crf", 0, "--size", "97x55"
    status, said = cli("render", small_score(), "-o", "a.webm", *options)
    listing = subprocess.check_output([find_ffmpeg(), "-v", "0", "-h", "encoder=libvpx-vp9"])
    if b"yuva420p10le" not in listing:
        assert (status, "use --bits 8" in said, Path("a.webm").exists()) == (1, True, False)
        return
    assert (status, "few players" in said) == (0, True)
    wanted = frames_of("film.toml", transparent=True, size="97x55")[..., 3] * (1023 / 65535)
    planes = raw("a.webm", "yuva420p10le", "-c:v", "libvpx-vp9").reshape(10, -1)
    assert np.abs(planes[:, -97 * 55 :].reshape(wanted.shape) - wanted).mean() < 0.8
    assert next(read_frames(Path("a.webm"), deep_video=True)).shape == (55, 97, 4)


@pytest.mark.parametrize("options", [[], ["--transparent"], ["--draft"]], ids=str)
def test_ffv1_stills_and_hashes_are_the_same_16_bit_values(cli, options):
    score = small_score("background = '#204060'", "[[text]]\ntext = 'Hi'\nsize = 0.4")
    command = "render", score, "--size", "97x55", "--bits", 16, *options
    frames = frames_of(score, size="97x55", **{option[2:]: True for option in options})
    assert (frames.dtype, len(np.unique(frames)) > 2000) == (np.uint16, True)
    for name in "film.mkv", "again.mkv", "stills/%d.png":
        assert cli(*command, "-o", name, "--hashes", "sums")[0] == 0
    assert cli("still", *command[1:], "--at", "7f", "-o", "one.png")[0] == 0
    pixels = "rgba64le" if "--transparent" in options else "rgb48le"
    for name, wanted in ("film.mkv", frames), ("stills/%d.png", frames), ("one.png", frames[7]):
        assert np.array_equal(raw(name, pixels), wanted.ravel())
    assert np.array_equal(pixels_of("stills/7.png"), frames[7] >> 8)
    with Image.open("stills/7.png") as still:
        still.verify()
    assert Path("film.mkv").read_bytes() == Path("again.mkv").read_bytes()
    assert "(pc, gbr/bt709/iec61966-2-1" in facts_of("film.mkv")
    digests = (hashlib.sha256(frame.astype("<u2").tobytes()).hexdigest() for frame in frames)
    assert Path("sums").read_text() == "".join(f"{n} {one}\n" for n, one in enumerate(digests))


def test_every_output_over_8_bits_has_the_hashes_of_the_16_bit_frame(cli):
    lists = []
    for options in "--bits 16", "--bits 10", "--bits 10 -o a.mp4", "-o a.mov", "--bits 8", "":
        assert cli("render", small_score(), "--hashes", "sums", *options.split())[0] == 0
        lists.append(Path("sums").read_text())
    assert [lists.index(one) for one in lists] == [0, 0, 0, 0, 4, 4]


def test_an_mp4_of_10_bits_is_h265_and_keeps_its_default_name(cli):
    for bits, codec in (8, "h264"), (10, "hevc (Main 10)"), (8, "h264"):
        assert cli("render", small_score(), "--bits", bits)[0] == 0
        assert f"Video: {codec}" in facts_of("film.mp4")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("render --bits 10 --codec h264", "H.264 is not written in 10 bits: use --codec h265, av1"),
        ("render --bits 10 --codec h264-nvenc", "h265-nvenc or av1-nvenc, or use --bits 8"),
        ("render --bits 16", "write .mkv (FFV1), .png or .exr with -o"),
        ("render --bits 16 -o a.mov", "or use --bits 10"),
        ("render --bits 16 -o a.webm", "or use --bits 8 or 10"),
        ("render --bits 10 -o %d.png", "or use --bits 8 or 16"),
        ("render --bits 10 -o a.mkv", "or use --bits 8 or 16"),
        ("render --bits 10 -o a.gif", "write .mp4 (H.265 or AV1), .webm or .mov"),
        ("render --bits 10 --transparent", "write .webm (VP9), .mov (ProRes), .mkv (FFV1), .png"),
        ("render --bits 12", "is not one of"),
        ("render -o a.exr", "as in frames/%05d.exr"),
        ("render --hashes a.exr", "hashes are text"),
        ("still --bits 10 -o a.png", "is not one of"),
        ("still -o a.tif", "end its name with .png or .exr"),
    ],
)
def test_a_depth_that_cannot_be_written_is_refused_first(cli, monkeypatch, command, words):
    monkeypatch.delattr("lightstudio.render.renderer.Renderer.start")
    status, said = cli(*command.split(), small_score())
    assert (status, len([*Path().iterdir()])) == (2, 2)
    assert words in said


@pytest.mark.parametrize(("name", "bits"), [("a.mov", 10), ("0.exr", 16)])
def test_a_format_with_one_depth_keeps_it(cli, name, bits):
    command = "render", small_score(), "-o", name.replace("0", "%d"), "--frames", 0, "--quiet"
    assert cli(*command, "--bits", bits) == (0, "")
    full = Path(name).read_bytes()
    assert f"which always has {bits}" in cli(*command, "--bits", 8)[1]
    assert Path(name).read_bytes() == full


@pytest.mark.parametrize(("codec", "name"), [("h265", "hevc_nvenc"), ("av1", "av1_nvenc")])
def test_nvenc_is_tried_and_fed_in_10_bits(cli, monkeypatch, codec, name):
    stand_in(monkeypatch, [name])
    assert cli("render", small_score(), "--codec", f"{codec}-nvenc", "--bits", 10)[0] == 0
    trial, film = Path("calls").read_text().splitlines()
    assert all(re.search(f"yuv420p10le.*-pix_fmt p010le.*{name}", call) for call in (trial, film))
    assert "yuv420p10le(tv, bt709/bt709/iec61966-2-1" in facts_of("film.mp4")


def test_a_gpu_without_10_bits_is_named_as_the_cause(cli, monkeypatch):
    stand_in(monkeypatch, ["hevc_nvenc"], "10 bit encode not supported\nNo capable devices found")
    status, said = cli("render", small_score(), "--codec", "h265-nvenc", "--bits", 10)
    assert (status, "cannot encode 10 bits: use --bits 8" in said) == (1, True)


def test_an_encoder_that_has_only_8_bits_is_refused_and_doctor_says_so(cli, monkeypatch):
    stand_in(monkeypatch, ["libx264", "libx265"])
    script = Path("ffmpeg")
    swap = 'call = re.sub("libx265.*log-level=error", "mpeg4", call)\nos.execv'
    script.write_text(script.read_text().replace("os.execv", swap))
    status, said = cli("render", small_score(), "--bits", 10)
    assert (status, "use --bits 8" in said, Path("film.mp4").exists()) == (1, True, False), said
    said = cli("doctor")[1]
    assert "h265: H.265 in 8 bits\n  lacks  .mp4 --codec h265 --bits 10: " in said
    assert "PNG in 8 or 16 bits, with alpha" in said


def test_the_api_gives_16_bits_that_round_to_its_8():
    deep, plain = (lightstudio.load(small_score(), bits=bits).frame(3) for bits in (16, 8))
    assert np.abs(deep / 257 - plain).max() <= 1.05
    with pytest.raises(lightstudio.InputError, match="ask for 8 or 16"):
        lightstudio.load("film.toml", bits=10)
