"""Where a SOG keeps things: a meta.json and the images it names, in a folder or in a zip."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from lightstudio.errors import InputError, reason
from lightstudio.media import images
from lightstudio.media.captures.decoding import damaged
from lightstudio.media.files import head_of

META, STREAMED_META = "meta.json", "lod-meta.json"
ZIP_START = b"PK\x03\x04"
_MOST_META_BYTES = 8 << 20
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, OverflowError, *images.DAMAGE)


def streamed(path: Path) -> InputError:
    return InputError(
        f"{path}: a streamed SOG cannot be read: name the meta.json of one of its parts, "
        "or join one level of them into a PLY with splat-transform"
    )


@dataclass(frozen=True)
class SogFiles:
    meta: Path  # within a zip, its path is the zip's and then its own
    archive: zipfile.ZipFile | None = None
    folder_in_archive: str = ""

    def path_of(self, name: str) -> Path:
        strictest = PureWindowsPath(name)  # it knows drives, and both kinds of slash
        if strictest.anchor or ".." in strictest.parts or not name.isprintable():
            raise InputError(
                f"{self.meta}: it names {name!r}, which is not within its folder: "
                "move the image there, and correct the name"
            )
        return self.meta.parent / name

    def read_meta(self) -> bytes:
        return self._read(self.meta, self.meta.name, _MOST_META_BYTES)

    def pixels(self, name: str, least: int, most: int) -> NDArray[np.uint8]:
        """Rows of RGBA as they are stored, with no colour management."""
        path = self.path_of(name)
        data = self._read(path, name, 8 * most)
        with images.decoding(path):
            try:
                image = Image.open(io.BytesIO(data), formats=["WEBP", "PNG"])
            except UnidentifiedImageError:
                raise damaged(path, "it is not a whole WebP or PNG") from None
            if not least <= image.width * image.height <= most:
                size = f"{image.width} by {image.height} pixels"
                raise damaged(path, f"its {size} do not match the count in {self.meta.name}")
            return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))

    def _read(self, path: Path, name: str, most: int) -> bytes:
        if self.archive is None:
            head_of(path)
            with path.open("rb") as file:
                return _bounded(path, file, path.stat().st_size, most)
        try:
            member = self.archive.getinfo(str(PurePosixPath(self.folder_in_archive, name)))
        except KeyError:
            raise InputError(f"{path}: it is missing from the zip: export it again") from None
        # Python unpacks the other methods without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                f"{path}: it is packed in an unusual way: unzip it, and name the folder"
            )
        try:
            with self.archive.open(member) as packed:
                return _bounded(path, packed, member.file_size, most)
        except _ZIP_DAMAGE as error:
            raise damaged(path, reason(error)) from None


def _bounded(path: Path, file: IO[bytes], size: int, most: int) -> bytes:
    if size > most:
        raise damaged(path, f"{size:,} bytes are too many for what it should hold")
    return file.read(size)


def _outermost(archive: zipfile.ZipFile, name: str) -> PurePosixPath | None:
    members = [member for member in map(PurePosixPath, archive.namelist()) if member.name == name]
    return min(members, key=lambda member: len(member.parts), default=None)


def is_bundle(path: Path, head: bytes) -> bool:
    if not head.startswith(ZIP_START):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _outermost(archive, META) is not None
    except _ZIP_DAMAGE:
        return False


def holds_meta(folder: Path) -> bool:
    return any((folder / name).exists() for name in (META, STREAMED_META))


@contextmanager
def opened(path: Path) -> Iterator[SogFiles]:
    if path.is_dir():
        if (path / STREAMED_META).exists() and not (path / META).exists():
            raise streamed(path)
        yield SogFiles(path / META)
    elif path.suffix.lower() == ".json" and not head_of(path).startswith(ZIP_START):
        yield SogFiles(path)
    else:
        try:
            archive = zipfile.ZipFile(path)
        except _ZIP_DAMAGE:
            raise damaged(path, "it is not a whole zip") from None
        with archive:
            if _outermost(archive, STREAMED_META):
                raise streamed(path)
            meta = _outermost(archive, META) or PurePosixPath(META)
            yield SogFiles(path / META, archive, str(meta.parent))
