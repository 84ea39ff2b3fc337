"""How a picture of light fades out towards its border: widely where the frame shows that border.

The web player repeats `feather_of` in points.vert, since a page may have any shape.
"""

from functools import lru_cache

from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.render.camera import place_camera, steadied
from lightstudio.render.composition import composition_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera
from lightstudio.score.easing import smootherstep

# Shares of the picture's shorter side.
HIDDEN, SHOWN = 0.05, 0.34  # for a border that lies outside the frame, and for one inside it
SHOWN_FROM = 0.08  # how far inside the frame a border counts as shown
CUT_SUBJECT, WHOLE_SUBJECT = 0.4, 0.02  # of those widths


def has_border(subject: Subject) -> bool:
    """Words, logos and captures have none."""
    return not (subject.subject_frame or subject.box)


def subject_shares(subject: Subject) -> list[float]:
    """On the left, top, right and bottom: the subject's feathering over the backdrop's."""
    (left, right), (bottom, top) = composition_of(subject).is_cut
    is_scene = not composition_of(subject).is_isolated
    return [CUT_SUBJECT if cut or is_scene else WHOLE_SUBJECT for cut in (left, top, right, bottom)]


def feather_of(camera: Camera, subject: Subject, size: Size) -> abi.Feather:
    return _feather(steadied(camera, magnified=False), subject, size)


@lru_cache(maxsize=16)
def _feather(camera: Camera, subject: Subject, size: Size) -> abi.Feather:
    view, lens = subject.sample.viewpoint, place_camera(camera, subject, size)
    unit, shorter, faint = lens.focal / view.eye, min(view.aspect, 1), []
    for side in range(4):
        axis, half = side % 2, (view.aspect, 1)[side % 2]
        room = lens.centre[axis] if side < 2 else size[axis] - lens.centre[axis]
        gap = (room / unit - half) / (2 * shorter)
        faint.append(half / shorter / (HIDDEN + (SHOWN - HIDDEN) * smootherstep(gap / SHOWN_FROM)))
    strong = (one / share for one, share in zip(faint, subject_shares(subject), strict=True))
    return abi.Feather(faint=tuple(faint), strong=tuple(strong))
