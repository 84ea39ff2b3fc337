"""A score's text as tables, or else its first syntax error with a hint."""

import re
from pathlib import Path
from typing import Any

import tomli

from lightstudio.core.errors import InputError
from lightstudio.core.text_files import read_text
from lightstudio.score.diagnostics import at_line
from lightstudio.score.lines import with_minutes_quoted

LARGEST_SCORE = 8 << 20
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|\s#\s.*""")
_END = r"(?=\s*(?:$|\}|,\s*(?:$|[\w.]+\s*=)))"  # of a value
# Each pattern is tried on the parser's message, a line break, and the line from its last "="
# before the error. The line has lost its comment and all that was in quotes.
_HINTS = {
    r"twice.*\n\s*\[(shot|layer|text|effect)\]": r"write [[\1]], in double brackets, each time",
    r"(overwrite|twice).*\n": "this is set twice: remove one, or start a new [[shot]] above it",
    r"immutable.*\n": "a table in { } cannot be added to later: put this key inside those braces",
    r"^(Unescaped|Invalid hex|Escaped)": (
        "a backslash in double quotes is an escape: write / or use single quotes"
    ),
    r"\n\{\\rtf": "it is rich text: save the score as plain text",
    r"\n```": "remove this line of backticks",
    r"\n(= *|= *['\"].*)?[\u2018-\u201e\xab\xbb]": 'use straight quotes ("), not curly ones',
    r"^((Illegal|Found invalid) character '\\n'|Expected \"'\"|Unterminated string)": (
        "a quote is not closed on this line"
    ),
    r"\n.*([\xa0\u202f\u200b]|[\u2212\u2013]\d)": (
        "retype its spaces and dashes, which are typographic ones"
    ),
    r"\n\s*[\w.]+\s*:": "write = between a key and its value",
    r"\n.*\S\s*;\s*$": "remove the ; at its end",
    r"\n(.*\s)?(//|;)": "a comment starts with #",
    r"\n=\s*\(": "a list goes in square brackets",
    rf"(?i)\n=\s*(true|yes|on){_END}": "write true, in small letters",
    rf"(?i)\n=\s*(false|no|off){_END}": "write false, in small letters",
    rf"\n=\s*[-+]?(\d*[., ][\d, ]*\d|\d+\.|0[\d.]+){_END}": "write a number as 0.5 or 300_000",
    rf"^(?!Unclosed array).*\n=\s*([^\s\"'[{{].*?){_END}": r'put this value in quotes: "\1"',
    r"^Unclosed": "look for a missing comma or bracket, here or just before",
}


def read_score(path: Path) -> str:
    return read_text(path, LARGEST_SCORE).lstrip("\ufeff")


def parse_tables(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomli.loads(with_minutes_quoted(text))
    except tomli.TOMLDecodeError as error:
        # The parser seeks an unclosed ' to the end of the text.
        place = error.doc.rindex("'") if error.msg == 'Expected "\'"' else error.pos
        before = error.doc[:place].split("\n")
        line = error.doc.split("\n")[len(before) - 1]
        hint = _hint(error.msg, line[max(before[-1].rfind("="), 0) :][:200])
        message = f"this is not valid TOML: {hint or f'{error.msg} at column {error.colno}'}"
        raise InputError(at_line(path, text.split("\n"), len(before), message)) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: this is not valid TOML: {error}") from None


def _hint(message: str, part: str) -> str | None:
    bare = _STRING_OR_COMMENT.sub(lambda found: '""' if found[1] else "", part)
    for pattern, hint in _HINTS.items():
        if found := re.search(pattern, f"{message}\n{bare}"):
            return found.expand(hint)
    return None
