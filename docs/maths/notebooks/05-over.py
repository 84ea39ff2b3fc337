# %% [markdown]
# # 5. Depth order and the over operator

# %% tags=["shared"]
import numpy as np
from course import chapter
from scenes import BACKGROUND

pinhole, flat, ewa = chapter(1), chapter(2), chapter(4)
MOST_OPACITY, LEAST_TRANSMITTANCE = 0.999, 1e-4


def blend(splats, width, height):
    pixels = pinhole.pixel_centres(width, height)
    colour, transmittance = np.zeros((height, width, 3)), np.ones((height, width))
    for i in np.argsort(splats.depths, kind="stable"):
        splat = splats.means[i], splats.covariances[i], min(splats.opacities[i], MOST_OPACITY)
        box = flat.box_of(*splat)
        reaching = transmittance[box] * (transmittance[box] > LEAST_TRANSMITTANCE)
        weight = flat.alpha_at(pixels[box], *splat) * reaching
        colour[box] += weight[..., None] * splats.colours[i]
        transmittance[box] -= weight
    return colour, transmittance


def render(camera, scene, background=BACKGROUND):
    colour, transmittance = blend(ewa.project(camera, scene), camera.width, camera.height)
    return colour + transmittance[..., None] * background
