"""Emoji from each kind of colour font, and COLRv1's paints against their definitions."""

import numpy as np
import pytest
from support.emoji_fonts import BLUE, EMOJI, KINDS, RED, YELLOW, emoji_font, solid

from lightstudio import InputError
from lightstudio.formats.text.colour_glyphs import draw_colour_glyphs
from lightstudio.formats.text.layout import lay_out, typeset
from lightstudio.formats.text.lettering import Lettering

X, Y = np.meshgrid(np.arange(80) * 10 + 5.0, 795.0 - np.arange(80) * 10)  # in the font's units


def drawn(text, font):
    """The square is 80 pixels a side."""
    block = typeset(Lettering(text, (font,), in_colour=True))
    assert (block.missing, len(block.glyphs), block.width) == ((), 1, 1)
    return draw_colour_glyphs(block, 100, 0, 80 - 100 * block.height, (80, 80), (1, 2, 3))


@pytest.mark.parametrize("kind", KINDS)
def test_each_emoji_and_sequence_is_one_glyph_in_its_own_colours(kind):
    font = emoji_font(kind)
    for text, upper, lower in EMOJI.values():
        pixels = drawn(text, font)[2:-2, 2:-2]
        assert (pixels[:35] == (*upper, 255)).all(), text
        assert (pixels[-35:] == (*lower, 255)).all(), text


def test_an_emoji_font_draws_no_spaces_or_digits_and_no_heart_that_asks_to_be_text():
    fonts, text = (emoji_font("COLRv0"),), "1 by 1 ❤\ufe0e"
    assert lay_out(Lettering(text, fonts, in_colour=True)).width == lay_out(Lettering(text)).width
    assert typeset(Lettering("❤", fonts, in_colour=True)).coloured


def gradient(number, extend="pad", **geometry):
    stops = [{"StopOffset": at, "PaletteIndex": index} for at, index in ((0, 0), (1, 2))]
    paint = {"Format": number, "ColorLine": {"Extend": extend, "ColorStop": stops}, **geometry}
    return {"Format": 10, "Glyph": "whole", "Paint": paint}


ACROSS = {"x0": 200, "y0": 0, "x1": 600, "y1": 0, "x2": 200, "y2": 100}
GRADIENTS = {
    "linear": (gradient(4, **ACROSS), np.clip((X - 200) / 400, 0, 1)),
    "repeated": (gradient(4, "repeat", **ACROSS), (X - 200) / 400 % 1),
    "reflected": (gradient(4, "reflect", **ACROSS), 1 - np.abs((X - 200) / 400 % 2 - 1)),
    "skewed": (gradient(4, **ACROSS | {"x2": 300}), np.clip((X - Y - 200) / 400, 0, 1)),
    "radial": (
        gradient(6, x0=300, y0=500, r0=100, x1=300, y1=500, r1=400),
        np.clip((np.hypot(X - 300, Y - 500) - 100) / 300, 0, 1),
    ),
    "sweep": (
        gradient(8, centerX=400, centerY=400, startAngle=45, endAngle=315),
        np.clip((np.degrees(np.arctan2(Y - 400, X - 400)) % 360 - 45) / 270, 0, 1),
    ),
    "turned": (
        {"Format": 26, "angle": 90, "centerX": 400, "centerY": 400, "Paint": gradient(4, **ACROSS)},
        np.clip((Y - 200) / 400, 0, 1),
    ),
}


@pytest.mark.parametrize(("paint", "share"), GRADIENTS.values(), ids=GRADIENTS)
def test_gradients(paint, share):
    expected = RED + (np.array(BLUE) - RED) * share[..., None]
    assert np.abs(drawn("🔥", emoji_font("COLRv1", paint))[..., :3] - expected).max() < 1


@pytest.mark.parametrize(
    ("mode", "upper", "lower_alpha"),
    [
        ("src_in", RED, 0),
        ("dest_over", YELLOW, 255),
        ("multiply", np.multiply(RED, YELLOW) / 255, 255),
        ("difference", np.abs(np.subtract(RED, YELLOW)), 255),
    ],
)
def test_composite_modes(mode, upper, lower_alpha):
    paint = {"Format": 32, "CompositeMode": mode}
    paint |= {"SourcePaint": solid(RED), "BackdropPaint": solid(YELLOW, "upper")}
    whole = {"Format": 1, "Layers": [solid(RED, alpha=0), paint]}
    pixels = drawn("🔥", emoji_font("COLRv1", whole))
    assert pixels[20, 40, :3] == pytest.approx(upper, abs=0.51)
    assert pixels[60, 40, 3] == lower_alpha


def test_a_damaged_picture_names_its_font():
    font = emoji_font("CBDT", b"\x89PNG\r\n\x1a\n" + bytes(40))
    with pytest.raises(InputError, match=r"CBDT.ttf: an emoji's picture is damaged"):
        drawn("🔥", font)
