"""A transition's state, as the kernels' arguments."""

from functools import lru_cache

from lightstudio.core.vectors import Size, Vector, scaled
from lightstudio.native import abi
from lightstudio.native.structs import copy_of
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.snapshot import Snapshot
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.ink import density_of
from lightstudio.render.points.transitions import FRONT_REACH, flow_seed, front_of
from lightstudio.render.subject import Subject
from lightstudio.render.viewport import Box, Viewport, outline_on_frame
from lightstudio.score.description import AMBER, Flight, Layer

# How much of its own colour a point gains as it glows: with no colour for embers, or with one.
OWN_EMBER, GIVEN_UP = 0.5, -0.6


def _ember(flight: Flight, is_ink: bool) -> Vector:
    """Every colour adds as much as amber does."""
    if flight.ember is None or flight.ember == AMBER:
        return flight.ember or (0, 0, 0)
    red, green, blue = colour = density_of(flight.ember) if is_ink else flight.ember
    return scaled(colour, sum(AMBER) / max(red + green + blue, 0.1))


def _fitted_front(
    box: Box, flight: Flight, subjects: tuple[Subject, ...], viewport: Viewport
) -> tuple[float, ...]:
    size = viewport.frame
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[2], size[0]), min(box[3], size[1])
    half = max(right - left, 1) / viewport.side, max(bottom - top, 1) / viewport.side
    x, y = viewport.centre
    middle = (left + right - 2 * x) / viewport.side, (top + bottom - 2 * y) / viewport.side
    return front_of(flight.front, half, middle, True, *subjects)


@lru_cache(maxsize=32)
def _steady_args(
    flight: Flight, subjects: tuple[Subject, ...], size: Size, is_ink: bool, arriving: bool
) -> abi.Flight:
    """What holds through a transition, unless its front is fitted or its source is a capture."""
    across, down = (FRONT_REACH * side / min(size) for side in size)
    return abi.Flight(
        front=front_of(flight.front, (across, down), (0, 0), False, *subjects),
        depth=(0, 0, 1, 0),
        spread=flight.spread,
        ragged=flight.ragged,
        reach=flight.reach,
        glow=flight.glow,
        ember=_ember(flight, is_ink),
        own_ember=OWN_EMBER if flight.ember is None else GIVEN_UP * (flight.ember != AMBER),
        forwards=-1 if arriving else 1,
    )


def flight_args(
    layer: Layer, subject: Subject, partner: Subject | None, viewport: Viewport, lead: float
) -> abi.Flight:
    state, size = layer.transition_state, viewport.frame
    assert state
    assert state.flight
    flight, is_ink = state.flight, layer.look.style == "ink"
    subjects = (subject, partner) if state.partner and partner else (subject,)
    args = copy_of(_steady_args(flight, subjects, size, is_ink, state.arriving))
    args.away, args.lead, args.seed = state.away * (1 + lead) - lead, lead, flow_seed(layer, flight)
    if state.partner and partner:
        camera = state.partner[1]
        if midway := camera.midway:
            args.other = Snapshot(midway, partner, size).camera(view_of(camera, partner, size))
        else:
            args.other = place_camera(camera, partner, size)
    if flight.fitted and (box := outline_on_frame(layer.camera, subject, size)):
        args.front = _fitted_front(box, flight, subjects, viewport)
    if midway := layer.camera.midway:
        args.depth = Snapshot(midway, subject, size).depth
    return args
