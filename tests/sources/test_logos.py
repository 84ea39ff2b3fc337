"""A logo as a source: its framing, its exact artwork, and its colours as light."""

import colorsys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support.artwork import BADGE, BAR, CRIMSON, LOGO, RING, SQUARE, by_resvg, save_raster, save_svg
from support.helpers import mistakes_in, noise_picture, picture_of, pixels_of, psnr, save_picture
from support.layers import FEW, SOURCES, film_of

import lightstudio
from lightstudio.render.renderer import Renderer
from lightstudio.sources.artwork import ArtworkSource
from lightstudio.sources.picture import PictureSource

pytestmark = pytest.mark.usefixtures("kept_traces")
SVG = f"source = 'logo.svg'\n{FEW}"
PAGE = f"{SVG}\nfit = 'contain'"
WORDMARK = "".join(f'<rect x="{x}" y="40" width="14" height="20"/>' for x in range(3, 190, 20))
FLYING = (
    "transition = { type = 'gather', duration = 0.8 }\nexit = { type = 'disperse', duration = 0.8 }"
)


def frame_of(device, timeline, number=10):
    return picture_of(Renderer(device), timeline.describe(number))


def edge_psnr(pixels, direct):
    """Over the pixels on or beside an edge alone."""
    direct = np.asarray(direct)
    edges = (
        ndimage.maximum_filter(direct, 3, axes=(0, 1))
        != ndimage.minimum_filter(direct, 3, axes=(0, 1))
    ).any(2)
    with np.errstate(divide="ignore"):
        return psnr(pixels[edges], direct[edges])


@pytest.mark.parametrize("zoom", [1, 3.2, 12])
@pytest.mark.parametrize("paper", ["#000000", "#ffffff", "#2a7f62"])
@pytest.mark.parametrize("entry", ["shot", "layer"])
def test_settled_it_is_the_svg_drawn_directly(device, entry, paper, zoom):
    save_svg()
    logo, size = f"{PAGE}\nreverse = false\n{FLYING}", f"{round(200 * zoom)}x{round(100 * zoom)}"
    entries = [logo] if entry == "shot" else ["text = 'a'\nlook.visible = 0\npoints = 9", logo]
    pixels = frame_of(
        device, film_of(*entries, film=f"background = '{paper}'\nshutter = 180", size=size)
    )
    direct = by_resvg(zoom=zoom, paper=paper).convert("RGB")
    assert edge_psnr(pixels, direct) > 50
    for place, colour in (BADGE, CRIMSON), (SQUARE, (0, 0, 0)), (BAR, (255, 233, 168)):
        assert tuple(pixels[round(place[0] * zoom), round(place[1] * zoom)]) == colour


@pytest.mark.parametrize("opacity", [1, 0.6])
@pytest.mark.parametrize("shot", ["photo", "light"])
def test_over_a_shot_it_blends_as_a_browser_would(device, shot, opacity):
    save_svg()
    behind = f"{SOURCES[shot]}\nfit = 'cover'\nlook.exposure = {int(shot == 'light')}"
    bare = frame_of(device, film_of(behind, size="400x200"))
    layer = f"{PAGE}\nreverse = false\nopacity = {opacity}"
    logo = np.asarray(by_resvg(zoom=2).convert("RGBA"))
    direct = bare + (logo[..., :3] - bare.astype(int)) * (logo[..., 3:] / 255 * opacity)
    assert np.abs(frame_of(device, film_of(behind, layer, size="400x200")) - direct).max() < 2.5


def test_with_alpha_it_keeps_its_own_inks_and_edges(cli, device):
    def rgba_of(keys):
        film_of(f"{PAGE}\n{keys}", size="400x200")
        options = "--transparent", "--device", device.name.split()[0]
        assert cli("still", "film.toml", "-o", "a.png", *options)[0] == 0
        assert np.array_equal(
            lightstudio.load("film.toml", transparent=True).frame(0), pixels_of("a.png")
        )
        return pixels_of("a.png")

    save_svg()
    rgba, direct = rgba_of(""), np.asarray(by_resvg(zoom=2).convert("RGBA"))
    assert np.array_equal(rgba[..., 3], direct[..., 3])
    assert np.array_equal(rgba[direct[..., 3] == 255], direct[direct[..., 3] == 255])
    ring = 2 * RING[0], 2 * RING[1]
    assert rgba_of("reverse = true")[ring].tolist() == [255] * 4
    assert rgba_of("look = { style = 'photo', settle = 0 }")[ring].tolist() == [0, 0, 0, 255]


@pytest.mark.parametrize(
    ("shape", "keys", "level"),
    [
        ((54, 96), "", 0),
        ((54, 54), "", 255),
        ((54, 54), "fit = 'cover'", 0),
        ((54, 96), "at = 1", 255),
    ],
)
def test_it_is_reversed_unless_photos_fill_the_frame_throughout(cpu, shape, keys, level):
    save_svg()
    photo = f"source = '{noise_picture(shape=shape)}'\n{FEW}\nlook.style = 'photo'\n{keys}"
    assert frame_of(cpu, film_of(photo, PAGE, size="192x108"), 15)[54, 105].tolist() == [level] * 3


