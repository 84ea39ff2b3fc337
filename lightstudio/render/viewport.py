"""The part of the frame that a layer is drawn in, so that a small layer costs little.

Its glow, blur and flights all shrink with it. Its bounds lie well outside what they reach, and it
fades out towards them, so the rare point that strays further leaves no edge.
"""

import math
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lightstudio.core.records import record
from lightstudio.core.vectors import Place, Size
from lightstudio.native import abi
from lightstudio.render.camera import place_camera
from lightstudio.render.camera_pose import APERTURE_UNIT
from lightstudio.render.gaussians.view import View
from lightstudio.render.subject import Subject
from lightstudio.score.cues import shows_cues
from lightstudio.score.description import Camera, Layer

SMALLEST_EXTENT = 0.08
# These are shares of the viewport's side.
SHADOW, CUE_SHADOW = (0.05, 0.25), (0.065, 0.45)  # the tightest and the widest standard deviation
PLAIN_MARGIN, BLOOM_MARGIN, FLIGHT_MARGIN, SHADOW_MARGIN = 0.06, 0.4, 0.85, 0.6
UNSAMPLED = 0.15  # of a capture's size, which its sample of points may miss
EVERYWHERE = -1e9, -1e9, 1e9, 1e9

Box = tuple[float, float, float, float]  # left, top, right and bottom


class Rect(NamedTuple):
    """Whole pixels, up to but not including the right and the bottom."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of_frame(cls, size: Size) -> "Rect":
        return cls(0, 0, *size)

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def area(self) -> int:
        return math.prod(self.size)

    def meets(self, other: "Rect") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def union(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def native(self, even: bool = True) -> abi.Rect:
        """Kernels work on pairs of pixels, and every row has room for that."""
        width, height = self.size
        return abi.Rect(left=self.left, top=self.top, width=width + even * width % 2, height=height)


@record
class Viewport:
    frame: Size
    rect: Rect
    centre: Place  # in the frame's pixels
    side: float  # takes the place of the frame's shorter side
    bounds: Box = EVERYWHERE
    fading: float = 1  # per pixel
    is_cue: bool = False

    @property
    def shadow(self) -> tuple[float, float]:
        return CUE_SHADOW if self.is_cue else SHADOW

    @property
    def is_empty(self) -> bool:
        return min(self.rect.size) <= 0

    @cached_property
    def screen(self) -> abi.Screen:
        centre = self.centre[0] - self.rect.left, self.centre[1] - self.rect.top
        return abi.Screen(centre=centre, unit=self.side / 2)

    def window(self) -> abi.Window:
        return abi.Window(rect=self.rect.native(), bounds=self.bounds, fading=self.fading)

    def seen(self, view: View) -> View:
        """A view of the frame, in this viewport's own pixels."""
        centre = view.centre[0] - self.rect.left, view.centre[1] - self.rect.top
        return view._replace(centre=centre, aperture=view.aperture * (self.side / min(self.frame)))


@lru_cache(maxsize=4)
def whole_frame(size: Size) -> Viewport:
    return Viewport(size, Rect.of_frame(size), (size[0] / 2, size[1] / 2), min(size))


@lru_cache(maxsize=32)
def outline_on_frame(camera: Camera, subject: Subject, size: Size) -> Box | None:
    """The box around a source at rest, or None if it reaches behind the camera."""
    view = View.of(place_camera(camera, subject, size))
    x, y, depth = view.to_camera_space(subject.outline)
    if depth.min() <= view.near:
        return None
    x, y = (along / depth * view.focal + at for along, at in zip((x, y), view.centre, strict=True))
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def _margin(layer: Layer, side: float, size: Size, has_points: bool) -> float:
    """In pixels. It changes smoothly over time."""
    look, state, blend = layer.look, layer.transition_state, layer.blend
    shares = [PLAIN_MARGIN, SHADOW_MARGIN * bool(blend and blend.shadow)]
    if not has_points:
        return math.fsum(shares) * side
    shares += [
        BLOOM_MARGIN
        * math.sqrt(min(5 * max(look.bloom, look.dust / 2), 1))
        * (look.style != "photo"),
        2 * APERTURE_UNIT * layer.camera.aperture,
        0.004 * look.point_size,
    ]
    if state and state.flight:
        shares.append(FLIGHT_MARGIN * state.flight.reach * min(4 * state.away, 1))
    # These are lengths of the picture, which a source's own extent does not shrink.
    scatter = math.fsum(abs(pulse.scatter) for pulse in layer.pulses)
    wandering = (0.02 * look.drift + 0.15 * look.turbulence + scatter) * layer.camera.framing.scale
    return math.fsum(shares) * side + wandering * min(size)


def viewport_of(layer: Layer, subject: Subject, size: Size, has_points: bool) -> Viewport:
    if not layer.blend:
        return whole_frame(size)
    extent = layer.source.extent * layer.camera.framing.scale
    side = min(size) * min(max(extent, SMALLEST_EXTENT), 1)
    is_cue = shows_cues(layer.source)
    cameras = {moment.camera for moment in (layer, *layer.exposures)}
    boxes = [box for camera in cameras if (box := outline_on_frame(camera, subject, size))]
    if len(boxes) < len(cameras):
        return replace(whole_frame(size), side=side, is_cue=is_cue)
    (left, top), (right, bottom) = np.min(boxes, 0)[:2].tolist(), np.max(boxes, 0)[2:].tolist()
    centre = (left + right) / 2, (top + bottom) / 2
    if has_points and layer.look.vignette:  # which belongs to the frame
        return Viewport(size, Rect.of_frame(size), centre, side, is_cue=is_cue)
    margin = _margin(layer, side, size, has_points) + 4
    # Twice its reach, since the outer half of the margin fades.
    margin += subject.spray * layer.camera.framing.scale * size[1]
    if subject.subject_frame:
        margin += 2 * UNSAMPLED * max(right - left, bottom - top)
    bounds = left - margin, top - margin, right + margin, bottom + margin
    # On the grid of its widest bloom, so that the glow does not shift as the viewport does.
    cell = 1 << max(int(side / 8).bit_length(), 1) if has_points else 2
    if layer.blend.shadow:
        cell = max(cell, 1 << int((CUE_SHADOW if is_cue else SHADOW)[1] * side).bit_length())
    x, y = (max(math.floor(at / cell) * cell, 0) for at in bounds[:2])
    far = (min(2 * math.ceil(at / 2), most) for at, most in zip(bounds[2:], size, strict=True))
    return Viewport(size, Rect(x, y, *far), centre, side, bounds, 2 / margin, is_cue)
