"""Made-up captures whose up is +z, and ways to turn them."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians, UpHint

AXIS_TURNS = Rotation.create_group("O")
COLMAP_HABIT = UpHint((0.0, -1.0, 0.0), stated=False)


def turned(capture, turn):
    """The hint stays as it was."""
    position = turn.apply(capture.position.T.astype(float)).T
    if not isinstance(capture, Gaussians):
        normal = None if capture.normal is None else turn.apply(capture.normal.T.astype(float)).T
        return replace(capture, position=position, normal=normal)
    x, y, z, w = turn.as_quat()
    product_with = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    copy = replace(capture, planes=capture.planes[:14].copy())
    copy.position[:], copy.rotation[:] = position, product_with @ capture.rotation
    return copy


def as_colmap_leaves_it(tilt, bearing):
    """Takes +z to `tilt` degrees from -y."""
    return Rotation.from_euler("zxy", [bearing * 1.7, 90 + tilt, bearing], degrees=True)


class Scene:
    """Each part has a brightness of its own, so the light gives nothing away."""

    def __init__(self, seed):
        self.random, self.parts = np.random.default_rng(seed), []

    def add(self, points, size=0.02, logit=2):
        part = Gaussians(Gaussians.planes_for(len(points), 0))
        part.position[:] = (points + self.random.normal(0, size / 2, points.shape)).T
        part.log_scale[:] = self.random.normal(np.log(size), 0.5, part.log_scale.shape)
        part.rotation[:] = self.random.normal(size=part.rotation.shape)
        part.logit[:] = self.random.normal(logit, 2, len(points))
        shade = self.random.normal(self.random.uniform(0.3, 0.7), 0.15, len(points))
        part.harmonics[:] = (shade - 0.5) / HARMONIC_0
        self.parts.append(part.planes)

    def fill(self, count, low, high, **looks):
        self.add(self.random.uniform(low, high, (count, 3)), **looks)

    def box(self, count, low, high, **looks):
        """With no underside."""
        for axis, end in product(range(3), (low, high)):
            if (axis, end) != (2, low):
                corners = np.array([low, high], float)
                corners[:, axis] = end[axis]
                self.fill(count // 5, *corners, **looks)

    def ball(self, count, middle, radius, **looks):
        rays = self.random.normal(size=(count, 3))
        self.add(middle + radius * rays / np.linalg.norm(rays, axis=1, keepdims=True), **looks)

    def table(self, count):
        self.fill(count, (-0.8, -0.5, 0.75), (0.8, 0.5, 0.75))
        for x, y in product((-0.7, 0.7), (-0.4, 0.4)):
            self.fill(count // 12, (x, y, 0), (x, y, 0.75))

    def capture(self):
        return Gaussians(np.hstack(self.parts), COLMAP_HABIT)


def garden(seed=0):
    scene = Scene(seed)
    lawn = scene.random.normal(0, (2.5, 2.5, 0.02), (16000, 3))
    lawn[:, 2] += 0.04 * np.sin(lawn[:, 0]) * np.cos(1.3 * lawn[:, 1])
    scene.add(lawn)
    scene.table(4000)
    scene.ball(1500, (0, 0, 0.95), 0.2)
    scene.fill(5000, (-6, 5, 0), (6, 5.5, 3), size=0.05)
    for x, y in scene.random.uniform(-6, 5, (5, 2)):
        scene.ball(1000, (x, y, 0.8), 0.8, size=0.05)
    scene.ball(6000, (0, 0, 0), 60, size=1)
    scene.fill(1500, (-8, -8, -5), (8, 8, 8), size=0.2, logit=-2)
    return scene.capture()


def street(seed=0):
    scene = Scene(seed)
    scene.fill(9000, (-5, -20, 0), (5, 20, 0), size=0.08)
    for side in -1, 1:
        for y in range(-20, 20, 8):
            x = side * scene.random.uniform(5, 5.6)
            scene.fill(1800, (x, y, 0), (x, y + 8, scene.random.uniform(5, 11)), size=0.08)
    for x, y in scene.random.uniform((-4, -14), (2, 10), (5, 2)):
        scene.box(1200, (x, y, 0.2), (x + 1.8, y + 4, 1.5), size=0.05)
    scene.ball(6000, (0, 0, 0), 200, size=4)
    scene.fill(1000, (-20, -20, -10), (20, 20, 20), size=0.5, logit=-2)
    return scene.capture()


def room(seed=0):
    scene = Scene(seed)
    scene.fill(7000, (-3, -2, 0), (3, 2, 0), size=0.03)
    scene.box(12000, (-3, -2, 0), (3, 2, 2.6), size=0.05)
    scene.table(4000)
    scene.box(4000, (-1, 1.2, 0), (1.2, 2, 0.8))
    scene.box(3000, (-3, -1, 0), (-2.6, 0.5, 2))
    scene.fill(600, (-5, -4, -2), (5, 4, 4), size=0.1, logit=-2)
    return scene.capture()


def ball(seed=0):
    scene = Scene(seed)
    scene.ball(20000, (0, 0, 0), 1)
    return scene.capture()


def crate(seed=0):
    scene = Scene(seed)
    scene.box(20000, (-1, -0.7, 0), (1, 0.7, 1))
    return scene.capture()


def table(seed=0):
    scene = Scene(seed)
    scene.table(15000)
    return scene.capture()


def empty_room(seed=0):
    """Closed on all six sides, and the same from within as from without."""
    scene = Scene(seed)
    scene.fill(6000, (-3, -2, 0), (3, 2, 0), size=0.05)
    scene.box(20000, (-3, -2, 0), (3, 2, 2.6), size=0.05)
    return scene.capture()
