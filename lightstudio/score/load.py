"""Opens a score file, or writes the one-shot score of a bare picture."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, TypeVar

import tomli
from pydantic import ValidationError

from lightstudio.errors import InputError, reason
from lightstudio.score import units
from lightstudio.score.compile.film import compile_score
from lightstudio.score.mistakes import Mistakes, at_line
from lightstudio.score.model import Score
from lightstudio.score.timeline import Timeline

Parsed = TypeVar("Parsed")

DRAFT_SHRINK = 2


@dataclass(frozen=True)
class Overrides:
    """What a caller may change without editing the score."""

    size: units.Size | None = None
    fps: Fraction | None = None
    draft: bool = False

    @classmethod
    def parse(cls, size: object, fps: object, draft: bool) -> Self:
        return cls(_option(units.parse_size, size), _option(units.parse_fps, fps), draft)


def _option(parse: Callable[[object], Parsed], value: object) -> Parsed | None:
    try:
        return None if value is None else parse(value)
    except ValueError as error:
        raise InputError(str(error)) from None


def load_timeline(path: Path, overrides: Overrides | None = None) -> Timeline:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file: name a score, a picture or a traced file")
    text = _read_text(path) if path.suffix.lower() == ".toml" else None
    tables = {"shot": [{"source": path.name}]} if text is None else _parse_toml(path, text)
    mistakes = Mistakes(path, text or "")
    score = _validate(tables, mistakes)

    overrides = overrides or Overrides()
    size = overrides.size or score.film.size
    film = score.film.model_copy(update={"size": size, "fps": overrides.fps or score.film.fps})
    if overrides.draft:
        size = _halved(size[0]), _halved(size[1])
    thinning = DRAFT_SHRINK * DRAFT_SHRINK if overrides.draft else 1
    timeline = compile_score(score.model_copy(update={"film": film}), size, thinning, mistakes)
    mistakes.raise_if_any()
    return timeline


def _halved(side: int) -> int:
    return max(units.round_to_even(Fraction(side, DRAFT_SHRINK)), units.SMALLEST_SIDE)


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {reason(error)}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text: save the score as UTF-8") from None


def _parse_toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        excerpt = text.split("\n")[error.lineno - 1]
        message = f"this is not valid TOML: {error.msg} at column {error.colno}"
        raise InputError(at_line(path, error.lineno, excerpt, message)) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: this is not valid TOML: {error}") from None


def _validate(tables: dict[str, Any], mistakes: Mistakes) -> Score:
    """Notes each wrong key and goes on without it, so that later checks still find the rest."""
    try:
        return Score.model_validate(tables)
    except ValidationError as invalid:
        mistakes.add_invalid(invalid)
        for error in invalid.errors():
            _drop_setting(tables, error["loc"])
    try:
        return Score.model_validate(tables)
    except ValidationError:
        raise mistakes.as_error() from None


def _drop_setting(tables: dict[str, Any], key: tuple[str | int, ...]) -> None:
    match key:
        case ("markers", name, *_):
            tables["markers"][name] = 0  # it keeps its name, so that its uses are no mistakes
        case ("shot" | "text" as entries, index, name, *_):
            tables[entries][index].pop(name, None)
        case ("shot", *_):
            pass  # with a whole shot wrong, there is no timeline to check
        case ("text", index):
            tables["text"][index] = {"text": "?"}
        case (str(table), name, *_):
            tables[table].pop(name, None)
        case (str(name),):
            tables.pop(name, None)
