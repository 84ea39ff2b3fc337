"""Access to a capture's bytes, in a file of its own, inside a zip or in memory."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from lightstudio.core.errors import InputError, reason
from lightstudio.core.files import head_of
from lightstudio.core.records import record
from lightstudio.formats.captures.decoding import damaged
from lightstudio.formats.pictures import images

ZIP_START = b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OverflowError, *images.DECODE_ERRORS)
_ENCRYPTED = 1


@record
class CaptureFile:
    path: Path  # for a zip member, the zip's path followed by the member's name
    member: zipfile.ZipInfo | None = None
    archive: "CaptureFile | None" = None  # the zip that holds the member
    data: bytes | None = field(default=None, repr=False)  # of a file that another one embeds

    @property
    def size(self) -> int:
        if self.data is not None:
            return len(self.data)
        return self.member.file_size if self.member else self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.data is not None:
            yield io.BytesIO(self.data)
        elif self.member and self.archive:
            with (
                open_zip(self.archive) as archive,
                open_member(archive, self.member, self.path) as file,
            ):
                yield file
        else:
            with self.path.open("rb") as file:
                yield file

    def head(self) -> bytes:
        if self.member is None and self.data is None:
            return head_of(self.path)
        with self.open() as file:
            return file.read(4096)

    def read(self, most: int) -> bytes:
        self.head()  # refuses what is not a plain file
        with self.open() as file:
            return read_bounded(self.path, file, self.size, most)

    def beside(self, name: str) -> "CaptureFile":
        """A file that this one names, in the same folder or zip."""
        path = path_within(self.path, name)
        if not (self.member and self.archive):
            return CaptureFile(path)
        if member := self._member_beside(name):
            return CaptureFile(path, member, self.archive)
        raise missing_from_zip(path)

    def has_beside(self, name: str) -> bool:
        path = path_within(self.path, name)
        return bool(self._member_beside(name)) if self.member else path.exists()

    def _member_beside(self, name: str) -> zipfile.ZipInfo | None:
        assert self.member
        assert self.archive
        with open_zip(self.archive) as archive:
            try:
                return archive.getinfo(str(PurePosixPath(self.member.filename).parent / name))
            except KeyError:
                return None

    def check_integrity(self) -> None:
        """Reads a zip member to its end, because only then is its checksum tested."""
        if self.member:
            with self.open() as file:
                if sum(map(len, iter(lambda: file.read(1 << 20), b""))) != self.size:
                    raise damaged(self.path, "it is shorter than the zip says")


def path_within(naming: Path, name: str) -> Path:
    """The path of a file that another names, which must be in that one's folder or below it."""
    strictest = PureWindowsPath(name)  # it recognises drives, and both kinds of slash
    if strictest.anchor or not strictest.parts or ".." in strictest.parts or not name.isprintable():
        raise InputError(
            f"{naming}: it names {name!r}, which is not within its folder: "
            "move that file there, and correct the name"
        )
    return naming.parent / name


def missing_from_zip(path: Path) -> InputError:
    return InputError(f"{path}: it is missing from the zip: export it again")


def read_bounded(path: Path, file: IO[bytes], size: int, most: int) -> bytes:
    if size > most:
        raise damaged(path, f"{size:,} bytes are too many for what it should hold")
    return file.read(size)


@contextmanager
def open_zip(source: CaptureFile) -> Iterator[zipfile.ZipFile]:
    with source.open() as file:
        try:
            archive = zipfile.ZipFile(file)
        except ZIP_ERRORS:
            raise damaged(source.path, "it is not a whole zip") from None
        with archive:
            yield archive


@contextmanager
def open_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path
) -> Iterator[IO[bytes]]:
    """`path` is the member's name in error messages."""
    # zipfile does not bound how much the other compression methods inflate.
    usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if not usual or member.flag_bits & _ENCRYPTED:
        raise InputError(
            f"{path}: it has a password, or is packed in an unusual way: "
            "unzip it, and name what comes out"
        )
    try:
        with archive.open(member) as file:
            yield file
    except ZIP_ERRORS as error:
        raise damaged(path, reason(error)) from None


def files_in_zip(source: CaptureFile) -> list[CaptureFile]:
    """Without folders, and without the hidden files that macOS adds."""
    with open_zip(source) as archive:
        named = [(PureWindowsPath(one.filename).name, one) for one in archive.infolist()]
    return [
        CaptureFile(source.path / name, one, source)
        for name, one in named
        if name and not name.startswith(".") and not one.is_dir()
    ]
