"""Cameras saved by a trainer, in the coordinates of the capture that it exports."""

import json
import math
from pathlib import Path
from typing import Any

from lightstudio.core.errors import InputError
from lightstudio.core.exact import atan_degrees, cos_degrees, sin_degrees
from lightstudio.core.files import head_of, natural_order
from lightstudio.core.records import record
from lightstudio.core.text_files import read_text
from lightstudio.core.vectors import Vector, cross, length

_NAME_A_CAMERA_FILE = "name nerfstudio's camera_path.json or INRIA's cameras.json"
_EXPORT_AGAIN = "export the cameras again"
_LARGEST = 1e30  # so that a product of three stays finite
_MOST_BYTES = 256 << 20


@record
class View:
    name: str
    position: Vector
    forward: Vector
    up: Vector
    fov: float  # vertical, in degrees
    aspect: float
    shift: tuple[float, float] = 0, 0  # of its principal point, right and down in frame heights


@record
class Crop:
    """A box, whose corners are measured from `origin` along `axes`."""

    low: Vector
    high: Vector
    origin: Vector = 0, 0, 0
    axes: tuple[Vector, Vector, Vector] = (1, 0, 0), (0, 1, 0), (0, 0, 1)


@record
class CameraFile:
    views: tuple[View, ...]
    seconds: float | None  # the duration of a path; None for photographs
    crop: Crop | None = None


def read_cameras(path: Path) -> CameraFile:
    contents = _json_in(path)
    if isinstance(contents, list):
        return _inria_cameras(path, contents)
    if isinstance(contents, dict) and "camera_path" in contents:
        return _nerfstudio_path(path, _JsonObject(contents, f"{path}"))
    if isinstance(contents, dict) and "frames" in contents:
        raise InputError(
            f"{path}: this is a transforms.json, whose cameras a trainer may move and scale "
            f"before it makes the capture: {_NAME_A_CAMERA_FILE}"
        )
    raise InputError(f"{path}: this JSON holds no cameras: {_NAME_A_CAMERA_FILE}")


