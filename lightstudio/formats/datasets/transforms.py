"""transforms.json, as nerfstudio, instant-ngp and Blender's exporters write it."""

import json
import logging
import math
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from lightstudio.core.errors import InputError
from lightstudio.core.exact import tan_degrees
from lightstudio.core.files import head_of
from lightstudio.core.records import record
from lightstudio.core.text_files import read_text
from lightstudio.core.vectors import Size, Vector, cross, direction, dot, length, scaled
from lightstudio.formats.datasets.dataset import Dataset, Lens
from lightstudio.formats.datasets.folders import Finder, portable
from lightstudio.formats.datasets.lenses import lens_of, parameters_of
from lightstudio.formats.datasets.listing import (
    LARGEST,
    ListedPhoto,
    StartingPoints,
    dataset_of,
    some_of,
)
from lightstudio.formats.datasets.point_cloud import read_point_cloud

log = logging.getLogger(__name__)

_MOST_BYTES = 256 << 20
# instant-ngp has a key for each lens that is not a perspective one.
_OTHER_LENSES = {
    "is_fisheye": "OPENCV_FISHEYE",
    "ftheta_p1": "F-theta fisheye",
    "latlong": "EQUIRECTANGULAR",
    "equirectangular": "EQUIRECTANGULAR",
    "orthographic": "orthographic",
}


@record
class _Fields:
    """A JSON object, without its nulls. A frame's has the keys of the whole file too."""

    values: dict[str, Any]
    location: str

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.location}: {cause}: correct it, or export the dataset again")

    def number(self, key: str, default: float = 0) -> float:
        return self.finite(self.values.get(key, default), key)

    def finite(self, value: Any, key: str) -> float:
        with suppress(TypeError, ValueError):
            if abs(number := float(value)) < LARGEST:  # some scripts quote their numbers
                return number
        raise self.error(f'"{key}" holds something other than a finite number')

    def items(self, key: str) -> list[Any]:
        if not isinstance(items := self.values.get(key, []), list):
            raise self.error(f'"{key}" is not a list')
        return items

    def path(self, key: str) -> PurePosixPath:
        if not (isinstance(name := self.values.get(key), str) and portable(name).name):
            raise self.error(f'"{key}" does not name a file')
        return portable(name)


def read_transforms(path: Path, longest_side: int) -> Dataset:
    file, files = _read(path), [path]
    frames = _split(file)
    test = path.with_name("transforms_test.json")
    if path.name == "transforms_train.json" and test.is_file():
        frames += [(frame, True) for frame in _frames(_read(test))]
        files.append(test)
    paths = [frame.path("file_path") for frame, _ in frames]
    levels = zip(*(one.parent.parts for one in paths), strict=False)
    shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    listed, masks = [], _masks([frame for frame, _ in frames], path)
    for (frame, is_test), one, mask in zip(frames, paths, masks, strict=True):
        name = str(PurePosixPath(*one.parts[len(shared) :]))
        listed.append(ListedPhoto(name, _lens(frame), *_pose(frame), mask, is_test))
    start = StartingPoints()
    if file.values.get("ply_file_path"):
        cloud = file.path("ply_file_path")
        if found := next(filter(os.path.isfile, _places(path.parent, cloud.parts)), None):
            start, files = read_point_cloud(found), [*files, found]
        else:
            log.warning(f"{path}: {cloud} is missing, so training starts without its points")
    places = [*_places(path.parent, shared), path.parent / "images", path.parent]
    return dataset_of(listed, places, longest_side, start, files)


def _places(folder: Path, parts: tuple[str, ...]) -> list[Path]:
    """A path, and its ever shorter ends. Scripts write paths from wherever they were run."""
    return [folder.joinpath(*parts[n:]) for n in range(len(parts) or 1)]


def _read(path: Path) -> _Fields:
    head_of(path)
    try:
        contents = json.loads(read_text(path, _MOST_BYTES), parse_int=float)
    except json.JSONDecodeError as error:
        raise _Fields({}, f"{path}:{error.lineno}").error("the JSON is damaged") from None
    except RecursionError:
        contents = None
    if not (isinstance(contents, dict) and "frames" in contents):
        raise InputError(f'{path}: this JSON has no "frames" of photos: name a transforms.json')
    return _Fields(_stated(contents), str(path))


