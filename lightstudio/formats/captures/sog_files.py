"""A SOG's files: a meta.json of version 1 to 3 and the images that it names, zipped or not."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pydantic import Field

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.core.records import record
from lightstudio.core.text_files import decode_text
from lightstudio.formats.captures.capture_file import (
    ZIP_START,
    CaptureFile,
    missing_from_zip,
    open_member,
    open_zip,
    path_within,
    read_bounded,
)
from lightstudio.formats.captures.decoding import CONVERT_HINT, damaged
from lightstudio.formats.captures.json_parts import Part, parsed
from lightstudio.formats.captures.sog_layout import META
from lightstudio.formats.pictures import images

_MOST_META_BYTES = 8 << 20

_Triple = tuple[float, float, float]


class _Summary(Part):
    version: int = 1  # version 1 has no such field
    means: Any = None


class Means(Part):
    files: tuple[str, str]
    mins: _Triple
    maxs: _Triple
    shape: list[int] = Field([0], min_length=1)  # version 1 keeps its count here


class PlainImage(Part):
    files: tuple[str]


class Coded(Part):
    """Version 1 has a range for each channel, or one for all. Later ones have a codebook."""

    mins: list[float] | float | None = None
    maxs: list[float] | float | None = None
    codebook: Annotated[list[float | None], Field(min_length=1, max_length=256)] | None = None


class CodedImage(Coded, PlainImage):
    pass


class Palette(Coded):
    files: tuple[str, str]  # its entries, and which of them each Gaussian takes
    count: int = Field(1 << 16, ge=1, le=1 << 24)


class Meta(Part):
    version: int = 1
    count: int | None = None
    model: str | None = None
    antialias: bool = False  # what early writers had in place of `model`
    means: Means
    scales: CodedImage
    quats: PlainImage
    sh0: CodedImage
    palette: Palette | None = Field(None, alias="shN")

    @property
    def rows(self) -> int:
        return max(0, self.means.shape[0] if self.count is None else self.count)

    @property
    def names(self) -> list[str]:
        parts = self.means, self.scales, self.quats, self.sh0, self.palette
        return [name for part in parts if part for name in part.files]


@record
class SogFiles:
    meta: Path  # inside a zip, the zip's path followed by the member's name
    archive: zipfile.ZipFile | None = None
    folder_in_archive: str = ""

    def path_of(self, name: str) -> Path:
        return path_within(self.meta, name)

    def read_meta(self) -> Meta:
        text = decode_text(self._read(self.meta, self.meta.name, _MOST_META_BYTES), self.meta)
        summary = parsed(_Summary, text if text.lstrip().startswith("{") else "{}", self.meta)
        if summary.means is None:
            raise InputError(
                f"{self.meta}: this is not the meta.json of a SOG: name the capture itself, "
                "and give a file of cameras with --cameras"
            )
        if not 1 <= summary.version <= 3:
            raise InputError(
                f"{self.meta}: this is SOG version {summary.version}, "
                f"and only 1 to 3 can be read: {CONVERT_HINT}"
            )
        return parsed(Meta, text, self.meta)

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
                return read_bounded(path, file, path.stat().st_size, most)
        try:
            member = self.archive.getinfo(str(PurePosixPath(self.folder_in_archive, name)))
        except KeyError:
            raise missing_from_zip(path) from None
        with open_member(self.archive, member, path) as packed:
            return read_bounded(path, packed, member.file_size, most)


def outermost(archive: zipfile.ZipFile, name: str) -> PurePosixPath | None:
    members = [member for member in map(PurePosixPath, archive.namelist()) if member.name == name]
    return min(members, key=lambda member: len(member.parts), default=None)


def is_bundle(source: CaptureFile, head: bytes) -> bool:
    if head.startswith(ZIP_START):
        with suppress(InputError), open_zip(source) as archive:
            return outermost(archive, META) is not None
    return False


@contextmanager
def opened(source: CaptureFile) -> Iterator[SogFiles]:
    path = source.path
    if path.is_dir():
        yield SogFiles(path / META)
    elif path.suffix.lower() == ".json" and not source.head().startswith(ZIP_START):
        if source.member and source.archive:  # a chunk of a zipped streamed SOG
            with open_zip(source.archive) as archive:
                yield SogFiles(path, archive, str(PurePosixPath(source.member.filename).parent))
        else:
            yield SogFiles(path)
    else:
        with open_zip(source) as archive:
            meta = outermost(archive, META) or PurePosixPath(META)
            yield SogFiles(path / META, archive, str(meta.parent))


def has_meta(source: CaptureFile) -> bool:
    """Whether it holds a SOG's meta.json, and not another program's file of that name."""
    with suppress(InputError), opened(source) as files:
        return bool(files.read_meta())
    return False


def sog_paths(path: Path) -> tuple[Path, ...]:
    with opened(CaptureFile(path)) as files:
        if files.archive:
            return (path,)
        return tuple(dict.fromkeys([files.meta, *map(files.path_of, files.read_meta().names)]))
