"""A layer's description in the kernels' own terms: pixels and fixed-point power."""

from dataclasses import dataclass

from lightstudio import exact
from lightstudio.native import abi
from lightstudio.scene.camera import place_camera
from lightstudio.scene.sources import Model
from lightstudio.scene.vectors import add, length, scaled
from lightstudio.score.description import Lamp, Layer
from lightstudio.score.units import Size

POINT_DEVIATION = 0.6 / 1080  # of the frame's shorter side
PHOTO_DEVIATION = 0.48  # of the distance between points
STAR_SHARE = 3.3e-5  # of the picture's light, for the faintest star
MOST_OCCLUSION = 6.0  # stops between the nearest surface and the farthest


@dataclass(frozen=True)
class Drawing:
    args: abi.DrawArgs  # the caller adds the pyramid
    stars: abi.Cloud | None
    gain: float  # from sums to linear light
    exposure: float
    bloom: float


def _lamp(lamp: Lamp) -> abi.Lamp:
    # What the lamp adds comes out of the even light: brightness holds, and a warm lamp gets a
    # cool shade.
    colour = scaled(lamp.color, lamp.strength)
    return abi.Lamp(lamp.position, colour, tuple(1 / (1 + channel) for channel in colour))


def plan_drawing(layer: Layer, model: Model, size: Size) -> Drawing:
    look, body = layer.look, model.body
    is_light, eye = look.style == "light", body.viewpoint.eye
    camera = place_camera(layer.camera, body.viewpoint, model.subject if is_light else None, size)
    picture_height = 2 * camera.focal / eye
    pixels_per_point = body.viewpoint.aspect * picture_height * picture_height / body.count
    args = abi.DrawArgs(
        body.native, camera, _lamp(layer.lamp), seed=layer.seed, time=layer.time, eye=eye
    )
    gain = pixels_per_point / (abi.UNIT_POWER * abi.STAMP_SUM)
    exposure = exact.exp2(look.exposure)

    if not is_light:
        spread = PHOTO_DEVIATION * look.point_size
        args.variance = spread * spread * pixels_per_point
        # Nothing overlaps from the picture's own viewpoint, where this would only fatten edges.
        x, y, z = camera.position
        args.occlusion = MOST_OCCLUSION * min(8 * length(add((x, y, z), (0, 0, eye), -1)) / eye, 1)
        return Drawing(args, None, gain, exposure, bloom=0)

    deviation = POINT_DEVIATION * min(size) * look.point_size
    args.variance = deviation * deviation
    args.sparkle, args.twinkle, args.dust = look.sparkle, look.twinkle, look.dust
    args.star_power = look.stars * STAR_SHARE * model.subject.mean_light * body.count
    stars = model.stars.native if look.stars else None
    return Drawing(args, stars, gain, exposure * model.subject.gain, look.bloom)
