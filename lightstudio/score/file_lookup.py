"""Finds the file that a score names, however its path was typed."""

import os
import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from lightstudio.formats.footage.sequence import PATTERN_HINT, is_pattern, numbered_files

_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\b": "\\b", "\f": "\\f", "\x1b": "\\e"}


def _spellings(name: str) -> Iterator[str]:
    yield name
    if name.startswith("file:///"):
        name = unquote(name.removeprefix("file://")).replace("\0", "")
    slashed = os.path.expanduser(name.replace("\\", "/").strip())  # noqa: PTH111
    # WSL keeps Windows' drives under /mnt.
    slashed = re.sub("^([A-Za-z]):/", lambda drive: f"/mnt/{drive[1].lower()}/", slashed)
    # macOS stores accents apart from their letters.
    yield from (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))


def find_file(folder: Path, name: str) -> Path | None:
    """It may be the pattern of a sequence."""
    if "\0" in name:
        return None
    paths = (folder / one for one in _spellings(name))
    return next((path for path in paths if os.path.isfile(path) or numbered_files(path)), None)  # noqa: PTH113


def why_not_found(folder: Path, name: str, seek_alike: bool = True) -> str:
    if escape := next((_ESCAPES[letter] for letter in name if letter in _ESCAPES), None):
        return f"in double quotes, {escape} in this path is an escape: write / or use single quotes"
    if "\0" in name or re.match(r"(?!file:///)\w{2,}://", name):
        return f"{name!r} is not a file on this machine: save it beside the score, and name that"
    path = folder / (spelling := list(_spellings(name))[1])
    try:
        if path.is_dir():
            return f"{path} is a folder: name a file in it, or a sequence such as %04d.png"
        files = path.parent.iterdir() if seek_alike else ()
        siblings = {file.name.lower(): file.name for file in files}
    except (OSError, ValueError):
        siblings = {}
    near = get_close_matches(path.name.lower(), siblings, n=1, cutoff=0.8)
    rule = "check the path" if Path(spelling).is_absolute() else "paths start at the score's folder"
    fix = f'did you mean "{siblings[near[0]]}"?' if near else rule
    if is_pattern(path):
        fix = PATTERN_HINT
    return f"there is no file {path}: {fix}"
