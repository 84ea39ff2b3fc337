# %% [markdown]
# # 6. Spherical harmonics

# %% tags=["shared"]
from dataclasses import replace

import numpy as np


def basis(directions):
    x, y, z = np.moveaxis(directions, -1, 0)
    xx, yy, zz = x * x, y * y, z * z
    terms = [
        0.28209479 * np.ones_like(x),  # degree 0
        -0.48860251 * y,  # degree 1
        0.48860251 * z,
        -0.48860251 * x,
        1.09254843 * x * y,  # degree 2
        -1.09254843 * y * z,
        0.31539157 * (2 * zz - xx - yy),
        -1.09254843 * x * z,
        0.54627422 * (xx - yy),
        -0.59004359 * y * (3 * xx - yy),  # degree 3
        2.89061144 * x * y * z,
        -0.45704580 * y * (4 * zz - xx - yy),
        0.37317633 * z * (2 * zz - 3 * xx - 3 * yy),
        -0.45704580 * x * (4 * zz - xx - yy),
        1.44530572 * z * (xx - yy),
        -0.59004359 * x * (xx - 3 * yy),
    ]
    return np.stack(terms, axis=-1)


def colours_towards(directions, harmonics):
    values = basis(directions)[..., : harmonics.shape[-2], None]
    return np.maximum(0.5 + (values * harmonics).sum(axis=-2), 0)


def shade(camera, scene):
    offsets = scene.means - camera.position
    directions = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    return replace(scene, colours=colours_towards(directions, scene.harmonics))
