"""How large a picture or words are in the frame, and where, through the whole of a shot's move."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from lightstudio.core import exact
from lightstudio.core.vectors import Place, Size, add, dot
from lightstudio.render.camera_pose import lens_shift, posed, square_on
from lightstudio.render.composition import Box, Span, composition_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Framing
from lightstudio.score.moves import Pose

LIT_FILL = 0.84  # of the frame, for a subject with backdrop all round it
WORDS_FILL = 0.94  # of the frame, which no move takes words past
BLEED = 1.03  # a scene is this much larger than the frame
# Of the picture's half, how much stays where its own border cuts the subject already.
CUT_SIDE_KEPT, CUT_TOP_KEPT, CUT_BOTTOM_KEPT, SCENE_BOTTOM_KEPT = 0.88, 0.94, 0.88, 0.7
SCENE_TOP_KEPT = 0.86
NEARLY_FILLED = 0.85  # a scene that cannot come this close to filling the frame stays whole
STANDING = 0.85  # of the frame's height, which a picture needs to stand on its bottom
CLOSEST = 1.7  # times the size that shows all of the picture
MOST_GROWTH = 1.35  # a move that enlarges the subject more than this is meant to crop it
SUBJECT_FRINGE = 1.2  # its whole width, over that of its bright part
NEAREST_FOCUS = 0.1
MIN_REACH = 0.25  # of the picture's half-height, which even a wild move leaves in a cover


class Fitted(NamedTuple):
    scale: float  # pixels per unit of the picture's plane
    centre: Place = (0, 0)  # the place on that plane which the frame centres on
    overscan: float = 1  # a further zoom, about the picture's middle


def held_zoom(pose: Pose) -> float:
    """How far a place's offset from the frame's centre grows. In a dolly-zoom, it holds."""
    return exact.exp2(pose.zoom + pose.closer * (pose.zoom * pose.closer < 0))


def _corners_in(subject: Subject, box: Box, depths: Iterable[float], pose: Pose) -> Iterator[Place]:
    """Where that pose shows them on the picture's plane. x and y both run from low to high."""
    view = subject.sample.viewpoint
    pose, target = square_on(pose, subject), (0, 0, view.subject_z)
    position, right, down, forward = axes = posed((0, 0, view.eye), target, (0, 1, 0), pose, 0)
    focal, (slid_x, slid_y) = view.eye * exact.exp2(pose.zoom), lens_shift(pose, target, axes)
    for z, x, y in product(depths, *box):
        along_ray = 1 - z / view.eye
        offset = add((x * along_ray, y * along_ray, z), position, -1)
        scale = focal / max(dot(offset, forward), NEAREST_FOCUS)
        yield (
            dot(offset, right) * scale + focal * slid_x,
            -dot(offset, down) * scale - focal * slid_y,
        )


def _swept(subject: Subject, box: Box, poses: tuple[Pose, ...], follows: bool = True) -> Box:
    """All that a box at the subject's depth passes over. `follows` says that zooms centre on it."""
    spans, z = [], [subject.sample.viewpoint.subject_z]
    corners = [
        (one, held_zoom(pose) - 1) for pose in poses for one in _corners_in(subject, box, z, pose)
    ]
    for axis, (low, high) in enumerate(box):
        places = [one[axis] - held * follows * (low + high) / 2 for one, held in corners]
        most = (MOST_GROWTH - 1) * (high - low) / 2
        spans.append(
            (max(min(places, default=low), low - most), min(max(places, default=high), high + most))
        )
    return spans[0], spans[1]


