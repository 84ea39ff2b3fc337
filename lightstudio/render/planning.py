"""What has to be drawn for each layer of a frame: its points, its artwork, or both."""

import math
from dataclasses import replace

from lightstudio.core.vectors import Size, add
from lightstudio.native import abi
from lightstudio.render.artwork import map_artwork
from lightstudio.render.camera import place_camera
from lightstudio.render.compositor import PlannedLayer
from lightstudio.render.drawing import Drawing, depth_unit_of, plan_drawing, settling_of
from lightstudio.render.flight import flight_args
from lightstudio.render.gaussians.view import View
from lightstudio.render.model import Model
from lightstudio.render.points.transitions import flow_zoom, route_waves
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import Viewport, viewport_of
from lightstudio.score.description import Frame, Layer

DEPTH_POINT_SIZE = 1.5  # points that were placed for light are unevenly spread


def plan_frame(
    frame: Frame, resources: ResourceCache, transparent: bool, as_depth: bool = False
) -> tuple[list[PlannedLayer], list[Drawing], list[PlannedLayer]]:
    """The layers behind the shots, the shots' drawings, and the layers over them."""

    def planned(layers: tuple[Layer, ...]) -> list[PlannedLayer]:
        every = [_plan(layer, frame.size, resources, transparent, as_depth) for layer in layers]
        return [one for one in every if one]

    behind, shots, over = map(planned, (frame.behind, frame.layers, frame.over))
    return behind, [drawing for shot in shots for drawing in shot.drawings], over


def _plan(
    layer: Layer, size: Size, resources: ResourceCache, transparent: bool, as_depth: bool
) -> PlannedLayer | None:
    blend, state = layer.blend, layer.transition_state
    if blend and not blend.opacity:
        return None
    model, moments = resources.model(layer.source), (layer, *layer.exposures)
    has_artwork, has_points = False, True
    if model.artwork:
        settlings = [settling_of(moment, model) for moment in moments]
        has_artwork = any(settling.share for settling in settlings)
        has_points = not all(settling.is_complete for settling in settlings)
    viewport = viewport_of(layer, model.subject, size, has_points)
    if viewport.is_empty:
        return None
    drawings = []
    if has_artwork:
        shown = replace(layer, exposures=()) if as_depth else layer
        drawings.append(_artwork(shown, model, viewport, resources, transparent, as_depth))
    if has_points:
        paths = resources.transition_paths(layer, size)
        shown = _for_depth(layer) if as_depth else layer
        drawings.append(plan_drawing(shown, model, size, paths, viewport, as_depth))
    if as_depth or not blend:
        return PlannedLayer(viewport, drawings)
    # Even faint light casts a full shadow, so its shadow has to fade with it.
    fade = blend.opacity * (state.opacity if state else 1)
    is_light = layer.look.style == "light" and not has_artwork
    return PlannedLayer(viewport, drawings, blend.shadow * (fade if is_light else 1))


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
    transparent: bool,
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
        args.texels = resources.texture(layer.source, mapping.texture, transparent)
        (args.width, args.height), args.aligned = rect.size, mapping.aligned
        left, top = viewport.rect[:2]
        rows = (add(row, (0, 0, row[0] * left + row[1] * top)) for row in mapping.to_texels)
        args.to_texels = tuple(value for row in rows for value in row)
        args.opacity = in_srgb * settling.share
        if settling.lead and state and state.flight:
            args.flight = flight_args(moment, model.subject, None, viewport, settling.lead)
            args.screen, args.waves = viewport.screen(), route_waves(layer, state.flight)
            step, (x, y), zoom = page.unit / scale, page.corner, flow_zoom(layer)
            args.to_flow = zoom * step, zoom * (x + rect.left * step), zoom * (rect.top * step - y)
    return Drawing("raster", tuple(draws), opacity=in_light, depth_unit=depth_unit)
