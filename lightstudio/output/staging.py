"""Outputs are written under a hidden name and moved into place when whole, so a failure leaves no
partial file and spares an earlier one."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from lightstudio.errors import InputError, OutputError, reason

# Another machine's lock may not show on a shared disk, so each sweeps only its own.
_PREFIX = f".lightstudio-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"


def require_not_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise InputError(f"{path}: this would overwrite an input: choose another name")


@contextmanager
def writing(path: Path, elsewhere: str = "choose another place") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "free some space, or write to another disk" if full else elsewhere
        if error.errno in (errno.EEXIST, errno.ENOTDIR):
            fix = f"a file stands where its folder would be, so {elsewhere}"
        raise OutputError(f"{path}: cannot be written: {reason(error)}: {fix}") from None


def _hold(folder: Path) -> int:
    """The system frees the lock of a process that dies, however it does."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _sweep(target: Path) -> None:
    """Removes what killed commands left. A new and empty folder may be about to be locked."""
    for folder in target.glob(f"{_PREFIX}{'?' * 8}"):
        with suppress(OSError):
            if any(folder.iterdir()) or folder.stat().st_mtime < time.time() - 60:
                os.close(_hold(folder))
                shutil.rmtree(folder)


class StagedFolder:
    """Files put in `path` move to the target folder if the block ends well, and vanish if not."""

    def __init__(self, target: Path, shown_as: Path | None = None) -> None:
        self._target, self._shown_as = target, shown_as or target
        self._made: list[Path] = []
        self._lock: int | None = None

    def __enter__(self) -> Self:
        with writing(self._shown_as):
            self._made = [
                path for path in (self._target, *self._target.parents) if not path.exists()
            ]
            self._target.mkdir(parents=True, exist_ok=True)
            _sweep(self._target)
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=self._target)).absolute()
        # A disk with no locks refuses the sweep's too.
        with suppress(OSError):
            self._lock = _hold(self.path)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                with writing(self._shown_as):
                    try:
                        self._move_into_place()
                    finally:
                        # Stopping half way, at a Ctrl-C, would mix old files with new ones.
                        self._move_into_place()
        finally:
            shutil.rmtree(self.path, ignore_errors=True)
            if self._lock is not None:
                os.close(self._lock)
            for folder in self._made:
                with suppress(OSError):
                    folder.rmdir()

    def _move_into_place(self) -> None:
        # A listing streams, however many stills there are, but may skip a file while others leave.
        moved = True
        while moved:
            moved = False
            with os.scandir(self.path) as files:
                for file in files:
                    Path(file).replace(self._target / file.name)
                    moved = True

    def write(self, name: str, data: bytes) -> None:
        with writing(self._target / name):
            (self.path / name).write_bytes(data)

    def append(self, name: str, data: bytes) -> None:
        with writing(self._target / name), (self.path / name).open("ab") as file:
            file.write(data)


class StagedFile(StagedFolder):
    def __init__(self, target: Path) -> None:
        # Moving a file into place would replace a device or a pipe, not write to it.
        if target.exists() and not target.is_file():
            raise InputError(f"{target}: this is not a plain file: name one to write")
        real = Path(os.path.realpath(target)) if target.is_symlink() else target
        super().__init__(real.parent, target)
        self._name = real.name

    @property
    def file(self) -> Path:
        return self.path / self._name

    def write_bytes(self, data: bytes) -> None:
        self.write(self._name, data)


def staged_output(path: Path, suffix: str, inputs: Iterable[Path] = ()) -> StagedFile:
    if path.suffix.lower() != suffix:
        raise InputError(f"{path}: this is written as a {suffix} file: end its name with {suffix}")
    require_not_input([path], inputs)
    return StagedFile(path)
