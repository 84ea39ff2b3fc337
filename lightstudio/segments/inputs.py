"""The files that frames are drawn from, known by their contents and not by their names."""

import hashlib
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from lightstudio.core.errors import reading
from lightstudio.core.files import FileVersions
from lightstudio.core.records import record
from lightstudio.score.timeline import Timeline


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@record
class Input:
    alias: str  # the relative path at which a worker reads it, made from its digest
    digest: str
    path: Path


def _merged(bundles: Iterable[tuple[Path, ...]]) -> list[tuple[Path, ...]]:
    """A file has one alias, so bundles that share one, as two levels of a SOG do, become one."""
    merged: list[tuple[Path, ...]] = []
    for bundle in dict.fromkeys(bundles):
        own = set(bundle)
        sharing = [other for other in merged if not own.isdisjoint(other)]
        merged = [other for other in merged if other not in sharing]
        merged.append(tuple(dict.fromkeys(chain(*sharing, bundle))))
    return merged


class Inputs:
    def __init__(self, timeline: Timeline) -> None:
        self._known: dict[Path, Input] = {}
        self.versions = FileVersions()  # from just before each was hashed
        for bundle in _merged(source.bundle for source in timeline.sources if source.bundle):
            self._add_together(bundle)

    def __getitem__(self, path: Path) -> Input:
        if path not in self._known:
            digest = self._digest(path)
            # Some readers go by the suffix.
            alias = f"{digest}/input{path.suffix.lower()}"
            self._known[path] = Input(alias, digest, path)
        return self._known[path]

    def _add_together(self, files: tuple[Path, ...]) -> None:
        """A SOG or a glTF names other files, so they keep their places beside it."""
        top = os.path.commonpath([path.parent for path in files]) or "."
        names = {path: os.path.relpath(path, top) for path in files}
        digests = {name: self._digest(path) for path, name in names.items()}
        folder = fingerprint(digests)
        for path, name in names.items():
            self._known[path] = Input(f"{folder}/{name}", digests[name], path)

    def _digest(self, path: Path) -> str:
        self.versions.add(path)
        with reading(path):
            return digest_of(path)
