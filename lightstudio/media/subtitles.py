"""SubRip (.srt) files, read as loosely as people write them."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from lightstudio.errors import InputError, unreadable
from lightstudio.media.files import utf16_of

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.](\d{1,9}))?"
_TIMES = re.compile(rf"{_TIME}\s*-{{1,3}}>\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMES = re.compile(r"-?\d+:\S*\s*-+>|.*-->\s*\d+:\d|\d+:\d+:\d+[,.]\d+\W+\d+:\d+:")
_STYLING = re.compile(r"</?[ibu]>|</?font(?:\s[^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE)
LARGEST_FILE = 8 << 20
_EXAMPLE = "00:01:02,500 --> 00:01:04,000"


@dataclass(frozen=True)
class Cue:
    start: Fraction  # seconds
    end: Fraction
    text: str
    line: int  # of its times in the file, from 1


def read_subtitles(path: Path) -> tuple[Cue, ...]:
    """The cues in order of their start. Those with no text or no length are left out."""
    # Files that were joined end to end have a byte order mark in the middle.
    text = _read_text(path).replace("\ufeff", "")
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text)]
    heads = [n for n, line in enumerate(lines) if _MEANT_AS_TIMES.match(line)]
    # A cue's text runs to the next cue's counter, so blank lines can be anywhere or nowhere.
    ends = [_counter_before(lines, head) for head in heads] + [len(lines)]
    stray = next((n for n in range(ends[0]) if lines[n]), None)
    if stray is not None or not heads:
        cause = "there are no subtitles" if stray is None else "this is not a SubRip (.srt) cue"
        raise InputError(f"{path}:{(stray or 0) + 1}: {cause}: start each with times as {_EXAMPLE}")
    cues = [
        Cue(*_times(lines[head], f"{path}:{head + 1}"), _plain(lines[head + 1 : end]), head + 1)
        for head, end in zip(heads, ends[1:], strict=True)
    ]
    shown = (cue for cue in cues if cue.text and cue.start < cue.end)
    return tuple(sorted(shown, key=lambda cue: cue.start))


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: it is over {LARGEST_FILE >> 20} MB: name an SRT file")
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    if wide := utf16_of(data):
        encodings = [wide]
    else:
        encodings = ["utf-8"] if data.startswith(codecs.BOM_UTF8) else ["utf-8", "cp1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
    raise InputError(f"{path}:{line}: the text cannot be decoded: save the file as UTF-8")


def _counter_before(lines: list[str], head: int) -> int:
    """The line of the counter that goes with the times at `head`, or `head` if there is none."""
    n = head - 1
    while n > 0 and not lines[n]:
        n -= 1
    if n < 0 or not re.fullmatch(r"#?-?\d+\.?", lines[n]):
        return head
    # A number that ends a cue's text has a blank line after it, and none before it.
    return n if n in (0, head - 1) or not lines[n - 1] else head


def _times(line: str, place: str) -> tuple[Fraction, Fraction]:
    match = _TIMES.fullmatch(line)
    if not match:
        raise InputError(f"{place}: these times cannot be read: write them as {_EXAMPLE}")
    fields = match.groups("0")
    start, end = _seconds(*fields[:4]), _seconds(*fields[4:])
    if end < start:
        raise InputError(f"{place}: the cue ends before it starts: put the earlier time first")
    return start, end


def _seconds(hours: str, minutes: str, seconds: str, decimals: str) -> Fraction:
    whole = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
    return whole + Fraction(int(decimals), 10 ** len(decimals))


def _plain(lines: list[str]) -> str:
    return "\n".join(filter(None, (_STYLING.sub("", line).strip() for line in lines)))


def stacked(cues: Sequence[Cue]) -> Iterator[tuple[str, Fraction, Fraction]]:
    """Text, start and end, with no overlaps: a later cue stands above one that is still there."""
    waiting, showing = list(reversed(cues)), list[Cue]()
    for start, end in pairwise(sorted({time for cue in cues for time in (cue.start, cue.end)})):
        showing = [cue for cue in showing if cue.end > start]
        while waiting and waiting[-1].start <= start:
            showing.insert(0, waiting.pop())
        if showing:
            yield "\n".join(cue.text for cue in showing), start, end
