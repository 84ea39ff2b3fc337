"""PlayCanvas's streamed SOG: a lod-meta.json, and a SOG for each chunk of each level of detail."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.formats.captures import decoding, sog, sog_files
from lightstudio.formats.captures.capture_file import ZIP_START, CaptureFile, open_zip
from lightstudio.formats.captures.decoding import CONVERT_HINT, MOST_ROWS, damaged
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.json_parts import Part, parsed
from lightstudio.formats.captures.sog_layout import (
    META,
    MOST_BY_DEFAULT,
    MOST_LEVELS,
    STREAMED_META,
)

_MOST_INDEX_BYTES = 64 << 20

log = logging.getLogger(__name__)


class _Run(Part):
    """Consecutive Gaussians of one chunk."""

    file: NonNegativeInt
    offset: NonNegativeInt = 0
    count: NonNegativeInt


class _Node(Part):
    children: list["_Node"] = Field([])
    lods: dict[int, _Run] = Field({})  # a node has no Gaussians at a level that it lacks

    def runs(self) -> Iterator[tuple[int, _Run]]:
        yield from self.lods.items()
        for child in self.children:
            yield from child.runs()


class _Version(Part):
    version: int = 1  # the earliest files have none


class _Index(Part):
    levels: int = Field(alias="lodLevels", ge=1, le=MOST_LEVELS)
    filenames: list[str]
    tree: _Node
    environment: str | None = None
    model: str | None = None


@record
class StreamedSog:
    index: CaptureFile
    levels: list[dict[str, list[_Run]]]  # finest first, each with its runs by their chunk's name
    environment: str | None
    model: str | None

    @classmethod
    def open(cls, index: CaptureFile) -> Self:
        path, data = index.path, index.read(_MOST_INDEX_BYTES)
        if (version := parsed(_Version, data, path).version) != 1:
            raise InputError(
                f"{path}: this is streamed SOG version {version}, "
                f"and only 1 can be read: {CONVERT_HINT}"
            )
        fields = parsed(_Index, data, path)
        levels: list[dict[str, list[_Run]]] = [{} for _ in range(fields.levels)]
        for level, run in fields.tree.runs():
            if not (0 <= level < len(levels) and run.file < len(fields.filenames)):
                raise damaged(path, "a node names a level or a file that is not listed")
            if run.count:
                levels[level].setdefault(fields.filenames[run.file], []).append(run)
        if not any(levels):
            decoding.check_count(path, 0)
        return cls(index, levels, fields.environment, fields.model)

    @property
    def counts(self) -> list[int]:
        """Of each level's Gaussians, without the environment."""
        return [sum(run.count for runs in one.values() for run in runs) for one in self.levels]

    def chosen(self, level: int | None) -> int:
        """The default depends on the index alone, so that it is the same on every machine."""
        counts = {number: count for number, count in enumerate(self.counts) if count}
        if level is None:
            fitting = (number for number, count in counts.items() if count <= MOST_BY_DEFAULT)
            return next(fitting, max(counts))
        if level not in counts:
            choices = ", ".join(map(str, counts))
            raise InputError(f"{self.index.path}: it has no level {level}: use one of {choices}")
        return level

    def _chunk_names(self, level: int) -> list[str]:
        return [*self.levels[level], *filter(None, [self.environment])]

    def paths(self, level: int | None) -> tuple[Path, ...]:
        """The index, and the files of that level. A chunk that cannot be read gives its name."""
        paths = [self.index.path]
        for chunk in map(self.index.beside, self._chunk_names(self.chosen(level))):
            paths.append(chunk.path)
            with suppress(InputError, OSError):
                paths += sog_files.sog_paths(chunk.path)
        return tuple(dict.fromkeys(paths))

    def read(self, level: int | None) -> Gaussians:
        path, chosen = self.index.path, self.chosen(level)
        if (count := self.counts[chosen]) > MOST_ROWS:
            raise InputError(
                f"{path}: level {chosen} has {count:,} Gaussians, and the most is {MOST_ROWS:,}: "
                "choose a coarser level, or crop it"
            )
        self._require_chunks(chosen)
        if level is None and any(self.levels[:chosen]):
            log.warning(
                f"{path}: level {chosen} is read, since finer ones have over {MOST_BY_DEFAULT:,} "
                "Gaussians: for more detail give --level, or set `level` in a score"
            )
        parts = [self._read_runs(name, runs) for name, runs in self.levels[chosen].items()]
        if self.environment:
            parts.append(sog.decode(self.index.beside(self.environment), self.model))
        whole = replace(decoding.joined(path, parts), file_format=f"streamed SOG, level {chosen}")
        return decoding.without_invalid_rows(path, whole)

    def _require_chunks(self, level: int) -> None:
        """People often copy only some levels, so the error says which are there."""
        if missing := self._missing(level):
            others = (n for n, chunks in enumerate(self.levels) if chunks and not self._missing(n))
            whole = " or ".join(map(str, others))
            raise InputError(
                f"{self.index.path}: level {level} needs {missing}, which is missing: "
                f"copy the whole folder{f', or choose level {whole}' if whole else ''}"
            )

    def _missing(self, level: int) -> str | None:
        return next((n for n in self._chunk_names(level) if not self.index.has_beside(n)), None)

    def _read_runs(self, name: str, runs: list[_Run]) -> Gaussians:
        chunk = sog.decode(self.index.beside(name), self.model)
        kept = np.zeros(len(chunk), np.bool_)
        for run in runs:
            if run.offset + run.count > len(chunk):
                raise damaged(self.index.path, f"a node points past the end of {name}")
            kept[run.offset : run.offset + run.count] = True
        return chunk if kept.all() else chunk.only(kept)


def index_in(source: CaptureFile) -> CaptureFile | None:
    """The index that this file is, or that this folder or zip holds."""
    path = source.path
    if path.is_dir():
        is_streamed = (path / STREAMED_META).exists() and not (path / META).exists()
        return CaptureFile(path / STREAMED_META) if is_streamed else None
    if (head := source.head()).startswith(ZIP_START):
        with open_zip(source) as archive:
            name = sog_files.outermost(archive, STREAMED_META)
            member = archive.NameToInfo.get(str(name)) if name else None
        return CaptureFile(path / STREAMED_META, member, source) if member else None
    is_renamed = path.suffix.lower() == ".json" and b'"lodLevels"' in head
    return source if path.name == STREAMED_META or is_renamed else None
