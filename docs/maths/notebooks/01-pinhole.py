# %% [markdown]
# # 1. A pinhole camera

# %% tags=["shared"]
from dataclasses import dataclass

import numpy as np

NEAR = 0.01


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    axes: np.ndarray  # W, whose rows are right, down and forward
    focal: float  # in pixels
    width: int
    height: int

    @property
    def centre(self):
        return np.array([self.width, self.height]) / 2


def look_at(position, target, fov, width, height, up=(0, 1, 0)):
    forward = np.subtract(target, position)
    right = np.cross(forward, up)
    axes = np.array([right, np.cross(forward, right), forward])
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    focal = height / 2 / np.tan(np.radians(fov) / 2)
    return Camera(np.array(position, float), axes, focal, width, height)


def to_camera(camera, points):
    return (points - camera.position) @ camera.axes.T


def to_pixels(camera, seen):
    return camera.centre + camera.focal * seen[..., :2] / seen[..., 2:]


def pixel_centres(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
