"""A transition's state, as the kernels' arguments."""

from lightstudio.core.vectors import Size, Vector, scaled
from lightstudio.native import abi
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.snapshot import Snapshot
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.ink import density_of
from lightstudio.render.points.transitions import FRONT_REACH, flow_seed, front_of
from lightstudio.render.subject import Subject
from lightstudio.render.viewport import Viewport, outline_on_frame
from lightstudio.score.description import AMBER, Flight, Layer

# How much of its own colour a point gains as it glows: with no colour for embers, or with one.
OWN_EMBER, GIVEN_UP = 0.5, -0.6


def _ember(flight: Flight, is_ink: bool) -> Vector:
    """Every colour adds as much as amber does."""
    if flight.ember is None or flight.ember == AMBER:
        return flight.ember or (0, 0, 0)
    red, green, blue = colour = density_of(flight.ember) if is_ink else flight.ember
    return scaled(colour, sum(AMBER) / max(red + green + blue, 0.1))


def _front(
    layer: Layer, flight: Flight, subjects: list[Subject], viewport: Viewport
) -> tuple[float, ...]:
    size: Size = viewport.frame
    box = outline_on_frame(layer.camera, subjects[0], size) if flight.fitted else None
    if not box:
        across, down = (FRONT_REACH * side / min(size) for side in size)
        return front_of(flight.front, (across, down), (0, 0), False, *subjects)
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[2], size[0]), min(box[3], size[1])
    half = max(right - left, 1) / viewport.side, max(bottom - top, 1) / viewport.side
    x, y = viewport.centre
    middle = (left + right - 2 * x) / viewport.side, (top + bottom - 2 * y) / viewport.side
    return front_of(flight.front, half, middle, True, *subjects)


def flight_args(
    layer: Layer, subject: Subject, partner: Subject | None, viewport: Viewport, lead: float
) -> abi.Flight:
    state, size = layer.transition_state, viewport.frame
    assert state
    assert state.flight
    flight, other, subjects = state.flight, abi.Camera(), [subject]
    if state.partner and partner:
        camera = state.partner[1]
        other = place_camera(camera, partner, size)
        if camera.midway:
            other = Snapshot(camera.midway, partner, size).camera(view_of(camera, partner, size))
        subjects.append(partner)
    midway = layer.camera.midway
    return abi.Flight(
        other=other,
        away=state.away * (1 + lead) - lead,
        front=_front(layer, flight, subjects, viewport),
        depth=Snapshot(midway, subject, size).depth if midway else (0, 0, 1, 0),
        spread=flight.spread,
        ragged=flight.ragged,
        reach=flight.reach,
        glow=flight.glow,
        ember=_ember(flight, layer.look.style == "ink"),
        own_ember=OWN_EMBER if flight.ember is None else GIVEN_UP * (flight.ember != AMBER),
        forwards=-1 if state.arriving else 1,
        lead=lead,
        seed=flow_seed(layer, flight),
    )
