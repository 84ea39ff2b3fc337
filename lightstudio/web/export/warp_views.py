"""What a photo's warp needs at every frame, besides the views. Its units are theirs."""

from collections import defaultdict
from typing import Any

from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import Photo
from lightstudio.render.photo.warp import SHARPEST, SOFTEST, with_warps
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import whole_frame
from lightstudio.score.description import Layer
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.tracks import Track, track_of

FARTHEST_SIDE = 100  # stands for no border, at a size that a track can interpolate


class _NoTextures(ResourceCache):
    def photo_texture(self, layer: Layer, photo: Photo, size: Size) -> abi.Texture:
        return abi.Texture()


def _sample(clip: Clip, number: int, model: Model, resources: ResourceCache) -> dict[str, Any]:
    layer, size, viewpoint = clip.layer(number), clip.timeline.size, model.stars.viewpoint
    points = plan_drawing(layer, model, size)
    [warp] = with_warps(points, layer, model, whole_frame(size), resources).warps
    draw, (width, height), border = warp.draw, size, list[float]()
    for first in range(0, len(draw.border.sides), 3):
        x, y, offset = draw.border.sides[first : first + 3]
        border += x, y, min((offset + (x * width + y * height) / 2) / height, FARTHEST_SIDE)
    depth = max(abs(draw.camera.position[2] - viewpoint.subject_z), draw.camera.near)
    pixels = 2 * draw.camera.focal * (1 - viewpoint.subject_z / viewpoint.eye) / depth
    values = {name: getattr(draw, name) for name in ("settle", "culling", "occlusion")}
    return values | {"fill": warp.fill, "border": border, "pictureHeight": pixels / height}


def warp_tracks(clip: Clip, model: Model, device: Device) -> dict[str, Track]:
    samples, resources = defaultdict(list), _NoTextures(device)
    for number in range(clip.frames.start, clip.frames.stop + clip.closed):
        for name, value in _sample(clip, number, model, resources).items():
            samples[name].append(value)
    # As in a film, a gentle move keeps one size of texture.
    heights = samples["pictureHeight"]
    heights[:] = [min(max(heights[0], SOFTEST * one), SHARPEST * one) for one in heights]
    return {name: track_of(rows) for name, rows in samples.items()}
