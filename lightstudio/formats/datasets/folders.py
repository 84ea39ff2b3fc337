"""Finds a dataset's photos and masks on the disk, whose names may have drifted from its list."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from lightstudio.core.errors import reading
from lightstudio.formats.datasets.headers import read_header

# Among files that differ only in these, the earlier is taken.
PHOTO_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".heic", ".heif", ".webp", ".avif"),
    *(".tif", ".tiff", ".exr", ".bmp", ".ppm", ".pgm"),
)


def entries_of(folder: Path) -> list[Path]:
    """Sorted, and without hidden files. Empty if there is no such folder."""
    with reading(folder):
        found = folder.iterdir() if os.path.isdir(folder) else ()  # noqa: PTH112 (never raises)
        return sorted(path for path in found if not path.name.startswith("."))


def portable(name: str) -> PurePosixPath:
    """A path that may have been written on Windows."""
    return PurePosixPath(name.replace("\\", "/"))


class Finder:
    """Looks pictures up in any case and with any extension. It lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, Path]] = {}

    def picture(self, path: Path) -> Path | None:
        if os.path.isfile(path):  # noqa: PTH113 (never raises)
            return path
        if path.parent not in self._listings:
            self._listings[path.parent] = {one.name.lower(): one for one in entries_of(path.parent)}
        listing, name = self._listings[path.parent], path.name.lower()
        stem = path.stem.lower() if name.endswith(PHOTO_SUFFIXES) else name
        names = [name, *(start + suffix for start in (name, stem) for suffix in PHOTO_SUFFIXES)]
        return next((listing[one] for one in names if one in listing), None)

    def mask(self, folder: Path, name: str) -> Path | None:
        """For a photo in `folder`: in `masks` beside it, which may be reduced as `folder` is."""
        beside = Path(os.path.normpath(folder / ".."))
        places = [beside / f"masks{folder.name[6:]}", beside / "masks"]
        places = [*places, folder / "masks"] if is_images(folder) else [folder / "masks"]
        names = f"{name}.png", name
        return next(filter(None, (self.picture(p / one) for p in places for one in names)), None)

    def folder(self, places: Iterable[Path], names: Sequence[str], enough: float) -> Path | None:
        """The first place that has any of the photos, or a reduced copy such as `images_2`.

        Of those with the most photos, it takes the smallest that has `enough` pixels a side.
        """
        for place in places:
            copy = re.compile(re.escape(place.name) + r"_\d+")
            beside = entries_of(place.parent) if is_images(place) else []
            found = {
                folder: [path for name in names if (path := self.picture(folder / name))]
                for folder in [place, *(one for one in beside if copy.fullmatch(one.name))]
            }
            if most := max(map(len, found.values())):
                whole = [folder for folder in found if len(found[folder]) == most]
                sides = {folder: max(read_header(found[folder][0]).size) for folder in whole}
                needed = min(enough, max(sides.values()))
                return min((one for one in whole if sides[one] >= needed), key=sides.__getitem__)
        return None


def is_images(folder: Path) -> bool:
    return bool(re.fullmatch(r"images(_\d+)?", folder.name, re.IGNORECASE))
