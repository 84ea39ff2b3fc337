"""A slow renderer in float64, at full resolution, with no pyramid and no fixed point.

A point is a true Gaussian seen through the pixel filter (a quadratic B-spline), a star is a true
disc, and bloom is a sum of true Gaussian blurs. It takes the placed camera and the scales from the
product, and shares no code with the kernels.
"""

import numpy as np
from scipy import ndimage, special

from lightstudio.render.pyramid import bloom_shares

SPARKLE, TWINKLE, STAR, IS_DUST, DUST_X, DUST_Y, DUST_Z, EDGE_JITTER = range(8)
DRIFT, PULSE, DISPLACEMENT = range(8, 11)


def to_linear(levels):
    x = np.asarray(levels, float) / 255
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def to_levels(linear):
    x = np.clip(linear, 0, 1)
    return 255 * np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)


def _smoothstep(low, high, value):
    t = np.clip((value - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _scramble(word):
    word = (word ^ word >> 16) * np.uint32(0x7FEB352D)
    word = (word ^ word >> 15) * np.uint32(0x846CA68B)
    return word ^ word >> 16


def _words(seed, count, stream):
    offset = _scramble(np.array([(seed + stream * 0x632BE5AB) % 2**32], np.uint32))
    return _scramble(np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B1) + offset)


def _uniform(word):
    return word / 2.0**32


def _bell(word):
    return (word.view(np.uint8).reshape(-1, 4).sum(1).astype(float) - 510) / 147.8


def _twinkle(args, count):
    word = _words(args.seed, count, TWINKLE)
    turns = _uniform(word) + (0.15 + 0.45 * _uniform(word << 16)) * args.time
    return 1 + args.look.twinkle * np.sin(2 * np.pi * turns)


def _project(args, position, traced_z):
    camera = args.camera
    axes = np.array([camera.right, camera.down, camera.forward], float)
    x, y, z = ((position - np.array(camera.position)) @ axes.T).T
    place = np.array(camera.centre) + camera.focal * np.stack([x, y], 1) / z[:, None]
    return place, camera.aperture * np.abs(1 - camera.focus / z), ((args.eye - traced_z) / z) ** 2


def _lit_colour(args, points):
    light = np.array(args.ambient)
    for lamp in args.lamps[: args.lamp_count]:
        towards = np.array(lamp.position) - points.position
        distance = np.linalg.norm(towards, axis=1)
        facing = 0.5 + 0.5 * np.sum(points.normal * towards, 1) / distance
        light = light + np.outer(4 * (facing / (1 + distance**2 / 2)) ** 2, lamp.colour)
    return to_linear(points.color) * light


def _cube(word):
    return np.stack([_uniform(word << shift) - 0.5 for shift in (0, 11, 22)], 1)


def _displaced(args, points, position):
    """With drift, and then turbulence."""
    freedom = (0.25 + 1 / (1 + 8 * points.emphasis.astype(float)))[:, None]
    one = _words(args.seed, len(points), DRIFT)
    other = _scramble(one)
    angle = 2 * np.pi * (0.08 + 0.2 * _uniform(_scramble(other)))[:, None] * args.time
    position = position + args.drift * freedom * (
        _cube(one) * np.sin(angle) + _cube(other) * np.cos(angle)
    )
    turns, push, phase = (
        np.array([getattr(w, name) for w in args.waves]) for name in ("turns", "push", "phase")
    )
    flow = np.sin(2 * np.pi * (position @ turns.T + phase)) @ push
    reach = 0.2 + 3 * _uniform(_words(args.seed, len(points), DISPLACEMENT))[:, None] ** 8
    return position + args.turbulence * freedom * reach * flow


def _add(image, place, reach, profile, power):
    left, top = np.floor(place - reach).astype(int)
    xs, ys = np.arange(left, place[0] + reach + 1), np.arange(top, place[1] + reach + 1)
    weights = profile(xs + 0.5 - place[0], ys + 0.5 - place[1])
    window = image[max(top, 0) : max(top + len(ys), 0), max(left, 0) : max(left + len(xs), 0)]
    seen = weights[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
    window += seen[..., None] * (power / weights.sum())


def _filtered_gaussian(offsets, variance):
    """The B-spline is three unit boxes, so this is a third difference of a triple integral."""
    deviation = np.sqrt(max(variance - 0.25, 1e-12))
    x = np.arange(len(offsets) + 3) + offsets[0] - 1.5
    z = x / deviation
    integral = (z * z + 1) * special.ndtr(z) + z * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return np.diff(integral * deviation**2 / 2, 3)


def _gaussians(size, places, variances, powers):
    image = np.zeros((size[1], size[0], powers.shape[1]))
    for place, variance, power in zip(places, np.maximum(variances, 0.25), powers, strict=True):

        def bell(xs, ys, variance=variance):
            return np.outer(_filtered_gaussian(ys, variance), _filtered_gaussian(xs, variance))

        _add(image, place, 4 * variance**0.5, bell, power)
    return image


def _add_stars(image, args, points):
    count = len(points)
    is_dust = _uniform(_words(args.seed, count, IS_DUST)) < args.look.dust
    position = points.position.astype(float)
    for axis, (stream, reach) in enumerate([(DUST_X, 0.42), (DUST_Y, 0.22), (DUST_Z, 0.55)]):
        word = _words(args.seed, count, stream)
        pace = _scramble(word)
        turns = _uniform(pace) + (0.015 + 0.03 * _uniform(pace << 16)) * args.time
        position[:, axis] += is_dust * (reach * _bell(word) + 0.07 * np.sin(2 * np.pi * turns))
    position = _displaced(args, points, position)
    places, blurs, magnified = _project(args, position, points.position[:, 2])
    colour = to_linear(points.color)
    brightest = colour.max(1) + 0.02
    aside = _smoothstep(0.3, 1.2, position[:, 0] ** 2 + position[:, 1] ** 2 / 2)
    shine = np.where(
        is_dust, 0.3 + 1.5 * aside, np.sqrt(brightest * np.minimum(points.emphasis, 1))
    )
    rarity = np.maximum(_uniform(_words(args.seed, count, STAR)), 0.004) ** -0.75
    power = args.star_power * rarity * shine * _twinkle(args, count) * np.minimum(magnified, 6)
    powers = (colour + np.array([0.02, 0.014, 0.008])) * (power / brightest)[:, None]
    for place, blur, star in zip(places, blurs, powers, strict=True):
        variance = max(args.variance, 0.62)
        radius = np.sqrt(blur**2 + variance)
        edge = np.sqrt(variance + (radius / 16) ** 2)

        def disc(xs, ys, radius=radius, edge=edge):
            d2 = xs**2 + ys[:, None] ** 2
            rim = 0.75 + 0.45 * np.minimum(d2 / (radius + 2.2 * edge) ** 2, 1) ** 2
            return special.chndtr((radius / edge) ** 2, 2, d2 / edge**2) * rim

        _add(image, place, radius + 4 * edge, disc, star)


def _inside_feather(feather, points):
    if not feather.faint[0]:
        return np.ones(len(points))
    strength = np.clip(1.25 * points.emphasis.astype(float) - 0.25, 0, 1)[:, None] ** 2
    steepness = np.array(feather.faint) * (1 - strength) + np.array(feather.strong) * strength
    return _smoothstep(0, 1, np.hstack([points.uv, 1 - points.uv]) * steepness).prod(axis=1)


def _light(frame, drawing, points):
    args, count = drawing.draws[0], len(points)
    inside, word = _inside_feather(args.feather, points), _words(args.seed, count, EDGE_JITTER)
    offset = (_cube(word) + _cube(_scramble(word))) * [0.9, 0.9, 2]
    jitter = offset * (args.look.dust * (1 - inside[:, None]) ** 4)
    position = _displaced(args, points, points.position + jitter)
    places, blur, magnified = _project(args, position, points.position[:, 2])
    spread = args.look.sparkle * (0.55 + 0.5 / (1 + points.emphasis.astype(float) ** 2))
    byte_mean = np.exp(np.outer(spread, np.arange(256) - 127.5) / 147.8).mean(1)
    sparkle = np.exp(spread * _bell(_words(args.seed, count, SPARKLE))) / byte_mean**4
    power = points.weight * magnified * points.emphasis * sparkle * _twinkle(args, count)
    powers = _lit_colour(args, points) * (power * inside)[:, None]
    image = _gaussians(frame.size, places, args.variance + blur**2 / 4, powers)
    if args.star_power:
        _add_stars(image, args, points.first(1024))

    keep, shares, _ = bloom_shares(min(frame.size), drawing.bloom)
    light = keep[0] * image
    for level in np.flatnonzero(shares):
        deviation = np.sqrt((4.0**level - 1) / 2)
        light += shares[level] * ndimage.gaussian_filter(
            image, deviation, mode="constant", axes=(0, 1)
        )
    light *= drawing.gain * 2.0**30 * drawing.exposure
    light += 0.08 * np.maximum(light.max(2, keepdims=True) - 1.5, 0)
    unlit = 1 / (1 + light + light**2 / 2 + light**3 / 6)
    return 1 - unlit * (1 - np.array(frame.background))


def _photo(frame, drawing, points):
    args, z = drawing.draws[0], points.position[:, 2]
    places, blur, magnified = _project(args, points.position, z)
    area = points.weight * magnified
    coverage = area * 2 ** (args.occlusion * np.clip(0.6 + 0.6 * z, 0, 1))
    powers = np.column_stack([_lit_colour(args, points), np.ones(len(z))]) * coverage[:, None]
    image = _gaussians(frame.size, places, args.variance * area + blur**2 / 4, powers)
    alpha = np.minimum(image[..., 3:] * drawing.gain * 2.0**30 / 0.2, 1)
    colour = image[..., :3] / np.maximum(image[..., 3:], 1e-30) * drawing.exposure
    return colour * alpha + np.array(frame.background) * (1 - alpha)


def render(frame, drawing, points):
    """sRGB levels, not rounded."""
    return to_levels(
        {"light": _light, "photo": _photo}[frame.layers[0].look.style](frame, drawing, points)
    )
