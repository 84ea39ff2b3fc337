# %% [markdown]
# # 4. The EWA projection

# %% tags=["shared"]
import numpy as np
from course import chapter
from scenes import Splats

pinhole, flat, solid = chapter(1), chapter(2), chapter(3)


def jacobian(camera, seen):
    x, y, z = np.moveaxis(seen, -1, 0)
    one, zero = np.ones_like(z), np.zeros_like(z)
    rows = np.array([[one, zero, -x / z], [zero, one, -y / z]]) * camera.focal / z
    return np.moveaxis(rows, (0, 1), (-2, -1))


def clamp_to_view(camera, seen):
    limit = 1.3 * camera.centre / camera.focal * seen[..., 2:]
    return np.concatenate([np.clip(seen[..., :2], -limit, limit), seen[..., 2:]], axis=-1)


def project(camera, scene):
    scene = scene.only(pinhole.to_camera(camera, scene.means)[:, 2] > pinhole.NEAR)
    seen = pinhole.to_camera(camera, scene.means)
    to_image = jacobian(camera, clamp_to_view(camera, seen)) @ camera.axes
    covariances = to_image @ solid.covariance_3d(scene.quaternions, scene.scales) @ to_image.mT
    means = pinhole.to_pixels(camera, seen)
    return Splats(means, flat.dilate(covariances), seen[:, 2], scene.opacities, scene.colours)
