"""The cue type that all subtitle formats share, and the removal of markup."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

# Only what is known to be markup, since "<3", "a < b" and "{sighs}" are words.
_MARKUP = re.compile(
    r"</?(?:[ibus]|em|strong|c(?:\.[\w.-]*)?|(?:font|span|v)(?:\s[^<>]*)?)>"
    r"|<\d+:[\d:.]+>|\{/?[ibus]\}|\{(?:\\|[ycs]:)[^{}]*\}",
    re.IGNORECASE,
)
_BREAK = re.compile(r"\n|<br ?/?>", re.IGNORECASE)


class Word(NamedTuple):
    """A word or a syllable that has a time of its own. It runs to the next one."""

    offset: int  # of its first character in the cue's text
    delay: Fraction  # seconds after the cue's start


class Cue(NamedTuple):
    start: Fraction  # seconds
    end: Fraction
    text: str
    line: int  # of its times in the file, from 1
    words: tuple[Word, ...] = ()  # where the file times them
    overrun: Fraction = Fraction(0)  # how long it is still sung after the next line has ended it


def seconds(hours: str, minutes: str, whole: str, decimals: str) -> Fraction:
    """Parses the digits of a timestamp. The hours and the decimals may be empty."""
    return (int(hours or 0) * 60 + int(minutes)) * 60 + Fraction(f"{whole}.{decimals}")


def plain(text: str) -> str:
    """Without markup, blank lines, or spaces at the ends of a line."""
    lines = (_MARKUP.sub("", line).strip() for line in _BREAK.split(text))
    return "\n".join(filter(None, lines))


def timed_words(text: str, parts: Iterable[tuple[Fraction, str]]) -> tuple[Word, ...]:
    """`parts` are the text's pieces with their delays. They may differ from it in their spaces."""
    letters = [index for index, character in enumerate(text) if not character.isspace()]
    words: list[Word] = []
    count, latest = 0, Fraction(0)
    for delay, part in parts:
        # Words stay in order. Some files time a word only by the end of the one before.
        if delay >= (words[-1].delay if words else 0):
            latest = delay
        if (length := len("".join(part.split()))) and count < len(letters):
            if not words or latest > words[-1].delay:
                words.append(Word(letters[count], latest))
            count += length
    return tuple(words) if words and words[-1].delay else ()
