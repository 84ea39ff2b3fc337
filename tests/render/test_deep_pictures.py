"""Pictures of over 8 bits, from the file to the float layer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import tifffile
from support import oracle
from support.helpers import PHOTO, light_of, pixels_of, save_picture, timeline_of

from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import linear_levels
from lightstudio.native import abi
from lightstudio.render.points.tracer import trace_picture
from lightstudio.render.renderer import Renderer

STILL = "look.style = 'photo'\ncamera.move = 'still'"
WIDTH, HEIGHT = 4096, 32
ACROSS = (np.arange(WIDTH) + 0.5) / WIDTH


def frame_of(name, size, shot=STILL, points=200_000):
    text = f"[film]\nsize = '{size}'\n[[shot]]\nsource = '{name}'\npoints = {points}\n{shot}"
    return timeline_of(text).describe(0)


def save_exr(light):
    OpenEXR.File({}, {"RGB": np.ascontiguousarray(light, np.float32)}).write("a.exr")
    return "a.exr"


def planes_of(device, picture, count=20_000):
    return device.download(trace_picture(device, picture, count, "even").planes)


def deep(light, mask=None):
    light = np.broadcast_to(np.atleast_3d(light), (*light.shape[:2], 3)).astype(np.float32)
    return Picture(np.rint(oracle.to_levels(light)).astype(np.uint8), mask, linear=light)


@pytest.mark.parametrize("kind", ["16 bits", "EXR", "EXR above white"])
def test_a_ramp_reaches_the_float_layer(device, kind):
    if kind == "16 bits":
        words = np.rint(ACROSS * 65535).astype(np.uint16)
        name, true = (
            save_picture("a.png", np.tile(words, (HEIGHT, 1))),
            oracle.to_linear(ACROSS * 255),
        )
    else:
        true = ACROSS * (1 if kind == "EXR" else 16)
        name = save_exr(np.tile(true[:, None], (HEIGHT, 1, 3)))
    layer = light_of(device, frame_of(name, f"{WIDTH}x{HEIGHT}", points=600_000))
    row, true = layer[8:-8, 8:-8, 1].mean(axis=0), true[8:-8]
    assert (np.diff(row) > 0).all()
    assert len(np.unique(layer[HEIGHT // 2, :, 1])) > 4000
    # A step of 8 bits is 9e-3 at white.
    assert np.abs(layer[8:-8, 8:-8, 1] - true).max() < 1e-4 * true.max()


def test_the_brightest_light_holds_where_surfaces_overlap(device):
    name = save_exr(np.tile(np.float32([1e9, 4, 0.25]), (90, 160, 1)))
    layer = light_of(
        device, frame_of(name, "160x90", "look.style = 'photo'\ncamera.move = 'orbit'")
    )
    assert np.allclose(layer[35:55, 60:100, :3], (16, 4, 0.25), rtol=2e-3)


@pytest.mark.parametrize("shot", [STILL, ""], ids=["photo", "light"])
def test_8_bit_values_in_16_bits_look_the_same(device, shot):
    rgb = pixels_of(PHOTO)[100:280, 200:520, :3]
    tifffile.imwrite("a.tif", rgb * np.uint16(257), photometric="rgb")
    names = save_picture("a.png", rgb), "a.tif"
    a, b = (Renderer(device).rgb(frame_of(name, "320x180", shot, 60_000)) for name in names)
    # As light, an 8-bit picture's colours are rounded again once they are graded.
    assert np.abs(a.astype(int) - b).max() <= (1 if shot else 6)
    assert np.abs(a.astype(int) - b).mean() < 0.3


def test_a_flat_colour_is_traced_to_within_a_step_of_16_bits(device):
    for light in 0, 1e-5, 0.003, 0.18, 0.9999, 1, 7.3:
        colours = planes_of(device, deep(np.full((20, 20), light)), 500)[abi.RED : abi.BLUE + 1]
        assert np.allclose(colours, light, rtol=2e-5, atol=0)


def test_a_highlight_has_no_dark_ring(device):
    light = np.full((16, 16), 0.25)
    light[6:10, 6:10] = 1
    white, bright = (
        planes_of(device, deep(one))[abi.RED] for one in (light, 16 * (light == 1) + light % 1)
    )
    assert bright.min() == white.min() > 0.15
    assert bright.max() == pytest.approx(16)


@pytest.mark.parametrize("shape", [(90, 131), (2049, 2051), (4099, 4101)])
def test_masked_light_never_bleeds_in_and_every_device_agrees(device, cpu, shape):
    y, x = np.indices(shape, sparse=True)
    kept = (x < 0.6 * shape[1]) | (y % 41 < 20)
    ramp = np.float32(0.2 + 0.1 * (x + 0.5) / shape[1]) + np.float32(0.2 * (y + 0.5) / shape[0])
    light = np.where(kept, ramp, np.float32(16))[..., None].repeat(3, axis=2)
    picture = Picture(np.full(light.shape, 140, np.uint8), kept * np.uint8(255), linear=light)
    planes = planes_of(device, picture)
    expected = 0.2 + 0.1 * planes[abi.U] + 0.2 * planes[abi.V]
    assert np.abs(planes[abi.GREEN] - expected).max() < max(0.3 / shape[0], 2e-4)
    assert planes.tobytes() == planes_of(cpu, picture).tobytes()


def test_a_large_pictures_light_takes_little_of_the_devices_memory(cpu, monkeypatch):
    sizes, upload, shape = [], cpu.upload, (5800, 8700, 3)
    monkeypatch.setattr(cpu, "upload", lambda array: sizes.append(array.nbytes) or upload(array))
    picture = Picture(np.zeros(shape, np.uint8), linear=np.broadcast_to(np.float32(0.001), shape))
    assert np.allclose(planes_of(cpu, picture, 1000)[abi.RED], 0.001)
    assert sum(sizes) < 300e6


def test_every_device_interpolates_deep_colour_alike(device, cpu):
    picture = deep(4 * np.random.default_rng(0).random((40, 60, 3)) ** 6)
    assert planes_of(device, picture).tobytes() == planes_of(cpu, picture).tobytes()


def test_downloaded_colours_are_the_nearest_levels(device):
    cloud = trace_picture(device, deep(np.tile(1.2 * ACROSS**2, (HEIGHT, 1))), 20_000, "even")
    planes = device.download(cloud.planes)
    exact = oracle.to_levels(planes[abi.RED].astype(float))
    assert np.abs(cloud.download().color[:, 0] - exact).max() < 0.5001
    planes[abi.RED, :256] = linear_levels()
    found = replace(cloud, planes=device.upload(planes)).download(256).color[:, 0]
    assert np.array_equal(found, np.arange(256))


def test_the_cache_tells_apart_pictures_that_differ_below_8_bits(cpu, monkeypatch):
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(Path("cache").absolute()))
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "1GB")
    for word in 51400, 51420, 51400:
        frame = frame_of(
            save_picture("a.png", np.full((18, 32), word, np.uint16)), "32x18", points=5000
        )
        assert light_of(cpu, frame)[9, 16, 0] == pytest.approx(
            oracle.to_linear(word / 257), abs=1e-4
        )


def test_trace_says_that_its_file_has_8_bits(cli):
    name = save_picture("a.png", np.full((18, 32), 51420, np.uint16))
    assert "8-bit colours" in cli("trace", name, "--points", "500")[1]
