"""How a picture of light fades out towards its border: widely where the frame shows that border."""

from functools import lru_cache

from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.render.camera import place_camera
from lightstudio.render.composition import composition_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera
from lightstudio.score.easing import smootherstep

# Shares of the picture's shorter side.
HIDDEN, SHOWN = 0.05, 0.3  # for a border that lies outside the frame, and for one inside it
SHOWN_FROM = 0.08  # how far inside the frame a border counts as shown
CUT_SUBJECT, WHOLE_SUBJECT = 0.35, 0.02  # of those widths


@lru_cache(maxsize=16)
def feather_of(camera: Camera, subject: Subject, size: Size) -> abi.Feather:
    view, lens = subject.sample.viewpoint, place_camera(camera, subject, size)
    unit, shorter = lens.focal / view.eye, min(view.aspect, 1)
    (left, right), (bottom, top) = composition_of(subject).is_cut
    faint, strong = [], []
    for side, is_cut in enumerate((left, top, right, bottom)):
        axis, half = side % 2, (view.aspect, 1)[side % 2]
        room = lens.centre[axis] if side < 2 else size[axis] - lens.centre[axis]
        gap = (room / unit - half) / (2 * shorter)
        faint.append(half / shorter / (HIDDEN + (SHOWN - HIDDEN) * smootherstep(gap / SHOWN_FROM)))
        strong.append(
            faint[-1] / (CUT_SUBJECT if is_cut or view.isolation < 0.5 else WHOLE_SUBJECT)
        )
    return abi.Feather(faint=tuple(faint), strong=tuple(strong))
