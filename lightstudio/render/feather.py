"""How a picture of light fades out towards its border: widely where the frame shows that border.

The web player repeats `feather_of` in points.vert, since a page may have any shape.
"""

from functools import lru_cache

from lightstudio.core.vectors import Place, Size, Vector
from lightstudio.native import abi
from lightstudio.render.camera import place_camera
from lightstudio.render.composition import composition_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera, Framing
from lightstudio.score.easing import smootherstep
from lightstudio.score.moves import Pose

# Shares of the picture's shorter side.
HIDDEN, SHOWN = 0.1, 0.34  # for a border that lies outside the frame, and for one inside it
SHOWN_FROM = 0.08  # how far inside the frame a border counts as shown
BESIDE_SHOWN = 0.6  # how far the other borders then count as shown
CUT_SUBJECT, WHOLE_SUBJECT = 0.3, 0.03  # of those widths


def has_border(subject: Subject) -> bool:
    """Words, logos and captures have none."""
    return not (subject.subject_frame or subject.box)


def subject_shares(subject: Subject) -> list[float]:
    """On the left, top, right and bottom: the subject's feathering over the backdrop's."""
    (left, right), (bottom, top) = composition_of(subject).is_cut
    return [CUT_SUBJECT if cut else WHOLE_SUBJECT for cut in (left, top, right, bottom)]


def feather_of(camera: Camera, subject: Subject, size: Size) -> abi.Feather:
    """It goes by where the picture lies with no move."""
    by_hand = camera.position, camera.target, camera.fov
    return _feather(subject, size, camera.framing, camera.shift, *by_hand)


@lru_cache(maxsize=16)
def _feather(
    subject: Subject,
    size: Size,
    framing: Framing,
    shift: Place,
    position: Vector | None,
    target: Vector | None,
    fov: float | None,
) -> abi.Feather:
    camera = Camera(Pose(), framing, 0, 0, position=position, target=target, fov=fov, shift=shift)
    view, lens = subject.sample.viewpoint, place_camera(camera, subject, size)
    unit, shorter, halves = lens.focal / view.eye, min(view.aspect, 1), (view.aspect, 1) * 2
    rooms = *lens.centre, size[0] - lens.centre[0], size[1] - lens.centre[1]
    gaps = ((room / unit - half) / (2 * shorter) for room, half in zip(rooms, halves, strict=True))
    shown = [smootherstep(gap / SHOWN_FROM) for gap in gaps]
    # With two hard ends, a picture that is narrower than the frame would look like a strip.
    widths = (HIDDEN + (SHOWN - HIDDEN) * max(one, BESIDE_SHOWN * max(shown)) for one in shown)
    faint = [half / shorter / width for half, width in zip(halves, widths, strict=True)]
    strong = (one / share for one, share in zip(faint, subject_shares(subject), strict=True))
    return abi.Feather(faint=tuple(faint), strong=tuple(strong))