def _kept(subject: Subject, poses: tuple[Pose, ...], may_crop: bool = True) -> Box:
    """What the frame has to hold, for the subject to be whole in every pose. What the picture's own
    border cuts may lose a little more."""
    composition, view = composition_of(subject), subject.sample.viewpoint
    side, top, bottom = CUT_SIDE_KEPT, CUT_TOP_KEPT, CUT_BOTTOM_KEPT
    bottom += (SCENE_BOTTOM_KEPT - bottom) * composition.sceneness
    top += (1 - top) * composition.top_matters
    if composition.is_isolated:
        side = top = math.inf
    elif not may_crop:
        side = top = bottom = 1
    limits = (side * view.aspect,) * 2, (bottom, top)
    x, y = (
        (max(low, -limit[0]) if is_cut[0] else low, min(high, limit[1]) if is_cut[1] else high)
        for (low, high), limit, is_cut in zip(
            _swept(subject, composition.kept, poses), limits, composition.is_cut, strict=True
        )
    )
    if composition.is_isolated:
        return x, y
    # A scene's highest part is no loss if it runs out of the picture already.
    runs_out = may_crop * composition.sceneness * (composition.kept[1][1] > 1)
    runs_out *= 1 - composition.top_matters
    return x, (max(y[0], -1), min(y[1], 1 + (SCENE_TOP_KEPT - 1) * runs_out))


