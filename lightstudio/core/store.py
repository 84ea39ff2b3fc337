"""A bounded folder of checksummed files, which any number of processes can share.

An entry is named LABEL.KEY.CHECKSUM.SUFFIX, where the key is a hash in hex. The checksum is in the
name so that other programs can read the file as it is. No locks are needed: an entry appears whole
by a rename, and a file that is open or hard-linked outlives the entry's deletion.
"""

import os
import re
import shutil
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import record

Bytes = NDArray[np.uint8]

ABANDONED_AFTER = 3600  # seconds, for a partly written file
SPARE_DISK = 250_000_000  # bytes that `write` leaves free, since the film needs them more
_PARTIAL = ".partial"
_OWN_NAME = re.compile(
    r"[\w-][\w.-]*\.[0-9a-f]{40,64}\.[0-9a-f]{16}\.\w+"
    # Version 0.1 left these. They are never read, but count towards the bound until evicted.
    r"|lightstudio-[0-9a-f]{64}\.(trace|[0-9a-f]{16}\.partial)"
)


class Entry(NamedTuple):
    last_used: float
    size: int
    path: Path
    is_linked: bool  # from outside the store, so deleting it would free no space
    label: str
    key: str
    checksum: str = ""  # which the names from version 0.1 lack


def _checksum(key: str, parts: Iterable[bytes | memoryview]) -> str:
    """The CRC-32 and the length. The key seeds the CRC, so no entry can pass for another."""
    crc, size = zlib.crc32(key.encode()), 0
    for part in parts:
        crc, size = zlib.crc32(part, crc), size + memoryview(part).nbytes
    return f"{crc:08x}{size % 2**32:08x}"


def _file_checksum(key: str, path: Path) -> str:
    with path.open("rb") as file:
        return _checksum(key, iter(lambda: file.read(1 << 18), b""))


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT and some network shares have no hard links
        shutil.copyfile(source, target)


@record
class Store:
    """`read` and `write` take bytes, and treat any failure as a miss. `fetch` and `add` take files,
    and leave it to the caller to `trim`."""

    folder: Path
    bound: int  # bytes

    def read(self, key: str) -> Bytes | None:
        if (entry := self.index(key).get(key)) and entry.size <= self.bound:
            with suppress(OSError):
                data = np.fromfile(entry.path, np.uint8)
                if _checksum(key, [data.data]) == entry.checksum:
                    with suppress(OSError):  # a read-only cache still serves
                        os.utime(entry.path)
                    return data
        return None

    def write(self, key: str, parts: Sequence[memoryview]) -> None:
        size, partial = sum(part.nbytes for part in parts), self.partial(key, os.urandom(8).hex())
        with suppress(OSError):
            # Entries can show the user's pictures, so the folder is private.
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if size <= min(self.bound, shutil.disk_usage(self.folder).free - SPARE_DISK):
                try:
                    with partial.open("xb") as file:
                        file.writelines(parts)
                    partial.replace(self.folder / f"lightstudio.{key}.{_checksum(key, parts)}.bin")
                finally:
                    partial.unlink(missing_ok=True)
        # The user may keep other files here, and only `fetch` makes links that must be spared.
        self.trim("lightstudio", spare_linked=False)

    def fetch(self, entry: Entry, target: Path) -> bool:
        """Links an entry to `target`. A damaged one is deleted instead, and gives False."""
        with ExitStack() as on_failure:
            on_failure.callback(target.unlink, missing_ok=True)
            _link_or_copy(entry.path, target)
            if _file_checksum(entry.key, target) != entry.checksum:
                entry.path.unlink(missing_ok=True)
                return False
            os.utime(entry.path)
            on_failure.pop_all()
        return True

    def add(self, file: Path, label: str, key: str, suffix: str) -> None:
        """Links a finished file into the store. It must be on the same disk."""
        label = re.sub(r"^\.|[^\w.-]+", "_", label)[:40] or "_"
        _link_or_copy(file, link := file.with_name(f"{file.name}.link"))
        link.replace(self.folder / f"{label}.{key}.{_file_checksum(key, file)}{suffix}")

    def partial(self, key: str, writer: str) -> Path:
        """Where to write an entry before it is whole. `writer` is 16 random hex digits."""
        return self.folder / f"lightstudio.{key}.{writer}{_PARTIAL}"

    def files(self, containing: str = "") -> list[Entry]:
        """The least recently used come first. Whatever else the folder holds is left out."""
        found = []
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                with suppress(OSError):
                    is_wanted = containing in file.name and _OWN_NAME.fullmatch(file.name)
                    if is_wanted and file.is_file(follow_symlinks=False):
                        stat = file.stat()
                        facts = stat.st_mtime, stat.st_size, Path(file), stat.st_nlink > 1
                        found.append(Entry(*facts, *file.name.rsplit(".", 3)[:3]))
        return sorted(found)

    def index(self, containing: str = "") -> dict[str, Entry]:
        """The finished entries, by key."""
        return {one.key: one for one in self.files(containing) if one.path.suffix != _PARTIAL}

    def trim(self, prefix: str = "", spare_linked: bool = True) -> None:
        """Deletes abandoned files, and the least recently used until the rest fit the bound."""
        entries = [entry for entry in self.files() if entry.label.startswith(prefix)]
        long_ago = time.time() - ABANDONED_AFTER
        total = sum(entry.size for entry in entries)
        for entry in entries:
            is_abandoned = entry.path.suffix == _PARTIAL and entry.last_used < long_ago
            is_spared = spare_linked and entry.is_linked
            if (total > self.bound or not self.bound or is_abandoned) and not is_spared:
                with suppress(OSError):
                    entry.path.unlink(missing_ok=True)
                    total -= entry.size
