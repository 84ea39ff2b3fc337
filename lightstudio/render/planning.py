"""What has to be drawn for each layer of a frame: its points, its artwork, or both."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import add
from lightstudio.native import abi
from lightstudio.render.artwork import map_artwork
from lightstudio.render.camera import place_camera
from lightstudio.render.drawing import Drawing, depth_unit_of, plan_drawing, settling_of
from lightstudio.render.flight import flight_args
from lightstudio.render.gaussians.view import View
from lightstudio.render.model import Model
from lightstudio.render.photo.warp import with_warps
from lightstudio.render.points.transitions import flow_zoom, route_waves
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import Viewport, viewport_of, whole_frame
from lightstudio.score.description import Frame, Layer

DEPTH_POINT_SIZE = 1.5  # points that were placed for light are unevenly spread


class PlannedLayer(NamedTuple):
    viewport: Viewport
    drawings: Sequence[Drawing]
    shadow: float = 0
    is_ink: bool = False  # which is dark, so that what sets it off is pale


@identity_record
class FramePlan:
    behind: Sequence[PlannedLayer]
    shots: Sequence[Drawing]
    over: Sequence[PlannedLayer]


def plan_frame(frame: Frame, resources: ResourceCache, as_depth: bool = False) -> FramePlan:
    shots: list[Drawing] = []
    for layer in frame.layers:
        shots += _drawings(frame, layer, whole_frame(frame.size), resources, as_depth)
    if not (frame.behind or frame.over):
        return FramePlan((), shots, ())
    behind, over = (
        [one for layer in layers if (one := _plan(frame, layer, resources, as_depth))]
        for layers in (frame.behind, frame.over)
    )
    return FramePlan(behind, shots, over)


def _parts(layer: Layer, model: Model) -> tuple[bool, bool]:
    """Whether it has artwork to draw, and whether it has points."""
    if not model.artwork:
        return False, True
    settlings = [settling_of(moment, model) for moment in (layer, *layer.exposures)]
    return any(one.share for one in settlings), not all(one.is_complete for one in settlings)


def _drawings(
    frame: Frame, layer: Layer, viewport: Viewport, resources: ResourceCache, as_depth: bool
) -> list[Drawing]:
    model, number = resources.model(layer.source), layer.clip_frame
    if not model.player or number is None:
        return _drawings_of(layer, model, viewport, resources, as_depth)
    before = takewhile(lambda other: other is not layer, frame.stack)
    playhead = model.player.playhead(sum(one.source == layer.source for one in before), number)
    with resources.versions.reading(model.player.footage.files_at(number)):
        drawings = _drawings_of(layer, playhead.model, viewport, resources, as_depth)
        if any(drawing.draws for drawing in drawings):
            playhead.shade_points()
    return drawings


def _drawings_of(
    layer: Layer,
    model: Model,
    viewport: Viewport,
    resources: ResourceCache,
    as_depth: bool,
) -> list[Drawing]:
    (has_artwork, has_points), size, drawings = _parts(layer, model), viewport.frame, []
    shown = _for_depth(layer) if as_depth else layer
    if has_artwork:
        artwork = _artwork(shown, model, viewport, resources, as_depth)
        is_over_photo = has_points and layer.look.style == "photo"
        drawings.append(replace(artwork, lies_over=True) if is_over_photo else artwork)
    if has_points:
        paths = resources.transition_paths(layer, size)
        points = plan_drawing(shown, model, size, paths, viewport, as_depth)
        if model.photo:
            points = with_warps(points, shown, model, viewport, resources)
        drawings.append(points)
    # Depth needs no even cross-fade, which spares the memory for adding two surfaces.
    return [replace(one, lies_over=True) for one in drawings] if as_depth else drawings


def _plan(
    frame: Frame, layer: Layer, resources: ResourceCache, as_depth: bool
) -> PlannedLayer | None:
    blend, state, size = layer.blend, layer.transition_state, frame.size
    if not (blend and blend.opacity):
        return None
    model = resources.model(layer.source)
    _, has_points = _parts(layer, model)
    if (viewport := viewport_of(layer, model.subject, size, has_points)).is_empty:
        return None
    drawings = _drawings(frame, layer, viewport, resources, as_depth)
    if as_depth:
        return PlannedLayer(viewport, drawings)
    # Even faint light casts a full shadow, so its shadow has to fade with it.
    fade = blend.opacity * (state.opacity if state else 1) if layer.look.style == "light" else 1
    settled = settling_of(layer, model).share
    shadow = blend.shadow * (fade + (1 - fade) * settled)
    return PlannedLayer(viewport, drawings, shadow, layer.look.style == "ink")


def _for_depth(layer: Layer) -> Layer:
    """Depth is drawn as a photo is, with no blur."""
    look = layer.look
    size = look.point_size if look.style == "photo" else DEPTH_POINT_SIZE
    plain = replace(look, style="photo", point_size=size, exposure=0, tint=(1, 1, 1), vignette=0)
    return replace(layer, look=plain, camera=replace(layer.camera, aperture=0), exposures=())


def _artwork(
    layer: Layer,
    model: Model,
    viewport: Viewport,
    resources: ResourceCache,
    as_depth: bool,
) -> Drawing:
    page, size, state = model.artwork, viewport.frame, layer.transition_state
    assert page
    # On its own it fades in sRGB, evenly on any background. In a cross-fade, it adds up as light.
    fade = state.opacity if state else 1
    in_srgb, in_light = (math.sqrt(fade), 1.0) if state and state.alone else (1.0, fade)
    in_srgb *= layer.blend.opacity if layer.blend else 1
    depth_unit = depth_unit_of(model) if as_depth else 0
    moments = layer.exposures or (layer,)
    if layer.camera.framing.fixed:
        moments = (moments[len(moments) // 2],)  # only its soft front moves, which needs no blur
    draws = []
    for moment in moments:
        draws.append(args := abi.ArtworkArgs(share=1 / len(moments), depth_unit=depth_unit))
        view = View.of(place_camera(moment.camera, model.subject, size))
        if not (mapping := map_artwork(page, view, size, moment.camera.framing.fixed)):
            continue
        (scale, rect), settling = mapping.texture, settling_of(moment, model)
        args.texels = resources.texture(layer.source, mapping.texture)
        (args.width, args.height), args.aligned = rect.size, mapping.aligned
        left, top = viewport.rect[:2]
        rows = (add(row, (0, 0, row[0] * left + row[1] * top)) for row in mapping.to_texels)
        args.to_texels = tuple(value for row in rows for value in row)
        args.opacity = in_srgb * settling.share
        if settling.lead and state and state.flight:
            args.flight = flight_args(moment, model.subject, None, viewport, settling.lead)
            args.screen, args.waves = viewport.screen, route_waves(layer, state.flight)
            step, (x, y), zoom = page.unit / scale, page.corner, flow_zoom(layer)
            args.to_flow = zoom * step, zoom * (x + rect.left * step), zoom * (rect.top * step - y)
    return Drawing("raster", tuple(draws), opacity=in_light, depth_unit=depth_unit)
