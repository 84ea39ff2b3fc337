"""The pinhole cameras that training sees its photos through, once they are undistorted."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact import atan_degrees
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector, add, scaled
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.datasets.dataset import Lens, PosedPhoto
from lightstudio.native import abi

ZOOM_STEP, MOST_ZOOM = 0.002, 2
BORDER_SAMPLES = 33
# Anticlockwise, which bring that direction of a photo to its top.
QUARTER_TURNS = {(0, -1): 0, (1, 0): 1, (0, 1): 2, (-1, 0): 3}

Rows = NDArray[np.float64]


@record
class TrainingView:
    name: str
    lens: Lens  # with no distortion
    position: Vector
    axes: tuple[Vector, Vector, Vector]

    @classmethod
    def of(cls, photo: PosedPhoto, longest_side: int, origin: Vector) -> Self:
        lens = resized(photo.lens, fitted_size(photo.lens.size, longest_side))
        zoom = _least_zoom(lens, photo)
        pinhole = Lens(lens.size, lens.fx * zoom, lens.fy * zoom, lens.cx, lens.cy)
        return cls(photo.name, pinhole, add(photo.position, origin, -1), photo.axes)

    def pinhole(self, near: float, factor: int = 1) -> abi.Pinhole:
        """With `factor` pixels each way taken as one, and those left over dropped."""
        lens, (right, down, forward) = self.lens, self.axes
        camera = abi.Pinhole(position=self.position, right=right, down=down, forward=forward)
        camera.fx, camera.fy, camera.cx, camera.cy = (n / factor for n in intrinsics_of(lens))
        camera.width, camera.height = (side // factor for side in lens.size)
        camera.near = near
        return camera

    def upright(self, up: tuple[int, int]) -> Self:
        lens, (right, down, forward) = self.lens, self.axes
        for _ in range(QUARTER_TURNS[up]):
            lens = Lens(lens.size[::-1], lens.fy, lens.fx, lens.cy, lens.size[0] - lens.cx)
            right, down = down, scaled(right, -1)
        return replace(self, lens=lens, axes=(right, down, forward))

    def as_photo(self) -> View:
        (width, height), (_, down, forward) = self.lens.size, self.axes
        fov = 2 * atan_degrees(height / 2 / self.lens.fy)
        return View(self.name, self.position, forward, scaled(down, -1), fov, width / height)

    def project(self, rows: Rows) -> tuple[Rows, Rows, Rows]:
        """Rows of x, y and z give u and v, from 0 to 1 across the photo, and the depth."""
        x, y, z = (row - at for row, at in zip(rows, self.position, strict=True))
        right, down, depth = (x * axis[0] + y * axis[1] + z * axis[2] for axis in self.axes)
        lens, ahead = self.lens, np.maximum(depth, 1e-30)
        u = (right / ahead * lens.fx + lens.cx) / lens.size[0]
        return u, (down / ahead * lens.fy + lens.cy) / lens.size[1], depth

    def unproject(self, u: Rows, v: Rows, depth: Rows) -> Rows:
        lens = self.lens
        x, y = (u * lens.size[0] - lens.cx) / lens.fx, (v * lens.size[1] - lens.cy) / lens.fy
        parts = zip(self.position, *self.axes, strict=True)
        return np.array([at + (x * a + y * b + c) * depth for at, a, b, c in parts])


def intrinsics_of(lens: Lens) -> tuple[float, float, float, float]:
    return lens.fx, lens.fy, lens.cx, lens.cy


def is_distorted(lens: Lens) -> bool:
    return any(lens.radial) or any(lens.tangential)


def fitted_size(size: Size, longest_side: int) -> Size:
    scale = min(longest_side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(lens: Lens, size: Size) -> Lens:
    x, y = size[0] / lens.size[0], size[1] / lens.size[1]
    return replace(lens, size=size, fx=lens.fx * x, fy=lens.fy * y, cx=lens.cx * x, cy=lens.cy * y)


def distances(rows: Rows, origin: Vector | Rows) -> Rows:
    x, y, z = (row - at for row, at in zip(rows, origin, strict=True))
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def _least_zoom(lens: Lens, photo: PosedPhoto) -> float:
    """At which every pixel has a source in the photo."""
    if not is_distorted(lens):
        return 1
    (width, height), k, (p1, p2) = lens.size, lens.radial, lens.tangential
    along, ends = np.arange(BORDER_SAMPLES) / (BORDER_SAMPLES - 1), np.ones(BORDER_SAMPLES)
    columns = np.concatenate([along, along, 0 * ends, ends]) * (width - 1) + 0.5
    rows = np.concatenate([0 * ends, ends, along, along]) * (height - 1) + 0.5
    for step in range(round((MOST_ZOOM - 1) / ZOOM_STEP)):
        zoom = 1 + step * ZOOM_STEP
        x, y = (columns - lens.cx) / (lens.fx * zoom), (rows - lens.cy) / (lens.fy * zoom)
        r2 = x * x + y * y
        above, below = (1 + r2 * (a + r2 * (b + r2 * c)) for a, b, c in (k[:3], k[3:]))
        bend = above / np.maximum(below, 1e-9)
        u = (x * bend + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) * lens.fx + lens.cx
        v = (y * bend + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) * lens.fy + lens.cy
        # A strong barrel folds back on itself, and would show the photo's middle again.
        if ((bend > 0.5) & (u >= 0) & (u <= width) & (v >= 0) & (v <= height)).all():
            return zoom
    raise InputError(
        f"{photo.path}: its lens is too distorted to straighten: check the camera's model, "
        "or undistort the photos first"
    )
