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


BLUE, NAVY = (31, 95, 191), (20, 33, 61)
# Two letters, to stand beside a mark that lies within the page's left half.
WORD = '<path d="M110 20h30v60h-30zM150 20h30v60h-30z" fill="{}"/>'
IN_WORD = 50, 125


def disc(x, radius, fill):
    return f'<circle cx="{x}" cy="50" r="{radius}" fill="{fill}"/>'


def colours_at(artwork, *places):
    pixels = whole(artwork)
    return [tuple(pixels[place][:3].tolist()) for place in places]


@pytest.mark.parametrize(
    ("ink", "background", "expected"),
    [
        ("#333", BLACK, WHITE),
        ("#130754", BLACK, WHITE),
        ("#000", NAVY, WHITE),
        ("#eee", WHITE, (17, 17, 17)),
        ("#2261a8", BLUE, WHITE),
        ("#3498db", BLUE, (52, 152, 219)),
        ("#ffc5d0", WHITE, (255, 197, 208)),
        ("#000", BLUE, BLACK),
    ],
)
def test_a_wordmark_is_reversed_only_if_it_is_unreadable(read, ink, background, expected):
    artwork = read(disc(50, 40, "#ce1e5b") + WORD.format(ink)).reversed_for(background)
    assert colours_at(artwork, BADGE, IN_WORD) == [CRIMSON, expected]


def test_outlines_of_one_ink_are_all_kept_if_one_must_be(read):
    cells = (disc(x, 20, "#333") + disc(x, 16, fill) for x, fill in ((25, "#cbdd72"), (75, "red")))
    artwork = read("".join(cells) + WORD.format("#333")).reversed_for(BLACK)
    assert colours_at(artwork, (32, 25), (32, 75), IN_WORD) == [(51, 51, 51)] * 2 + [WHITE]


def test_a_letter_that_holds_a_coloured_dot_is_reversed_with_its_word(read):
    body = disc(75, 25, "#000") + disc(75, 12, "#ce1e5b") + WORD.format("#000")
    artwork = read(body).reversed_for(BLACK)
    assert colours_at(artwork, (30, 75), (50, 75), IN_WORD) == [WHITE, CRIMSON, WHITE]


def test_a_badge_keeps_its_ink_beside_a_reversed_wordmark(read):
    body = disc(50, 45, "#3c1053") + disc(50, 12, "#e90000") + WORD.format("#3c1053")
    artwork = read(body).reversed_for(NAVY)
    assert colours_at(artwork, BADGE, IN_WORD) == [(60, 16, 83), WHITE]


@pytest.mark.parametrize(
    ("body", "background"),
    [
        (disc(50, 40, "#e9e9ea") + disc(50, 12, "#f53") + WORD.format("#5b5348"), WHITE),
        (disc(50, 40, "#00005b") + disc(50, 16, "#99f") + disc(50, 6, "#00005b"), NAVY),
        (disc(50, 40, "#2261a8") + disc(50, 12, "#fff") + WORD.format("#2261a8"), BLUE),
        (
            '<path d="M20 20h30v60H20z" fill="#2261a8"/><path d="M50 20h30v60H50z" fill="red"/>',
            BLUE,
        ),
        (
            '<rect x="5" y="10" width="190" height="80" fill="#fdfdfe"/>'
            '<path d="M5 40h40V10h8v38H5z" fill="#1f92fe"/>' + WORD.format("#464e56"),
            WHITE,
        ),
        (disc(50, 40, "#ce1e5b") + disc(120, 2, "#fff"), WHITE),
        (disc(25, 20, "#2261a8") + disc(75, 20, "red") + WORD.format("#000"), BLUE),
    ],
    ids=[
        "a pale badge",
        "a badge whose letter has a counter",
        "a colour that is both badge and lettering",
        "a coloured facet",
        "a box whose corner a stroke cuts off",
        "a speck",
        "one piece of a many-coloured mark",
    ],
)
def test_artwork_that_reversal_would_spoil_is_returned_as_it_is(read, body, background):
    artwork = read(body)
    assert artwork.reversed_for(background) is artwork


def test_a_detail_that_differs_in_hue_is_knocked_out(read):
    alpha = whole(read(disc(50, 40, "#3c1053") + disc(50, 15, "#e90000")).recoloured(GOLD))[..., 3]
    assert (alpha[BADGE], alpha[50, 50]) == (255, 0)


def test_a_stripe_across_a_badge_is_knocked_out(read):
    body = '<path d="M10 10h80v80H10z" fill="#e31"/><path d="M10 39h80v22H10z" fill="#fff"/>'
    alpha = whole(read(body).recoloured(GOLD))[..., 3]
    assert (alpha[BADGE], alpha[50, 50], alpha[80, 50]) == (255, 0, 255)


def test_traced_lettering_is_knocked_out_in_spite_of_cracks_around_it():
    box = '<path d="M10 10h180v80H10zM39.7 29.7v40.6h20.6V29.7z" fill="#eee"/>'
    artwork = read_artwork(save_svg(box + '<path d="M39 30H60v40H40z"/>'))
    alpha = whole(artwork.recoloured(GOLD))[..., 3]
    assert (alpha[BADGE], alpha[50, 50]) == (255, 0)


@pytest.mark.parametrize("scale", [0.5, 1, 3, 8])
def test_one_colour_has_no_seam_where_inks_abut_but_keeps_a_gap(read, scale):
    halves = '<path d="M10 10h30l20 80H10z" fill="red"/><path d="M40 10h50v80H60z" fill="teal"/>'
    joined, apart = '<path d="M10 10h80v80H10z"/>', '<path d="M91 10h30v80H91z"/>'
    alpha, expected = (
        whole(artwork, scale)[..., 3].astype(int)
        for artwork in (read(halves + apart).recoloured(GOLD), read(joined + apart))
    )
    rows = slice(round(16 * scale), round(84 * scale))
    assert np.array_equal(alpha[rows], expected[rows])


def test_the_noise_of_a_jpeg_is_not_knocked_out():
    body = disc(50, 40, "#006bb0") + WORD.format("#31126e")
    artwork = read_artwork(save_raster(body, "white", "logo.jpg", zoom=2, quality=70))
    assert (whole(artwork.recoloured(GOLD))[..., 3] >= whole(artwork)[..., 3]).all()
