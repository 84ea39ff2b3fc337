from dataclasses import replace

import numpy as np
import pytest
from support import oracle
from support.helpers import COFFEE, bike_timeline, light_of, picture_of

from lightstudio.api import Film
from lightstudio.native import abi
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Frame
from lightstudio.score.units import parse_colour

pytestmark = pytest.mark.usefixtures("kept_traces")


def test_an_empty_pixel_is_exactly_the_background_at_every_level(device):
    renderer = Renderer(device)
    for level in range(256):
        colour = [level, 255 - level, level * 7 % 256]
        frame = Frame((65, 33), parse_colour(f"#{bytes(colour).hex()}"), ())
        assert (renderer.rgb(frame) == colour).all()


@pytest.mark.parametrize("style", ["light", "photo"])
def test_the_background_is_exact_beside_a_picture(device, style):
    shot = f"look = {{ style = '{style}', dust = 0 }}"
    timeline = bike_timeline("900x100", 5000, shot, "background = '#0b0d12'")
    assert (Renderer(device).rgb(timeline.describe(0))[:, :100] == [11, 13, 18]).all()


def test_dither_keeps_levels_that_8_bits_cannot_hold(device):
    for level in 3.25, 20.5, 180.75:
        frame = Frame((128, 128), (float(oracle.to_linear(level)),) * 3, ())
        assert Renderer(device).rgb(frame).mean() == pytest.approx(level, abs=0.03)


def test_bright_colours_burn_to_white(device):
    frame = bike_timeline("160x90", 20_000, "look.exposure = 9").describe(0)
    light = light_of(device, frame)
    red = (light[..., 0] > 200) & (light[..., 0] > 8 * light[..., 2])
    assert red.sum() > 20
    assert Renderer(device).rgb(frame)[red].min() >= 254


def test_yuv_is_bt709_in_limited_range(device):
    frame = bike_timeline("200x120", 20_000, "look.style = 'photo'").describe(0)
    packed = Renderer(device).render(frame, list(abi.Packing))
    red, green, blue = np.moveaxis(packed[abi.Packing.RGB] / 255, 2, 0)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    chroma = np.stack([(blue - luma) / 1.8556, (red - luma) / 1.5748])
    chroma = chroma.reshape(2, 60, 2, 100, 2).mean(axis=(2, 4))
    expected = np.concatenate([16 + 219 * luma.ravel(), 128 + 224 * chroma.ravel()])
    assert np.abs(packed[abi.Packing.YUV420].ravel() - expected).max() < 0.51


def laid_over(rgba, level):
    alpha = rgba[..., 3:] / 255
    return rgba[..., :3] * alpha + level * (1 - alpha)


def test_rgba_gives_back_every_level_at_every_alpha(device):
    level, alpha = np.mgrid[:256, :256].astype(np.uint8)
    pixels = np.dstack([level // 2, level, level // 3, alpha])
    source, packed = device.upload(pixels.view(np.uint32)), device.empty(pixels.shape, np.uint8)
    args = abi.PackArgs(pixels=source, bytes=packed, width=256, height=256, packing=abi.PACK_RGBA)
    device.run("pack", abi.PackRectArgs(pack=args, rect=abi.Rect(width=256, height=256)))
    rgba = device.download(packed)
    assert np.array_equal(rgba[..., 3], np.maximum(level, alpha))
    assert np.array_equal(np.rint(laid_over(rgba, 0)), pixels[..., :3])


@pytest.mark.parametrize("first", ["light", "photo"])
@pytest.mark.parametrize("second", ["light", "photo"])
def test_a_transparent_frame_over_black_is_the_opaque_one(device, first, second):
    shots = (
        f"duration = 1\nlook.style = '{first}'\n[[shot]]\n{COFFEE}\npoints = 9000\n"
        f"look.style = '{second}'\ntransition = {{ type = 'fade', duration = 1 }}\n"
        "[[text]]\ntext = 'Title'\nsize = 0.3\nshadow = 1\ncolor = '#4080c0'"
    )
    timeline = bike_timeline("401x90", 9000, shots, "fps = 10\nbackground = '#803010'")
    film, opaque = Film(timeline, device, transparent=True), Renderer(device)
    for number in 5, 15:
        rgba = film.frame(number)
        on_black = opaque.rgb(replace(timeline.describe(number), background=(0, 0, 0)))
        assert np.abs(laid_over(rgba, 0) - on_black).max() <= 0.5
        assert not rgba[0, 0].any()
        assert len(np.unique(rgba[..., 3])) > (3 if "photo" in (first, second) else 100)


def test_a_photo_hides_what_is_behind_it_and_does_not_bleach_as_it_fades(device):
    leaving = "duration = 2\nexit = { type = 'fade', duration = 1 }"
    shot = f"look.style = 'photo'\ncamera.move = 'still'\n{leaving}"
    film = Film(bike_timeline("160x90", 30_000, shot, "fps = 10"), device, transparent=True)
    whole, faded = (film.frame(number)[30:60, 60:100].astype(int) for number in (5, 15))
    assert whole[..., :3].max(axis=2).min() < 60
    assert (whole[..., 3] == 255).all()
    assert 60 < faded[..., 3].min() <= faded[..., 3].max() < 160
    assert -20 < (faded - whole)[..., :3].mean() < 2


def test_a_black_title_is_opaque_and_a_shadow_never_thins_the_light(device):
    title = "[[text]]\ntext = 'III'\nsize = 0.6\nfade = 0\nshadow = 1\ncolor = '#000000'"
    frame = bike_timeline("160x90", 9000, f"look.exposure = 3\n{title}").describe(9)
    renderer = Renderer(device, transparent=True)
    titled, bare = (picture_of(renderer, f) for f in (frame, replace(frame, titles=())))
    assert np.count_nonzero((titled == [0, 0, 0, 255]).all(axis=2)) > 200
    assert (titled[..., 3] >= bare[..., 3]).all()
