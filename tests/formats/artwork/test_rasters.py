"""Raster artwork: paper removal and resampling."""

import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy import ndimage
from support.artwork import (
    BADGE,
    BAR,
    CRIMSON,
    HOLE,
    LOGO,
    RING,
    by_resvg,
    over,
    premultiplied_of,
    save_raster,
    whole,
)

from lightstudio.formats.artwork import pixels
from lightstudio.formats.artwork.artwork import read_artwork
from lightstudio.formats.artwork.regions import regions_of
from lightstudio.formats.artwork.resampling import resampled

NO_WHITE = LOGO.replace('"#fff"', '"#36c"')


def test_a_raster_at_scale_one_is_its_own_pixels():
    artwork = read_artwork(save_raster())
    assert (artwork.size, artwork.is_vector) == ((200, 100), False)
    assert artwork.ink == (9 / 200, 9 / 100, 187 / 200, 91 / 100)
    assert np.array_equal(whole(artwork), premultiplied_of(by_resvg()))


@pytest.mark.parametrize("paper", ["#ffffff", "#0a2540", "#22aa66"])
def test_paper_goes_and_leaves_the_artwork_that_was_laid_on_it(paper):
    lifted = whole(read_artwork(save_raster(NO_WHITE, paper)))
    flats = [tuple(lifted[place]) for place in (BADGE, RING, BAR, HOLE)]
    assert flats == [(*CRIMSON, 255), (0, 0, 0, 255), (255, 233, 168, 255), (0, 0, 0, 0)]
    assert np.abs(lifted - premultiplied_of(by_resvg(NO_WHITE))).max() <= 8
    file = np.asarray(Image.open("logo.png"))
    assert np.abs(over(lifted, ImageColor.getrgb(paper)) - file).max() <= 1


def test_a_jpegs_ringing_goes_with_its_paper():
    lifted = whole(read_artwork(save_raster(NO_WHITE, "white", "logo.jpg", zoom=3, quality=80)))
    ink = premultiplied_of(by_resvg(NO_WHITE, 3))[..., 3] > 0
    assert not lifted[~ndimage.binary_dilation(ink, iterations=4)].any()
    assert (lifted[ndimage.binary_erosion(ink, iterations=4), 3] == 255).mean() > 0.999


def test_a_soft_shadow_on_white_leaves_no_pale_halo():
    shadow = (
        '<filter id="b" x="-1" y="-1" width="3" height="3"><feGaussianBlur stdDeviation="5"/>'
        '</filter><circle cx="104" cy="54" r="30" opacity="0.3" filter="url(#b)"/>'
    )
    body = shadow + '<circle cx="100" cy="50" r="30" fill="#ce1e5b"/>'
    on_black = over(whole(read_artwork(save_raster(body, "white"))), (0, 0, 0))
    assert on_black[..., 1].max() <= CRIMSON[1] + 25


def test_a_white_box_in_a_transparent_margin_is_paper_and_a_coloured_one_is_not():
    box = '<rect x="2.5" y="2.5" width="195" height="95" fill="{}"/>' + NO_WHITE
    assert whole(read_artwork(save_raster(box.format("white"))))[HOLE][3] == 0
    assert whole(read_artwork(save_raster(box.format("gold"))))[HOLE][3] == 255


def test_one_flat_colour_is_all_ink():
    assert (whole(read_artwork(save_raster("", "#ce1e5b"))) == (*CRIMSON, 255)).all()


def test_bands_leave_no_seams(monkeypatch):
    path = save_raster(paper="white", name="logo.jpg", zoom=2)
    at_once = whole(read_artwork(path).reversed_for((0, 0, 0)), 1.5)
    monkeypatch.setattr(pixels, "PIXELS_AT_ONCE", 1)
    assert np.array_equal(whole(read_artwork(path).reversed_for((0, 0, 0)), 1.5), at_once)


@pytest.mark.parametrize("scale", [0.01, 0.25, 0.37, 0.9])
def test_reducing_averages_areas(scale):
    artwork = read_artwork(save_raster())
    drawn = whole(artwork, scale)

    def overlaps(new, old):
        starts, cells = np.arange(old) * scale, np.arange(new)[:, None]
        return np.maximum(np.minimum(starts + scale, cells + 1) - np.maximum(starts, cells), 0)

    down, across = overlaps(len(drawn), 100), overlaps(drawn.shape[1], 200)
    expected = np.einsum("ay,yxc,bx->abc", down, whole(artwork), across, optimize=True)
    assert np.abs(drawn - expected).max() < 0.6


def test_enlarging_follows_a_ramp_and_does_not_ring():
    ramp = np.repeat(np.arange(0, 250, 10, dtype=np.uint8), 4).reshape(1, 25, 4)
    expected = 10 * ((np.arange(20, 120) + 0.5) / 6.5 - 0.5)
    assert np.abs(resampled(ramp, 6.5, 20, 2, 100, 1)[0, :, 3] - expected).max() < 0.6
    disc = read_artwork(save_raster('<circle cx="50" cy="50" r="30" fill="#ce1e5b"/>'))
    assert tuple(whole(disc, 3.3).max(axis=(0, 1))) == (*CRIMSON, 255)
    assert (disc.draw(10**6, 50 * 10**6, 50 * 10**6, 3, 3) == (*CRIMSON, 255)).all()


@pytest.mark.parametrize("scale", [0.37, 2.6])
def test_a_window_is_a_part_of_the_whole(scale):
    artwork = read_artwork(save_raster())
    assert np.array_equal(artwork.draw(scale, 11, 7, 50, 25), whole(artwork, scale)[7:32, 11:61])


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 1])
def test_regions_are_those_of_scipy(share):
    mask = np.random.default_rng(1).random((90, 120)) < share
    expected, count = ndimage.label(mask)
    regions, limit = regions_of(mask)
    assert limit == count + 1
    assert np.array_equal(regions, expected)
