"""Opens a score file, or writes the one-shot score of a bare picture or capture."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.core.text_files import decode_lossy
from lightstudio.formats.captures.sog_layout import FOLDER_METAS
from lightstudio.formats.footage.sequence import PATTERN_HINT, is_pattern, name_of, numbered_files
from lightstudio.score import units
from lightstudio.score.clock import Clock
from lightstudio.score.compile.context import Context
from lightstudio.score.compile.film import compile_score
from lightstudio.score.diagnostics import Diagnostics
from lightstudio.score.overrides import Overrides
from lightstudio.score.syntax import parse_tables, read_score
from lightstudio.score.tables import Score
from lightstudio.score.timeline import Timeline
from lightstudio.score.validation import InvalidTableError, validate
from lightstudio.sources import KINDS, kind_for, whole_score

DRAFT_SHRINK = 2
MOST_ENTRIES = 20_000


def source_file(path: Path) -> Path:
    """An unbundled or streamed SOG may be named by its folder, and a sequence by its pattern."""
    if numbered_files(path):
        return path
    choices = [path / name for name in FOLDER_METAS] if path.is_dir() else [path]
    if not (found := next(filter(Path.is_file, choices), None)):
        is_sequence = is_pattern(path) or path.is_dir()
        fix = PATTERN_HINT if is_sequence else "name a score, a picture, a clip or a capture"
        raise InputError(f"{path}: there is no such file: {fix}")
    return found


def source_name(path: Path) -> str:
    """For the files that are made from it."""
    if numbered_files(path):
        return name_of(path)
    if path.is_dir() or path.name in FOLDER_METAS:
        return (path if path.is_dir() else path.parent).resolve().name or "capture"
    return path.stem


def load_timeline(path: Path, overrides: Overrides | None = None) -> Timeline:
    overrides, path = overrides or Overrides(), source_file(path)
    if is_score(path):
        where = "'s camera" if overrides.up or overrides.cameras else ""
        overrides.refuse_capture_options(path, f"this is a score: set it in the shot{where}")
        overrides.refuse_invert_depth(path)
        diagnostics = Diagnostics(path, read_score(path))
        tables = parse_tables(path, diagnostics.text)
    else:
        diagnostics, tables = Diagnostics(path), kind_for(path).default_score(path, overrides)
    score = _validate(tables, diagnostics)

    size = overrides.size or score.film.size
    film = score.film.model_copy(update={"size": size, "fps": overrides.fps or score.film.fps})
    if overrides.draft:
        size = _halved(size[0]), _halved(size[1])
    thinning = DRAFT_SHRINK * DRAFT_SHRINK if overrides.draft else 1
    score = score.model_copy(update={"film": film})
    context = Context(score, diagnostics, Clock(film.fps), KINDS, overrides, thinning)
    timeline = compile_score(context, size)
    diagnostics.raise_if_any()
    return timeline


def _halved(side: int) -> int:
    return max(units.round_to_even(Fraction(side, DRAFT_SHRINK)), units.SMALLEST_SIDE)


def is_score(path: Path) -> bool:
    """Editors add .txt to a name, so the contents count too."""
    if path.suffix.lower() == ".toml":
        return True
    if numbered_files(path):
        return False
    return bool(re.search(r"(?m)^[ \t]*\[\[shot\]\]", decode_lossy(head_of(path, 1 << 16))))


def _validate(tables: dict[str, Any], diagnostics: Diagnostics) -> Score:
    """Notes each wrong key and goes on without it, so that later checks still find the rest."""
    for name in "shot", "layer", "text", "effect":
        if isinstance(entries := tables.get(name), list) and len(entries) > MOST_ENTRIES:
            raise InputError(
                f"{diagnostics.path}: it has over {MOST_ENTRIES:,} of [[{name}]]: split the film"
            )
    try:
        return validate(whole_score(), tables)
    except InvalidTableError as invalid:
        diagnostics.add_invalid(invalid.mistakes, whole_score())
        for mistake in invalid.mistakes:
            _drop_setting(tables, mistake.key)
    try:
        return validate(whole_score(), tables)
    except InvalidTableError:
        raise diagnostics.as_error() from None


def _drop_setting(tables: dict[str, Any], key: tuple[str | int, ...]) -> None:
    match key:
        case ("markers", name, *_):
            tables["markers"][name] = 0  # it keeps its name, so that its uses are no mistakes
        case ("shot" | "layer" | "text" | "effect" as entries, index, name, *_):
            tables[entries][index].pop(name, None)
        case ("shot", *_):
            pass  # with a whole shot wrong, there is no timeline to check
        case ("text" | "layer" as entries, index):
            tables[entries][index] = {"text": "?"}
        case ("effect", index):
            tables["effect"][index] = {"use": "grain"}
        case (str(table), name, *_):
            tables[table].pop(name, None)
        case (str(name),):
            tables.pop(name, None)
