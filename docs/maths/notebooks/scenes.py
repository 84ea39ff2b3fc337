"""The course's made-up scenes, and the two records that hold Gaussians. Their y axis is up."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

BACKGROUND = np.array([0.05, 0.06, 0.09])
EYE, TARGET = (1.3, 2.5, 4.6), (0, 0.78, 0)  # of the usual view of the knot, which is 36° high
CLOSE_EYE, CLOSE_TARGET = (-0.3, 2.4, 2.5), (0.05, 0.55, 0)  # of a close view, which is 30° high
SUN = np.array([-0.36, 0.8, 0.48])
GOLDEN = (5**0.5 - 1) / 2
# Round the knot: coral, amber, green, blue and violet.
PALETTE = np.array([(255, 84, 96), (255, 190, 60), (50, 210, 160), (60, 140, 255), (190, 100, 250)])


class _Rows:
    def __len__(self) -> int:
        return len(self.means)

    def only(self, chosen: np.ndarray | slice | list[int]) -> Self:
        """The Gaussians that an index or a mask picks, in that order."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[chosen] for k, v in arrays.items() if v is not None})


@dataclass(frozen=True)
class Scene(_Rows):
    """Gaussians in space, with a row for each."""

    means: np.ndarray  # (n, 3)
    scales: np.ndarray  # (n, 3): standard deviations, and not their logarithms
    quaternions: np.ndarray  # (n, 4): w, x, y, z, of any length
    opacities: np.ndarray  # (n,): from 0 to 1
    colours: np.ndarray  # (n, 3)
    harmonics: np.ndarray | None = None  # (n, 1, 4, 9 or 16, 3), which take the colours' place


@dataclass(frozen=True)
class Splats(_Rows):
    """Gaussians on the image, with a row for each."""

    means: np.ndarray  # (n, 2), in pixels
    covariances: np.ndarray  # (n, 2, 2), in px², with any dilation already added
    depths: np.ndarray  # (n,)
    opacities: np.ndarray  # (n,)
    colours: np.ndarray  # (n, 3)


def jumble(count: int, degree: int | None = None, seed: int = 0) -> Scene:
    """Needles, discs and balls of every colour, within a few units of the origin."""
    random = np.random.default_rng(seed)
    return Scene(
        means=random.normal(0, 1, (count, 3)),
        scales=np.exp(random.normal(-2.3, 0.7, (count, 3))),
        quaternions=random.normal(0, 2, (count, 4)),
        opacities=random.uniform(0.1, 0.99, count),
        colours=random.uniform(0, 1, (count, 3)),
        harmonics=None if degree is None else random.normal(0, 0.5, (count, (degree + 1) ** 2, 3)),
    )


def haze(count: int) -> Scene:
    """Faint grey balls, scattered where the sample tree stands."""
    means = np.random.default_rng(0).uniform((-0.7, 0, -0.7), (0.7, 1.2, 0.7), (count, 3))
    return joined(*(ball(mean, 0.06, (0.5, 0.5, 0.5), 0.3) for mean in means))


def knot() -> Scene:
    """A trefoil knot on a tiled floor, made of flat Gaussians that lie in their surfaces."""
    means, frames, scales, colours = map(np.concatenate, zip(_tube(), _floor(), strict=True))
    return Scene(means, scales, _quaternions(frames), np.full(len(means), 0.9), colours)


def glossy_colours(directions: np.ndarray) -> np.ndarray:
    """The colours of the knot if its tube were polished, as (..., n, 3). The directions are unit
    vectors from the camera: (..., n, 3) for one to each Gaussian, or (..., 1, 3) for one to all."""
    tube, floor = _tube(), _floor()
    normals, matt = np.vstack([tube[1], floor[1]])[..., 2], np.vstack([tube[3], floor[3]])
    polish = np.arange(len(matt))[:, None] < len(tube[3])
    mirrored = 2 * (normals @ SUN)[:, None] * normals - SUN
    highlight = np.exp(-6 * (1 + np.einsum("...i,...i", directions, mirrored)))
    return matt * (1 - 0.2 * polish) + 0.85 * polish * highlight[..., None]


def polished(scene: Scene, eye: np.ndarray) -> Scene:
    """The knot with its true glossy colours, as they are from one place."""
    return replace(scene, colours=glossy_colours(_unit(scene.means - eye)))


def eye_at(degrees: float, height: float = EYE[1]) -> tuple[float, float, float]:
    """A place on the circle round the knot that passes through EYE."""
    angle, radius = np.arctan2(EYE[0], EYE[2]) + np.radians(degrees), np.hypot(EYE[0], EYE[2])
    return radius * np.sin(angle), height, radius * np.cos(angle)


