"""One-colour and reversed versions, against the same logo drawn in those colours."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from support.artwork import (
    BADGE,
    BAR,
    COUNTER,
    CRIMSON,
    LETTER,
    LOGO,
    RING,
    SQUARE,
    by_resvg,
    premultiplied_of,
    save_raster,
    save_svg,
    whole,
)
from support.helpers import on_a_plain_cpu, psnr

from lightstudio.formats.artwork.artwork import read_artwork

BLACK, WHITE, GOLD = (0, 0, 0), (255, 255, 255), (250, 200, 40)


@pytest.fixture(params=[save_svg, save_raster])
def read(request):
    return lambda body=LOGO: read_artwork(request.param(body))


@pytest.mark.parametrize("scale", [0.5, 1, 3, 8])
def test_only_the_lost_ink_that_borders_on_empty_space_is_reversed(read, scale):
    reversed_ = whole(read().reversed_for(BLACK), scale)
    assert np.abs(reversed_ - whole(read(LOGO.replace("#000", "#fff")), scale)).max() <= 1


def test_pale_ink_turns_dark_on_white(read):
    body = LOGO.replace("#000", "#fff")
    pixels = whole(read(body).reversed_for(WHITE))
    flats = [tuple(pixels[place][:3]) for place in (RING, LETTER, BADGE, BAR)]
    assert flats == [(17, 17, 17), WHITE, CRIMSON, (255, 233, 168)]


@pytest.mark.parametrize("scale", [1, 6])
def test_the_edge_between_a_reversed_ink_and_a_kept_one_is_clean(read, scale):
    body = '<path d="M10 20h150v60H10z" fill="{}"/><circle cx="150" cy="50" r="40" fill="#ce1e5b"/>'
    reversed_ = whole(read(body.format("#000")).reversed_for(BLACK), scale)
    assert psnr(reversed_, whole(read(body.format("#fff")), scale)) > 45


@pytest.mark.parametrize(
    "body",
    [
        '<circle cx="50" cy="50" r="40" fill="#ce1e5b"/><circle cx="50" cy="50" r="20"/>',
        '<circle cx="50" cy="50" r="40"/><circle cx="50" cy="50" r="15" fill="#fff"/>',
        '<linearGradient id="g"><stop/><stop offset="1" stop-color="red"/></linearGradient>'
        '<circle cx="50" cy="50" r="40" fill="url(#g)"/>',
        '<filter id="b"><feGaussianBlur stdDeviation="3"/></filter>'
        '<circle cx="53" cy="53" r="35" opacity="0.5" filter="url(#b)"/>'
        '<circle cx="50" cy="50" r="35" fill="#ce1e5b"/>',
    ],
    ids=["an inner detail", "a black badge with white lettering", "a gradient", "a shadow"],
)
def test_artwork_that_reads_well_is_returned_as_it_is(read, body):
    artwork = read(body)
    assert artwork.reversed_for(BLACK) is artwork


def test_a_black_page_is_not_reversed():
    artwork = read_artwork(
        save_svg('<rect width="200" height="100"/><circle cx="50" cy="50" r="9" fill="red"/>')
    )
    assert artwork.reversed_for(BLACK) is artwork


def test_recolouring_separate_inks_keeps_alpha(read):
    body = '<circle cx="50" cy="50" r="30" fill="{}"/><circle cx="130" cy="50" r="30" fill="{}"/>'
    recoloured = whole(read(body.format("white", "navy")).recoloured(GOLD))
    expected = premultiplied_of(by_resvg(body.format("#fac828", "#fac828")))
    assert np.abs(recoloured - expected).max() <= 1


def test_lettering_is_knocked_out_and_its_counter_stays(read):
    pixels = whole(read().recoloured(GOLD))
    assert not pixels[LETTER].any()
    assert {tuple(pixels[place]) for place in (BADGE, COUNTER, RING, BAR)} == {(*GOLD, 255)}


def test_dark_lettering_is_knocked_out_of_a_pale_badge_with_clean_edges(read):
    body = '<circle cx="50" cy="50" r="40" fill="#f7df1e"/><path d="M22 40l20 -3l2 22l-20 1z"/>'
    alpha = whole(read(body).recoloured(GOLD))[..., 3]
    assert alpha[SQUARE] == 0
    assert psnr(alpha, premultiplied_of(by_resvg(body.replace("#f7df1e", "#fff")))[..., 0]) > 42


def test_a_window_of_reversed_artwork_is_a_part_of_the_whole(read):
    artwork = read().reversed_for(BLACK)
    # resvg flattens a curve that a window cuts a little differently.
    differences = artwork.draw(2, 180, 40, 90, 70) - whole(artwork, 2)[40:110, 180:270]
    assert np.abs(differences).mean() < 0.5


def test_each_version_has_a_digest_of_its_own(read):
    def digests(artwork):
        versions = artwork.recoloured(GOLD), artwork.recoloured(WHITE), artwork.reversed_for(BLACK)
        return [version.digest() for version in (artwork, *versions)]

    assert digests(read()) == digests(read())
    assert len({*digests(read()), *digests(read(LOGO.replace("40.3", "41")))}) == 8


@pytest.mark.parametrize("name", ["logo.svg", "logo.png"])
def test_a_plain_cpu_draws_the_same_bytes(name):
    body = f'<g transform="rotate(7)">{LOGO}<path d="M5 90a30 9 20 0 1 90 0" stroke="teal"/></g>'
    save_svg(body)
    save_raster(body, "white")
    pixels = read_artwork(Path(name)).reversed_for(BLACK).draw(2.7, 0, 0, 540, 270)
    assert hashlib.sha256(pixels.tobytes()).hexdigest() == on_a_plain_cpu(
        "import hashlib, pathlib\n"
        "from lightstudio.formats.artwork.artwork import read_artwork\n"
        f"artwork = read_artwork(pathlib.Path({name!r})).reversed_for((0, 0, 0))\n"
        "print(hashlib.sha256(artwork.draw(2.7, 0, 0, 540, 270).tobytes()).hexdigest())"
    )
