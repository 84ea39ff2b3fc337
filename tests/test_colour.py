import numpy as np
import oracle
import pytest
from helpers import bike_timeline, light_of

from lightstudio.native import abi
from lightstudio.render.film import Renderer
from lightstudio.score.description import Frame
from lightstudio.score.units import parse_colour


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
