"""Finds the directions along which Gaussians line up. Built places have more upright edges and
level surfaces than any others, so the vertical is usually the strongest of these."""

from typing import Self

import numpy as np

from lightstudio.core.exact import cos_degrees
from lightstudio.core.exact_arrays import total
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector, direction
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.sources.capture.sampling import from_own_axes, sample_of
from lightstudio.sources.capture.up_sample import Floats, along

_SAMPLE, _SEEDS, _MOST_LINES = 4096, 192, 3
_WITHIN, _APART = cos_degrees(9), cos_degrees(40)


@identity_record
class Lines:
    """The long axes of needles and the normals of discs, weighted by how pronounced they are."""

    directions: Floats
    weights: Floats

    @classmethod
    def of(cls, gaussians: Gaussians) -> Self:
        chosen, opacities = sample_of(gaussians, _SAMPLE)
        logs = np.clip(gaussians.log_scale[:, chosen].astype(np.float64), -40, 40)
        axes = (np.eye(3)[:, own] for own in (logs.argmin(axis=0), logs.argmax(axis=0)))
        directions = np.hstack([from_own_axes(gaussians, chosen, axis) for axis in axes])
        weights = np.minimum(np.diff(np.sort(logs, axis=0), axis=0), 2) * opacities
        # A file with no rotations lines up with its own axes, whatever it shows.
        weights *= np.count_nonzero(gaussians.rotation[:, chosen], axis=0) > 1
        return cls(directions, weights.ravel() / (total(weights) + 1))

    def _closeness(self, line: Vector) -> Floats:
        cosines = along(self.directions, line)
        beyond = np.maximum(np.abs(cosines) - _WITHIN, 0)
        return np.asarray(np.sign(cosines) * beyond / (1 - _WITHIN))

    def concentration(self, line: Vector) -> float:
        """How many times more of them follow it than would by chance."""
        return total(np.abs(self._closeness(line)) * self.weights) * 2 / (1 - _WITHIN)

    def strongest(self) -> list[Vector]:
        picks = np.argsort(-self.weights, kind="stable")[: len(self.weights) // 2]
        seeds = self.directions[:, picks[:: 1 + len(picks) // _SEEDS]]
        counts = np.array([self.concentration((x, y, z)) for x, y, z in seeds.T.tolist()])
        found: list[Vector] = []
        while len(found) < _MOST_LINES and counts.any():
            x, y, z = seeds[:, np.argmax(counts)].tolist()
            line = x, y, z
            counts[np.abs(along(seeds, line)) > _APART] = 0
            for _ in range(8):  # mean shift
                x, y, z = map(total, self.directions * (self._closeness(line) * self.weights))
                line = direction((x, y, z), line)
            found.append(line)
        return found
