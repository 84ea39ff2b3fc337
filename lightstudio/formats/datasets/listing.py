"""Joins the photos that a file of poses lists with those on the disk, and checks that they fit."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.files import natural_order
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector
from lightstudio.formats.datasets.dataset import Dataset, Lens, PosedPhoto
from lightstudio.formats.datasets.folders import Finder, portable
from lightstudio.formats.datasets.headers import Header, read_header, same_shape, turned_size

log = logging.getLogger(__name__)

LARGEST = 1e30  # of any number in a dataset, so that its products stay finite


@record
class ListedPhoto:
    name: str
    lens: Lens | Callable[[Size], Lens]  # some files leave the size to the photo
    position: Vector
    axes: tuple[Vector, Vector, Vector]
    mask: Path | None = None
    is_test: bool = False


class StartingPoints(NamedTuple):
    points: NDArray[np.float64] = np.empty((0, 3))
    colours: NDArray[np.uint8] = np.empty((0, 3), np.uint8)


class _Found(NamedTuple):
    listed: ListedPhoto
    path: Path
    header: Header
    lens: Lens

    def fits(self, orientation: int) -> bool:
        return same_shape(turned_size(self.header.size, orientation), self.lens.size)


def name_order(name: str) -> tuple[object, ...]:
    return natural_order(name), name


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def dataset_of(
    listed: Sequence[ListedPhoto],
    places: Sequence[Path],
    longest_side: int,
    start: StartingPoints,
    files: Sequence[Path],
) -> Dataset:
    """`places` may hold the photos, the likeliest first. The first of `files` lists them."""
    finder, names = Finder(), [one.name for one in listed]
    # A focal length in pixels with no size beside it refers to the full photo.
    enough = longest_side if all(isinstance(one.lens, Lens) for one in listed) else LARGEST
    folder = finder.folder(places, names, enough) or places[0]
    found: dict[Path, _Found] = {}
    missing = []
    for entry in sorted(listed, key=lambda one: one.is_test):  # a photo in both lists is no test
        if not (path := finder.picture(folder / entry.name)):
            missing.append(entry.name)
        elif path not in found:
            header = read_header(path)
            lens = entry.lens if isinstance(entry.lens, Lens) else entry.lens(header.size)
            found[path] = _Found(entry, path, header, lens)
    if all(one.listed.is_test for one in found.values()):
        if not missing:
            raise InputError(f"{files[0]}: it lists no photos to train on: export it again")
        raise InputError(
            f"{files[0]}: its photos ({some_of(missing)}) are not in {folder}: put them there"
        )
    if missing:
        log.warning(
            f"{files[0]}: {len(missing):,} of its {len(listed):,} photos are not in {folder}, "
            f"and are left out: {some_of(sorted(missing, key=name_order))}"
        )
    # COLMAP, nerfstudio and instant-ngp ignore EXIF turns. Other programs apply them, which shows
    # in the shape of a photo on its side, and then goes for the ones that are upside down too.
    is_upright = any(not one.fits(1) for one in found.values())
    training, test = list[PosedPhoto](), list[PosedPhoto]()
    for one in found.values():
        name = str(portable(one.listed.name).with_name(one.path.name))
        orientation = _orientation(one, is_upright, files[0])
        if mask := one.listed.mask or finder.mask(folder, name):
            check_mask(mask, one.header)
        pose = one.listed.position, one.listed.axes
        photo = PosedPhoto(name, one.path, mask, one.lens, *pose, orientation)
        (test if one.listed.is_test else training).append(photo)
    for photos in training, test:
        photos.sort(key=lambda photo: name_order(photo.name))
    read = [path for photo in training + test for path in (photo.path, photo.mask) if path]
    usable = (np.abs(start.points) < LARGEST).all(axis=1)
    points, colours = start.points[usable], start.colours[usable]
    return Dataset(tuple(training), tuple(test), points, colours, (*files, *dict.fromkeys(read)))


def _orientation(photo: _Found, is_upright: bool, source: Path) -> int:
    tag = photo.header.orientation
    for orientation in (tag, 1) if is_upright or photo.header.always_turned else (1, tag):
        if photo.fits(orientation):
            return orientation
    fix = "use the photos that were posed, scaled if you like, but not cropped"
    if photo.fits(6):
        fix = "it has been turned on its side since it was posed, so turn it back"
    raise InputError(
        f"{photo.path}: it is {_shown(photo.header.size)}, which is not the shape of its "
        f"{_shown(photo.lens.size)} camera in {source}: {fix}"
    )


def check_mask(mask: Path, photo: Header) -> None:
    own = read_header(mask)
    size, upright = (turned_size(one.size, one.orientation) for one in (own, photo))
    if not (same_shape(size, upright) or (own.orientation == 1 and same_shape(size, photo.size))):
        raise InputError(
            f"{mask}: it is {_shown(size)}, which is not the shape of its {_shown(upright)} "
            "photo: make the mask from the whole photo"
        )


def _shown(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
