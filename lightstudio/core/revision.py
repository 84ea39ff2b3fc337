"""Hashes of the package's code, so that no one has to raise a number to invalidate a cache.

All of the code counts, since a list of the files that matter would itself go stale.
"""

import hashlib
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_SOURCE = ".py", ".lua", ".ttf"
_BUILT = ".pyc", ".so", ".bin", ".h"


def _file_stamps() -> dict[str, tuple[int, int]]:
    """The time and size of each file of code, which say only whether it has been touched."""
    # An editable install keeps the built files in a second folder of this subpackage.
    spec, stamps = find_spec("lightstudio.native"), {}
    for top in Path(__file__).parents[1], *((spec and spec.submodule_search_locations) or ()):
        for folder, inner, names in os.walk(top):
            inner[:] = (name for name in inner if name != "__pycache__")
            for name in names:
                # An editor's lock files are hidden, and end like the file that they lock.
                if name.endswith(_SOURCE + _BUILT) and name[0] != ".":
                    status = os.stat(path := f"{folder}/{name}")  # noqa: PTH116
                    stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


try:
    _IMPORTED = _file_stamps()
except OSError:
    _IMPORTED = {}


@cache
def _digest(suffixes: tuple[str, ...]) -> str:
    digests = []
    for path in (name for name in _IMPORTED if name.endswith(suffixes)):
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib doubles the time)
            if path.endswith(_SOURCE):  # Git may check text out with either ending
                digest = hashlib.sha256(file.read().replace(b"\r\n", b"\n"))
            else:
                digest = hashlib.file_digest(file, "sha256")
        digests.append((path.rpartition("/")[2], digest.hexdigest()))
    return hashlib.sha256(repr(sorted(digests)).encode()).hexdigest()


def source_revision() -> str:
    """The same on every machine. It leaves out the built files, for which RENDER_REVISION in the
    Python stands."""
    return _digest(_SOURCE)


def imported_revision() -> str:
    return _digest(_SOURCE + _BUILT)


def code_revision() -> str | None:
    """None once the files have changed under this process, which may then run either version."""
    try:
        digest = imported_revision()
        return digest if _IMPORTED and _file_stamps() == _IMPORTED else None
    except OSError:
        return None
