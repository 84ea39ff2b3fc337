"""Plain text set in lines, as outlines that can be filled at any size."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from lightstudio.media.text.font import BUNDLED, Font, load_font
from lightstudio.media.text.outline import GRID, Integers
from lightstudio.media.text.shaping import Line, Paragraph
from lightstudio.media.text.union import Placed, boundary
from lightstudio.media.text.wrap import wrap

LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_HALVES_OF_SLACK = {"left": 0, "center": 1, "right": 2}
_MOST_LISTED = 5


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
class Block:
    """Lengths are in ems, with y down, from the top left of the layout box."""

    width: float  # of the widest line
    height: float  # from the first line's cap height to the last line's baseline
    ink: tuple[float, float, float, float] | None  # left, top, right, bottom of the outlines
    missing: tuple[str, ...]  # the characters that no font has
    lines: tuple[str, ...]  # the text as it was wrapped
    edges: Integers  # in grid steps, as `boundary` gives them


def typeset(lettering: Lettering) -> Block:
    fonts = tuple(load_font(path, lettering.weight) for path in (*lettering.fonts, BUNDLED))
    return _typeset(lettering, fonts)


def describe_missing(block: Block) -> str:
    listed = ", ".join(map(_describe, block.missing[:_MOST_LISTED]))
    others = len(block.missing) - _MOST_LISTED
    return f"{listed} and {others} more" if others > 0 else listed


def _describe(character: str) -> str:
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    return f'"{character}" ({name})' if character.isprintable() else name


@lru_cache(maxsize=32)
def _typeset(lettering: Lettering, fonts: tuple[Font, ...]) -> Block:
    text = unicodedata.normalize("NFC", lettering.text).replace("\t", " ")
    tracking = round(lettering.tracking * GRID)
    limit = None if lettering.width is None else round(lettering.width * GRID)
    paragraphs = [Paragraph(part, fonts, tracking) for part in LINE_BREAK.split(text)]
    spans = [(paragraph, *span) for paragraph in paragraphs for span in wrap(paragraph, limit)]
    lines = [paragraph.line(start, end) for paragraph, start, end in spans]

    width = max(line.width for line in lines)
    cap_height = max((font.cap_height for font, _ in lines[0].glyphs), default=fonts[0].cap_height)
    baselines = [cap_height + round(n * lettering.line_spacing * GRID) for n in range(len(lines))]
    glyphs = []
    for line, baseline in zip(lines, baselines, strict=True):
        indent = (width - line.width) * _HALVES_OF_SLACK[lettering.align] // 2
        glyphs += _place(line, indent, baseline)
    edges = boundary(glyphs)
    edges.flags.writeable = False  # blocks are shared through the cache
    return Block(
        width=width / GRID,
        height=baselines[-1] / GRID,
        ink=_ink(edges),
        missing=tuple(dict.fromkeys(c for paragraph in paragraphs for c in paragraph.missing)),
        lines=tuple(paragraph.text[start:end] for paragraph, start, end in spans),
        edges=edges,
    )


def _place(line: Line, x: int, y: int) -> list[Placed]:
    return [
        Placed(outline, x + glyph.x, y + glyph.y)
        for font, glyph in line.glyphs
        if (outline := font.outline(glyph.number))
    ]


def _ink(edges: Integers) -> tuple[float, float, float, float] | None:
    if not len(edges):
        return None
    x, y = edges[:, [0, 2]] / GRID, edges[:, [1, 3]] / GRID
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())
