"""Tells which kind of dataset a path holds, and reads it."""

import logging
from pathlib import Path

from lightstudio.core.errors import reading
from lightstudio.formats.datasets.colmap import models_in, read_colmap
from lightstudio.formats.datasets.dataset import Dataset
from lightstudio.formats.datasets.transforms import read_transforms

log = logging.getLogger(__name__)

_TRANSFORMS = "transforms.json", "transforms_train.json"


def read_dataset(path: Path, longest_side: int) -> Dataset | None:
    """None if there are no poses. It checks each photo's header, and leaves the pixels for later.

    A folder of reduced photos is preferred if they still have `longest_side`.
    """
    with reading(path):
        path.stat()
        if path.is_dir():
            return _read_folder(path, longest_side)
        if path.suffix.lower() == ".json":
            return read_transforms(path, longest_side)
        models = models_in(path.parent) if path.suffix in (".bin", ".txt") else []
        return read_colmap(models, longest_side) if models else None


def _read_folder(folder: Path, longest_side: int) -> Dataset | None:
    transforms = next((folder / name for name in _TRANSFORMS if (folder / name).exists()), None)
    models = models_in(folder / "sparse") or models_in(folder)
    # nerfstudio keeps the model from which it made its transforms.json here.
    if not (models or transforms):
        models = models_in(folder / "colmap" / "sparse")
    if models and transforms:
        log.info(f"{folder} has a COLMAP model, which is used: name {transforms} to use that")
    if models:
        return read_colmap(models, longest_side)
    return read_transforms(transforms, longest_side) if transforms else None
