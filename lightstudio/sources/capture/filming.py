"""Decides where a capture is filmed from: round the whole of it, or from a region within it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightstudio.core import exact
from lightstudio.core.vectors import add, cross, direction, middle_of
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud
from lightstudio.native.device import Device
from lightstudio.render.gaussians.region import Aim, Region, pitch_of
from lightstudio.render.gaussians.subject_frame import IDENTITY_FRAME, VIEWPOINT, SubjectFrame
from lightstudio.render.gaussians.view import fit_of
from lightstudio.sources.capture import viewpoints
from lightstudio.sources.capture.default_move import (
    LEEWAYS,
    Choice,
    Trial,
    best_move,
    leeway_of,
)
from lightstudio.sources.capture.enclosure import is_closed, is_surrounded, room_share
from lightstudio.sources.capture.point_clouds import as_gaussians
from lightstudio.sources.capture.proxy import Proxy
from lightstudio.sources.capture.trial_views import Rater, Views

FEWEST = 2048  # Gaussians that could make a place
WIDE = 0.56  # the mean of the tangents of half the two angles of view: 46° high at 16:9
ASPECTS = 9 / 16, 4 / 5, 1, 4 / 3, 16 / 9, 2.4, 3.6
OF_PHOTOS_HEIGHT = 0.9  # few photos show a capture's rim
# What a move from within counts for. Out in the open, it may be only a close-up of an object.
IN_THE_OPEN, IN_A_ROOM, AMONG_PHOTOS = 0.3, 5.0, 3.0
OUTSIDE_A_ROOM = 0.4  # of the merit inside it, which shows that it was photographed from outside
# An object is spared the search if the turn has so many times the quality of a few random views.
GLANCE, HEADROOM = 128, 16
CLEARANCE = 0.05  # of a view's depth
SEEDS, APART, OTHERS = 10, 0.3, 56


def usual_aspect(aspect: float) -> float:
    """The least change in a trial view can lead the search elsewhere, so like shapes share one."""
    return next((usual for usual in ASPECTS if aspect < 1.05 * usual), ASPECTS[-1])


def _rater(proxy: Proxy, whole: SubjectFrame, photos: Sequence[View], aspect: float) -> Rater:
    slope = WIDE / math.sqrt(aspect)
    if not photos:
        return Rater(proxy, slope, aspect, None)
    fov = sorted(photo.fov for photo in photos)[len(photos) // 2]
    positions = np.array([whole.point_from_capture(photo.position) for photo in photos]).T
    forwards = np.array([whole.vector_from_capture(photo.forward) for photo in photos]).T
    slope = min(OF_PHOTOS_HEIGHT * exact.tan_degrees(fov / 2), 1.15 * slope)
    return Rater(proxy, slope, aspect, Views(np.clip(positions, -1e6, 1e6), forwards))


def _round_the_whole(rater: Rater, whole: SubjectFrame) -> Choice:
    """A full turn, unless its photos were all taken from one side."""
    fit = fit_of(whole, rater.aspect)

    def tried(start: Aim) -> Trial:
        trial = Trial.of(start, "arc")
        qualities = rater.rate_whole(Views.of(trial.path))
        return replace(trial, qualities=qualities.tolist())

    trial = tried(Aim(fit.start(), fit.target))
    if not rater.photos:
        return trial.turn()
    return tried(trial.path[trial.qualities.index(max(trial.qualities))]).choice()


def _from_within(rater: Rater, found: viewpoints.Rated) -> Choice:
    seeds = found.aims(found.best(SEEDS, APART))
    if not rater.photos:
        # The search backs up against a wall, since more shows from there.
        seeds = [Aim(add(at, add(target, at, -1), CLEARANCE), target) for at, target in seeds]
    shown = zip(seeds, rater.rate(Views.of(seeds))[1].shown, strict=True)
    subjects = [viewpoints.at_subject(seed, rater.proxy.samples, row) for seed, row in shown]
    subjects += viewpoints.at_common_point(seeds, rater.photos) if rater.photos else []
    return best_move(rater, seeds, subjects)


def _searched(rater: Rater) -> tuple[Rater, viewpoints.Rated, Choice]:
    """A hollow subject fills a view best from inside it. If so, the search is made without it."""
    found = viewpoints.refined(rater, viewpoints.rated(rater, viewpoints.scattered(rater.proxy)))
    choice = _from_within(rater, found)
    centre, size = middle_of(choice.middle), choice.middle.distance
    shell = rater.proxy, centre, 2 * size
    if rater.avoided or not (is_closed(*shell) and is_surrounded(*shell)):
        return rater, found, choice
    *_, outside = other = _searched(replace(rater, avoided=(centre, size)))
    is_roomy = not is_closed(rater.proxy, outside.middle.position, 2 * size)
    is_good = outside.merit > OUTSIDE_A_ROOM * room_share(rater.proxy, centre) * choice.merit
    is_placed = is_surrounded(rater.proxy, outside.middle.position)
    return other if is_roomy and is_good and is_placed else (rater, found, choice)


def _frame_of(
    rater: Rater, whole: SubjectFrame, choice: Choice, others: Sequence[Aim], leeway: float
) -> SubjectFrame:
    x, _, z = choice.middle.forward
    back = whole.vector_to_capture(direction((-x, 0, -z), (0, 0, 1)))
    centre, unit = whole.point_to_capture(choice.middle.target), choice.middle.distance * whole.unit
    axes = cross(whole.up, back), whole.up, back
    frame = SubjectFrame(centre, *axes, unit / VIEWPOINT.eye, whole.sure)
    others = [
        Aim(*(frame.point_from_capture(whole.point_to_capture(at)) for at in aim)) for aim in others
    ]
    pitch = pitch_of(choice.middle.forward)
    fov = 2 * exact.atan_degrees(rater.slope)
    return replace(frame, region=Region(pitch, fov, *choice[2:], leeway, tuple(others)))


def filmed_frame(
    device: Device,
    capture: Gaussians | PointCloud,
    whole: SubjectFrame,
    photos: Sequence[View],
    aspect: float,
) -> SubjectFrame:
    """`whole` frames all of the capture, and is returned if a turn round that is the best move."""
    if whole.region or (len(capture) < FEWEST and not photos):
        return whole
    if isinstance(capture, PointCloud):
        proxy = Proxy.of(device, as_gaussians(capture, whole), IDENTITY_FRAME)
    else:
        proxy = Proxy.of(device, capture, whole)
    rater = _rater(proxy, whole, photos, aspect)
    outside = replace(rater, slope=1 / VIEWPOINT.eye)
    # Always in the same shape of frame, so that a tall film does not make a room an object.
    turn = _round_the_whole(replace(outside, aspect=16 / 9), whole)
    if rater.photos:
        found = viewpoints.rated(rater, rater.photos)
        within, worth = _from_within(rater, found), AMONG_PHOTOS
    else:
        glance = viewpoints.rated(rater, viewpoints.scattered(proxy, GLANCE))
        if HEADROOM * glance.qualities.max() <= turn.merit:
            return whole
        rater, found, within = _searched(rater)
        share = room_share(proxy, within.middle.position)
        worth = IN_THE_OPEN + (IN_A_ROOM - IN_THE_OPEN) * share * share
    if worth * within.merit > turn.merit:
        if within.move in ("arc", "turn"):
            middle, slope = viewpoints.with_headroom(within.middle, rater.slope, proxy.samples)
            within, rater = within._replace(middle=middle), replace(rater, slope=slope)
        others = found.aims(found.best(OTHERS, 2 * APART))
        return _frame_of(rater, whole, within, others, leeway_of(rater, within.middle))
    if turn.move == "turn":
        return whole
    return _frame_of(outside, whole, _round_the_whole(outside, whole), (), LEEWAYS[-1])
