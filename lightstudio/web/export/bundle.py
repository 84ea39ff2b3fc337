"""Joins the player's modules and shaders into one plain script.

A plain script, unlike a module, also runs in a page that is opened from disk.
"""

import json
import re
from pathlib import Path

PLAYER = Path(__file__).with_name("player")
BANNER = "/* The lightstudio player. MIT licence. */"

_IMPORT = re.compile(r'^import (?:\{[^}]*\}|(\w+)) from "\./([\w.]+)";\n', re.MULTILINE)
_COMMENT_LINES = re.compile(r"^\s*(?://.*|/\*\*(?s:.*?)\*/)\n", re.MULTILINE)


def _read(name: str) -> str:
    text = _COMMENT_LINES.sub("", (PLAYER / name).read_text("utf-8"))
    return re.sub(r"\n\s+", "\n", text)


def _joined(name: str, taken: set[str]) -> str:
    """A default import is a file's text. All modules share one scope, so their names differ."""

    def inlined(found: re.Match[str]) -> str:
        if found[2] in taken:
            return ""
        taken.add(found[2])
        if found[1]:
            return f"const {found[1]} = {json.dumps(_read(found[2]))};\n"
        return _joined(found[2], taken)

    return _IMPORT.sub(inlined, re.sub(r"(?m)^export ", "", _read(name)))


def player_script() -> str:
    return f'{BANNER}\n(() => {{\n"use strict";\n{_joined("element.js", set())}}})();\n'