def _filled_in(subject: Subject, poses: tuple[Pose, ...], depths: list[float]) -> Box:
    """What the picture fills in all of those poses, if its border lies at any of those depths."""
    aspect = subject.sample.viewpoint.aspect
    reach, whole = [[aspect, aspect], [1.0, 1.0]], ((-aspect, aspect), (-1, 1))
    for pose in poses:
        for index, corner in enumerate(_corners_in(subject, whole, depths, pose)):
            for axis, end in enumerate((index // 2 % 2, index % 2)):
                reach[axis][end] = min(
                    reach[axis][end], max((2 * end - 1) * corner[axis], MIN_REACH)
                )
    return (-reach[0][0], reach[0][1]), (-reach[1][0], reach[1][1])


@lru_cache(maxsize=32)
def _always_filled(subject: Subject, poses: tuple[Pose, ...]) -> Box:
    depths = subject.sample.position[:, 2]
    return _filled_in(subject, poses, [float(depths.min()), float(depths.max())])


def _scales(box: Box, size: Size) -> list[float]:
    """At which each side of the box is the frame's, from the smaller."""
    return sorted(side / max(high - low, 1e-3) for side, (low, high) in zip(size, box, strict=True))


def _containing(centre: float, half: float, span: Span) -> float:
    """The nearest centre of a frame that holds the span, or else its top, where a head is."""
    return max(min(centre, span[0] + half), span[1] - half)


def _within(centre: float, half: float, low: float, high: float) -> float:
    """The nearest centre of a frame that lies between the two."""
    return (low + high) / 2 if high - low < 2 * half else min(max(centre, low + half), high - half)


def _subject(subject: Subject, poses: tuple[Pose, ...], size: Size) -> Fitted:
    """A scene fills the frame, as far as that leaves its subject whole."""
    view, composition = subject.sample.viewpoint, composition_of(subject)
    whole, filling = _scales(((-view.aspect, view.aspect), (-1, 1)), size)
    kept = _kept(subject, poses)
    if _scales(kept, size)[0] < NEARLY_FILLED * filling:
        kept = _kept(subject, poses, may_crop=False)
    closest = min(LIT_FILL * _scales(composition.lit, size)[0], CLOSEST * whole)
    closest *= not subject.moves
    scale = min(max(BLEED * filling, closest), _scales(kept, size)[0])
    centre = []
    for axis, reach in enumerate((view.aspect / BLEED, 1 / BLEED)):
        half, is_scene = size[axis] / scale / 2, not composition.is_isolated
        # Someone who is cut off at the waist stands on the frame's bottom.
        stands = axis == 1 and composition.is_cut[1][0] and STANDING * half < 1
        low, high = reach if is_scene or stands else math.inf, reach if is_scene else math.inf
        middle = math.fsum(kept[axis]) / 2 * (1 - axis * composition.sceneness)
        covered = _within(middle, half, -low, high)
        centre.append(_containing(covered, half, kept[axis]))
    return Fitted(scale, (centre[0], centre[1]))


def _cover(subject: Subject, framing: Framing, size: Size) -> Fitted:
    filled, poses = _always_filled(subject, framing.poses), framing.poses
    composition, kept = composition_of(subject), _kept(subject, poses)
    scale = _scales(filled, size)[1]
    if subject.has_steady_border:
        # What is far may be mirrored at the border, where the other choice is to cut the subject.
        at_subject = _filled_in(subject, poses, [subject.sample.viewpoint.subject_z])
        if (whole := _scales(kept, size)[0]) < scale:
            scale, filled = max(whole, _scales(at_subject, size)[1]), at_subject
    centre = []
    for axis, span in enumerate(kept):
        half, middle = size[axis] / scale / 2, math.fsum(span) / 2
        held = _containing(middle, half, span) if axis else middle
        if not axis and span[1] - span[0] > 2 * half:
            held = _within(composition.focal_x, half, *span)
        centre.append(_within(held, half, *filled[axis]))
    if not (composition.is_cut[1][1] or subject.has_steady_border):
        # A head at the very top matters more than the backdrop that the move may run out of there.
        centre[1] = max(centre[1], min(kept[1][1], 1) - size[1] / scale / 2)
    return Fitted(scale, (centre[0], centre[1]))


def _placed_cover(subject: Subject, framing: Framing, scale: float, size: Size) -> Fitted:
    """With the zoom that keeps the picture's edges out of the frame through the whole move."""
    room, filled = (
        room_around(subject, framing, scale, size),
        _always_filled(subject, framing.poses),
    )
    zooms = (
        (side / 2 - sign * spare * (share - 0.5)) / (scale * abs(end))
        for side, spare, share, ends in zip(
            size, room, framing.position, (filled[0], filled[1][::-1]), strict=True
        )
        for sign, end in zip((-1, 1), ends, strict=True)
    )
    return Fitted(scale, (0, 0), max(1, *zooms))


def _words(subject: Subject, poses: tuple[Pose, ...], scale: float, size: Size) -> Fitted:
    """They keep their size, unless the move would take them out of the frame."""
    assert subject.box
    box = subject.box[:2], subject.box[2:]
    shares = []
    for side, still, moved in zip(size, box, _swept(subject, box, poses, False), strict=True):
        room = max(WORDS_FILL * side / scale / 2, *map(abs, still))
        shares.append(room / max(*map(abs, moved), 1e-9))
    return Fitted(scale * min(1, *shares))


def room_around(subject: Subject, framing: Framing, scale: float, size: Size) -> Place:
    """The pixels of the frame that are left beside and above what is fitted into it."""
    if framing.fit in ("contain", "cover"):
        return size[0] - 2 * subject.sample.viewpoint.aspect * scale, size[1] - 2 * scale
    margins = 2 * framing.margin * min(size)
    across, down = (subject.right - subject.left) * scale, (subject.top - subject.bottom) * scale
    if framing.fit == "artwork":
        return size[0] - across - margins, size[1] - down - margins
    across = SUBJECT_FRINGE * (subject.right - subject.left) * scale
    # A subject that leaves no room still moves a little the way that it is told.
    return max(size[0] - across - margins, margins / 4), max(size[1] - down - margins, margins / 4)


def frame_picture(subject: Subject, framing: Framing, size: Size, by_hand: bool) -> Fitted:
    """`by_hand` says that the score places the camera, which then takes the framing over."""
    # Only a placed cover depends on these, which may change on every frame.
    position = framing.position if framing.fit == "cover" else (0.5, 0.5)
    return _fitted(subject, replace(framing, position=position, scale=1), size, by_hand)


@lru_cache(maxsize=32)
def _fitted(subject: Subject, framing: Framing, size: Size, by_hand: bool) -> Fitted:
    aspect, fit = subject.sample.viewpoint.aspect, framing.fit
    whole, filling = _scales(((-aspect, aspect), (-1, 1)), size)
    # A moving cut-out may go anywhere on its canvas.
    roams = fit == "subject" and subject.moves and subject.sample.viewpoint.isolation
    if by_hand or roams or fit in ("contain", "artwork"):
        return Fitted(filling if fit == "cover" else whole)
    if fit == "words":
        return _words(subject, framing.poses, whole, size)
    if fit == "subject":
        return _subject(subject, framing.poses, size)
    return (
        _placed_cover(subject, framing, filling, size)
        if framing.is_placed
        else _cover(subject, framing, size)
    )