GATHER = "transition = { type = 'gather', duration = 1.5 }"


@pytest.mark.parametrize(
    ("keys", "film"),
    [
        (f"{GATHER}\nshadow = 0.6", "background = '#ffffff'"),
        (f"{GATHER}\nlook.style = 'photo'\nopacity = 0.5", ""),
        (f"{GATHER}\nlook.visible = {{ from = 0.6, to = 1 }}", ""),
        (f"{GATHER}\nlook.settle.keys = [{{ at = 0.8, value = 0 }}, {{ at = 2, value = 1 }}]", ""),
        (
            "shadow = 1\nopacity = 0.4\n"
            "look.settle.keys = [{ at = 1, value = 0 }, { at = 9, value = 1 }]",
            "",
        ),
        ("exit = { type = 'disperse', duration = 1.5, ease = 'in-back' }", "shutter = 180"),
        ("transition = 'fade'\nlook.settle = 0.7", "background = '#ffffff'"),
    ],
)
def test_no_frame_jumps_away_from_its_neighbours(cpu, keys, film):
    save_svg(f'<g fill="#ce1e5b">{WORDMARK}</g>')
    film_of(
        f"{SOURCES['light']}\ncamera.move = 'still'\nlook.twinkle = 0", f"{SVG}\n{keys}", film=film
    )
    frames = np.array(list(lightstudio.load("film.toml", fps=60, device="cpu").frames()), int)
    steps = np.abs(np.diff(frames, axis=0)).mean((1, 2, 3))
    assert (steps[1:-1] < 1.3 * np.maximum(steps[:-2], steps[2:]) + 0.05).all()


def test_a_moving_logo_is_as_sharp_and_as_exact(device):
    save_svg()
    growing = f"{PAGE}\nscale = {{ keys = [{{ at = 0, value = 0.3 }}, {{ at = 1, value = 1 }}] }}"
    timeline = film_of(growing, film="background = '#ffffff'\n", size="640x320")
    pixels = frame_of(device, timeline, 15)
    assert tuple(pixels[64, 160]) == CRIMSON
    assert psnr(pixels, by_resvg(zoom=3.2, paper="#fff").convert("RGB")) > 40


def test_seen_from_the_side_its_artwork_lies_where_its_points_do(cpu):
    save_svg(WORDMARK)
    camera = "camera = { position = [1.5, 0.6, 2], roll = 12, aperture = 0 }"
    plain = "look = { bloom = 0, sparkle = 0, twinkle = 0, stars = 0, dust = 0, settle = %d }"
    solid, points = (
        frame_of(cpu, film_of(f"source = 'logo.svg'\n{camera}\n{plain % n}", size="640x360"))[
            ..., 1
        ]
        > 150
        for n in (1, 0)
    )
    assert (solid & points).sum() > 0.9 * (solid | points).sum() > 3000


def test_a_zoom_far_into_it_stays_sharp(cpu):
    save_svg()
    shot = f"{PAGE}\nscale = {{ from = 60, to = 61 }}\nposition = [0.4508, 0.5]\nreverse = false"
    red = frame_of(cpu, film_of(shot, size="400x200"), 0)[100, :, 0]
    assert (red[0], red[-1]) == (206, 0)
    assert np.count_nonzero((red > 0) & (red < 206)) <= 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: save_svg(WORDMARK),
        lambda: save_raster(WORDMARK, zoom=4),
        lambda: save_raster(WORDMARK, "#fff", zoom=4),
        lambda: save_raster(WORDMARK, "#fff", "logo.jpg", zoom=4, quality=85),
    ],
)
@pytest.mark.parametrize("size", ["320x180", "180x320"])
@pytest.mark.parametrize("look", ["", "look = { style = 'light', stars = 0 }"])
def test_a_black_logo_shows_whole_with_a_margin_and_without_its_paper(cpu, make, size, look):
    pixels = frame_of(cpu, film_of(f"source = '{make()}'\n{look}", size=size))
    letters, count = ndimage.label(ndimage.binary_opening(pixels[..., 1] > 150))
    columns = np.flatnonzero(letters.any(0)) / pixels.shape[1]
    assert count == 10
    assert 0.1 < columns[0] < 0.25 < 0.75 < columns[-1] < 0.9
    assert np.median(pixels) == 0


@pytest.mark.parametrize(
    "colour", [CRIMSON, (0, 82, 204), (255, 196, 0), (30, 215, 96), (255, 255, 255)]
)
@pytest.mark.parametrize("recolours", [False, True])
def test_as_light_a_colour_keeps_its_hue_and_most_of_its_level(device, colour, recolours):
    name = "#{:02x}{:02x}{:02x}".format(*colour)
    save_svg(f'<g fill="{"#000" if recolours else name}">{WORDMARK}</g>')
    shot = "source = 'logo.svg'\n" + f"color = '{name}'\n" * recolours
    solid = frame_of(device, film_of(shot, size="1280x720"))
    inside = ndimage.binary_erosion((solid == colour).all(2), iterations=2)
    mean = frame_of(device, film_of(f"{shot}look.style = 'light'", size="1280x720"))[inside].mean(0)
    (hue, saturation, level), wanted = colorsys.rgb_to_hsv(*mean), colorsys.rgb_to_hsv(*colour)
    assert 0.85 < level / wanted[2] < 1.1
    assert saturation == pytest.approx(wanted[1], abs=0.1)
    assert not wanted[1] or abs(hue - wanted[0]) < 3 / 360


