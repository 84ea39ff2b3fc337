"""Collects a score's mistakes, so that all of them are reported at once, each with its line."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from lightstudio.core.errors import InputError, suggest
from lightstudio.score.keys import Table
from lightstudio.score.lines import KeyPath, Lines
from lightstudio.score.shapes import ListOf, NamesOf, Shape, TableOf
from lightstudio.score.transitions import TRANSITIONS
from lightstudio.score.units import show
from lightstudio.score.validation import Mistake

log = logging.getLogger(__name__)

_HOMES: dict[KeyPath, str] = {
    ("film",): "under [film]",
    ("shot",): "under [[shot]]",
    ("look",): "under [look], or in a shot's look = { ... }",
    ("shot", "camera"): "in a shot's camera = { ... }",
    ("look", "light"): "in a look's light = { ... }",
    ("music",): "under [music]",
    (): "at the top of the score, above the first table",
    ("layer",): "under [[layer]]",
    ("text",): "under [[text]]",
    ("effect",): "under [[effect]]",
    ("shot", "transition"): "in a shot's transition = { ... }",
    ("shot", "react"): "in a shot's react = { ... }",
}
_NOT_A_LIST: dict[KeyPath, str] = {
    ("shot",): 'a score needs at least one [[shot]], in double brackets, with source = "photo.png"',
    ("layer",): 'a layer goes under [[layer]], in double brackets, with source = "logo.svg"',
    ("text",): 'a title goes under [[text]], in double brackets, with text = "..."',
    ("effect",): 'an effect goes under [[effect]], in double brackets, with use = "trail"',
}
# What editors and compositors call the keys of a shot or a layer.
_OTHER_NAMES = {
    "end": "give it a duration",
    "alpha": "give a layer an opacity",
    "z": "give a layer an order",
    **dict.fromkeys(("x", "y"), "write position = [x, y]"),
    **dict.fromkeys(("rotation", "rotate"), "write camera.roll, in degrees"),
}
_EXAMPLES = {
    "camera": 'camera = { move = "orbit" }',
    "look": 'look = { style = "photo" }',
    "light": "light = { strength = 2 }",
    "inputs": "inputs = { amount = 2 }",
    "music": 'music = { audio = "song.wav" }',
}
_EXPECTED = {"no table": "a table", "no list": "a list", "empty": "at least one entry"}


class Diagnostics:
    def __init__(self, path: Path, text: str = "") -> None:
        self.path, self.text = path, text
        self._found: dict[tuple[KeyPath, str], None] = {}
        self._holding: set[KeyPath] = set()  # each wrong key, and the tables around it
        self._concerned: set[str | int] = set()

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)

    def add(self, key: KeyPath, message: str) -> None:
        self._found[key, message] = None
        self._holding.update(key[:depth] for depth in range(len(key) + 1))
        self._concerned.update(key[:3])

    def warn(self, key: KeyPath, message: str) -> None:
        log.warning(f"{self.path}:{self._lines.of(key)}: {message}")

    def has(self, key: KeyPath) -> bool:
        return key in self._holding

    def concern(self, *names: str) -> bool:
        """Whether a key with one of these names is wrong, which leaves later checks unsure."""
        return not self._concerned.isdisjoint(names)

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Files a wrong value or file under a key, and goes on after the block."""
        try:
            yield
        except (ValueError, InputError) as error:
            self.add(key, str(error))

    def add_invalid(self, mistakes: list[Mistake], score: type[Table]) -> None:
        for mistake in mistakes:
            self.add(mistake.key, _explain(mistake, score))

    def as_error(self) -> InputError:
        lines = self.text.split("\n")
        found = sorted((self._lines.of(key) or 0, message) for key, message in self._found)
        return InputError("\n".join(at_line(self.path, lines, *one) for one in found))

    def raise_if_any(self) -> None:
        if self._found:
            raise self.as_error()


def at_line(path: Path, lines: list[str], number: int, message: str) -> str:
    """With that line as an excerpt. Number 0 stands for the whole file."""
    if not number:
        return f"{path}: {message}"
    return f"{path}:{number}: {message}\n    {lines[number - 1].strip()[:200]}"


def _explain(mistake: Mistake, score: type[Table]) -> str:
    path, kind, written, detail = mistake
    if kind == "wrong value":
        is_animated = isinstance(written, dict) and ("from" in written or "keys" in written)
        if is_animated and "a table" in detail:
            return f'"{path[-1]}" cannot be animated here: give it one value'
        return detail
    if kind == "unknown":
        return _explain_unknown(path, score)
    if path in _NOT_A_LIST:
        return _NOT_A_LIST[path]
    if kind == "too long":
        return f'"{path[-1]}" can have at most {detail} entries: remove some'
    if kind == "missing":
        return f'"{path[-1]}" is missing: add it here'
    expected, name = _EXPECTED[kind], [part for part in path if isinstance(part, str)][-1]
    fix = f": write {_EXAMPLES[name]}" if expected == "a table" and name in _EXAMPLES else ""
    return f'"{name}" should be {expected}, found {show(written)}{fix}'


def _explain_unknown(path: KeyPath, score: type[Table]) -> str:
    name = str(path[-1])
    fix = suggest(name, _keys_of(score, path[:-1]))
    match path:
        case ("camera" | "transition" | "react",):
            return f'unknown table "{name}": it belongs to a shot, so write [shot.{name}]'
        case ("shot" | "layer", _, _) if name in TRANSITIONS:
            fix = f'write transition = "{name}", or exit = "{name}"'
        case ("shot" | "layer", _, _) if name in _OTHER_NAMES:
            fix = _OTHER_NAMES[name]
        case ("effect", _, _):
            fix = fix if fix.endswith("?") else f"write it as inputs = {{ {name} = ... }}"
        case _:
            homes = (home for table, home in _HOMES.items() if name in _keys_of(score, table))
            fix = next((f"it belongs {home}" for home in homes), fix)
    return f'unknown key "{name}": {fix}'


def _keys_of(score: type[Table], path: KeyPath) -> list[str]:
    shape: Shape = TableOf(score)
    for name in path:
        if isinstance(shape, ListOf) and isinstance(name, str):
            shape = shape.entry  # a path may leave its numbers out
        if isinstance(shape, TableOf):
            shape = shape.shape_of(str(name))
        elif isinstance(shape, ListOf | NamesOf):
            shape = shape.entry
    shape = shape.entry if isinstance(shape, ListOf) else shape
    assert isinstance(shape, TableOf)
    return [key.alias or name for name, key in shape.table.model_fields.items()]
