"""Breaks a paragraph into as few lines as fit, with widths as even as possible."""

from functools import cache
from itertools import pairwise

import numpy as np
import regex

from lightstudio.formats.text.shaping import Paragraph


def _any_of(*classes: str) -> str:
    """A pattern for line breaking classes of Unicode Standard Annex 14."""
    return "[" + "".join(rf"\p{{Line_Break={name}}}" for name in classes) + "]"


_SPACES = " \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a\u200b\u205f\u3000"
_GLUE = _any_of("GL", "WJ")
_CJK = _any_of("ID", "CJ", "H2", "H3")
_CJK_PUNCTUATION = r"[\u3001-\u303f\u30fb\uff01-\uff65]"
_CLOSING = _any_of("CL", "CP", "EX", "IS", "NS", "CJ", "IN")
_FORBIDDEN = regex.compile(rf"(?={_GLUE}|[{_SPACES}])|(?<={_GLUE}|^[{_SPACES}]*)")
_DISCOURAGED = regex.compile(rf"(?<={_any_of('OP')}[{_SPACES}]*)|(?={_CLOSING}(?![0-9A-Za-z]))")
_OPPORTUNITY = regex.compile(
    rf"(?<=[{_SPACES}])"
    rf"|(?<=\w[-\u2010\u2012-\u2014])(?=\w)"
    rf"|(?<={_CJK}\p{{M}}*|{_CJK_PUNCTUATION})(?!{_CLOSING}|\p{{Pf}})"
    rf"|(?<!\p{{Pi}})(?!{_CLOSING})(?={_CJK})"
)

Span = tuple[int, int]


def _breaks(paragraph: Paragraph) -> tuple[list[int], list[int]]:
    """Where a line can break at need, and which of those places lie between words."""
    text = paragraph.text
    allowed = [i for i in paragraph.boundaries[1:-1] if not _FORBIDDEN.match(text, i)]
    between = [i for i in allowed if _OPPORTUNITY.match(text, i)]
    return allowed, [i for i in between if not _DISCOURAGED.match(text, i)]


def word_widths(paragraph: Paragraph) -> list[int]:
    text = paragraph.text
    words = pairwise([0, *_breaks(paragraph)[1], len(text)])
    return [paragraph.width(a, a + len(text[a:b].rstrip(_SPACES))) for a, b in words]


def wrap(paragraph: Paragraph, width: int | None) -> list[Span]:
    """Each line's start and end, without the spaces that end it."""
    text = paragraph.text

    @cache
    def trimmed(end: int) -> int:
        return len(text[:end].rstrip(_SPACES))

    def measure(start: int, end: int) -> int:
        return paragraph.width(start, max(start, trimmed(end)))

    if width is None or not trimmed(len(text)) or measure(0, len(text)) <= width:
        return [(0, trimmed(len(text)))]
    allowed, preferred = _breaks(paragraph)
    words = list(pairwise([0, *preferred, len(text)]))
    forced = {
        i for word in words if measure(*word) > width for i in allowed if word[0] < i < word[1]
    }
    breaks = sorted({0, *preferred, *forced, len(text)})

    # Shaping every possible line would be slow, so estimate, and check only those that are chosen.
    offsets = paragraph.offsets
    starts, ends = [offsets[i] for i in breaks], [offsets[trimmed(i)] for i in breaks]
    refused: dict[int, list[int]] = {}  # the starts that are too early for each end
    while True:
        lines = _balance(starts, ends, [i in forced for i in breaks], width, refused)
        wide = {(a, b) for a, b in lines if b > a + 1 and measure(breaks[a], breaks[b]) > width}
        if not wide:
            return [(breaks[a], max(breaks[a], trimmed(breaks[b]))) for a, b in lines]
        for start, end in wide:
            refused.setdefault(end, []).append(start)


def _balance(
    starts: list[int],
    ends: list[int],
    forced: list[bool],
    width: int,
    refused: dict[int, list[int]],
) -> list[Span]:
    """Minimises broken words, then the number of lines, then the sum of squared widths."""
    count, offsets = len(ends), np.array(starts, np.float64)
    # Tight tracking can make offsets fall, and the search needs them to rise.
    lowest = np.minimum.accumulate(offsets[::-1])[::-1]
    earliest = np.searchsorted(lowest, np.array(ends) - width).tolist()
    # Dynamic programming. For the best layout up to each break, `ranks` combines the first two
    # costs, `squares` is the third, and `previous` is where its last line starts.
    ranks, squares, previous = np.zeros(count), np.zeros(count), [0] * count
    for end in range(1, count):
        first = min(earliest[end], end - 1)
        rank, length = ranks[first:end].copy(), ends[end] - offsets[first:end]
        for start in refused.get(end, ()):
            rank[start - first] = np.inf
        total = squares[first:end] + length * length
        best = int(np.where(rank == rank.min(), total, np.inf).argmin())
        ranks[end], squares[end] = rank[best] + forced[end] * count + 1, total[best]
        previous[end] = first + best
    chosen = [count - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    return list(pairwise(reversed(chosen)))