def _stated(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _frames(file: _Fields) -> list[_Fields]:
    frames = file.items("frames")
    if not all(isinstance(frame, dict) for frame in frames):
        raise file.error('"frames" holds something other than cameras')
    return [
        _Fields(file.values | _stated(frame), f"{file.location}: frame {number}")
        for number, frame in enumerate(frames, 1)
    ]


def _split(file: _Fields) -> list[tuple[_Fields, bool]]:
    """The frames that are used, and whether each is for scoring, by nerfstudio's lists."""
    train, validation, test = (
        {portable(str(name)) for name in file.items(f"{split}_filenames")}
        for split in ("train", "val", "test")
    )
    frames = []
    for frame in _frames(file):
        name = frame.path("file_path")
        trains = name in train if train else name not in test and name not in validation
        if trains or name in (test or validation):
            frames.append((frame, not trains))
    return frames


def _masks(frames: list[_Fields], path: Path) -> list[Path | None]:
    finder, masks, missing = Finder(), list[Path | None](), []
    for frame in frames:
        mask = None
        if frame.values.get("mask_path"):
            places = _places(path.parent, (named := frame.path("mask_path")).parts)
            # The bare name is not tried, since it could be the photo's too.
            if not (mask := next(filter(None, map(finder.picture, places[:-1] or places)), None)):
                missing.append(str(named))
        masks.append(mask)
    if missing:
        log.warning(f"{path}: these masks are missing, and are left out: {some_of(missing)}")
    return masks


def _pose(frame: _Fields) -> tuple[Vector, tuple[Vector, Vector, Vector]]:
    """The matrix is camera-to-world and row-major, looking along -z with y up."""
    key = "transform_matrix"
    rows = [row if isinstance(row, list) else [row] for row in frame.items(key)]
    matrix = [frame.finite(value, key) for row in rows for value in row]
    if len(matrix) not in (12, 16):
        raise frame.error(f'"{key}" is not a 4x4 matrix')
    if any(abs(value) > 1e-4 for value in matrix[12:15]):
        raise frame.error(f'"{key}" is not written row by row')
    right, up, back, position = ((matrix[n], matrix[n + 4], matrix[n + 8]) for n in range(4))
    # Files round their matrices, and Blender leaves an object's scale in them.
    right, up, back = (scaled(axis, 1 / (length(axis) or 1)) for axis in (right, up, back))
    if dot(right, cross(up, back)) < 0.5:
        raise frame.error(f'"{key}" is singular or mirrored, so it is no rotation')
    right, forward = direction(cross(up, back)), scaled(back, -1)
    return position, (right, cross(forward, right), forward)


def _lens(frame: _Fields) -> Lens | Callable[[Size], Lens]:
    model = str(frame.values.get("camera_model", "OPENCV")).upper()
    model = next((name for key, name in _OTHER_LENSES.items() if frame.values.get(key)), model)
    parameters_of("PINHOLE" if model == "PERSPECTIVE" else model, frame.location)
    listed = zip(
        ("k1", "k2", "k3", "k4", "p1", "p2"), frame.items("distortion_params"), strict=False
    )
    frame = _Fields(frame.values | dict(listed), frame.location)
    # In nerfstudio k4 multiplies the eighth power of the radius. OpenCV's comes with k5 and k6.
    if frame.number("k4") and "k5" not in frame.values and model != "FULL_OPENCV":
        raise InputError(
            f'{frame.location}: a radial term of the eighth power ("k4") cannot be trained on: '
            "calibrate the cameras without it, or export undistorted photos"
        )
    distortion = [frame.number(key) for key in parameters_of("FULL_OPENCV", frame.location)[4:]]

    def at_size(size: tuple[float, float]) -> Lens:
        fx, fy = _focal_length(frame, "x", size[0]), _focal_length(frame, "y", size[1])
        if not (fx or fy):
            raise frame.error('there is no "fl_x" or "camera_angle_x"')
        centre = frame.number("cx", size[0] / 2), frame.number("cy", size[1] / 2)
        values = [fx or fy, fy or fx, *centre, *distortion]
        return lens_of("FULL_OPENCV", size, values, frame.location)

    size = frame.number("w"), frame.number("h")
    return at_size(size) if all(size) else at_size


def _focal_length(frame: _Fields, axis: str, side: float) -> float:
    """0 if none is given."""
    if focal := frame.number(f"fl_{axis}"):
        return focal
    degrees = frame.number(f"{axis}_fov") or frame.number(f"camera_angle_{axis}") * 180 / math.pi
    if degrees and not 1e-6 < degrees < 180:
        raise frame.error(f"a field of view of {degrees:g} degrees is not between 0 and 180")
    return degrees and side / 2 / tan_degrees(degrees / 2)
