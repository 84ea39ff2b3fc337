"""Turns a layer's description into the kernels' arguments, for points or for Gaussians."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

from lightstudio.core import exact
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector, add, length
from lightstudio.native import abi
from lightstudio.native.structs import copy_of
from lightstudio.render.camera import place_camera
from lightstudio.render.feather import feather_of, has_border
from lightstudio.render.flight import flight_args
from lightstudio.render.flow import flow_waves
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.view import View, view_of
from lightstudio.render.ink import density_of, glow_as_ink
from lightstudio.render.lamps import LampLights, lamps_of, set_lights
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.transitions import TransitionPaths
from lightstudio.render.pulses import place_pulse
from lightstudio.render.viewport import Viewport, whole_frame
from lightstudio.score.description import AMBER, Layer, Style
from lightstudio.score.easing import smootherstep
from lightstudio.score.look import Look

POINT_DEVIATION = 0.6 / 1080  # of the frame's shorter side
PHOTO_DEVIATION = 0.48  # of the distance between points
STAR_SHARE = 3.3e-5  # of the picture's light, for the faintest star
MAX_OCCLUSION = 6.0  # stops between the nearest surface and the farthest
DRIFT_UNIT, TURBULENCE_UNIT = 0.025, 0.12  # where the picture is 2 high
TURBULENCE_FINENESS = 1.6
SETTLING_LEAD = 0.25  # of a flight's length
SETTLES_FROM = 0.8  # the visible share above which artwork starts to show
MOST_ROUND, ROUND_FROM = 8192, 2.5  # more points than this overlap; the point size
LEAST_SHARE = 1 / 64  # stays in stamps, since the stars are drawn with those
INK_TINT = 3  # how much denser a black tint makes ink
LOOK_FIELDS = tuple(abi.Look.__annotations__)


class GaussianDraw(NamedTuple):
    project: abi.FilmProjectArgs
    blend: abi.FilmBlendArgs


LayerStyle = Style | Literal["raster"]
Draw = abi.DrawArgs | GaussianDraw | abi.ArtworkArgs


@record
class Drawing:
    """With its defaults, a layer is blank."""

    style: LayerStyle
    draws: tuple[Draw, ...]  # one for each sample of the shutter; the canvas adds their target
    gain: float = 0  # from sums to linear light
    exposure: float = 0
    bloom: float = 0
    tint: Vector = (0, 0, 0)
    opacity: float = 0
    vignette: float = 0
    depth_unit: float = 0  # above 0, its colour stands for its depth
    lies_over: bool = False  # it covers the surfaces that are drawn with it, and is not added
    warps: tuple[abi.WarpArgs, ...] = ()  # as `draws`, of a photo. They add to its points


class Settling(NamedTuple):
    """How far artwork or a warp takes the place of its points."""

    share: float = 0  # where they are at rest
    lead: float = 0  # above 0, it gives way to them just ahead of a transition's front
    is_complete: bool = False  # no point shows


UNSETTLED = Settling()


def settling_of(layer: Layer, model: Model) -> Settling:
    if not model.artwork:
        return UNSETTLED
    return settling_at(layer, layer.look.settle * fullness_of(layer.look))


def fullness_of(look: Look) -> float:
    return smootherstep((look.visible - SETTLES_FROM) / (1 - SETTLES_FROM))


def settling_at(layer: Layer, share: float) -> Settling:
    """Of a layer that has that share outside a transition."""
    state = layer.transition_state
    is_complete = share == 1 and not (state and state.flight and state.away)
    if not (state and state.flight):
        return Settling(share, 0, is_complete)
    # A morph's front depends on the partners, which pixels do not have.
    if state.partner:
        return Settling(share * (1 - smootherstep(state.away / SETTLING_LEAD)), 0, is_complete)
    # The lead sets the points' pace, so it holds even while the share is 0.
    return Settling(share, SETTLING_LEAD, is_complete)


def depth_unit_of(model: Model) -> float:
    """About as far as the subject is, in the lengths that a score would give."""
    frame = model.subject.subject_frame
    return model.stars.viewpoint.eye * (frame.unit if frame else 1)


def plan_drawing(
    layer: Layer,
    model: Model,
    size: Size,
    paths: TransitionPaths | None = None,
    viewport: Viewport | None = None,
    as_depth: bool = False,
) -> Drawing:
    """Its points or its Gaussians. For depth, the style must be photo."""
    look, state, viewport = layer.look, layer.transition_state, viewport or whole_frame(size)
    if look.style == "ink":
        model = model.as_ink
    body, subject, depth_unit = model.body, model.subject, as_depth and depth_unit_of(model)
    fade, opacity = state.opacity if state else 1, layer.blend.opacity if layer.blend else 1
    if look.style == "ink" and state and state.alone and not state.flight:
        fade = math.sqrt(fade)  # thinning ink fades more quickly than light does
    if model.artwork and not (settling := settling_of(layer, model)).lead:
        hidden = settling.share * settling.share  # as in HideSettled
        fade *= 1 - (hidden * hidden * hidden * hidden if look.style == "photo" else hidden)
    exposure, tint, bloom = exact.exp2(look.exposure), look.tint, 0.0
    if isinstance(body, DeviceGaussians):
        draws = _gaussian_draws(layer, model, body, viewport, paths, depth_unit)
        return Drawing("raster", draws, opacity=fade * opacity, depth_unit=depth_unit)
    if look.style != "photo":
        exposure, bloom = exposure * subject.gain, look.bloom
    if look.style == "ink":
        exposure *= fade
        tint, fade = add((1, 1, 1), density_of(tint), INK_TINT), 1
    draws = _point_draws(layer, model, body, viewport, paths, as_depth)
    camera = place_camera(layer.camera, subject, size) if layer.exposures else draws[0].camera
    gain = _pixels_per_point(body, camera) / (abi.UNIT_POWER * abi.STAMP_SUM)
    return Drawing(
        look.style, draws, gain, exposure, bloom, tint, fade * opacity, look.vignette, depth_unit
    )


def _gaussian_draws(
    layer: Layer,
    model: Model,
    body: DeviceGaussians,
    viewport: Viewport,
    paths: TransitionPaths | None,
    depth_unit: float,
) -> tuple[Draw, ...]:
    look, moments, subject_frame = layer.look, layer.exposures or (layer,), body.subject_frame
    draws: list[Draw] = []
    for moment in moments:
        view, args = view_of(moment.camera, model.subject, viewport.frame), abi.FilmProjectArgs()
        if layer.blend:
            view = viewport.seen(view)
        args.project = body.project_args(view, viewport.rect.size)
        args.focus, args.aperture = view.focus * subject_frame.unit, view.aperture
        args.per_crowding = 1 / (view.crowding * subject_frame.unit)
        args.size, args.subject_frame = moment.look.point_size, subject_frame.native
        args.draw = _common_args(moment, model, viewport, body.as_cloud, paths)
        args.draw.depth_unit = depth_unit
        blend = abi.FilmBlendArgs(share=1 / len(moments), vignette=look.vignette)
        blend.gain = _srgb_gain(look.exposure, look.tint)
        draws.append(GaussianDraw(args, blend))
    return tuple(draws)


@lru_cache(maxsize=2)
def _srgb_gain(exposure: float, tint: Vector) -> tuple[float, ...]:
    """A capture is blended in sRGB, which is near enough to a power of linear light."""
    return tuple(exact.power(exact.exp2(exposure) * part, 1 / 2.2) for part in tint)


def _point_draws(
    layer: Layer,
    model: Model,
    body: Cloud,
    viewport: Viewport,
    paths: TransitionPaths | None,
    as_depth: bool,
) -> tuple[abi.DrawArgs, ...]:
    moments, draws = layer.exposures or (layer,), []
    for moment in moments:
        rounded = round_share(moment.look, body.count)
        draws.append(_point_draw(moment, model, body, viewport, paths, 1 - rounded, len(moments)))
        for end in range(body.count, 0, -abi.MAX_STARS) if rounded else ():
            discs = _point_draw(moment, model, body, viewport, paths, rounded, len(moments))
            discs.round_end = end
            draws.append(discs)
    for args in draws if as_depth else ():
        args.depth_unit = body.viewpoint.eye
        args.occlusion *= args.relief  # it goes by z, which suits a picture alone
    return tuple(draws)


def _point_draw(
    moment: Layer,
    model: Model,
    body: Cloud,
    viewport: Viewport,
    paths: TransitionPaths | None,
    share: float,
    exposures: int,
) -> abi.DrawArgs:
    look, subject, size = moment.look, model.subject, viewport.frame
    args = _common_args(moment, model, viewport, body.native, paths)
    args.camera = place_camera(moment.camera, subject, size)
    if moment.blend:
        args.camera = viewport.seen(View.of(args.camera)).native()
    args.share, args.relief = share / exposures, not subject.subject_frame
    if look.style == "photo":
        _set_photo_look(args, moment, body)
    else:
        deviation = POINT_DEVIATION * min(size) * look.point_size
        args.variance = deviation * deviation
        light = subject.mean_light * body.count / share
        args.star_power = look.stars * STAR_SHARE * light
        args.dark_stars = subject.moves
        if has_border(subject):
            args.feather = feather_of(moment.camera, subject, size)
        if look.stars:
            if paths:
                args.stars = paths.stars
            args.stars.cloud = model.stars.native
    if model.view_visibility:
        args.view_visibility = model.view_visibility.around(view_of(moment.camera, subject, size))
    return args


def round_share(look: Look, count: int) -> float:
    """Of the points' light, which goes into discs in place of stamps."""
    if count > MOST_ROUND or look.style == "photo":
        return 0
    return (1 - LEAST_SHARE) * smootherstep(look.point_size / ROUND_FROM - 1)


