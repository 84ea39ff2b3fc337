"""Plain text set in lines, as outlines that can be filled at any size."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from lightstudio.core.records import identity_record
from lightstudio.formats.text.font import BUNDLED, Font, load_font
from lightstudio.formats.text.lettering import Lettering
from lightstudio.formats.text.outline import GRID, Box, Integers, box_of
from lightstudio.formats.text.shaping import Paragraph
from lightstudio.formats.text.union import Placed, boundary
from lightstudio.formats.text.wrap import word_widths, wrap

LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_INDENT_HALVES = {"left": 0, "center": 1, "right": 2}
_MOST_LISTED = 5
LONGEST_WORD = 20  # ems: a longer run is an address, or a script that has no spaces
_LONG_TEXT = 1000  # characters, each of which has about 6 KB of edges


class SetGlyph(NamedTuple):
    """Its place is in grid steps, from the top left of the layout box."""

    font: Font
    number: int
    x: int
    y: int
    index_in_text: int  # of its first character, once the text is in NFC

    @property
    def is_coloured(self) -> bool:
        return self.font.colour_box(self.number) is not None

    @property
    def box(self) -> Box:
        outline = self.font.outline(self.number)
        own = self.font.colour_box(self.number) or (outline.box if outline else (0, 0, 0, 0))
        return own[0] + self.x, own[1] + self.y, own[2] + self.x, own[3] + self.y


@identity_record
class Layout:
    """Lengths are in ems, with y down, from the top left of the layout box."""

    width: float  # of the widest line
    height: float  # from the first line's cap height to the last line's baseline
    missing: tuple[str, ...]  # the characters that no font has
    lines: tuple[str, ...]  # the text as it was wrapped
    has_ink: bool


@identity_record
class Block(Layout):
    ink: tuple[float, float, float, float] | None  # left, top, right, bottom of what is drawn
    edges: Integers  # in grid steps, as `boundary` gives them
    glyphs: tuple[SetGlyph, ...]  # those that draw something

    @property
    def coloured(self) -> list[SetGlyph]:
        """The glyphs that have colours of their own, and so no edges."""
        return [glyph for glyph in self.glyphs if glyph.is_coloured]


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
    own = (load_font(path, lettering.weight, lettering.in_colour) for path in lettering.fonts)
    return *own, load_font(BUNDLED, lettering.weight)


def edges_of(glyphs: Iterable[SetGlyph]) -> Integers:
    """The boundary of those that are not coloured."""
    plain = (glyph for glyph in glyphs if not glyph.is_coloured)
    outlines = ((font.outline(number), x, y) for font, number, x, y, _ in plain)
    return boundary([Placed(outline, x, y) for outline, x, y in outlines if outline])


def _block(lettering: Lettering, fonts: tuple[Font, ...]) -> Block:
    layout, glyphs = _lay_out(lettering, fonts)
    edges = edges_of(glyphs)
    edges.flags.writeable = False  # blocks are shared through the cache
    boxes = [glyph.box for glyph in glyphs if glyph.is_coloured]
    ink = _ink([*boxes, box_of(edges)] if len(edges) else boxes)
    return Block(**vars(layout), ink=ink, edges=edges, glyphs=tuple(glyphs))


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
def _lay_out(lettering: Lettering, fonts: tuple[Font, ...]) -> tuple[Layout, list[SetGlyph]]:
    limit = None if lettering.width is None else round(lettering.width * GRID)
    paragraphs = _paragraphs(lettering.text, fonts, round(lettering.tracking * GRID))
    spans, firsts, before = [], [], 0
    for paragraph in paragraphs:
        for start, end in wrap(paragraph, limit):
            spans.append((paragraph, start, end))
            firsts.append(before + start)
        before += len(paragraph.text) + 1
    lines = [paragraph.line(start, end) for paragraph, start, end in spans]

    width = max(line.width for line in lines)
    heights = (font.cap_height for font, _ in lines[0].glyphs if not font.is_for_emoji)
    cap_height = max(heights, default=next(f for f in fonts if not f.is_for_emoji).cap_height)
    baselines = [cap_height + round(n * lettering.line_spacing * GRID) for n in range(len(lines))]
    glyphs = []
    for line, baseline, first in zip(lines, baselines, firsts, strict=True):
        indent = (width - line.width) * _INDENT_HALVES[lettering.align] // 2
        glyphs += [
            SetGlyph(font, one.number, indent + one.x, baseline + one.y, first + one.cluster)
            for font, one in line.glyphs
            if font.colour_box(one.number) or font.outline(one.number)
        ]
    layout = Layout(
        width=width / GRID,
        height=baselines[-1] / GRID,
        missing=tuple(dict.fromkeys(c for paragraph in paragraphs for c in paragraph.missing)),
        lines=tuple(paragraph.text[start:end] for paragraph, start, end in spans),
        has_ink=bool(glyphs),
    )
    return layout, glyphs


def _ink(boxes: list[Box]) -> tuple[float, float, float, float] | None:
    if not boxes:
        return None
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left) / GRID, min(top) / GRID, max(right) / GRID, max(bottom) / GRID
