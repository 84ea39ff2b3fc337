"""`diff` sees every bit of every frame."""

import re
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image
from support.helpers import (
    chunk,
    noise_picture,
    pixels_of,
    real_input,
    save_picture,
    small_score,
)

from lightstudio.formats.ffmpeg import find_ffmpeg


def noise(channels, frames=1, dtype=np.uint16):
    top = np.iinfo(dtype).max
    return np.random.default_rng(0).integers(0, top // 2, (frames, 16, 16, channels), dtype)


def write_png(name, frames):
    [pixels], kind = frames, {1: 0, 2: 4, 3: 2, 4: 6}[frames.shape[3]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 16, 16, kind, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + head + body)


def write_tiff(name, frames):
    with tifffile.TiffWriter(name) as file:
        for page in frames:
            file.write(page.squeeze(), photometric="rgb" if page.shape[2] > 1 else "minisblack")


def write_animation(name, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, lossless=True)


def by_ffmpeg(options):
    def write(name, frames):
        source = "-v error -f rawvideo -pixel_format rgb48le -video_size 16x16 -i -"
        command = [find_ffmpeg(), *source.split(), *options.split(), name]
        subprocess.run(command, input=frames.astype("<u2").tobytes(), check=True)

    return write


@pytest.mark.parametrize(
    ("suffix", "write", "frames"),
    [
        *[(".png", write_png, noise(channels)) for channels in (1, 2, 3, 4)],
        *[(".tif", write_tiff, noise(channels, 3)) for channels in (1, 3, 4)],
        (".tif", write_tiff, noise(3, 3, np.uint8)),
        (".png", write_animation, noise(3, 3, np.uint8)),
        (".webp", write_animation, noise(3, 3, np.uint8)),
        (".png", by_ffmpeg("-f apng"), noise(3, 3)),
        (".ppm", by_ffmpeg(""), noise(3)),
        (".mkv", by_ffmpeg("-c:v ffv1 -pix_fmt gbrp16le"), noise(3, 3)),
    ],
)
@pytest.mark.parametrize("step", [1, 100])
def test_one_value_in_the_last_frame(cli, suffix, write, frames, step):
    changed = frames.copy()
    changed[-1, 5, 7, -1] += step
    for name, values in ("a", frames), ("b", changed), ("same", frames):
        write(name + suffix, values)
    assert cli("diff", f"a{suffix}", f"same{suffix}")[0] == 0
    status, printed = cli("diff", f"a{suffix}", f"b{suffix}")
    assert (status, f"largest step: {step}\n" in printed) == (1, True), printed
    assert ("differing frames: 1, first 2" in printed) == (len(frames) > 1)
    with Image.open("differences/diff.png") as shown:
        assert np.argwhere(np.asarray(shown).any(axis=2)).tolist() == [[5, 7]]


def test_two_depths_meet_in_levels_of_the_shallower(cli):
    [levels] = noise(3, dtype=np.uint8)
    deep = levels[None].astype(np.uint16) * 257
    write_png("deep.png", deep)
    assert cli("diff", save_picture("a.png", levels), "deep.png")[0] == 0
    deep[0, 1, 1, 1] += 100
    write_png("deep.png", deep)
    assert f"largest step: {100 / 257:g}\n" in cli("diff", "a.png", "deep.png")[1]


@pytest.mark.parametrize("suffix", [".tif", ".exr"])
def test_floats_past_white_and_nans(cli, suffix):
    def write(name, value):
        pixels = np.full((4, 4, 3), 5, np.float32)
        pixels[0, 0], pixels[1, 1, 1] = np.nan, value
        if suffix == ".tif":
            write_tiff(name + suffix, [pixels])
        else:
            OpenEXR.File({"type": OpenEXR.scanlineimage}, {"RGB": pixels}).write(name + suffix)
        return name + suffix

    assert cli("diff", write("a", 5), write("b", 5))[0] == 0
    assert "largest step: 0.25\n" in cli("diff", write("a", 5), write("b", 5.25))[1]
    assert cli("diff", write("a", 5), write("b", np.nan))[0] == 1


def test_a_picture_whose_low_bits_cannot_be_read_is_refused(cli):
    deep, plain = (real_input(f"pictures/{name}.avif") for name in ("hdr_10bit_p3pq", "kodim03"))
    assert "only 8 of its bits" in cli("diff", deep, deep)[1]
    assert cli("diff", plain, plain)[0] == 0


def test_diff_counts_bytes_steps_and_error(cli):
    pixels = np.full((10, 10, 3), 100, np.uint8)
    save_picture("a.png", pixels)
    pixels[2, 3] = 94, 100, 103
    save_picture("b.png", pixels)
    assert cli("diff", "a.png", "a.png")[0] == 0
    status, printed = cli("diff", "a.png", "b.png", "-o", "d.png")
    assert status == 1
    assert "differing bytes: 2 of 300\nlargest step: 6\nmean error: 0.03\n" in printed
    assert np.argwhere(pixels_of("d.png") > 100).tolist() == [[2, 3, 0], [2, 3, 2]]
    save_picture("clear.png", np.dstack([pixels, np.full((10, 10), 250, np.uint8)]))
    assert "differing bytes: 100 of 400" in cli("diff", "b.png", "clear.png")[1]
    assert cli("diff", "a.png", noise_picture()) == (
        1,
        "the sizes differ at frame 0: 10x10 and 64x48\n",
    )


def test_diff_takes_folders_and_videos(cli):
    score = small_score()
    for output in "plain/%d.png", "padded/%05d.png", "film.mp4":
        assert cli("render", score, "--fps", 12, "-o", output)[0] == 0
    assert cli("diff", "plain", "padded")[0] == cli("diff", "film.mp4", "film.mp4")[0] == 0
    assert "differing frames: 12, first 0" in cli("diff", "film.mp4", "plain")[1]
    Path("plain/11.png").unlink()
    status, printed = cli("diff", "plain", "padded")
    assert status == 1
    assert "11 frames and 12" in printed
    Path("film.mp4").write_text("not a video")
    assert cli("diff", "film.mp4", "plain")[0] == 2


def test_diff_knows_frames_by_their_numbers(cli):
    for folder, frames in ("a", "5-9"), ("b", "6-9"):
        assert cli("render", small_score(), "-o", f"{folder}/%05d.png", "--frames", frames)[0] == 0
    Path("b/._00006.png").write_text("left by a Mac")
    save_picture("b/00007.png", pixels_of("b/00007.png") ^ 1)
    printed = cli("diff", "a", "b")[1]
    assert "5 frames and 4" in printed
    assert "differing frames: 1, first 7" in printed


def write_exr(name, **changes):
    """The changed value is at row 5 and column 7."""
    names = "R", "G", "B", "A", "light.G", "Z"
    channels = {one: np.full((16, 16), 1 + (one != "A"), np.float16) for one in names}
    for channel, step in changes.items():
        channels[channel][5, 7] += step or 0
        if step is None:
            del channels[channel]
    Path(name).parent.mkdir(exist_ok=True)
    OpenEXR.File({"type": OpenEXR.scanlineimage}, channels).write(name)
    return name


@pytest.mark.parametrize("channel", ["B", "A", "light.G", "Z"])
def test_the_last_bit_of_any_channel_of_an_exr_sequence(cli, channel):
    for name in "a/1.exr", "a/2.exr", "b/1.exr", "b/2.exr":
        write_exr(name)
    assert cli("diff", "a", "b")[0] == 0
    write_exr("b/2.exr", **{channel: 2**-9})
    status, printed = cli("diff", "a", "b")
    assert (status, f"largest step: {2**-9:g}\n" in printed) == (1, True)
    assert f"differing channels: {channel}\ndiffering frames: 1, first 2" in printed
    assert np.argwhere(pixels_of("differences/diff.png").any(axis=2)).tolist() == [[5, 7]]


def test_a_channel_that_one_exr_lacks_is_a_difference_unless_it_is_an_opaque_alpha(cli):
    status, printed = cli("diff", write_exr("a.exr"), write_exr("b.exr", Z=None))
    assert (status, "only one side of frame 0 has Z" in printed) == (1, True)
    assert cli("diff", "a.exr", write_exr("b.exr", A=None))[0] == 0
    write_tiff("colour.tif", [np.full((16, 16, 3), 2, np.float32)])
    assert cli("diff", "a.exr", "colour.tif")[0] == 0


def write_yuv(name, planes, options="-c:v ffv1"):
    """Of 10 bits, 4:4:4 with alpha."""
    source = "-v error -f rawvideo -pixel_format yuva444p10le -video_size 16x16 -colorspace bt709"
    command = [find_ffmpeg(), *source.split(), "-i", "-", *options.split(), name]
    subprocess.run(command, input=planes.astype("<u2").tobytes(), check=True)
    return name


@pytest.mark.parametrize(
    ("plane", "step"), [(0, 1023 / 876), (1, 1.8556 * 1023 / 896), (3, 1)], ids=["Y", "Cb", "A"]
)
def test_one_level_of_a_10_bit_video(cli, plane, step):
    planes = np.full((2, 4, 16, 16), 500)
    write_yuv("a.mkv", planes)
    planes[1, plane, 5, 7] += 1
    status, printed = cli("diff", "a.mkv", write_yuv("b.mkv", planes))
    assert (status, "differing frames: 1, first 1" in printed) == (1, True)
    assert float(re.search(r"step: (\S+)", printed)[1]) == pytest.approx(step, abs=0.02)


@pytest.mark.parametrize("options", ["-c:v ffv1", "-c:v ffv1 -pix_fmt yuv420p10le"])
def test_white_in_a_10_bit_video_is_white_in_16_bits(cli, options):
    planes = np.tile(np.array([940, 512, 512, 1023])[:, None, None], (1, 16, 16))
    write_png("white.png", np.full((1, 16, 16, 3), 65535))
    assert cli("diff", write_yuv("white.mkv", planes, options), "white.png")[0] == 0
