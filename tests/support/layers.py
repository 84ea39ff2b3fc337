"""Small films with layers, and a float64 compositor that shares no code with the kernels'."""

import json
from dataclasses import replace

import numpy as np

from lightstudio.render.drawing import plan_drawing
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.photo.warp import with_warps
from lightstudio.render.pyramids import Pyramids
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import EVERYWHERE, Rect, viewport_of
from support.helpers import BIKE, BLOSSOM, COFFEE, SAMPLES, timeline_of
from support.oracle import to_levels, to_linear

LOGO = f"source = {json.dumps(str(SAMPLES / 'logo.svg'))}"
FEW = "points = 12000"
SOURCES = {
    "light": f"{BIKE}\n{FEW}",
    "photo": f"{COFFEE}\n{FEW}\nlook.style = 'photo'",
    "ink": f"{BIKE}\n{FEW}\nlook.style = 'ink'",
    "capture": BLOSSOM,
    "words": f"text = 'Glow'\n{FEW}",
    "logo": f"{LOGO}\n{FEW}",
}


def film_of(shot, *layers, film="", size="192x108", more=""):
    """Twenty frames."""
    entries = "".join(f"[[layer]]\n{layer}\n" for layer in layers)
    head = f"[film]\nsize = '{size}'\nfps = 10\n{film}\n"
    return timeline_of(f"{head}[[shot]]\nduration = 2\n{shot}\n{entries}{more}")


def tone_curve(light):
    x = np.maximum(light, 0) + 0.08 * np.maximum(light.max(-1, keepdims=True) - 1.5, 0)
    return 1 - 1 / (1 + x + x**2 / 2 + x**3 / 6)


def _alone(device, layer, size):
    """What one layer holds before any compositing, drawn on the whole frame: its kind, its colour
    and its alpha. A capture, a logo and ink are in sRGB, from 0 to 1."""
    resources = ResourceCache(device)
    model = resources.model(layer.source)
    viewport = viewport_of(layer, model.subject, size, True)
    viewport = replace(viewport, rect=Rect.of_frame(size), bounds=EVERYWHERE)
    if model.artwork:
        # These films fit a logo's page to whole pixels of the frame.
        scale = size[0] * layer.camera.framing.scale / model.artwork.shown.size[0]
        spare = [side * (1 - layer.camera.framing.scale) for side in size]
        x, y = (
            round(-room * at) for room, at in zip(spare, layer.camera.framing.position, strict=True)
        )
        texels = model.artwork.shown.draw(scale, x, y, *size) / 255
        return "logo", texels[..., :3], texels[..., 3:]
    if layer.source.volumetric and layer.look.style == "photo":
        planes = model.body.render(view_of(layer.camera, model.subject, size), size).astype(float)
        return "capture", np.moveaxis(planes[:3], 0, 2), 1 - planes[3, ..., None]
    drawing = plan_drawing(layer, model, size, resources.transition_paths(layer, size), viewport)
    if model.photo:
        drawing = with_warps(drawing, layer, model, viewport, resources)
    style, pyramids = drawing.style, Pyramids(device, size)
    sums = replace(drawing, style="light" if style == "ink" else style, opacity=1)
    pyramids.draw(sums, viewport=viewport)
    rgba = pyramids.linear().astype(float)
    if style != "ink":
        return style, rgba[..., :3], rgba[..., 3:]
    levels = np.clip((2 ** (-4 * rgba[..., :3]) - 1 / 16) * 16 / 15, 0, 1)
    least = levels.min(2, keepdims=True)
    return "ink", levels - least, 1 - least


def composited(device, frame):
    """sRGB levels, not rounded."""
    surface = np.zeros((*frame.size[::-1], 3)) + frame.background
    light = np.zeros_like(surface)
    for layer in frame.stack:
        kind, colour, alpha = _alone(device, layer, frame.size)
        opacity = layer.blend.opacity if layer.blend else 1
        if layer.transition_state and kind != "ink":  # whose densities have faded already
            opacity *= layer.transition_state.opacity
        if kind == "light":
            light += opacity * colour
            continue
        if kind == "logo":
            colour, alpha, opacity = colour * opacity, alpha * opacity, 1
        if kind == "photo":
            covered, dimmed = colour + surface * (1 - alpha), light * (1 - alpha)
        else:
            # It blends over what shows. How much of the result stays light is a matter of choice.
            shown = to_levels(surface + tone_curve(light) * (1 - surface))
            wanted = to_linear(np.minimum(255 * colour + shown * (1 - alpha), 255))
            peak = light.max(2, keepdims=True)
            dimmed = light * (1 - alpha) ** 2 / (1 + 3 * np.sqrt(alpha) * peak)
            covered = (wanted - tone_curve(dimmed)) / (1 - tone_curve(dimmed))
        surface += opacity * (covered - surface)
        light += opacity * (dimmed - light)
    return to_levels(surface + tone_curve(light) * (1 - surface))
