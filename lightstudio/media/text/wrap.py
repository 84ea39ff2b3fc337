"""Where a paragraph breaks into lines: as few as fit, as even as they can be."""

from functools import cache
from itertools import pairwise

import regex

from lightstudio.media.text.shaping import Paragraph


def _any_of(*classes: str) -> str:
    """A pattern for line breaking classes of Unicode Standard Annex 14."""
    return "[" + "".join(rf"\p{{Line_Break={name}}}" for name in classes) + "]"


_SPACES = " \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a\u200b\u205f\u3000"
_GLUE = _any_of("GL", "WJ")
_CJK = _any_of("ID", "CJ", "H2", "H3")
_CJK_PUNCTUATION = r"[\u3001-\u303f\u30fb\uff01-\uff65]"
_CLOSING = _any_of("CL", "CP", "EX", "IS", "NS", "CJ", "IN")
_FORBIDDEN = regex.compile(rf"(?<={_GLUE}|^[{_SPACES}]*)|(?={_GLUE}|[{_SPACES}])")
_UNSIGHTLY = regex.compile(rf"(?<={_any_of('OP')}[{_SPACES}]*)|(?={_CLOSING}(?![0-9A-Za-z]))")
_NATURAL = regex.compile(
    rf"(?<=[{_SPACES}])"
    rf"|(?<=\w[-\u2010\u2012-\u2014])(?=\w)"
    rf"|(?<={_CJK}\p{{M}}*|{_CJK_PUNCTUATION})(?!{_CLOSING}|\p{{Pf}})"
    rf"|(?<!\p{{Pi}})(?!{_CLOSING})(?={_CJK})"
)

Span = tuple[int, int]


def wrap(paragraph: Paragraph, width: int | None) -> list[Span]:
    """Each line's start and end, without the spaces that end it."""
    text = paragraph.text

    @cache
    def trimmed(end: int) -> int:
        return len(text[:end].rstrip(_SPACES))

    @cache
    def measure(start: int, end: int) -> int:
        return paragraph.line(start, max(start, trimmed(end))).width

    if width is None or not trimmed(len(text)) or measure(0, len(text)) <= width:
        return [(0, trimmed(len(text)))]
    allowed = [i for i in paragraph.boundaries[1:-1] if not _FORBIDDEN.match(text, i)]
    natural = [i for i in allowed if _NATURAL.match(text, i) and not _UNSIGHTLY.match(text, i)]
    words = list(pairwise([0, *natural, len(text)]))
    forced = {
        i for word in words if measure(*word) > width for i in allowed if word[0] < i < word[1]
    }
    breaks = sorted({0, *natural, *forced, len(text)})

    # Shaping every possible line would be slow, so estimate, and check only those that are chosen.
    offsets = paragraph.offsets()
    starts, ends = [offsets[i] for i in breaks], [offsets[trimmed(i)] for i in breaks]
    refused: set[Span] = set()
    while True:
        lines = _balance(starts, ends, [i in forced for i in breaks], width, refused)
        wide = {(a, b) for a, b in lines if b > a + 1 and measure(breaks[a], breaks[b]) > width}
        if not wide:
            return [(breaks[a], max(breaks[a], trimmed(breaks[b]))) for a, b in lines]
        refused |= wide


def _balance(
    starts: list[int], ends: list[int], forced: list[bool], width: int, refused: set[Span]
) -> list[Span]:
    """The fewest broken words, then the fewest lines, then the least sum of squared widths."""
    best = [(0, 0, 0, 0)]  # for a line that ends at each break: those three, and where it starts
    for end in range(1, len(ends)):
        choices: list[tuple[int, int, int, int]] = []
        for start in reversed(range(end)):
            length = ends[end] - starts[start]
            if choices and length > width:
                break
            if (start, end) not in refused:
                broken, count, squares, _ = best[start]
                choices.append((broken + forced[end], count + 1, squares + length * length, start))
        best.append(min(choices))
    chosen = [len(ends) - 1]
    while chosen[-1]:
        chosen.append(best[chosen[-1]][3])
    return list(pairwise(reversed(chosen)))
