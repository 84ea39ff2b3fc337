"""Artwork: a page of inks on transparency, which can be drawn at any scale and recoloured."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.inks import EDGE, Replacement
from lightstudio.formats.artwork.knockout import SEAM, knockout, solid_of
from lightstudio.formats.artwork.paper import inks_of
from lightstudio.formats.artwork.pixels import Colour, Mask, Pixels, bounds, premultiplied
from lightstudio.formats.artwork.resampling import resampled
from lightstudio.formats.artwork.reversal import reversal
from lightstudio.formats.artwork.svg import SvgPage, blank, read_svg
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.pictures.picture import read_picture

SURVEY_SIDE = 1024  # pixels along the ink of a vector, on which its inks are judged
LONGEST_RASTER_SURVEY = 2048
MOST_SUBPIXELS = 16  # along a pixel's side

Box = tuple[float, float, float, float]


class Artwork(ABC):
    size: tuple[float, float]  # the page's width and height
    ink: Box  # left, top, right and bottom of all that it draws, as shares of the page
    is_vector: bool

    @abstractmethod
    def digest(self) -> str: ...

    def draw(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        """A window of the page at `scale` pixels a unit, as premultiplied sRGB levels."""
        window = np.zeros((height, width, 4), np.uint8)
        across, down = (math.ceil(side * scale - 1e-6) for side in self.size)
        x, y = max(left, 0), max(top, 0)
        right, bottom = min(left + width, across), min(top + height, down)
        if x < right and y < bottom:
            part = self._drawn(float(scale), x, y, right - x, bottom - y)
            window[y - top : bottom - top, x - left : right - left] = part
        return window

    def recoloured(self, color: Sequence[int]) -> "Artwork":
        """All ink in one colour. Details that stand out inside other ink are knocked out."""
        found = knockout(self._survey)
        return _OneColour(self._replacing(found, None) if found else self, _colour(color))

    def reversed_for(self, background: Sequence[int]) -> "Artwork":
        """Inks that stand free of the others, and would be lost, turn white or near black."""
        found = reversal(self._survey, _colour(background))
        return self._replacing(found, _colour(background)) if found else self

    @abstractmethod
    def _drawn(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        """A window that lies within the page."""

    def _replacing(self, replacement: Replacement, background: Colour | None) -> "Artwork":
        return _Replaced(self, replacement, background)

    @cached_property
    def _survey_window(self) -> tuple[float, int, int, int, int]:
        left, top, right, bottom = (share * self.size[n % 2] for n, share in enumerate(self.ink))
        longest = max(right - left, bottom - top)
        scale = SURVEY_SIDE / longest if self.is_vector else min(LONGEST_RASTER_SURVEY / longest, 1)
        x, y = math.floor(left * scale + 1e-6), math.floor(top * scale + 1e-6)
        across, down = (math.ceil(side * scale - 1e-6) for side in (right, bottom))
        return scale, x, y, max(across - x, 1), max(down - y, 1)

    @cached_property
    def _survey(self) -> Pixels:
        return self.draw(*self._survey_window)

    def _with_replacement(
        self, replacement: Replacement, pixels: Pixels, scale: float, left: int, top: int
    ) -> Pixels:
        survey_scale, x, y, across, down = self._survey_window

        def places(first: int, count: int, start: int, length: int) -> NDArray[np.intp]:
            centres = (first + 0.5 + np.arange(count)) * (survey_scale / scale) - start
            return np.asarray(np.clip(centres, 0, length - 1), np.intp)

        height, width = pixels.shape[:2]
        return replacement.applied(
            pixels, places(top, height, y, down), places(left, width, x, across)
        )


def read_artwork(path: Path) -> Artwork:
    """An SVG, or any raster. Plain paper becomes transparency."""
    if is_svg(path):
        return _Vector(read_svg(path), path)
    picture = read_picture(path)
    return _Raster(inks_of(picture.rgb, picture.mask))


def _colour(levels: Sequence[int]) -> Colour:
    red, green, blue = map(int, levels)
    return red, green, blue


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class _Raster(Artwork):
    is_vector = False

    def __init__(self, pixels: Pixels, ink: Box | None = None) -> None:
        self._pixels = pixels
        height, width = pixels.shape[:2]
        self.size = float(width), float(height)
        if ink is None:
            left, top, right, bottom = bounds(pixels[..., 3] > 0)
            ink = left / width, top / height, right / width, bottom / height
        self.ink = ink

    def digest(self) -> str:
        return _digest(self.size, hashlib.sha256(self._pixels.tobytes()).hexdigest())

    def _drawn(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        if scale == 1:
            return self._pixels[top : top + height, left : left + width]
        return resampled(self._pixels, scale, left, top, width, height)

    def _replacing(self, replacement: Replacement, background: Colour | None) -> Artwork:
        return _Raster(self._with_replacement(replacement, self._pixels, 1, 0, 0), self.ink)


class _Vector(Artwork):
    is_vector = True

    def __init__(self, page: SvgPage, path: Path) -> None:
        self._page, self.size = page, page.size
        pixels, scale = page.whole(SURVEY_SIDE)
        if not pixels.any():
            raise blank(path)
        self.ink = self._shares(pixels, scale, 0, 0)
        if max(self.ink[2] - self.ink[0], self.ink[3] - self.ink[1]) < 0.5:
            # A small logo on a large page is measured again, from close up.
            closer, left, top, width, height = self._survey_window
            pad = math.ceil(closer / scale)
            pixels = self.draw(closer, left - pad, top - pad, width + 2 * pad, height + 2 * pad)
            if pixels.any():
                self.ink = self._shares(pixels, closer, left - pad, top - pad)
            del self._survey_window

    def _shares(self, pixels: Pixels, scale: float, x: int, y: int) -> Box:
        left, top, right, bottom = bounds(pixels[..., 3] > 0)
        across, down = (side * scale for side in self.size)
        far = min((x + right) / across, 1.0), min((y + bottom) / down, 1.0)
        return (x + left) / across, (y + top) / down, *far

    def digest(self) -> str:
        return self._page.digest()

    def _drawn(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        return self._page.draw(scale, left, top, width, height)


class _Derived(Artwork):
    def __init__(self, original: Artwork) -> None:
        self._original = original
        self.size, self.ink, self.is_vector = original.size, original.ink, original.is_vector


class _OneColour(_Derived):
    def __init__(self, original: Artwork, colour: Colour) -> None:
        super().__init__(original)
        self._colour = colour

    def digest(self) -> str:
        return _digest(self._original.digest(), self._colour)

    def _drawn(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        alpha = self._original.draw(scale, left, top, width, height)[..., 3]
        rows, columns = np.nonzero((alpha >= SEAM) & (alpha < 255))
        is_seam = self._is_solid(scale, columns + left, rows + top)
        alpha = alpha.copy()
        alpha[rows[is_seam], columns[is_seam]] = 255
        return premultiplied(np.array(self._colour, np.uint8), alpha)

    @cached_property
    def _solid_sums(self) -> NDArray[np.int32]:
        """A summed-area table of the survey's solid pixels."""
        solid = np.pad(solid_of(self._original._survey), ((1, 0), (1, 0)))
        return solid.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)

    def _is_solid(self, scale: float, columns: NDArray[np.intp], rows: NDArray[np.intp]) -> Mask:
        """Whether all of the survey that lies under and just around each pixel is solid."""
        survey_scale, x, y, across, down = self._survey_window

        def span(places: NDArray[np.intp], start: int) -> NDArray[np.intp]:
            ends = np.array([places, places + 1]) * (survey_scale / scale)
            return np.array([np.floor(ends[0]) - 1, np.ceil(ends[1]) + 1], np.intp) - start

        xs, ys, sums = span(columns, x), span(rows, y), self._solid_sums
        (left, right), (top, bottom) = np.clip(xs, 0, across), np.clip(ys, 0, down)
        solid = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.asarray(solid == (xs[1] - xs[0]) * (ys[1] - ys[0]))


