"""Finds the plain paper behind a raster's inks, and turns it into transparency."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.pixels import (
    Colour,
    Mask,
    Pixels,
    bounds,
    distance,
    highest_near,
    in_bands,
    lowest_near,
    percentile,
    premultiplied,
    range_near,
    ranked,
    unranked,
)
from lightstudio.formats.artwork.regions import count_in, regions_of

WHITE = 255, 255, 255
WHITE_PAPER = 240  # its lowest level
NEARLY_OPAQUE = 250
SAME_PAPER = 12  # levels
MOST_NOISE = 24
SMOOTH = 10  # the most that a flat ink or a shadow varies within a pixel's neighbours
FAINT = 64  # ringing and soft shadows stay closer to the paper than this
EDGE = 3  # pixels, from the outside of an edge to flat ink
RINGING = 8  # pixels, which is a JPEG's block


def border_of(levels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])


def paper_of(rgb: NDArray[np.uint8]) -> Colour | None:
    """The colour of most of the border. White needs less, since a tight crop leaves little."""
    border = border_of(rgb)
    for guess, percent in (WHITE, 30), (median_of(border), 60):
        alike = border[distance(border, guess) <= SAME_PAPER]
        if 100 * len(alike) >= percent * len(border):
            return median_of(alike)
    return None


def median_of(colours: NDArray[np.uint8]) -> Colour:
    red, green, blue = (percentile(channel, 50) for channel in colours.T)
    return red, green, blue


def _noise(strength: NDArray[np.uint8], variation: NDArray[np.uint8]) -> int:
    """How far the paper strays from its colour, by grain or by ringing. It is 0 in a clean file."""
    border, inked = border_of(strength), strength >= FAINT
    beside = highest_near(inked, RINGING) & ~highest_near(inked, 2)
    beside &= lowest_near(strength, 1) <= SAME_PAPER // 4
    grain = percentile(border[border <= SAME_PAPER], 90)
    return min(2 * max(grain, percentile(variation[beside], 75)), MOST_NOISE)


def _shadows(strength: NDArray[np.uint8], variation: NDArray[np.uint8], noise: int) -> Mask:
    """Faint areas that fade into the paper with no edge, and are not mostly of one level."""
    bend = highest_near(strength, 1).astype(np.int16) + lowest_near(strength, 1)
    bend -= 2 * strength.astype(np.int16)
    gentle = (np.abs(bend) <= SMOOTH // 2) & (variation < FAINT // 2)
    tinted = gentle & (strength > noise)
    regions, count = regions_of(tinted)
    area, fading, faint, level = (
        count_in(regions, count, tinted & mask)
        for mask in (tinted, highest_near(gentle & ~tinted, 1), strength < FAINT, variation == 0)
    )
    return ((fading > 0) & (2 * faint > area) & (4 * level < 3 * area))[regions]


def _without_specks(mask: Mask, strength: NDArray[np.uint8]) -> Mask:
    """A small faint patch in a noisy file is ringing."""
    regions, count = regions_of(mask)
    is_large = count_in(regions, count, mask) > RINGING * RINGING
    return (is_large | (count_in(regions, count, mask & (strength >= FAINT)) > 0))[regions]


def inks_of(rgb: NDArray[np.uint8], alpha: NDArray[np.uint8] | None) -> Pixels:
    """A raster's pixels with no paper. Inside a transparent margin, only a white box is paper."""
    if alpha is None:
        alpha = np.full(rgb.shape[:2], 255, np.uint8)
    pixels = premultiplied(rgb, alpha)
    box = _opaque_box(alpha)
    paper = paper_of(rgb[box]) if box else None
    if box and paper and (alpha[box].shape == alpha.shape or min(paper) >= WHITE_PAPER):
        inks = _without_paper(rgb[box], paper)
        if inks.any():  # one flat colour is all ink
            pixels[:] = 0
            pixels[box] = inks
    return pixels


def _opaque_box(alpha: NDArray[np.uint8]) -> tuple[slice, slice] | None:
    """Its rows and columns, if all that shows is an opaque rectangle and its soft edge."""
    opaque = alpha >= NEARLY_OPAQUE
    if not opaque.any():
        return None
    left, top, right, bottom = sides = bounds(opaque)
    box = slice(top, bottom), slice(left, right)
    edge = max(abs(a - b) for a, b in zip(sides, bounds(alpha > 0), strict=True))
    return box if edge <= EDGE and opaque[box].all() else None


def _without_paper(rgb: NDArray[np.uint8], paper: Colour) -> Pixels:
    """All of the paper's colour goes, also where ink encloses it, as it would in print."""
    strength, variation = distance(rgb, paper), range_near(rgb, 1)
    noise = _noise(strength, variation)
    shadow, inked = _shadows(strength, variation, noise), strength > noise
    flat = inked & ~shadow & (variation <= max(SMOOTH, noise))
    if noise:  # ringing is a faint echo that stands apart from its edge
        flat = _without_specks(flat, strength)
        echo = np.minimum(highest_near(strength, RINGING) // 4, 3 * noise)
        inked = _without_specks(inked & (flat | (highest_near(strength, 1) > echo)), strength)

    def lifted(rows: slice) -> Pixels:
        return _lifted(rgb[rows], inked[rows], flat[rows], shadow[rows], paper, noise)

    return in_bands(rgb.shape, EDGE + 1, lifted)


def _lifted(
    rgb: NDArray[np.uint8],
    inked: Mask,
    flat: Mask,
    shadow: Mask,
    paper: Colour,
    noise: int,
) -> Pixels:
    strength = distance(rgb, paper)
    pixels: Pixels = np.dstack([rgb, np.full_like(strength, 255)]) * inked[..., None]
    edge = inked & ~flat
    own, colour = strength[edge].astype(np.int32), rgb[edge].astype(np.int32) - paper

    # An edge belongs to the palest flat ink beside it, and a thin stroke to its darkest pixel.
    packed, none = ranked(strength, rgb), np.uint32(0xFFFFFFFF)
    palest = lowest_near(np.where(flat, packed, none), EDGE)[edge]
    has_ink = highest_near(flat, EDGE)[edge] & ((palest >> 24) + noise >= own)
    full, ink = unranked(np.where(has_ink, palest, highest_near(packed, EDGE + 1)[edge]))
    alpha = np.where(own + noise >= full, 255, (255 * own + full // 2) // full)

    # Away from bare paper, a pixel holds paper only if nothing else explains its colour.
    miss = np.abs(colour - (ink - paper) * alpha[:, None] // 255).max(axis=1)
    bare, by_flat = ~inked | shadow, highest_near(flat, EDGE)[edge]
    alpha[by_flat & ~has_ink & ~highest_near(bare, 1)[edge]] = 255
    between_inks = (miss > 2 + 2 * noise) | (by_flat & (alpha > 192))
    alpha[between_inks & ~highest_near(bare, EDGE if noise else 2)[edge]] = 255
    alpha[(highest_near(shadow, 1)[edge] & (full < 2 * FAINT) & ~has_ink) | shadow[edge]] = 0

    # With less alpha than this, no ink could give the pixel's colour on this paper.
    room = np.maximum(np.where(colour < 0, paper, 255 - np.array(paper)), 1)
    least = -(-255 * np.maximum(np.abs(colour) - noise, 0) // room)
    alpha = np.clip(np.maximum(alpha, least.max(axis=1)), 1, 255)[:, None]
    levels = np.clip(colour + (alpha * paper + 127) // 255, 0, alpha)
    pixels[edge] = np.hstack([levels, alpha])
    return pixels
