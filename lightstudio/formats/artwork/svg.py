"""An SVG's page, drawn by resvg at any scale."""

import copy
import hashlib
import io
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from PIL import PngImagePlugin

from lightstudio.core.errors import InputError
from lightstudio.formats.artwork.paper import WHITE_PAPER
from lightstudio.formats.artwork.pixels import Pixels, bounds, premultiplied
from lightstudio.formats.artwork.resampling import resampled
from lightstudio.formats.artwork.svg_file import (
    DEFINITIONS,
    DPI,
    SVG,
    SvgFile,
    data_link,
    serialised,
)
from lightstudio.formats.text.font import BUNDLED

log = logging.getLogger(__name__)

SHAPES = {
    SVG + name
    for name in "rect path polygon polyline circle ellipse line use text image".split()  # noqa: SIM905
}
FAMILIES = "font", "serif", "sans_serif", "cursive", "fantasy", "monospace"
BUNDLED_FAMILY = "Inter Variable"
WHITE_BACKGROUND = re.compile(
    r"background(-color)?\s*:\s*(white|#fff|#ffffff|rgb\(255,\s*255,\s*255\))\s*(;|$)", re.I
)
# Past these sides in pixels, a page is enlarged from a smaller drawing. resvg's coordinates are
# 32-bit floats, and it draws a pattern's tile whole, however little of it shows.
LONGEST_SIDE, LONGEST_PATTERNED_SIDE = 1 << 22, 1 << 13
WIDEST_WINDOW = 4096
DRAWN_APART = re.compile(r"(?<!-)opacity|clip-path|mask|filter|isolation|blend|class")


class SvgPage:
    def __init__(self, file: SvgFile, root: Element, size: tuple[float, float]) -> None:
        self.size = size
        self._path, self._has_text = file.path, file.has_text
        self._most_scale = (LONGEST_PATTERNED_SIDE if file.has_pattern else LONGEST_SIDE) / max(
            size
        )
        self._nested_groups = _nested_groups(root)
        root.set("width", repr(size[0]))
        root.set("height", repr(size[1]))
        self._link = data_link("svg+xml", serialised(root))

    def digest(self) -> str:
        return hashlib.sha256(self._link.encode()).hexdigest()

    def whole(self, side: int) -> tuple[Pixels, float]:
        """The page with this many pixels on its longer side, and the scale of that."""
        scale = side / max(self.size)
        width, height = (min(math.ceil(each * scale), side) for each in self.size)
        return self.draw(scale, 0, 0, width, height), scale

    def draw(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        if scale <= self._most_scale:
            return self._with_all_groups(scale, left, top, width, height)
        zoom = 2
        while scale / zoom > self._most_scale:
            zoom *= 2
        x, y = left // zoom - 2, top // zoom - 2
        small = self._with_all_groups(scale / zoom, x, y, width // zoom + 6, height // zoom + 6)
        return resampled(small, zoom, left - x * zoom, top - y * zoom, width, height)

    def _with_all_groups(
        self, scale: float, left: int, top: int, width: int, height: int
    ) -> Pixels:
        """resvg loses the third of nested translucent, clipped or masked groups, where they start
        over two windows before this one. A wider window keeps them."""
        if self._nested_groups < 3:
            return self._rendered(scale, left, top, width, height)
        across, down = (
            max(length, min((start + length) // 3 + 4, WIDEST_WINDOW))
            for start, length in ((left, width), (top, height))
        )
        wider = self._rendered(scale, left + width - across, top + height - down, across, down)
        return wider[-height:, -width:]

    def _rendered(self, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
        import resvg_py

        # As a picture inside another SVG, it keeps its own styles and percentages, and resvg
        # gives it no way to open a file. Fonts are loaded only if the outer SVG has text.
        window = (
            f'<svg xmlns="{SVG[1:-1]}" width="{width}" height="{height}">'
            f'<image transform="matrix({scale} 0 0 {scale} {-left} {-top})" href="{self._link}"/>'
            f"{'<text/>' if self._has_text else ''}</svg>"
        )
        families = dict.fromkeys((f"{family}_family" for family in FAMILIES), BUNDLED_FAMILY)
        try:
            png = resvg_py.svg_to_bytes(
                window,
                skip_system_fonts=True,
                font_files=[str(BUNDLED)],
                dpi=DPI,
                languages=["en"],
                **families,  # type: ignore[arg-type]
            )
        except ValueError as error:
            raise InputError(
                f"{self._path}: the SVG cannot be drawn ({error}): save it again"
            ) from None
        rgba = np.asarray(PngImagePlugin.PngImageFile(io.BytesIO(png)))
        return premultiplied(rgba[..., :3], rgba[..., 3])


def _nested_groups(element: Element) -> int:
    """How many elements, one inside another, may each be drawn apart and then laid on the rest."""
    is_apart = DRAWN_APART.search(" ".join([*element.attrib, element.get("style", "")]))
    return bool(is_apart) + max(map(_nested_groups, element), default=0)


def read_svg(path: Path) -> SvgPage:
    file = SvgFile(path)
    if file.has_text:
        log.warning(
            f"{path}: its text is drawn in Inter, not in its own font: convert the text to outlines"
        )
    root = file.root
    if "style" in root.attrib:
        root.set("style", WHITE_BACKGROUND.sub("", root.attrib["style"]))
    page = SvgPage(file, root, file.page() or _extent(file))
    return _without_paper(file, page) or page


def blank(path: Path) -> InputError:
    return InputError(f"{path}: it draws nothing on its page: save it with the artwork visible")


def _extent(file: SvgFile) -> tuple[float, float]:
    """With no stated size, the page runs from the origin to the far corner of the drawing."""
    for side in 256.0, 4096.0, 65536.0:
        pixels, scale = SvgPage(file, file.root, (side, side)).whole(1024)
        if pixels.any():
            _, _, right, bottom = bounds(pixels[..., 3] > 0)
            if max(right, bottom) < 1024 and side > 256:
                return right / scale, bottom / scale
    raise InputError(f"{file.path}: the SVG has no size that can be found: give it a viewBox")


def _shapes(parent: Element) -> Iterator[tuple[Element, Element]]:
    for child in parent:
        if child.tag in SHAPES:
            yield parent, child
        elif child.tag not in DEFINITIONS:
            yield from _shapes(child)


def _without_paper(file: SvgFile, page: SvgPage) -> SvgPage | None:
    """Paper is a lowest shape that fills the page with white. A tile of any other colour, or
    with round corners, is part of the logo."""

    def inside(page: SvgPage) -> Pixels:
        return page.whole(128)[0][1:-1, 1:-1]

    def keeping(shapes: slice) -> SvgPage:
        root = copy.deepcopy(file.root)
        found = list(_shapes(root))
        kept = range(len(found))[shapes]
        for number, (_, shape) in enumerate(found):
            if number not in kept:
                shape.tag = SVG + "g"
                del shape[:]
        return SvgPage(file, root, page.size)

    if not (inside(page)[..., 3] == 255).all():
        return None
    papers = 0  # Figma and Sketch may stack a page's fill and an artboard's
    while papers < 4:
        shape = inside(keeping(slice(papers, papers + 1)))
        if shape.any() and shape.min() < WHITE_PAPER:
            break
        papers += 1
    bare = keeping(slice(papers, None))
    return bare if papers and bare.whole(1024)[0].any() else None
