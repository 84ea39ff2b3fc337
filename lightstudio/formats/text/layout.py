"""Plain text set in lines, as outlines that can be filled at any size."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from lightstudio.formats.text.font import BUNDLED, Font, load_font
from lightstudio.formats.text.outline import GRID, Integers
from lightstudio.formats.text.shaping import Paragraph
from lightstudio.formats.text.union import Placed, boundary
from lightstudio.formats.text.wrap import word_widths, wrap

LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_INDENT_HALVES = {"left": 0, "center": 1, "right": 2}
_MOST_LISTED = 5
LONGEST_WORD = 20  # ems: a longer run is an address, or a script that has no spaces
_LONG_TEXT = 1000  # characters, each of which has about 6 KB of edges


@dataclass(frozen=True)
class Lettering:
    text: str  # never markup
    fonts: tuple[Path, ...] = ()  # tried in order for each cluster; the bundled font comes last
    weight: float = 500  # 100 to 900; a static font ignores it
    align: Literal["left", "center", "right"] = "center"
    width: float | None = None  # wrap to this many ems
    line_spacing: float = 1.2  # ems between baselines
    tracking: float = 0  # ems added between clusters that are not joined


@dataclass(frozen=True, eq=False)
class Layout:
    """Lengths are in ems, with y down, from the top left of the layout box."""

    width: float  # of the widest line
    height: float  # from the first line's cap height to the last line's baseline
    missing: tuple[str, ...]  # the characters that no font has
    lines: tuple[str, ...]  # the text as it was wrapped


@dataclass(frozen=True, eq=False)
class Block(Layout):
    ink: tuple[float, float, float, float] | None  # left, top, right, bottom of the outlines
    edges: Integers  # in grid steps, as `boundary` gives them


def lay_out(lettering: Lettering) -> Layout:
    """Measures the text, without the time and memory that its outlines would take."""
    return _lay_out(lettering, _fonts(lettering))[0]


def widest_word(lettering: Lettering) -> float:
    """The narrowest line, in ems, that breaks no word."""
    paragraphs = _paragraphs(lettering.text, _fonts(lettering), round(lettering.tracking * GRID))
    widths = (width / GRID for one in set(paragraphs) for width in word_widths(one))
    return max((width for width in widths if width < LONGEST_WORD), default=0)


def typeset(lettering: Lettering) -> Block:
    cached = _long_block if len(lettering.text) > _LONG_TEXT else _short_block
    return cached(lettering, _fonts(lettering))


def _fonts(lettering: Lettering) -> tuple[Font, ...]:
    return tuple(load_font(path, lettering.weight) for path in (*lettering.fonts, BUNDLED))


def _block(lettering: Lettering, fonts: tuple[Font, ...]) -> Block:
    layout, glyphs = _lay_out(lettering, fonts)
    edges = boundary(glyphs)
    edges.flags.writeable = False  # blocks are shared through the cache
    return Block(**vars(layout), ink=_ink(edges), edges=edges)


_short_block, _long_block = lru_cache(maxsize=32)(_block), lru_cache(maxsize=2)(_block)


def describe_missing(layout: Layout) -> str:
    listed = ", ".join(map(_describe, layout.missing[:_MOST_LISTED]))
    others = len(layout.missing) - _MOST_LISTED
    return f"{listed} and {others} more" if others > 0 else listed


def _describe(character: str) -> str:
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    return f'"{character}" ({name})' if character.isprintable() else name


@lru_cache(maxsize=4)
def _paragraphs(text: str, fonts: tuple[Font, ...], tracking: int) -> list[Paragraph]:
    """Cached, because fitting text to a frame lays out the same paragraphs at many widths."""
    parts = LINE_BREAK.split(unicodedata.normalize("NFC", text).replace("\t", " "))
    distinct = {part: Paragraph(part, fonts, tracking) for part in set(parts)}
    return [distinct[part] for part in parts]


@lru_cache(maxsize=32)
def _lay_out(lettering: Lettering, fonts: tuple[Font, ...]) -> tuple[Layout, list[Placed]]:
    limit = None if lettering.width is None else round(lettering.width * GRID)
    paragraphs = _paragraphs(lettering.text, fonts, round(lettering.tracking * GRID))
    spans = [(paragraph, *span) for paragraph in paragraphs for span in wrap(paragraph, limit)]
    lines = [paragraph.line(start, end) for paragraph, start, end in spans]

    width = max(line.width for line in lines)
    cap_height = max((font.cap_height for font, _ in lines[0].glyphs), default=fonts[0].cap_height)
    baselines = [cap_height + round(n * lettering.line_spacing * GRID) for n in range(len(lines))]
    glyphs = []
    for line, baseline in zip(lines, baselines, strict=True):
        indent = (width - line.width) * _INDENT_HALVES[lettering.align] // 2
        for font, glyph in line.glyphs:
            if outline := font.outline(glyph.number):
                glyphs.append(Placed(outline, indent + glyph.x, baseline + glyph.y))
    layout = Layout(
        width=width / GRID,
        height=baselines[-1] / GRID,
        missing=tuple(dict.fromkeys(c for paragraph in paragraphs for c in paragraph.missing)),
        lines=tuple(paragraph.text[start:end] for paragraph, start, end in spans),
    )
    return layout, glyphs


def _ink(edges: Integers) -> tuple[float, float, float, float] | None:
    if not len(edges):
        return None
    x, y = edges[:, 0:4:2], edges[:, 1:4:2]
    return int(x.min()) / GRID, int(y.min()) / GRID, int(x.max()) / GRID, int(y.max()) / GRID
