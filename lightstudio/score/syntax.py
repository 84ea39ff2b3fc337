"""A score's text as tables. Common slips get a hint, and are mended so that the rest is checked."""

import codecs
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli

from lightstudio.errors import InputError, unreadable
from lightstudio.media.files import utf16_of
from lightstudio.score.mistakes import Mistakes

log = logging.getLogger(__name__)

LARGEST_SCORE = 8 << 20
MOST_SLIPS = 100
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'[^']*')"""
_SINGLE_HEADER = re.compile(r"^(\s*)\[\s*(shot|text)\s*\]")
_ANY_CASE_HEADER = re.compile(r"\s*\[+(film|look|music|markers|shot|text)\]", re.IGNORECASE)
_STRAIGHT = str.maketrans("\u201c\u201d\u201e\u00ab\u00bb\u2018\u2019", '"""""\'\'')
_PLAIN = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": "", "\u2212": "-", "\u2013": "-"})


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_SCORE:
            raise InputError(
                f"{path}: it is over {LARGEST_SCORE >> 20} MB, too large a score: split the film"
            )
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        if b"\0" in data:
            raise InputError(f"{path}: this is not text: save the score as UTF-8") from None
        log.warning(f"{path} is not UTF-8, so it is read as Windows-1252: save it as UTF-8")
        text = data.decode("cp1252", "replace")
    if text.startswith("{\\rtf"):
        raise InputError(f"{path}: this is rich text: save the score as plain text")
    return re.sub("\r\n?", "\n", text.lstrip("\ufeff"))


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return utf16_of(data) or "utf-8"


def parse_tables(mistakes: Mistakes) -> dict[str, Any]:
    lines = mistakes.text.split("\n")
    quotes = 0
    for index, line in enumerate(lines):
        quotes += line.count('"""') + line.count("'''")
        if quotes % 2 == 0 and (name := _ANY_CASE_HEADER.match(line)) and not name[0].islower():
            mistakes.add_on_line(index + 1, f"write its name in small letters: {name[1].lower()}")
            lines[index] = line = name[0].lower() + line[name.end() :]
        if quotes % 2 == 0 and (header := _SINGLE_HEADER.match(line)):
            mistakes.add_on_line(
                index + 1, f"write [[{header[2]}]], in double brackets: there can be several"
            )
            lines[index] = _SINGLE_HEADER.sub(r"\1[[\2]]", line)
    whole = True
    for _ in range(MOST_SLIPS):
        try:
            tables = tomli.loads("\n".join(lines))
        except tomli.TOMLDecodeError as error:
            index, column = _place_of(error, lines)
            hint, lines[index], mended = _mend(lines, index, column, error.msg)
            mistakes.add_on_line(index + 1, f"this is not valid TOML: {hint}")
            whole &= mended
            if not mended and lines[index]:
                break
        except (RecursionError, ValueError) as error:
            raise InputError(f"{mistakes.path}: this is not valid TOML: {error}") from None
        else:
            # With a line left out, later checks would invent mistakes.
            if not whole:
                break
            mistakes.locate_in("\n".join(lines))
            _note_clock_times(lines, mistakes)
            return tables
    raise mistakes.as_error()


def _place_of(error: tomli.TOMLDecodeError, lines: list[str]) -> tuple[int, int]:
    """A line's index and a column. The parser seeks an unclosed ' to the end of the text."""
    if error.msg == 'Expected "\'"':
        index = max(n for n, line in enumerate(lines) if "'" in line)
        return index, lines[index].rindex("'") + 1
    return min(error.lineno, len(lines)) - 1, error.colno


def _mend(lines: list[str], index: int, column: int, message: str) -> tuple[str, str, bool]:
    """A hint, the line to go on with, and whether that line still says what was meant."""
    line = lines[index]
    for hint, mended in _repairs(line, column - 1):
        past = column + max(len(mended) - len(line), 0)
        if mended != line and _parses_past([*lines[:index], mended, ""], index + 1, past):
            return hint, mended, True
    hint = f"{message} at column {column}"
    if "overwrite" in message or "twice" in message:
        hint = "this is set twice: remove one, or start a new [[shot]] above it"
    elif "immutable" in message:
        hint = "a table in { } cannot be added to later: put this key inside those braces"
    elif "Unclosed" in message:
        hint += ": look for a missing comma or bracket just before"
    elif "Illegal character '\\n'" in message:
        hint = "a quote is not closed on this line"
    bare = re.sub(_STRING, "", line)
    stands_alone = "=" in bare and all(bare.count(a) == bare.count(b) for a, b in ("[]", "{}"))
    return hint, "" if stands_alone else line, False


def _parses_past(lines: list[str], line: int, column: int) -> bool:
    try:
        tomli.loads("\n".join(lines))
    except tomli.TOMLDecodeError as error:
        index, reached = _place_of(error, lines)
        return (index + 1, reached) > (line, column)
    except (RecursionError, ValueError):
        return False
    return True


def _repairs(line: str, column: int) -> Iterator[tuple[str, str]]:
    yield 'use straight quotes ("), not curly ones', line.translate(_STRAIGHT)
    yield "retype its spaces and dashes, which are typographic ones", line.translate(_PLAIN)
    slashed = re.sub(r'"[^"]*"', lambda text: text[0].replace("\\", "/"), line)
    yield "a backslash in double quotes is an escape: write / or use single quotes", slashed
    yield "write = between a key and its value", re.sub(r"^(\s*[\w.]+)\s*:", r"\1 =", line)
    yield "remove this line of backticks", "" if line.startswith("```") else line
    yield "a list goes in square brackets", re.sub(r"(=\s*)\(([^()]*)\)", r"\1[\2]", line)
    yield "remove the ; at its end", re.sub(r";\s*$", "", line)
    yield "a comment starts with #", re.sub(r"(^|\s)(//|;)", r"\1#", line, count=1)

    start = line.rfind("=", 0, column + 1) + 1
    # A # starts a comment only before a space: "#1" and "#fc0" are values.
    ends = ",}" if "{" in line[:start] else ""
    found = re.match(rf"\s*((?:[^#{ends}]|#(?=\w))*)", line[start:])
    if not start or not found or not (value := found[1].rstrip()) or value[0] in "\"'[{":
        return
    before, after = line[: start + found.start(1)], line[start + found.start(1) + len(value) :]
    if value.lower() in ("true", "false", "yes", "no", "on", "off"):
        word = str(value.lower() in ("true", "yes", "on")).lower()
        yield f"write {word}, in small letters", before + word + after
    if number := re.fullmatch(r"(-?)0*(\d*)(?:[.,](\d{0,2}|\d{4,})|\.(\d+))?", value):
        fraction = number[3] or number[4]
        written = f"{number[1]}{number[2] or 0}{f'.{fraction}' if fraction else ''}"
        yield f"write this number as {written}", before + written + after
    if re.fullmatch(r"\d{1,3}([, ]\d{3})+", value):
        written = re.sub("[, ]", "_", value)
        yield f"write this number as {written}", before + written + after
    quoted = '"{}"'.format(value.replace("\\", "/"))
    yield f"put this value in quotes: {quoted}", before + quoted + after


def _note_clock_times(lines: list[str], mistakes: Mistakes) -> None:
    for number, line in enumerate(lines, 1):
        if found := re.search(r"=\s*(\d\d:\d\d)(?![:\d])", re.sub(f"{_STRING}|#.*", "", line)):
            log.warning(
                f"{mistakes.path}:{number}: without quotes, {found[1]} is hours and minutes: "
                f'for minutes and seconds write "{found[1]}"'
            )