@pytest.mark.parametrize("background", ["#000000", "#ffffff"])
def test_it_gathers_settles_and_disperses_with_no_jump(cpu, background):
    save_svg(WORDMARK)
    flights = (
        "transition = { type = 'gather', duration = 3 }\nexit = { type = 'disperse', duration = 3 }"
    )
    timeline = film_of(
        "text = 'a'\nlook.visible = 0\npoints = 9",
        f"{SVG}\n{flights}",
        film=f"background = '{background}'",
        more="[[shot]]\ntext = 'a'\nlook.visible = 0\npoints = 9",
    )
    renderer = Renderer(cpu)
    frames = np.array([renderer.rgb(timeline.describe(n)) for n in range(70)], int)
    assert np.ptp(frames[0]) == np.ptp(frames[-1]) == 0
    assert (frames[30:41] == frames[35]).all()
    assert max(np.abs(frames[n] - frames[35]).max() for n in (29, 41)) <= 8
    # Its left has settled while its right still flies.
    left, right = np.hsplit(np.abs(frames[22] - frames[35]), [60, 140])[::2]
    assert left.mean() < 0.2 * right.mean()


@pytest.mark.parametrize("background", ["#000000", "#1f5fbf", "#f6e7c1"])
@pytest.mark.parametrize("entry", ["shot", "layer"])
def test_as_photo_points_it_keeps_its_colour_while_it_settles(device, entry, background):
    save_svg()
    logo = f"{PAGE}\nlook.style = 'photo'\nlook.settle = {{ from = 0, to = 1, ease = 'linear' }}"
    entries = [logo] if entry == "shot" else ["text = 'a'\nlook.visible = 0\npoints = 9", logo]
    timeline = film_of(*entries, film=f"background = '{background}'", size="200x100")
    colours = np.array([frame_of(device, timeline, n)[20, 50] for n in range(0, 20, 2)], int)
    assert np.abs(colours - CRIMSON).max() <= 16


def test_what_is_taken_as_a_logo():
    save_raster(LOGO, "#fff", zoom=2)
    save_picture("mask.png", np.full((200, 400), 255, np.uint8))

    def kind(shot):
        return type(film_of(shot).shots[0].source)

    assert (
        kind("source = 'logo.png'") is kind(f"{SOURCES['photo']}\nartwork = true") is ArtworkSource
    )
    for keys in "artwork = false", "mask = 'mask.png'", "density = 'even'":
        assert kind(f"source = 'logo.png'\n{keys}") is PictureSource
    assert kind(SOURCES["photo"]) is PictureSource


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (f"{SOURCES['photo']}\ncolor = '#fff'", "artwork = true"),
        ("source = 'logo.svg'\ndepth = 'logo.svg'", "depth is for a picture, not a logo"),
        ("source = 'logo.svg'\nartwork = false", "an SVG is always artwork"),
        ("text = 'a'\nartwork = true", "artwork is for a"),
        (f"{SOURCES['capture']}\nartwork = true", "artwork is for a"),
    ],
)
def test_keys_of_another_kind_are_mistakes(keys, words):
    save_svg()
    (message,) = mistakes_in(f"[[shot]]\n{keys}")
    assert words in message


def test_a_bare_logo_is_a_sting_and_follows_its_file(cpu):
    film = lightstudio.load(save_svg(), size="200x100", device="cpu")
    assert not film.frame(0).any()
    assert not film.frame(len(film) - 1).any()
    assert (film.frame(len(film) // 2) == CRIMSON).all(2).sum() > 500
    timeline, renderer = film_of(PAGE, size="200x100"), Renderer(cpu)
    renderer.rgb(timeline.describe(0))
    save_svg(LOGO.replace("#ce1e5b", "#00ff00"))
    renderer.forget(set(timeline.files) - {Path("film.toml")})
    assert renderer.rgb(timeline.describe(0))[BADGE].tolist() == [0, 255, 0]


def test_a_pale_box_around_grey_letters_is_not_reversed_on_white(cpu):
    box = '<rect x="1" y="20" width="198" height="60" rx="9" fill="#f4f4f4"/>'
    save_svg(f'{box}<g fill="#666">{WORDMARK}</g>')
    pixels = frame_of(cpu, film_of(PAGE, film="background = '#ffffff'", size="200x100"))
    assert pixels[30, 100].tolist() == [244] * 3


def test_the_api_refuses_to_trace_an_svg():
    with pytest.raises(lightstudio.InputError, match="this is an SVG"):
        lightstudio.trace(save_svg())
