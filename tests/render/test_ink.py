"""Points as pigment, on a pale background."""

import numpy as np
import pytest
from support.artwork import CRIMSON, save_svg
from support.helpers import BIKE, frames_of, picture_of, save_picture, step
from support.layers import FEW, SOURCES, film_of
from support.oracle import to_linear

from lightstudio.formats.points import linear_levels
from lightstudio.native import abi
from lightstudio.render.ink import density_of, pigment_of
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
WHITE = "background = '#ffffff'"


@pytest.mark.parametrize(
    ("background", "style"),
    [
        ("#ffffff", "ink"),
        ("#f6e7c1", "ink"),
        ("#ffd400", "ink"),
        ("#808080", "light"),
        ("#ce1e5b", "light"),
    ],
)
def test_it_is_the_default_on_a_pale_background(background, style):
    layers = SOURCES["words"], SOURCES["capture"], SOURCES["logo"]
    timeline = film_of(SOURCES["light"], *layers, film=f"background = '{background}'")
    logo = "ink" if background == "#ffffff" else "photo"  # a coloured paper would tint its inks
    assert [one.style for one in timeline.shots_and_layers] == [style, style, "photo", logo]


@pytest.mark.parametrize("colour", ["", "color = '#ce1e5b'"])
def test_a_flash_of_white_does_not_make_a_dark_film_ink(colour):
    keys = ", ".join(
        f"{{ at = {at}, value = '#{v * 3}' }}" for at, v in ((0, "0"), (1, "f"), (2, "0"))
    )
    words = f"{SOURCES['words']}\n{colour}"
    assert film_of(words, film=f"background.keys = [{keys}]").shots[0].style == "light"


def test_words_over_a_photo_are_light_whatever_the_background():
    assert (
        film_of(f"{SOURCES['photo']}\nfit = 'cover'", SOURCES["words"], film=WHITE).layers[0].style
        == "light"
    )


@pytest.mark.parametrize(
    ("keys", "style"),
    [("", "light"), ("opacity = 0.3", "ink"), ("scale = 0.3", "ink"), ("at = 1.5", "ink")],
)
def test_a_photo_behind_the_shots_hides_the_paper_only_if_it_really_does(keys, style):
    behind = f"{SOURCES['photo']}\norder = -1\n{keys}"
    assert film_of(SOURCES["words"], behind, film=WHITE).shots[0].style == style


def test_a_title_is_dark_on_paper_unless_it_has_a_photo_or_a_shadow():
    def colour(shot, more=""):
        timeline = film_of(SOURCES[shot], film=WHITE, more=f"[[text]]\ntext = 'a'\n{more}")
        return max(timeline.describe(9).titles[0].color)

    assert colour("light") < 0.02
    assert colour("photo") == colour("light", "shadow = 1") == 1


def test_density_is_the_logarithm_of_a_level(device):
    planes = np.zeros((abi.PLANES, 257), np.float32)
    planes[abi.RED : abi.BLUE + 1] = [*linear_levels(), 16]
    expected = -np.log2((1 + 15 * np.minimum(np.arange(257), 255) / 255) / 16) / 4
    pigment = pigment_of(Cloud(device, device.upload(planes), 257, None))
    assert device.download(pigment.planes)[abi.GREEN] == pytest.approx(expected, abs=1e-5)
    assert density_of(tuple(to_linear(CRIMSON))) == pytest.approx(expected[list(CRIMSON)])


def test_flat_ink_keeps_its_colour(device):
    save_svg()
    shot = "source = 'logo.svg'\nfit = 'contain'\nlook.style = 'ink'"
    pixels = Renderer(device).rgb(film_of(shot, film=WHITE, size="800x400").describe(5))
    assert pixels[60:100, 170:230].mean((0, 1)) == pytest.approx(CRIMSON, abs=10)


def test_dark_parts_get_the_points_and_the_ink(cpu):
    ramp = np.tile(np.linspace(0, 255, 300), (200, 1))
    grain = np.random.default_rng(0).normal(0, 6, (200, 300, 3))
    save_picture("ramp.png", np.clip(ramp[..., None] + grain, 0, 255).astype(np.uint8))
    timeline = film_of(f"source = 'ramp.png'\n{FEW}\nfit = 'contain'", film=WHITE)
    assert (timeline.shots[0].source.load(cpu).subject.sample.uv[:, 0] < 0.5).mean() > 0.65
    dark, pale = np.hsplit(255 - Renderer(cpu).rgb(timeline.describe(9)).astype(int), 2)
    assert dark.sum() > 2.5 * pale.sum() > 0


def test_with_alpha_it_gives_the_film_on_white_and_leaves_the_paper_clear(device):
    frame = film_of(f"{BIKE}\n{FEW}\nlook.stars = 0\nlook.dust = 0", film=WHITE).describe(9)
    rgba = picture_of(Renderer(device, True), frame) / 255
    on_white = 255 * (rgba[..., :3] * rgba[..., 3:] + 1 - rgba[..., 3:])
    assert np.abs(on_white - Renderer(device).rgb(frame)).max() < 2.5
    assert rgba[0, 0, 3] < 0.01 < 0.9 < rgba[..., 3].max()


@pytest.mark.parametrize("kind", ["fade", "morph", "disperse", "gather", "sweep"])
@pytest.mark.parametrize("other", ["ink", "photo"])
def test_transitions_start_and_end_without_a_pop(cpu, other, kind):
    still = "camera.move = 'still'\nlook.twinkle = 0\nlook.dust = 0"
    more = f"[[shot]]\n{SOURCES[other]}\n{still}\ntransition = {{ type = '{kind}', duration = 4 }}"
    timeline = film_of(f"{SOURCES['words']}\n{still}\nlook.drift = 0", film=WHITE, more=more)
    before, first, second, middle, late, after = frames_of(cpu, timeline, [19, 20, 21, 40, 59, 60])
    assert np.abs(before - first).max() <= 1
    assert max(step(first, second), step(late, after)) < 0.2
    assert min(step(middle, first), step(middle, after)) > 2