class _Replaced(_Derived):
    def __init__(
        self, original: Artwork, replacement: Replacement, background: Colour | None
    ) -> None:
        super().__init__(original)
        self._replacement, self._background = replacement, background

    def digest(self) -> str:
        return _digest(self._original.digest(), "replaced", self._background)

    def _drawn(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        # Inks can be told apart only where they are drawn at least as large as in the survey.
        fine = min(math.ceil(self._survey_window[0] / scale), MOST_SUBPIXELS)
        x, y = left * fine - EDGE, top * fine - EDGE
        padded = width * fine + 2 * EDGE, height * fine + 2 * EDGE
        before = self._original.draw(scale * fine, x, y, *padded)
        after = self._with_replacement(self._replacement, before, scale * fine, x, y)
        before, after = before[EDGE:-EDGE, EDGE:-EDGE], after[EDGE:-EDGE, EDGE:-EDGE]
        if fine == 1:
            return after

        def sums(values: Pixels) -> NDArray[np.int32]:
            rows = values.reshape(height, fine, -1).sum(axis=1, dtype=np.int32)
            return np.asarray(rows.reshape(height, width, fine, -1).sum(axis=2, dtype=np.int32))

        # The outline is still that of the original at this scale, and so is all that is unchanged.
        direct = self._original.draw(scale, left, top, width, height)
        old, new = sums(before), sums(after)
        missed = old[..., 3:] == 0  # the finer drawing may leave out an edge's faintest pixels
        old, new = (np.where(missed, _sums_near(each), each) for each in (old, new))
        cover = np.maximum(old[..., 3:], 1)
        changed = (new * direct[..., 3:] + cover // 2) // cover
        return np.where((old != new).any(axis=2, keepdims=True), changed, direct).astype(np.uint8)


def _sums_near(values: NDArray[np.int32]) -> NDArray[np.int32]:
    padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
    rows: NDArray[np.int32] = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
