"""Drops the Gaussians that add least to a set of views, and measures what that costs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.exact import GOLDEN, RADIAN
from lightstudio.core.vectors import Size, add
from lightstudio.formats.captures.cameras import View as SavedView
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native.device import Device
from lightstudio.render.camera_pose import posed
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.region import UP, Aim, Region
from lightstudio.render.gaussians.subject_frame import VIEWPOINT, SubjectFrame
from lightstudio.render.gaussians.view import View, fit_of, looking
from lightstudio.score.moves import Pose
from lightstudio.sources.capture.subject import NEAR_TURN

SIZE = 1080, 1080
VIEWS, HELD_OUT = 112, 8  # one view in this many is kept for measuring the result
LOWEST, HIGHEST = -25, 70  # degrees above the subject
WIDEST = 1.9  # times the height of a place's view
NEAR_MARGIN = 1.1  # times the field of view of a capture's one photograph
GOLDEN_ANGLE = 137.50776405003785
# Of two Gaussians that cover for each other, each alone looks needless. Rounds avoid dropping both.
ROUNDS = 4


class Views(NamedTuple):
    views: list[View]
    size: Size

    @property
    def judging(self) -> list[View]:
        return self.views[HELD_OUT // 2 :: HELD_OUT]

    @property
    def ranking(self) -> list[View]:
        return [view for index, view in enumerate(self.views) if index % HELD_OUT != HELD_OUT // 2]


def _size_for(aspect: float) -> Size:
    return min(max(round(SIZE[1] * aspect), 16), 4 * SIZE[1]), SIZE[1]


def _views_near(photograph: SavedView, frame: SubjectFrame) -> Views:
    """A spiral out from the one view that the capture was made from."""
    start = frame.point_from_capture(photograph.position)
    up = frame.vector_from_capture(photograph.up)
    wider = NEAR_MARGIN + 2 * max(map(abs, photograph.shift)) / min(photograph.aspect, 1)
    fov = 2 * exact.atan_degrees(wider * exact.tan_degrees(photograph.fov / 2))
    size, views = _size_for(photograph.aspect), []
    for index in range(VIEWS):
        reach, turn = NEAR_TURN * photograph.fov * math.sqrt(index / VIEWS), index * GOLDEN_ANGLE
        pose = Pose(reach * exact.cos_degrees(turn), reach * exact.sin_degrees(turn))
        views.append(looking(posed(start, (0, 0, 0), up, pose, 0)[0], (0, 0, 0), up, fov, size))
    return Views(views, size)


def _views_within(region: Region, frame: SubjectFrame) -> Views:
    """All along the default move and to each side of it, and then the place's other views."""
    middle, aims, count = Aim(fit_of(frame, 1).start(), (0, 0, 0)), [], VIEWS - len(region.others)
    for index in range(count):
        share, turn = (index + 0.5) / count, index * GOLDEN_ANGLE
        position, target = region.along(middle, Pose(turn=360 * share, sway=2 * share - 1))
        aside = region.leeway / RADIAN * (index * GOLDEN % 1)
        pose = Pose(aside * exact.cos_degrees(turn), aside * exact.sin_degrees(turn))
        aims.append(Aim(posed(position, target, UP, pose, 0)[0], target))
    # Square and as wide as the film, so that a tall film's views are covered too.
    fov = 2 * exact.atan_degrees(WIDEST * exact.tan_degrees(region.fov / 2))
    return Views([looking(*aim, UP, fov, SIZE) for aim in (*aims, *region.others)], SIZE)


def views_around(frame: SubjectFrame) -> Views:
    if frame.photograph:
        return _views_near(frame.photograph, frame)
    if frame.region:
        return _views_within(frame.region, frame)
    views = []
    for index in range(VIEWS):
        fit = fit_of(frame, 1, LOWEST + (HIGHEST - LOWEST) * (index + 0.5) / VIEWS)
        start = fit.start(index * GOLDEN_ANGLE - fit.yaw)
        views.append(looking(start, fit.target, UP, VIEWPOINT.fov, SIZE))
    return Views(views, SIZE)


def views_from(photos: Sequence[SavedView], frame: SubjectFrame) -> Views:
    size, views = _size_for(photos[0].aspect), []
    for view in photos:
        start = frame.point_from_capture(view.position)
        target = add(start, frame.vector_from_capture(view.forward))
        views.append(looking(start, target, frame.vector_from_capture(view.up), view.fov, size))
    return Views(views, size)


def prune(
    device: Device,
    gaussians: Gaussians,
    frame: SubjectFrame,
    views: Views,
    count: int,
    on_round: Callable[[], None] = lambda: None,
) -> Gaussians:
    """The `count` that matter most, in their old order."""
    surplus = len(gaussians) - count
    for turn in range(1, ROUNDS + 1):
        # The rounds shrink, since the last choices are the hardest.
        left = (ROUNDS - turn) * (ROUNDS - turn)
        dropped = len(gaussians) - count - surplus * left // (ROUNDS * ROUNDS)
        if dropped:
            uploaded = DeviceGaussians.upload(device, gaussians, frame)
            pixels, errors = uploaded.importance(views.ranking, views.size)
            kept = np.ones(len(gaussians), bool)
            kept[np.lexsort((pixels, errors))[:dropped]] = False
            del uploaded
            gaussians = gaussians.only(kept)
        on_round()
    return gaussians


def pictures_of(
    device: Device, gaussians: Gaussians, frame: SubjectFrame, views: Sequence[View], size: Size
) -> list[NDArray[np.uint8]]:
    """On black, in 8-bit sRGB."""
    uploaded = DeviceGaussians.upload(device, gaussians, frame)
    images = (np.moveaxis(uploaded.render(view, size)[:3], 0, 2) for view in views)
    return [np.rint(255 * image.clip(0, 1)).astype(np.uint8) for image in images]


def psnr_between(old: Sequence[NDArray[np.uint8]], new: Sequence[NDArray[np.uint8]]) -> float:
    """In decibels, over the pixels that either has lit: an empty background would flatter it."""
    error = count = 0
    for a, b in zip(old, new, strict=True):
        steps = (a.astype(np.int64) - b)[(a | b).any(axis=2)]
        error, count = error + int((steps * steps).sum()), count + steps.size
    return 10 * exact.log2(255 * 255 * count / error) / exact.log2(10) if error else math.inf