def _json_in(path: Path) -> object:
    # A capture named by mistake may be gigabytes, so its first bytes must be enough to refuse it.
    if head_of(path).lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")[:1] not in b"[{":
        raise InputError(f"{path}: this is not JSON: {_NAME_A_CAMERA_FILE}")
    try:
        return json.loads(read_text(path, _MOST_BYTES), parse_int=float)
    except json.JSONDecodeError as error:
        cause = f"the JSON is damaged or cut short at line {error.lineno}, column {error.colno}"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    raise InputError(f"{path}: {cause}: {_EXPORT_AGAIN}")


@record
class _JsonObject:
    """A JSON object, and its location for error messages."""

    fields: dict[str, Any]
    location: str

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.location}: {cause}: {_EXPORT_AGAIN}")

    def value(self, key: str) -> object:
        if key not in self.fields:
            raise self.error(f'"{key}" is missing')
        return self.fields[key]

    def positive(self, key: str, below: float = _LARGEST) -> float:
        value = self.value(key)
        if not (isinstance(value, float) and 1 / _LARGEST < value < below):
            limit = "" if below == _LARGEST else f" and below {below:g}"
            raise self.error(f'"{key}" is not a finite number above 0{limit}')
        return value

    def numbers(self, key: str, count: int) -> list[float]:
        """Accepts a flat list, or a list of rows."""
        value = self.value(key)
        rows = value if isinstance(value, list) else []
        flat = [item for row in rows for item in (row if isinstance(row, list) else [row])]
        if len(flat) != count or not all(isinstance(n, float) and abs(n) < _LARGEST for n in flat):
            raise self.error(f'"{key}" is not {count} finite numbers')
        return flat


def _entries(path: Path, cameras: object) -> list[_JsonObject]:
    if not isinstance(cameras, list) or not cameras:
        raise InputError(f"{path}: the file lists no cameras: add some, and export it again")
    if not all(isinstance(camera, dict) for camera in cameras):
        raise InputError(
            f"{path}: this is a list of something other than cameras: {_NAME_A_CAMERA_FILE}"
        )
    return [_JsonObject(camera, f"{path}: camera {n}") for n, camera in enumerate(cameras, 1)]


def _nerfstudio_path(path: Path, file: _JsonObject) -> CameraFile:
    """Matrices are camera-to-world and row-major, looking along -z with y up. The viewer has
    already removed its own scale from the positions."""
    lens = file.fields.get("camera_type", "perspective")
    if not isinstance(lens, str) or lens.lower() != "perspective":
        named = f"{lens:.40}" if isinstance(lens, str) else "not named"
        raise InputError(
            f"{path}: the camera type is {named}, and only perspective can be drawn: "
            "choose Perspective in nerfstudio's render panel, and export the path again"
        )
    views = []
    for number, camera in enumerate(_entries(path, file.value("camera_path")), 1):
        matrix = camera.numbers("camera_to_world", 16)
        if any(abs(n) > 1e-4 for n in matrix[12:15]):
            raise camera.error('"camera_to_world" is not written row by row')
        right, up, back, position = (_column(matrix, n, width=4) for n in range(4))
        forward, up = _orthonormal(camera, right, up, back)
        # nerfstudio renders at the file's size, whatever aspect each camera was saved with.
        if "render_width" in file.fields:
            aspect = file.positive("render_width") / file.positive("render_height")
        else:
            aspect = camera.positive("aspect")
        fov = camera.positive("fov", below=180)
        views.append(View(str(number), position, forward, up, fov, aspect))
    return CameraFile(tuple(views), file.positive("seconds"), _crop(file))


def _crop(file: _JsonObject) -> Crop | None:
    """The file gives full side lengths, and rotations in radians about x, then y, then z. The box's
    background colour is ignored, as nerfstudio ignores it for Gaussians."""
    if (fields := file.fields.get("crop")) is None:
        return None
    if not isinstance(fields, dict):
        raise file.error('"crop" is not a box')
    box = _JsonObject({"crop_rot": [0.0] * 3} | fields, file.location)
    x, y, z = box.numbers("crop_center", 3)
    width, depth, height = box.numbers("crop_scale", 3)
    if min(width, depth, height) <= 0:
        raise box.error('a side in "crop_scale" is not above 0')
    axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    for (a, b), radians in zip(((1, 2), (2, 0), (0, 1)), box.numbers("crop_rot", 3), strict=True):
        degrees = radians * 180 / math.pi % 360
        cos, sin = cos_degrees(degrees), sin_degrees(degrees)
        for axis in axes:
            axis[a], axis[b] = cos * axis[a] - sin * axis[b], sin * axis[a] + cos * axis[b]
    first, second, third = ((axis[0], axis[1], axis[2]) for axis in axes)
    high = width / 2, depth / 2, height / 2
    return Crop(_negated(high), high, (x, y, z), (first, second, third))


def _inria_cameras(path: Path, cameras: list[object]) -> CameraFile:
    views = []
    for camera in _entries(path, cameras):
        if not camera.fields.keys() & {"img_name", "rotation", "fy"}:
            raise InputError(f"{path}: these are not a trainer's cameras: {_NAME_A_CAMERA_FILE}")
        views.append(photograph_view(camera.fields, camera.location))
    return CameraFile(tuple(sorted(views, key=lambda view: natural_order(view.name))), None)


def photograph_view(fields: dict[str, Any], location: str = "") -> View:
    """One INRIA camera. Its matrix is camera-to-world and row-major, along +z with y down."""
    camera = _JsonObject(fields, location)
    name = camera.value("img_name")
    if not isinstance(name, str):
        raise camera.error('"img_name" is not text')
    matrix = camera.numbers("rotation", 9)
    right, down, ahead = (_column(matrix, n, width=3) for n in range(3))
    forward, up = _orthonormal(camera, right, _negated(down), _negated(ahead))
    x, y, z = camera.numbers("position", 3)
    height = camera.positive("height")
    fov = 2 * atan_degrees(height / (2 * camera.positive("fy")))
    if fov >= 180:
        raise camera.error('"fy" is too small to be a focal length in pixels')
    return View(name, (x, y, z), forward, up, fov, camera.positive("width") / height)


def _orthonormal(
    camera: _JsonObject, right: Vector, up: Vector, back: Vector
) -> tuple[Vector, Vector]:
    """Unit forward and up vectors at a right angle. Files round their matrices, and Blender leaves
    an object's scale in them."""
    right, up, back = _normalised(right), _normalised(up), _normalised(back)
    true_right = cross(up, back)
    if math.fsum(a * b for a, b in zip(right, true_right, strict=True)) < 1e-3:
        raise camera.error("its matrix is singular or mirrored, so it is no rotation")
    return _negated(back), _normalised(cross(back, true_right))


def _column(matrix: list[float], n: int, width: int) -> Vector:
    return matrix[n], matrix[n + width], matrix[n + 2 * width]


def _negated(a: Vector) -> Vector:
    return 0 - a[0], 0 - a[1], 0 - a[2]  # a plain minus would make -0.0


def _normalised(a: Vector) -> Vector:
    """A zero vector stays zero."""
    size = length(a)
    return (a[0] / size, a[1] / size, a[2] / size) if size > 1 / _LARGEST else (0, 0, 0)
