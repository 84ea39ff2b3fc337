"""Writes scores/samples/blossom.spz: a cherry tree on a mound, made of Gaussians by rule."""

import gzip
import struct
from pathlib import Path

import numpy as np

TARGET = Path(__file__).parents[1] / "scores" / "samples" / "blossom.spz"
HARMONIC_0, HARMONIC_1 = 0.28209479, 0.48860251
UP, SUN = np.array([0.0, 1, 0]), np.array([-0.45, 0.8, 0.4])

random = np.random.default_rng(11)
parts = []


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def add(positions, axes, deviations, colours, normals, opacity=0.9):
    """`axes` is where each Gaussian's own z points. `normals` shade it, and give it a sheen."""
    count = len(positions)
    axes, normals = (np.broadcast_to(unit(v), (count, 3)) for v in (axes, normals))
    quaternions = unit(
        np.column_stack([-axes[:, 1], axes[:, 0], np.zeros(count), 1.001 + axes[:, 2]])
    )
    shaded = colours * (0.74 + 0.26 * normals @ SUN)[:, None] * random.normal(1, 0.04, (count, 1))
    sheen = 0.06 * normals[:, [1, 2, 0]] * (1, -1, 1) / HARMONIC_1
    sizes = np.broadcast_to(deviations, (count, 3)) * random.uniform(0.8, 1.2, (count, 1))
    parts.append((positions, quaternions, sizes, shaded, sheen, np.full(count, opacity)))


def blossoms(centre, reach, count):
    outwards = unit(random.normal(size=(count, 3)))
    positions = centre + outwards * (reach, 0.6 * reach, reach) * random.uniform(0.4, 1, (count, 1))
    blush = random.uniform(0, 1, (count, 1)) ** 2
    colours = (1 - blush) * (1.08, 0.84, 0.88) + blush * (0.98, 0.42, 0.58)
    facing = outwards + random.normal(0, 0.5, (count, 3))
    add(
        positions, facing, (0.0075, 0.006, 0.002), colours, outwards + 0.4 * unit(centre - UP), 0.95
    )


def branch(start, heading, length, radius, depth):
    steps = max(round(length / 0.03), 2)
    for step in range(steps):
        heading = unit(heading + random.normal(0, 0.13, 3) + 0.02 * UP)
        start, girth = start + heading * length / steps, radius * (1 - 0.3 * step / steps)
        around = unit(np.cross(heading, random.normal(size=(max(round(500 * girth), 1), 3))))
        bark = max(girth / 4, 0.003)
        colours = np.tile((0.36, 0.25, 0.2), (len(around), 1))
        add(start + around * (girth - bark), heading, (bark, bark, 0.02), colours, around)
    if depth < 3:
        blossoms(start, 0.12, 50 if depth else 85)
    for turn in range(3 if depth > 2 else 2 * bool(depth)):
        angle = 2.1 * turn + random.uniform(0, 1) + depth
        aside = np.array([np.cos(angle), -0.1, np.sin(angle)])
        branch(start, unit(heading + 0.95 * aside), 0.7 * length, 0.6 * radius, depth - 1)


def mound(count):
    radii, angles = 0.85 * np.sqrt(random.uniform(0, 1, count)), random.uniform(0, 6.283, count)
    x, z = radii * np.cos(angles), radii * np.sin(angles)
    heights = 0.13 * np.exp(-4 * radii**2) + 0.012 * np.sin(11 * x) * np.cos(9 * z)
    return np.column_stack([x, heights, z]), radii[:, None]


def ground():
    positions, radii = mound(2500)
    add(positions, UP, (0.022, 0.022, 0.004), (0.2, 0.33, 0.13) * (0.7 + 0.4 * radii), UP)
    positions, radii = mound(2500)
    blades = UP + random.normal(0, 0.3, positions.shape)
    add(
        positions + 0.012 * UP,
        blades,
        (0.002, 0.002, 0.014),
        (0.4, 0.56, 0.2) * (0.6 + 0.6 * radii),
        blades,
    )
    positions, radii = mound(350)
    add(positions + 0.02 * UP, UP, (0.007, 0.005, 0.002), np.tile((1, 0.74, 0.8), (350, 1)), UP)


def main():
    ground()
    branch(np.array([0.0, 0.08, 0]), unit(np.array([0.2, 1, 0])), 0.52, 0.065, 4)
    positions, quaternions, sizes, colours, sheen, opacities = map(
        np.concatenate, zip(*parts, strict=True)
    )
    fixed = np.rint(positions * 4096).astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3]
    columns = (
        255 * opacities,
        255 * (0.5 + 0.15 * (colours - 0.5) / HARMONIC_0),
        16 * (np.log(sizes) + 10),
        127.5 * (quaternions[:, :3] + 1),
        128 + 8 * np.rint(16 * sheen.repeat(3, axis=1)),
    )
    header = struct.pack("<4sIIBBBB", b"NGSP", 2, len(positions), 1, 12, 0, 0)
    body = b"".join(np.rint(column).clip(0, 255).astype(np.uint8).tobytes() for column in columns)
    TARGET.write_bytes(gzip.compress(header + fixed.tobytes() + body, mtime=0))


if __name__ == "__main__":
    main()
