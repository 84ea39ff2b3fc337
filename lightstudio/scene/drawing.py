"""A layer's description in the kernels' own terms: pixels and fixed-point power."""

import math
from dataclasses import dataclass

from lightstudio import exact
from lightstudio.native import abi
from lightstudio.scene.camera import place_camera
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.flight import Routes, front_of
from lightstudio.scene.flow import flow_waves
from lightstudio.scene.pulses import place_pulse
from lightstudio.scene.sources import Model
from lightstudio.scene.subject import Subject
from lightstudio.scene.vectors import add, length, scaled
from lightstudio.score.description import Lamp, Layer, Style, Words
from lightstudio.score.easing import glide
from lightstudio.score.units import Size, Vector

POINT_DEVIATION = 0.6 / 1080  # of the frame's shorter side
PHOTO_DEVIATION = 0.48  # of the distance between points
STAR_SHARE = 3.3e-5  # of the picture's light, for the faintest star
WORDS_GAIN = 1.7  # letters glow where a picture's highlights would burn out
MOST_OCCLUSION = 6.0  # stops between the nearest surface and the farthest
DRIFT_UNIT, TURBULENCE_UNIT = 0.025, 0.12  # where the picture is 2 high
TURBULENCE_FINENESS = 1.6


@dataclass(frozen=True)
class Journey:
    """What a shot's points need to fly."""

    body: Routes
    stars: Routes
    partner: Subject | None


@dataclass(frozen=True)
class Drawing:
    style: Style
    draws: tuple[abi.DrawArgs, ...]  # one for each exposure; the canvas adds their target
    gain: float  # from sums to linear light
    exposure: float
    bloom: float
    tint: Vector
    opacity: float
    vignette: float


def blank_drawing() -> Drawing:
    return Drawing("light", (abi.DrawArgs(),), 0, 0, 0, (0, 0, 0), 0, 0)


def plan_drawing(layer: Layer, model: Model, size: Size, journey: Journey | None = None) -> Drawing:
    look, is_light = layer.look, layer.look.style == "light"
    camera = place_camera(layer.camera, model.subject, size)
    automatic = model.subject.gain * (WORDS_GAIN if isinstance(layer.source.origin, Words) else 1)
    moments, draws = layer.exposures or (layer,), []
    for moment in moments:
        placed = place_camera(moment.camera, model.subject, size) if layer.exposures else camera
        args = _draw_args(moment, model, placed, size)
        args.share, args.body = (
            1 / len(moments),
            _swarm(model.body, journey.body if journey else None),
        )
        if is_light and moment.look.stars:
            args.stars = _swarm(model.stars, journey.stars if journey else None)
        if journey:
            args.flight = _flight(moment, model, journey, size)
        draws.append(args)
    return Drawing(
        look.style,
        tuple(draws),
        _pixels_per_point(model, camera) / (abi.UNIT_POWER * abi.STAMP_SUM),
        exact.exp2(look.exposure) * (automatic if is_light else 1),
        look.bloom if is_light else 0,
        look.tint,
        layer.passage.opacity if layer.passage else 1,
        look.vignette,
    )


def _pixels_per_point(model: Model, camera: abi.Camera) -> float:
    picture_height: float = 2 * camera.focal / model.body.viewpoint.eye
    return model.body.viewpoint.aspect * picture_height * picture_height / model.body.count


def _draw_args(layer: Layer, model: Model, camera: abi.Camera, size: Size) -> abi.DrawArgs:
    look, body, period = layer.look, model.body, layer.period
    eye, loop = body.viewpoint.eye, abi.Loop(period, period and 1 / period, not period)
    args = abi.DrawArgs(camera=camera, seed=layer.seed, time=layer.time, eye=eye, loop=loop)
    args.drift, args.visible = DRIFT_UNIT * look.drift, look.visible
    if look.turbulence:
        args.turbulence = TURBULENCE_UNIT * look.turbulence
        args.waves = flow_waves(layer.seed, 1, TURBULENCE_FINENESS, layer.time, period)
    _add_lamps(args, layer.lamps)
    args.pulse_count = len(layer.pulses)
    for index, pulse in enumerate(layer.pulses):
        args.pulses[index] = place_pulse(pulse, model.subject)

    if look.style == "photo":
        spread = PHOTO_DEVIATION * look.point_size
        args.variance = spread * spread * _pixels_per_point(model, camera)
        # Nothing overlaps from the picture's own viewpoint, where this would only fatten edges.
        x, y, z = camera.position
        occlusion = MOST_OCCLUSION * min(8 * length(add((x, y, z), (0, 0, eye), -1)) / eye, 1)
        # Points that outweigh the rest would stay opaque as they fade.
        flown = layer.passage.away if layer.passage and layer.passage.flight else 0
        args.occlusion = occlusion * (1 - glide(3 * flown))
    else:
        deviation = POINT_DEVIATION * min(size) * look.point_size
        args.variance = deviation * deviation
        args.sparkle, args.twinkle, args.dust = look.sparkle, look.twinkle, look.dust
        args.star_power = look.stars * STAR_SHARE * model.subject.mean_light * body.count
    return args


def _add_lamps(args: abi.DrawArgs, lamps: tuple[Lamp, ...]) -> None:
    lit = [(lamp.position, scaled(lamp.color, lamp.strength)) for lamp in lamps if lamp.strength]
    args.lamp_count = len(lit)
    for index, (position, colour) in enumerate(lit):
        args.lamps[index] = abi.Lamp(position, colour)
    # What the lamps add comes out of the even light: brightness holds, and a warm lamp gets a
    # cool shade.
    args.ambient = tuple([1 / (1 + math.fsum([colour[c] for _, colour in lit])) for c in range(3)])


def _swarm(cloud: Cloud, routes: Routes | None) -> abi.Swarm:
    if not routes:
        return abi.Swarm(cloud.native)
    return abi.Swarm(
        cloud.native, routes.stops.address, routes.partners and routes.partners.address
    )


def _flight(layer: Layer, model: Model, journey: Journey, size: Size) -> abi.Flight:
    passage = layer.passage
    assert passage
    assert passage.flight
    flight, other, subjects = passage.flight, abi.Camera(), [model.subject]
    if passage.partner and journey.partner:
        other = place_camera(passage.partner[1], journey.partner, size)
        subjects.append(journey.partner)
    shape = flight.spread, flight.ragged, flight.reach, flight.glow, -1 if passage.arriving else 1
    front = front_of(flight.front, size, *subjects)
    return abi.Flight(other, passage.away, front, *shape)
