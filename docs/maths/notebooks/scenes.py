"""The course's made-up scenes, and the two records that hold Gaussians. Their y axis is up."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

BACKGROUND = np.array([0.05, 0.06, 0.09])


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
