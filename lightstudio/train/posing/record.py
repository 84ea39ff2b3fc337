"""The note in a folder of poses: what it was made from, and that lightstudio may replace it."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lightstudio.core.errors import InputError

RECORD = "lightstudio-poses.json"
_LEFT_BY_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Record(NamedTuple):
    inputs: str  # their digest
    files: list[str]
    unplaced: list[str]  # the warnings about photos


def files_in(folder: Path) -> set[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    kept = (path for path in found if path.name not in _LEFT_BY_BROWSERS)
    return {path.relative_to(folder).as_posix() for path in kept if not path.name.startswith("._")}


def write_record(folder: Path, inputs: str, unplaced: list[str]) -> None:
    record = Record(inputs, sorted(files_in(folder)), unplaced)
    (folder / RECORD).write_text(json.dumps(record._asdict(), indent=1))


def read_record(folder: Path) -> Record | None:
    with suppress(OSError, ValueError, TypeError):
        inputs, files, unplaced = Record(**json.loads((folder / RECORD).read_bytes()))
        return Record(inputs, list(map(str, files)), list(map(str, unplaced)))
    return None


def require_replaceable(folder: Path) -> None:
    record = read_record(folder)
    if os.path.lexists(folder) and not folder.is_dir():
        cause = "this is not a folder"
    elif foreign := files_in(folder) - ({RECORD, *record.files} if record else set()):
        cause = f"it holds {min(foreign)}, which lightstudio did not write"
    else:
        return
    raise InputError(
        f"{folder}: the poses would be kept here, but {cause}: move it, or choose another output"
    )
