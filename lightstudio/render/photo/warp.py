"""The warps that draw a photo, and how far its points show beside them."""

import math
from dataclasses import replace

from lightstudio.core import exact
from lightstudio.core.vectors import Size, Vector, add, cross, dot, scaled
from lightstudio.native import abi
from lightstudio.render.camera import place_camera, steadied
from lightstudio.render.drawing import Drawing, fullness_of, settling_at
from lightstudio.render.flight import flight_args
from lightstudio.render.gaussians.view import View
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import Photo
from lightstudio.render.points.transitions import flow_zoom, route_waves
from lightstudio.render.resources import ResourceCache
from lightstudio.render.subject import Subject
from lightstudio.render.viewport import Viewport
from lightstudio.score.description import Layer
from lightstudio.score.easing import smootherstep
from lightstudio.score.look import Look

# A photo is all points once one of these keys is this far from its default.
LOOSE_DRIFT, LOOSE_TURBULENCE, LOOSE_POINT_SIZE = 0.2, 0.05, 0.3
FRONTAL, EDGE_ON = 0.65, 0.45  # cosines of the camera's turn, between which points take over
SOLID_FROM = 0.5  # the visible share from which points leave no gaps of their own
TEXTURES_PER_OCTAVE = 4
SOFTEST, SHARPEST = 0.85, 1.3  # texels a pixel, between which a move keeps one texture
MOST_TEXELS = 1 << 25
PROBE_SPACING, WIDEST_SHIFT = 2, 3  # at most, in cells; and in pixels, as a power of 2
NO_BORDER = abi.Border(sides=(0, 0, 1e9) * 4)


def stillness_of(look: Look) -> float:
    """1 if the look leaves every point as it was traced."""
    resized = abs(look.point_size - 1) / LOOSE_POINT_SIZE
    loose = max(look.drift / LOOSE_DRIFT, look.turbulence / LOOSE_TURBULENCE, resized)
    return smootherstep(1 - loose) * fullness_of(look)


def _pixels_high(view: View, subject: Subject) -> float:
    """The picture's height on the frame, at the subject's distance."""
    viewpoint = subject.sample.viewpoint
    depth = max(abs(view.position[2] - viewpoint.subject_z), view.near)
    return 2 * view.focal * (1 - viewpoint.subject_z / viewpoint.eye) / depth


def texture_size(photo: Photo, pixels_high: float) -> Size:
    width, height = photo.size
    steps = math.floor(TEXTURES_PER_OCTAVE * exact.log2(max(height / pixels_high, 1)))
    scale = min(exact.exp2(-steps / TEXTURES_PER_OCTAVE), math.sqrt(MOST_TEXELS / (width * height)))
    return max(round(width * scale), 1), max(round(height * scale), 1)


def border_of(view: View, subject: Subject) -> abi.Border:
    """The picture's rectangle at the subject's distance, as that view sees it."""
    viewpoint = subject.sample.viewpoint
    z, half = viewpoint.subject_z, 1 - viewpoint.subject_z / viewpoint.eye
    if view.position[2] <= z:
        return NO_BORDER

    def projected(x: float, y: float) -> Vector:
        offset = add((x * viewpoint.aspect * half, y * half, z), view.position, -1)
        right, down, depth = (dot(offset, axis) for axis in view[1:4])
        return add((right * view.focal, down * view.focal, 0), (*view.centre, 1), depth)

    corners = [projected(x, y) for x, y in ((-1, 1), (1, 1), (1, -1), (-1, -1))]
    lines = [cross(corners[index - 1], corner) for index, corner in enumerate(corners)]
    sides = (scaled(one, 1 / (math.sqrt(one[0] * one[0] + one[1] * one[1]) or 1)) for one in lines)
    return abi.Border(sides=tuple(part for side in sides for part in side))


def _probes(photo: Photo, pixels_high: float, size: Size) -> abi.Probes:
    spacing = PROBE_SPACING * pixels_high / photo.layers.back.height
    shift = min(max(math.frexp(spacing)[1] - 1, 1), WIDEST_SHIFT)
    columns, rows = ((side >> shift) + 2 for side in size)
    return abi.Probes(columns=columns, rows=rows, shift=shift, relief=photo.relief)


def with_warps(
    points: Drawing, layer: Layer, model: Model, viewport: Viewport, resources: ResourceCache
) -> Drawing:
    """Leaves the points out where none of them would show."""
    photo, subject, size = model.photo, model.subject, viewport.frame
    assert photo
    warps, has_points = list[abi.WarpArgs](), False
    for moment, draw in zip(layer.exposures or (layer,), points.draws, strict=True):
        assert isinstance(draw, abi.DrawArgs)
        look, state, view = moment.look, moment.transition_state, View.of(draw.camera)
        steady = View.of(place_camera(steadied(moment.camera), subject, size))
        frontal = smootherstep((-view.forward[2] - EDGE_ON) / (FRONTAL - EDGE_ON))
        settling = settling_at(moment, frontal * stillness_of(look))
        has_points |= not settling.is_complete or bool(moment.pulses)
        draw.settle, draw.culling = settling.share, frontal
        draw.occlusion *= 1 - frontal
        if subject.has_steady_border:
            draw.border = border_of(viewport.seen(steady), subject)
        else:
            draw.border = NO_BORDER
        if settling.lead:
            draw.flight = flight_args(moment, subject, None, viewport, settling.lead)

        args = abi.WarpArgs(layers=photo.layers, draw=draw)
        args.mirrors, args.density = subject.has_steady_border, 1 / points.gain
        smallness = (1 - look.point_size) / LOOSE_POINT_SIZE
        args.fill = (
            frontal * smootherstep(look.visible / SOLID_FROM * 2 - 1) * smootherstep(1 - smallness)
        )
        if state and state.flight:
            args.draw.waves, args.flow_zoom = route_waves(layer, state.flight), flow_zoom(layer)
        high = _pixels_high(view, subject)
        unmoved = View.of(place_camera(steadied(layer.camera, False), subject, size))
        wanted = min(max(_pixels_high(unmoved, subject), SOFTEST * high), SHARPEST * high)
        args.texture = (
            warps[0].texture
            if warps
            else resources.photo_texture(layer, photo, texture_size(photo, wanted))
        )
        args.draw.probes = _probes(photo, wanted, viewport.rect.size)
        warps.append(args)
    return replace(points, draws=points.draws if has_points else (), warps=tuple(warps))
