"""The photos of a folder, grouped by the camera that took them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags
from PIL.ExifTags import Base

from lightstudio.core.errors import InputError
from lightstudio.formats.datasets.folders import PHOTO_SUFFIXES, Finder, entries_of
from lightstudio.formats.datasets.headers import exif_of, read_header
from lightstudio.formats.datasets.listing import check_mask, name_order
from lightstudio.formats.pictures.images import open_header
from lightstudio.train.posing.record import RECORD

_FULL_FRAME_DIAGONAL = 43.27  # in millimetres
_MILLIMETRES = {2: 25.4, 3: 10, 4: 1}  # in each EXIF unit of resolution
_CAMERA_TAGS = Base.Make, Base.Model, Base.FocalLength, Base.FocalLengthIn35mmFilm
_NOT_PHOTOS = "masks", "depth", "depths", "__macosx", "@eadir"


class BarePhoto(NamedTuple):
    name: str
    path: Path
    mask: Path | None
    camera: int
    focal_length: float | None  # in diagonals
    # Most of its camera's photos have this EXIF turn. Giving it to all lets them share one lens.
    orientation: int


def find_photos(source: Path) -> list[BarePhoto]:
    """Those in `images` or `input`, or else in the folder itself, or else in its subfolders."""
    for folder in source / "images", source / "input":
        if paths := list(_below(folder)):
            return bare_photos(folder, paths)
    return bare_photos(source, list(filter(_is_photo, entries_of(source))) or list(_below(source)))


def _is_photo(path: Path) -> bool:
    is_sheet = path.name.endswith(".sheet.png")  # of an earlier run in this folder
    return path.suffix.lower() in PHOTO_SUFFIXES and not (is_sheet or path.is_dir())


def _below(folder: Path) -> Iterator[Path]:
    for path in entries_of(folder):
        if _is_photo(path):
            yield path
        elif path.name.lower() not in _NOT_PHOTOS and path.is_dir():
            is_above = folder.resolve().is_relative_to(path.resolve())  # by a link
            yield from () if is_above or (path / RECORD).exists() else _below(path)


def bare_photos(folder: Path, paths: Sequence[Path]) -> list[BarePhoto]:
    finder, photos = Finder(), []
    cameras: dict[tuple[object, ...], int] = {}
    turns = defaultdict[int, Counter[int]](Counter)
    for name in sorted((path.relative_to(folder).as_posix() for path in paths), key=name_order):
        header, tags = read_header(path := folder / name), _tags(path)
        if mask := finder.mask(folder, name):
            check_mask(mask, header)
        model = header.size, *(str(tags.get(tag)) for tag in _CAMERA_TAGS)
        camera = cameras.setdefault(model, len(cameras))
        turns[camera][header.orientation] += 1
        photos.append(BarePhoto(name, path, mask, camera, _focal_length(tags, header.size), 1))
    return [one._replace(orientation=turns[one.camera].most_common(1)[0][0]) for one in photos]


def _tags(path: Path) -> dict[int, Any]:
    with suppress(InputError), open_header(path) as image:
        exif = exif_of(image)
        return dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
    return {}


def _focal_length(tags: dict[int, Any], size: tuple[int, int]) -> float | None:
    def number(tag: int) -> float:
        with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
            return float(tags[tag])
        return 0

    # The sensor's resolution refers to the photo as it was taken, which may since have been scaled.
    taken = max(number(Base.ExifImageWidth), number(Base.ExifImageHeight)) or max(size)
    diagonal = math.sqrt(size[0] * size[0] + size[1] * size[1]) * taken / max(size)
    unit = _MILLIMETRES.get(tags.get(Base.FocalPlaneResolutionUnit, 2), math.inf)
    guesses = (
        number(Base.FocalLengthIn35mmFilm) / _FULL_FRAME_DIAGONAL,
        number(Base.FocalLength) * number(Base.FocalPlaneXResolution) / unit / diagonal,
    )
    return next((guess for guess in guesses if 0.2 < guess < 20), None)
