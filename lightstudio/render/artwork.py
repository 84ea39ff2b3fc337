"""Settled artwork: the texture that a view needs, and where each pixel reads it."""

import math
from typing import TYPE_CHECKING, NamedTuple

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Place, Size, Vector, add, cross, dot, scaled
from lightstudio.render.gaussians.view import View
from lightstudio.render.viewport import Rect

if TYPE_CHECKING:
    from lightstudio.formats.artwork.artwork import Artwork

OVERSAMPLING = 1.25  # the fewest texels across a pixel of artwork that moves
TEXTURE_STEP = 256  # texels, so that a texture serves many frames of a move
MOST_TEXELS = 1 << 26
HEAD_ON = (1, 0, 0), (0, -1, 0), (0, 0, -1)

Matrix = tuple[Vector, Vector, Vector]  # rows


@identity_record
class PlacedArtwork:
    """A page on the picture's plane."""

    shown: "Artwork"
    corner: Place  # of its top left
    unit: float  # the picture's lengths in one of the page's


class Texture(NamedTuple):
    scale: float  # texels in a unit of the page
    rect: Rect


class Mapping(NamedTuple):
    texture: Texture
    to_texels: Matrix
    aligned: bool


def _inverse(rows: Matrix) -> Matrix | None:
    a, b, c = rows
    columns = cross(b, c), cross(c, a), cross(a, b)
    if abs(determinant := dot(a, columns[0])) < 1e-30:
        return None
    x, y, z = (scaled(row, 1 / determinant) for row in zip(*columns, strict=True))
    return x, y, z


def _from_page(page: PlacedArtwork, view: View) -> Matrix:
    """From x, y and 1 on the page to a pixel's x and y times its depth, and that depth."""
    offset = add((*page.corner, 0), view.position, -1)
    right, down, forward = (
        (axis[0] * page.unit, -axis[1] * page.unit, dot(axis, offset)) for axis in view[1:4]
    )
    x, y = view.centre
    return (
        add(scaled(right, view.focal), forward, x),
        add(scaled(down, view.focal), forward, y),
        forward,
    )


def _applied(rows: Matrix, places: list[Place]) -> list[Vector]:
    return [(dot(rows[0], p), dot(rows[1], p), dot(rows[2], p)) for p in ((*q, 1) for q in places)]


def _corners(left: float, top: float, right: float, bottom: float) -> list[Place]:
    return [(x, y) for x in (left, right) for y in (top, bottom)]


def _ink_box(artwork: "Artwork") -> list[float]:
    return [share * artwork.size[index % 2] for index, share in enumerate(artwork.ink)]


def _texels_around(box: list[float], scale: float) -> Rect:
    """With a margin, since the ink of a vector is measured only so finely."""
    pad = 2 + math.ceil(max(box[2] - box[0], box[3] - box[1]) * scale / 500)
    left, top, right, bottom = (math.floor(side * scale) for side in box)
    return Rect(left - pad, top - pad, right + pad, bottom + pad)


def _clipped(rect: Rect, to: Rect) -> Rect:
    return Rect(*map(max, rect[:2], to[:2]), *map(min, rect[2:], to[2:]))


def _aligned(artwork: "Artwork", forward: Matrix, size: Size) -> Mapping:
    """The page moves by up to half a pixel, to start on a whole one and to be whole pixels wide."""
    depth, (width, height) = forward[2][2], artwork.size
    scale = exact_scale = forward[0][0] / depth
    fits_by_height = abs(height * scale - round(height * scale)) < 0.01
    side = height if fits_by_height else width
    scale = max(round(side * scale), 1) / side
    # The middle of the ink stays where it is, however far the page's corner may be.
    box = _ink_box(artwork)
    x, y = (
        math.floor(
            forward[axis][2] / depth
            + (box[axis] + box[axis + 2]) / 2 * (exact_scale - scale)
            + 0.501
        )
        for axis in (0, 1)
    )
    rect = _clipped(_texels_around(box, scale), Rect(-x, -y, size[0] - x, size[1] - y))
    rows = (1, 0, -x - rect.left), (0, 1, -y - rect.top), (0, 0, 1)
    a, b, c = (scaled(row, 1 / depth) for row in rows)
    return Mapping(Texture(scale, rect), (a, b, c), True)


def _resampled(page: PlacedArtwork, view: View, forward: Matrix, size: Size) -> Mapping | None:
    if not (backward := _inverse(forward)):
        return None
    box = seen = _ink_box(page.shown)
    frame = _applied(backward, _corners(0, 0, *size))
    if all(nearness > 0 for *_, nearness in frame):
        xs, ys = ([corner[axis] / corner[2] for corner in frame] for axis in (0, 1))
        seen = [
            max(min(xs), box[0]),
            max(min(ys), box[1]),
            min(max(xs), box[2]),
            min(max(ys), box[3]),
        ]
    if seen[0] >= seen[2] or seen[1] >= seen[3]:
        return None
    nearest = max(min(depth for *_, depth in _applied(forward, _corners(*seen))), view.near)
    scale = math.ldexp(1, math.frexp(OVERSAMPLING * view.focal * page.unit / nearest)[1])
    while True:
        steps = [side * scale / TEXTURE_STEP for side in seen]
        near, far = (
            (math.floor(one - 0.05) for one in steps[:2]),
            (math.ceil(one + 0.05) for one in steps[2:]),
        )
        rect = _clipped(
            Rect(*(TEXTURE_STEP * one for one in (*near, *far))), _texels_around(box, scale)
        )
        if rect.area <= MOST_TEXELS:
            break
        scale /= 2
    x, y, nearness = backward
    rows = add(scaled(x, scale), nearness, -rect.left), add(scaled(y, scale), nearness, -rect.top)
    return Mapping(Texture(scale, rect), (*rows, nearness), False)


def map_artwork(page: PlacedArtwork, view: View, size: Size, fixed: bool) -> Mapping | None:
    """For a view of the whole frame. It is None where none of the artwork is in that."""
    forward = _from_page(page, view)
    if fixed and tuple(map(tuple, view[1:4])) == HEAD_ON and forward[2][2] > view.near:
        mapping = _aligned(page.shown, forward, size)
        return mapping if min(mapping.texture.rect.size) > 0 else None
    return _resampled(page, view, forward, size)
