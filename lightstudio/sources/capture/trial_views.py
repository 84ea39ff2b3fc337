"""The one rule that rates a view of a capture."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from lightstudio.core.exact_arrays import quantile
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector
from lightstudio.render.gaussians.region import Aim
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.sources.capture.proxy import Measures, Proxy

# At this share of its depth from any photo, a view's quality is halved. The next is for a view of
# the whole, in radians round it.
NEAR_A_PHOTO, BESIDE_A_PHOTO = 0.22, 0.45
FULLNESS = 0.3  # what the framing of a whole capture counts for
TURN_AS_DISTANCE = 0.35  # for a radian
AHEAD_SLOPE, STEP_MARGIN, MOST_BLOCKED = 0.15, 1.25, 0.25


class Views(NamedTuple):
    positions: Rows
    forwards: Rows

    @classmethod
    def of(cls, aims: Sequence[Aim]) -> Self:
        positions, targets = np.array(aims, np.float64).reshape(-1, 2, 3).transpose(1, 2, 0)
        return cls(positions, unit_rows(targets - positions))


def unit_rows(rows: Rows) -> Rows:
    return np.asarray(rows / (lengths(rows) + 1e-300))


def _squared(values: Rows) -> Rows:
    return values * values


def _soundness(seen: Measures) -> Rows:
    """What every good view has, however it is framed: much of the capture's detail, sharp and
    fine, with little in front of it."""
    some = seen.fine * seen.unhidden * np.sqrt(seen.detail)
    return np.asarray(seen.sharp * some * np.sqrt(some) * _squared(_squared(seen.clear)))


def _gaps(views: Views, photos: Views, depths: Rows) -> Rows:
    """From each view to each photo."""
    moved, turned = (
        lengths(a[:, :, None] - b[:, None]) for a, b in zip(views, photos, strict=True)
    )
    return moved / depths[:, None] + TURN_AS_DISTANCE * turned


def _near_photos(quality: Rows, gaps: Rows) -> Rows:
    """Photos are better evidence than trial views, which then count for half as much."""
    return np.asarray(np.sqrt(quality) / (1 + _squared(_squared(gaps))))


@identity_record
class Rater:
    proxy: Proxy
    slope: float  # the tangent of half the vertical angle of view
    aspect: float
    photos: Views | None
    avoided: tuple[Vector, float] | None = None  # a ball that no camera may be in

    def rate(self, views: Views) -> tuple[Rows, Measures]:
        """A view from within must also be full, about level, and like a photo. With no photos to
        go by, that means near enough to its detail."""
        seen = self.proxy.measure(*views, self.slope, self.aspect)
        level = 1 - _squared(views.forwards[1])
        quality = _soundness(seen) * _squared(_squared(seen.covered) * level)
        if self.avoided:
            centre, radius = self.avoided
            quality *= lengths(views.positions - np.array(centre)[:, None]) > radius
        if not self.photos:
            return quality * seen.resolved * np.sqrt(seen.resolved), seen
        gaps = _gaps(views, self.photos, seen.depth).min(axis=1)
        return _near_photos(quality * _squared(_squared(seen.clear)), gaps / self._tolerance), seen

    @cached_property
    def _tolerance(self) -> float:
        """Where photos are few, the views between them are the best that there are."""
        assert self.photos
        depths = self.proxy.measure(*self.photos, self.slope, self.aspect).depth
        spacings = np.sort(_gaps(self.photos, self.photos, depths))[:, min(len(depths) - 1, 1)]
        return min(max(quantile(spacings), NEAR_A_PHOTO), BESIDE_A_PHOTO)

    def rate_whole(self, views: Views) -> Rows:
        """Of views that hold the whole capture, where an empty pixel is no hole."""
        quality = FULLNESS * _soundness(self.proxy.measure(*views, self.slope, self.aspect))
        if self.photos:
            level = np.array([[1], [0], [1]])
            own, theirs = (unit_rows(one.forwards * level) for one in (views, self.photos))
            gaps = lengths(own[:, :, None] - theirs[:, None]).min(axis=1)
            quality = _near_photos(quality, gaps / BESIDE_A_PHOTO)
        return quality

    def are_open(self, steps: Sequence[Aim]) -> list[bool]:
        """Whether a camera can go from each position to its target, through no surface."""
        reach = [STEP_MARGIN * step.distance for step in steps]
        seen = self.proxy.measure(*Views.of(steps), AHEAD_SLOPE, 1, reach)
        return [blocked < MOST_BLOCKED for blocked in seen.blocked.tolist()]


def steps_of(path: Sequence[Aim]) -> list[Aim]:
    return [Aim(old.position, new.position) for old, new in pairwise(path)]
