"""Parses LRC lyrics ourselves, so that each mistake is reported with its line in the file."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.formats.subtitles.cues import Cue, plain, seconds, timed_words

# [1:02:03] has hundredths after its second colon, and [1:02:03.00] has hours before its first.
_TIME = r"(?:(\d{1,2}):(?=\d+:\d+\.))?(\d{1,4}):(\d{1,2})(?:[.,:](\d{1,9}))?"
STAMP = re.compile(rf"[\[<]{_TIME}[\]>]")
_TAG = re.compile(r"\[([^\W\d][^:\]]*|#)(?::(.*?))?\](?=\s*(?:\[|$))\s*")
_STAMPS = re.compile(rf"(?:\s*\[{_TIME}\])+")
_SINGER = re.compile(r"^\s*(?:v\d+|bg):\s*(?=<\d)")  # in duets from streaming services
_NO_END = Fraction(10**9)
_LAST_WORD, _LONGEST_OVERRUN = Fraction(7, 10), 10  # seconds. A longer one is a mistyped stamp


def lrc_cues(path: Path, lines: list[str]) -> Iterator[Cue]:
    cues: list[Cue] = []
    offset, length = Fraction(0), _NO_END
    for number, line in enumerate(lines, 1):
        while tag := _TAG.match(line):
            name, value, line = tag[1].strip().lower(), (tag[2] or "").strip(), line[tag.end() :]
            if name == "offset":
                offset = _offset(value, f"{path}:{number}")
            elif name == "length" and (time := re.fullmatch(_TIME, value)):
                length = seconds(*time.groups(""))
        if stamps := _STAMPS.match(line):
            cues += _line(stamps[0], _SINGER.sub("", line[stamps.end() :]), number)
        elif line and not line.startswith("#"):
            raise InputError(
                f"{path}:{number}: this line has no time: remove it, or start it as [01:02.50]"
            )
    starts = sorted({cue.start for cue in cues})
    following = dict(pairwise(starts))
    # Reversed, because later cues are stacked on top and a translation belongs under its line.
    for cue in reversed(cues):
        last = length + offset if length > cue.start else _NO_END
        end = min(cue.end, following.get(cue.start, last))
        yield cue._replace(start=cue.start - offset, end=end - offset, overrun=_overrun(cue, end))


def _overrun(cue: Cue, end: Fraction) -> Fraction:
    """In a duet, one line's own stamps may go on after the other line has started."""
    last_word = cue.start + (cue.words[-1].delay if cue.words else 0)
    sung = cue.end if cue.end < _NO_END else last_word + _LAST_WORD * (last_word >= end)
    return sung - end if end < sung < end + _LONGEST_OVERRUN else Fraction(0)


def _line(stamps: str, words: str, number: int) -> Iterator[Cue]:
    """A stamp among the words times those after it, and one after the last word ends the line."""
    starts = [seconds(*stamp.groups("")) for stamp in STAMP.finditer(stamps)]
    times = [seconds(*stamp.groups("")) for stamp in STAMP.finditer(words)]
    parts = STAMP.split(words)[:: STAMP.groups + 1]
    text, closing = plain(re.sub(" +", " ", "".join(parts))), times[-1:] * (not parts[-1])
    # A line that is repeated keeps the pace of the showing that its words were timed in.
    timed = max((start for start in starts if times and start <= times[0]), default=min(starts))
    delays = (time - timed for time in (timed, *times))
    own = timed_words(text, zip(delays, map(plain, parts), strict=True))
    for start in starts:
        yield Cue(start, next((end for end in closing if end > start), _NO_END), text, number, own)


def _offset(value: str, place: str) -> Fraction:
    """The [offset] tag in seconds. A positive one makes the lines earlier."""
    if not re.fullmatch(r"([-+]?\d{1,9}(\.\d{1,9})?)?", value):
        raise InputError(f"{place}: this offset cannot be read: give milliseconds, as [offset:250]")
    return Fraction(value or 0) / 1000
