"""The score's layers on a page. A logo at rest goes along as an image, and the rest are named."""

import io
import logging
from typing import Any

from PIL import Image

from lightstudio.core.records import record
from lightstudio.render.artwork import map_artwork
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.view import View
from lightstudio.render.renderer import Renderer
from lightstudio.score.shot import Shot
from lightstudio.score.units import overlap
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.tracks import shortened, track_of

DRAWN_SIDE = 3840  # pixels along the film's longer side, so that a logo is sharp on a dense screen

log = logging.getLogger(__name__)


@record
class Logo:
    layer: Shot
    frames: range
    box: list[float]  # left, top, right and bottom, in the film's heights from its middle
    tracks: dict[str, Any]
    png: bytes  # pixels alone, so that nothing else in an SVG is published


def _obstacle(layer: Shot) -> str | None:
    """Why an image over the points cannot stand for it."""
    if not layer.source.settles:
        return "a page draws only its shot, with titles and logos over it"
    if layer.order < 0:
        return "a page shows a logo only over its shot"
    if any(value != 1 for key in ("settle", "visible") for value in layer.look[key].values):
        return "a page shows a logo layer only as its exact artwork"
    return None if layer.rig.is_fixed else "a page shows a logo layer only if it stays in place"


def _opacity(clip: Clip, layer: Shot, number: int) -> float:
    """Transitions become fades, except on a logo that lasts the whole shot, which would blink."""
    time, span = clip.time(number), layer.span
    blend = layer.layer(time, clip.timeline.seed, layer.camera(time), (), None).blend
    assert blend
    away = 0.0
    if overlap(span.frames, clip.frames) != clip.frames:
        if span.exit and number >= span.exit.frames.start:
            away = span.exit.state_at(number, False).away
        elif span.transition and number in span.transition.frames:
            away = span.transition.state_at(number, True).away
    return blend.opacity * (1 - away)


def _logo(clip: Clip, layer: Shot, frames: range, renderer: Renderer) -> Logo | str:
    """Or why there is none."""
    if obstacle := _obstacle(layer):
        return obstacle
    model, film = renderer.model(layer.source), clip.timeline.size
    assert model.artwork
    size = film[0] * DRAWN_SIDE // max(film), film[1] * DRAWN_SIDE // max(film)
    height = size[1]
    view = View.of(place_camera(layer.camera(clip.time(frames.start)), model.subject, size))
    mapping = map_artwork(model.artwork, view, size, fixed=True)
    if not (mapping and mapping.aligned):
        return "a page shows a logo layer only if it is upright and in the frame"
    (scale, rect), rows = mapping.texture, mapping.to_texels
    left, top = (-rows[axis][2] / rows[2][2] - size[axis] / 2 for axis in (0, 1))
    box = [side / height for side in (left, top, left + rect.size[0], top + rect.size[1])]
    texels, png = model.artwork.shown.draw(scale, rect.left, rect.top, *rect.size), io.BytesIO()
    Image.frombytes("RGBa", rect.size, texels.tobytes()).convert("RGBA").save(png, "PNG")
    tracks = {
        "place": shortened(box[:2]),
        "size": shortened([side / height for side in rect.size]),
        "opacity": track_of([_opacity(clip, layer, number) for number in frames], 2e-3),
    }
    return Logo(layer, frames, box, tracks, png.getvalue())


def logos_of(clip: Clip, renderer: Renderer) -> list[Logo]:
    """From back to front. It logs what the page lacks of each layer that meets the shot."""
    logos = []
    for layer in clip.timeline.layers:
        if not (frames := overlap(layer.span.frames, clip.frames)):
            continue
        logo, name = _logo(clip, layer, frames, renderer), f"the layer {layer.source.name}"
        if isinstance(logo, str):
            log.warning(clip.timeline.locate(layer.key, f"{name} is left out: {logo}"))
            continue
        logos.append(logo)
        has_shadow = layer.blend and any(layer.blend["shadow"].values)
        lacks = {"shadow": has_shadow, "transitions": layer.span.transition or layer.span.exit}
        if parts := " and ".join(part for part, is_lost in lacks.items() if is_lost):
            note = f"on a page, {name} is a still image, without its {parts}"
            log.warning(clip.timeline.locate(layer.key, note))
    return logos