def sphere_points(count: int) -> np.ndarray:
    """Unit vectors that are spread evenly over all directions."""
    z, angles = 1 - (2 * np.arange(count) + 1) / count, 2 * np.pi * GOLDEN * np.arange(count)
    radii = np.sqrt(1 - z * z)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), z])


def ball(mean, scale: float, colour=(1, 1, 1), opacity: float = 0.99) -> Scene:
    return single(mean, (scale,) * 3, (1, 0, 0, 0), colour, opacity)


def single(mean, scales, quaternion, colour=(1, 1, 1), opacity: float = 0.99) -> Scene:
    return Scene(*(np.array([one], float) for one in (mean, scales, quaternion, opacity, colour)))


def joined(*parts: Scene) -> Scene:
    names = "means", "scales", "quaternions", "opacities", "colours"
    return Scene(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _trefoil(shares: np.ndarray) -> np.ndarray:
    t = 2 * np.pi * shares
    x, y = np.sin(t) + 2 * np.sin(2 * t), 2 * np.cos(2 * t) - np.cos(t)
    return np.column_stack([0.34 * x, 0.34 * y + 0.9, -0.3 * np.sin(3 * t)])


def _tube(count: int = 4000, radius: float = 0.16):
    """Means, frames whose columns are each Gaussian's axes, scales and colours."""
    fine = np.linspace(0, 1, 2001)
    lengths = np.r_[0, np.linalg.norm(np.diff(_trefoil(fine), axis=0), axis=1).cumsum()]
    way = (np.arange(count) + 0.5) / count
    shares = np.interp(way * lengths[-1], lengths, fine)
    along = _unit(_trefoil(shares + 1e-4) - _trefoil(shares - 1e-4))
    side = _unit(np.cross(along, (0, 0, 1)))
    angles = 2 * np.pi * GOLDEN * np.arange(count)[:, None]
    normals = np.cos(angles) * side + np.sin(angles) * np.cross(along, side)
    frames = np.stack([along, np.cross(normals, along), normals], axis=2)
    stops = np.arange(len(PALETTE)) / len(PALETTE)
    paint = np.column_stack([np.interp(way, stops, one, period=1) for one in PALETTE.T / 255])
    lit = 0.3 + 0.7 * (0.5 + 0.5 * normals @ SUN) ** 1.2
    scales = np.tile((0.045, 0.028, 0.003), (count, 1))
    return _trefoil(shares) + radius * normals, frames, scales, paint * lit[:, None]


def _floor(count: int = 2000, radius: float = 1.7):
    """The same for a disc of square tiles, with the knot's soft shadow."""
    step = radius * np.sqrt(np.pi / count)
    cells = np.mgrid[-30:30, -30:30].reshape(2, -1).T
    cells = cells[np.argsort(((cells + 0.5) ** 2).sum(axis=1), kind="stable")[:count]]
    means = np.insert((cells + 0.5) * step, 1, 0, axis=1)
    offsets = _trefoil(np.arange(150) / 150) - means[:, None]
    misses = (offsets**2).sum(axis=2) - (offsets @ SUN) ** 2
    shadow = 1 - 0.6 * np.exp(-((misses.min(axis=1) / 0.04) ** 1.5).clip(0, 50))
    fade = np.clip(3.5 * (1 - np.linalg.norm(means, axis=1) / radius), 0, 1)
    tiles = np.array([(0.2, 0.23, 0.33), (0.6, 0.62, 0.7)])[(cells // 5).sum(axis=1) % 2]
    colours = BACKGROUND + (tiles - BACKGROUND) * (shadow * fade)[:, None]
    frames = np.tile(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), (count, 1, 1))
    return means, frames, np.tile((0.6 * step, 0.6 * step, 0.003), (count, 1)), colours


def _quaternions(frames: np.ndarray) -> np.ndarray:
    """Each row of `products` is the quaternion times one of its own parts. The largest is used."""
    (a, b, c), (d, e, f), (g, h, i) = frames.transpose(1, 2, 0)
    products = np.array(
        [
            [1 + a + e + i, h - f, c - g, d - b],
            [h - f, 1 + a - e - i, b + d, c + g],
            [c - g, b + d, 1 - a + e - i, f + h],
            [d - b, c + g, f + h, 1 - a - e + i],
        ]
    )
    return _unit(products[products.diagonal().argmax(axis=1), :, np.arange(len(frames))])
