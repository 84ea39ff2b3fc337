"""A paragraph split into runs of one direction, script and font, and shaped a line at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

import regex
import uharfbuzz as hb

from lightstudio.core.records import record
from lightstudio.formats.text.bidi import embedding_levels, visual_order
from lightstudio.formats.text.font import Font, Glyph

_CLUSTER = regex.compile(r"\X")
_IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Signs that are common in plain text, such as ©, are emoji only with the selector U+FE0F.
EMOJI = regex.compile(
    r"(?!.\ufe0e)(?:\p{Emoji_Presentation}|.[\ufe0f\u20e3]"
    r"|(?![\0-\u21ff])\p{Extended_Pictographic})"
)
# Scripts whose letters join, in which tracking would look like a space inside a word.
_CURSIVE = r"[\p{jt=D}\p{jt=L}\p{jt=R}\u0621\u0640\p{Devanagari}\p{Bengali}\p{Gurmukhi}]"
_BETWEEN = r"[\p{jt=T}\p{Join_Control}]*"
_JOIN = regex.compile(rf"(?<={_CURSIVE}{_BETWEEN})(?={_BETWEEN}{_CURSIVE})")


class _Style(NamedTuple):
    level: int
    script: str
    font: Font


@record
class Line:
    glyphs: list[tuple[Font, Glyph]]  # x is from the line's left end
    width: int


class Paragraph:
    def __init__(self, text: str, fonts: Sequence[Font], tracking: int) -> None:
        clusters = _CLUSTER.findall(text)
        self.text = text
        self.boundaries = list(accumulate(map(len, clusters), initial=0))
        self.missing: list[str] = []
        self._tracking = tracking
        self._widths: dict[tuple[int, int], int] = {}
        self._untracked = set(range(len(text))).difference(self.boundaries)
        self._untracked.update(i for i in self.boundaries if _JOIN.match(text, i))
        chosen = self._choose_fonts(clusters, fonts)
        self._styles = list(map(_Style, embedding_levels(text), _scripts(text), chosen))

    def line(self, start: int, end: int) -> Line:
        glyphs, pen = [], 0
        for font, glyph, gap in self._glyphs(start, end):
            glyphs.append((font, glyph._replace(x=pen + gap + glyph.x)))
            pen += gap + glyph.advance
        return Line(glyphs, max(pen, 0))

    def width(self, start: int, end: int) -> int:
        if (start, end) not in self._widths:
            advances = (gap + glyph.advance for _, glyph, gap in self._glyphs(start, end))
            self._widths[start, end] = max(sum(advances), 0)
        return self._widths[start, end]

    @cached_property
    def offsets(self) -> list[int]:
        """The width of the unwrapped text before each character, for estimating line breaks."""
        advances = [0] * len(self.text)
        for _, glyph, gap in self._glyphs(0, len(self.text)):
            advances[glyph.cluster] += gap + glyph.advance
        return list(accumulate(advances, initial=0))

    def _glyphs(self, start: int, end: int) -> Iterator[tuple[Font, Glyph, int]]:
        """From left to right, each with the tracking that goes before it."""
        text, styles = self.text[start:end], self._styles[start:end]
        runs = [list(run) for _, run in groupby(range(len(text)), styles.__getitem__)]
        previous = None
        for n in visual_order([styles[run[0]].level for run in runs]):
            first, last = runs[n][0], runs[n][-1]
            level, script, font = styles[first]
            plain = not self._tracking
            for glyph in font.shape(text, first, last + 1, script, level % 2 == 1, plain):
                tied = previous in (None, glyph.cluster) or (
                    previous is not None
                    and styles[previous].level == level
                    and start + max(previous, glyph.cluster) in self._untracked
                )
                yield font, glyph, 0 if tied else self._tracking
                previous = glyph.cluster

    def _choose_fonts(self, clusters: list[str], listed: Sequence[Font]) -> list[Font]:
        """A font for each character. A cluster is split only if no font has all of it."""
        chosen: list[Font] = []
        for cluster in clusters:
            if EMOJI.match(cluster):
                fonts = sorted(listed, key=lambda font: not font.in_colour)
            else:
                fonts = sorted(listed, key=lambda font: font.is_for_emoji)
            whole = any(font.draws(cluster) for font in fonts)
            for part in [cluster] if whole else cluster:
                able = next((font for font in fonts if font.draws(part)), None)
                if _IGNORABLE.fullmatch(part):
                    able = chosen[-1] if chosen else fonts[0]
                elif able is None:
                    self.missing.append(part)
                chosen += [able or listed[-1]] * len(part)
        return chosen


def _scripts(text: str) -> list[str]:
    """Spaces, digits and marks take the script before them, or else the first one."""
    own = [_script(character) for character in text]
    current = next(filter(None, own), "Latn")
    return [current := script or current for script in own]


@lru_cache(maxsize=4096)
def _script(character: str) -> str | None:
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(character)])
    buffer.language = "und"
    buffer.guess_segment_properties()
    script: str | None = buffer.script
    return script
