"""Subtitle and lyric files as cues, whatever their format."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.text_files import SAVE_AS_UTF8, read_text
from lightstudio.formats.subtitles.cues import Cue
from lightstudio.formats.subtitles.lrc import STAMP, lrc_cues

LARGEST_FILE = 8 << 20
_FIX = f'{SAVE_AS_UTF8}, or name its encoding beside subtitles, such as encoding = "windows-1252"'


def read_subtitles(path: Path, encoding: str = "utf-8") -> tuple[Cue, ...]:
    """The cues in order of their start. Those with no text or no length are left out."""
    # Files that were joined end to end have a byte order mark in the middle.
    text = read_text(path, LARGEST_FILE, encoding, _FIX).replace("\ufeff", "")
    cues = _cues(path, [line.strip() for line in text.split("\n")])
    clipped = (from_time(cue, Fraction(0)) for cue in cues)
    shown = (cue for cue in clipped if cue.text and cue.start < cue.end)
    return tuple(sorted(shown, key=lambda cue: cue.start))


def from_time(cue: Cue, time: Fraction) -> Cue:
    """Without what comes before that time. Its words keep their moments."""
    if (late := time - cue.start) <= 0:
        return cue
    words = (word._replace(delay=max(word.delay - late, Fraction(0))) for word in cue.words)
    return cue._replace(start=time, words=tuple(words))


def _cues(path: Path, lines: list[str]) -> Iterator[Cue]:
    """Detects the format from the first line that is unique to one."""
    from lightstudio.formats.subtitles import srt_vtt_ass as formats

    for line in lines:
        if line.startswith("WEBVTT"):
            return formats.webvtt_cues(path, lines)
        if formats.DIALOGUE.match(line) or line.lower() == "[script info]":
            return formats.substation_cues(path, lines)
        if formats.TIMING_LINE.match(line):
            return formats.subrip_cues(path, lines)
        if STAMP.match(line):
            return lrc_cues(path, lines)
    raise InputError(f"{path}:1: there are no subtitles: use an SRT, WebVTT, ASS, SSA or LRC file")


def stacked(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Merges overlapping cues. The later one goes on top, and supplies the line number."""
    waiting, showing = list(reversed(cues)), list[Cue]()
    for start, end in pairwise(sorted({time for cue in cues for time in (cue.start, cue.end)})):
        showing = [cue for cue in showing if cue.end > start]
        while waiting and waiting[-1].start <= start:
            showing.append(waiting.pop())
        if showing:
            text = "\n".join(cue.text for cue in reversed(showing))
            yield Cue(start, end, text, showing[-1].line)