def _pixels_per_point(body: Cloud, camera: abi.Camera) -> float:
    picture_height = 2 * camera.focal / body.viewpoint.eye
    return body.viewpoint.aspect * picture_height * picture_height / body.count


def _set_photo_look(args: abi.DrawArgs, layer: Layer, body: Cloud) -> None:
    camera, eye, state = args.camera, body.viewpoint.eye, layer.transition_state
    spread = PHOTO_DEVIATION * layer.look.point_size
    args.variance = spread * spread * _pixels_per_point(body, camera)
    # From the picture's own viewpoint nothing overlaps, and occlusion would only thicken edges.
    occlusion = MAX_OCCLUSION * min(8 * length(add(camera.position, (0, 0, eye), -1)) / eye, 1)
    # It ends early in a flight, because points that outweigh the rest would not fade.
    away = state.away if state and state.flight else 0
    args.occlusion = occlusion * (1 - smootherstep(3 * away))


def _common_args(
    layer: Layer, model: Model, viewport: Viewport, body: abi.Cloud, paths: TransitionPaths | None
) -> abi.DrawArgs:
    look, period, size = layer.look, layer.period, viewport.frame
    lights, places = lamps_of(layer, model.subject, size)
    is_capture = model.subject.subject_frame is not None
    args = copy_of(_steady_args(look, period, layer.seed, lights, is_capture))
    args.time, args.eye, args.screen = layer.time, model.stars.viewpoint.eye, viewport.screen
    if look.turbulence:
        args.waves = flow_waves(layer.seed, 1, TURBULENCE_FINENESS, layer.time, period)
    for index, place in enumerate(places):
        args.lamps[index].position = place
    if layer.pulses:
        args.pulse_count, placed = len(layer.pulses), args.pulses
        for index, pulse in enumerate(layer.pulses):
            placed[index] = place_pulse(pulse, model.subject)
            if look.style == "ink":
                placed[index].glow = glow_as_ink(pulse.glow)
    if paths:
        share, lead, _ = settling_of(layer, model)
        args.flight = flight_args(layer, model.subject, paths.partner, viewport, lead)
        args.body, args.settle = paths.body, lead and share
    elif layer.pulses:
        args.flight.ember = AMBER  # for the Gaussians that music scatters
    args.body.cloud = body
    return args


@lru_cache(maxsize=16)
def _steady_args(
    look: Look, period: float, seed: int, lights: LampLights, is_capture: bool
) -> abi.DrawArgs:
    args = abi.DrawArgs(seed=seed, drift=DRIFT_UNIT * look.drift)
    args.loop = abi.Loop(period=period, frequency=period and 1 / period, open=not period)
    args.look = abi.Look(**{name: getattr(look, name) for name in LOOK_FIELDS})
    if look.style == "photo":
        args.look.sparkle = args.look.twinkle = args.look.dust = 0
    args.turbulence = TURBULENCE_UNIT * look.turbulence
    set_lights(args, lights, look.style == "ink", is_capture)
    return args
