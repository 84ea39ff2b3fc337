"""A COLMAP project: a sparse model, and a folder of photos near it."""

import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Vector, add
from lightstudio.formats.datasets import colmap_files
from lightstudio.formats.datasets.colmap_files import EXPORT_AGAIN, ImageRecord
from lightstudio.formats.datasets.dataset import Dataset, Lens
from lightstudio.formats.datasets.folders import entries_of, portable
from lightstudio.formats.datasets.listing import LARGEST, ListedPhoto, StartingPoints, dataset_of
from lightstudio.formats.datasets.point_cloud import read_point_cloud

log = logging.getLogger(__name__)

_LEVELS_ABOVE = 3  # from colmap/sparse/0 to the project


def models_in(folder: Path) -> list[Path]:
    """The folder itself if it is a model, or else its numbered folders that are."""
    numbered = [path for path in entries_of(folder) if path.name.isdecimal()]
    return [folder] if _is_model(folder) else list(filter(_is_model, numbered))


def _is_model(folder: Path) -> bool:
    # Other programs also leave a cameras.txt or an images.txt among photos.
    found = [path for stem in ("cameras", "images", "points3D") if (path := _file(folder, stem))]
    return len(found) > 1 or any(path.suffix == ".bin" for path in found)


def _file(model: Path, stem: str) -> Path | None:
    names = (one + suffix for suffix in (".bin", ".txt") for one in (stem, stem.lower()))
    return next((model / name for name in names if (model / name).is_file()), None)


def _required(model: Path, stem: str) -> Path:
    if not (path := _file(model, stem)):
        raise InputError(f"{model}: the model has no {stem}.bin or {stem}.txt: {EXPORT_AGAIN}")
    return path


def read_colmap(models: Sequence[Path], longest_side: int) -> Dataset:
    """Reads the model with the most photos."""
    images = {model: colmap_files.read_images(_required(model, "images")) for model in models}
    model = max(models, key=lambda model: len(images[model]))
    if len(models) > 1:
        log.warning(
            f"{model.parent} holds {len(models)} separate models, so only the largest is used: "
            f"{model}, with {len(images[model]):,} photos"
        )
    files = [_required(model, "images"), _required(model, "cameras")]
    lenses = colmap_files.read_cameras(files[1])
    listed = [_listed(image, lenses, files[0]) for image in images[model]]
    start = StartingPoints()
    if points := _file(model, "points3D"):
        start, files = colmap_files.read_points(points), [*files, points]
    elif (points := model / "points3D.ply").is_file():
        start, files = read_point_cloud(points), [*files, points]
    return dataset_of(listed, _places(model), longest_side, start, files)


def _places(model: Path) -> list[Path]:
    """Where the photos may be, starting from the folder above `sparse`."""
    near = [Path(os.path.normpath(model / ("../" * n))) for n in range(_LEVELS_ABOVE + 1)]
    names = [folder.resolve().name for folder in near]
    depth = 2 if names[0].isdecimal() else 1
    projects = [near[depth], *near[:depth]]
    if names[depth] == "colmap":
        projects.insert(1, near[depth + 1])
    return [*(project / "images" for project in projects), *projects]


def _listed(image: ImageRecord, lenses: dict[int, Lens], path: Path) -> ListedPhoto:
    if image.camera not in lenses:
        raise InputError(
            f"{path}: {image.name} has camera {image.camera}, which the model lacks: {EXPORT_AGAIN}"
        )
    w, x, y, z, *translation = image.pose
    norm = w * w + x * x + y * y + z * z
    if not (all(abs(value) < LARGEST for value in image.pose) and norm > 1 / LARGEST):
        raise InputError(f"{path}: {image.name} has no valid rotation and position: {EXPORT_AGAIN}")
    w, x, y, z = (value / math.sqrt(norm) for value in (w, x, y, z))
    axes = (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )
    position: Vector = 0, 0, 0
    for axis, distance in zip(axes, translation, strict=True):
        position = add(position, axis, -distance)
    return ListedPhoto(str(portable(image.name)), lenses[image.camera], position, axes)
