"""A clip's colours, against ffmpeg's own conversion and against the standards' formulas."""

from pathlib import Path

import numpy as np
import pytest
from support.clips import CODECS, ffmpeg, write_clip
from support.helpers import psnr, real_input

from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.pictures.colour import HLG, PQ
from lightstudio.render.footage.decoding import Decoder
from lightstudio.render.footage.filters import Axis, filter_for
from lightstudio.render.photo.layered_picture import pixels_of

SIDE = 32
COLOURS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
COLOURS[0, :5] = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)
CHART = COLOURS.repeat(SIDE, axis=0).repeat(SIDE, axis=1)[None]
ACCURATE = "scale=flags=accurate_rnd+full_chroma_int,format=rgb24"


def decoded(device, path):
    """Its first frame as the photo style has it, which the maps must agree with."""
    clip = open_clip((Path(path).absolute(),))
    planes, decoder = next(clip.frames(0)), Decoder(device)
    rgb, alpha = pixels_of(device.download(decoder.texture(planes, clip.size, True, None)[1]))
    maps = device.download(decoder.colours(planes, clip.size)).transpose(1, 2, 0) / 257
    assert np.median(np.abs(maps - np.dstack([rgb, alpha]))) < 0.6
    return np.dstack([rgb, alpha]).astype(int)


def flats(pixels):
    return pixels[SIDE // 2 :: SIDE, SIDE // 2 :: SIDE, :3]


@pytest.mark.parametrize(
    ("name", "matrix", "scale", "options"),
    [
        ("h264.mp4", "bt470bg", "tv", ""),
        ("h264.mp4", "bt709", "tv", ""),
        ("h264.mp4", "bt709", "pc", ""),
        ("h264.mp4", "smpte170m", "pc", "-pix_fmt yuv444p"),
        ("hevc.mov", "bt2020nc", "tv", "-pix_fmt yuv420p10le"),
        ("vp9.webm", "bt709", "pc", "-crf 4 -b:v 0"),
        ("prores.mov", "bt709", "tv", ""),
    ],
)
def test_flat_colours_match_ffmpegs_and_the_chart(device, name, matrix, scale, options):
    known_as = matrix.removesuffix("bg").removesuffix("nc")
    conversion = f"scale=out_color_matrix={known_as}:out_range={scale}:flags=accurate_rnd"
    tags = f"-colorspace {matrix} -color_range {scale} -qp 4"
    write_clip(name, CHART, f"{CODECS[name]} {tags} {options}", filters=conversion)
    theirs = np.frombuffer(ffmpeg("-i", name, "-vf", ACCURATE, "-f", "rawvideo", "-"), np.uint8)
    ours = flats(decoded(device, name))
    assert np.abs(ours - flats(theirs.reshape(CHART.shape[1:]))).max() <= 2
    assert np.abs(ours - COLOURS).max() <= 4


@pytest.mark.parametrize(("scale", "matrix"), [(1, "bt601"), (7, "bt709")])
def test_with_no_tag_the_size_decides_as_in_a_player(device, scale, matrix):
    conversion = f"scale=iw*{scale}:ih:out_color_matrix={matrix}:flags=neighbor+accurate_rnd"
    filters = f"{conversion},setsar=1,format=yuv420p,setparams=colorspace=unknown"
    pixels = decoded(device, write_clip("a.y4m", CHART, "", filters=filters))
    assert np.abs(flats(pixels[:, ::scale]) - COLOURS).max() <= 3


def signal_of(nits, transfer):
    """By ITU-R BT.2100, on a screen of 1000 cd/m², with HLG's gamma on each channel."""
    if transfer == PQ:
        power = (nits / 10000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = (nits / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("transfer", "tag"), [(PQ, "smpte2084"), (HLG, "arib-std-b67")])
def test_hdr_keeps_its_mid_tones_and_rolls_its_highlights_off(device, transfer, tag):
    levels = 40 + COLOURS * (160 / 255)
    light = ((levels / 255 + 0.055) / 1.055) ** 2.4
    light[0, :3] = np.array([1, 2, 4.5])[:, None]
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    signal = signal_of(203 * light @ np.transpose(to_2020), transfer)
    luma = signal @ [0.2627, 0.678, 0.0593]
    chroma = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    planes = np.rint([64 + 876 * luma, *(512 + 896 * one for one in chroma)]).astype("<u2")
    tags = f"setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc={tag}"
    source = f"-f rawvideo -pix_fmt yuv444p10le -s {6 * SIDE}x{4 * SIDE} -i - -vf {tags}"
    data = planes.repeat(SIDE, axis=1).repeat(SIDE, axis=2).tobytes()
    ffmpeg(*source.split(), "-c:v", "ffv1", "a.mkv", data=data)
    ours = flats(decoded(device, "a.mkv"))
    assert np.abs(ours - levels)[1:].max() <= 2
    assert 220 < ours[0, 0, 1] < ours[0, 1, 1] < ours[0, 2, 1] < 255


@pytest.mark.parametrize(("degrees", "flip"), [(90, False), (180, False), (-90, True)])
def test_a_turned_clip_with_wide_pixels_comes_out_upright_and_in_shape(device, degrees, flip):
    write_clip("a.mp4", CHART, "-c:v libx264 -qp 4", filters="scale=iw/2:ih,setsar=2")
    ffmpeg(
        "-display_rotation",
        degrees,
        *["-display_hflip"] * flip,
        "-i",
        "a.mp4",
        "-c",
        "copy",
        "b.mp4",
    )
    expected = np.rot90(COLOURS, degrees // 90)[:, :: -1 if flip else 1]
    assert np.abs(flats(decoded(device, "b.mp4")) - expected).max() <= 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", "-c:v prores_ks -pix_fmt yuva444p10le"),
        ("a.webm", "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuva420p"),
        ("b.mov", "-c:v qtrle -pix_fmt argb"),
    ],
)
def test_alpha_is_kept_and_hidden_colours_do_not_bleed(device, name, options):
    frame = np.zeros((1, 32, 64, 4), np.uint8)
    frame[..., :32, :], frame[..., 32:, :] = (200, 40, 40, 255), (0, 255, 0, 0)
    clip = open_clip((write_clip(name, frame, options).absolute(),))
    red, green, _, alpha = (
        device.download(Decoder(device).colours(next(clip.frames(0)), (9, 4))) / 257
    )
    assert np.abs(alpha[0] - [255, 255, 255, 255, 128, 0, 0, 0, 0]).max() < 3
    assert red[0, 4] > 170 > 70 > green[0, 4]


@pytest.mark.parametrize("is_sharp", [False, True])
def test_a_filter_keeps_a_ramp_in_its_place(is_sharp):
    for axis, length in (Axis(97, 97), 30), (Axis(20, 20), 77), (Axis(25, 24.5, 0.25), 49):
        first, weights = filter_for(axis, length, is_sharp)
        places = (weights * (first + np.arange(len(weights))[:, None] + axis.first)).sum(axis=0)
        wanted = (np.arange(length) + 0.5) * axis.span / length
        assert np.abs(weights.sum(axis=0) - 1).max() < 1e-6
        assert np.abs(places - wanted)[8:-8].max() < 0.04


def test_a_real_phone_clip_matches_ffmpeg(cpu):
    path = real_input("video/bt601.mov")
    theirs = ffmpeg("-i", path, "-vf", ACCURATE, "-frames:v", 1, "-f", "rawvideo", "-")
    assert (
        psnr(decoded(cpu, path)[..., :3], np.frombuffer(theirs, np.uint8).reshape(428, 640, 3)) > 44
    )
