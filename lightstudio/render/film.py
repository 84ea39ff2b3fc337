"""A film: any frame, in any order, from its number alone."""

import operator
import threading
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lightstudio.native.abi import Packing
from lightstudio.native.device import Device
from lightstudio.render.canvas import Canvas
from lightstudio.scene.drawing import plan_drawing
from lightstudio.scene.sources import Model, load_model
from lightstudio.score.description import Frame, Source
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import Size

# Raise this whenever pixels change on purpose, and record the references again.
RENDER_REVISION = 1
MODELS_KEPT = 3

Packed = dict[Packing, NDArray[np.uint8]]


class Renderer:
    """Draws frame descriptions. What it keeps between frames changes speed alone."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._models: dict[Source, Model] = {}
        self._canvas: Canvas | None = None
        self._lock = threading.Lock()

    def render(self, frame: Frame, packings: Iterable[Packing]) -> Packed:
        with self._lock:
            layer = frame.layer
            drawing = plan_drawing(layer, self._model(layer.source), frame.size) if layer else None
            canvas = self._take_canvas(frame)
            if drawing:
                canvas.draw(drawing)
            canvas.finish(canvas.collapse(drawing), frame.background)
            # Only now are its sums zero again: an interrupted frame must not leak into the next.
            self._canvas = canvas
            return {packing: canvas.read(packing) for packing in packings}

    def rgb(self, frame: Frame) -> NDArray[np.uint8]:
        return self.render(frame, [Packing.RGB])[Packing.RGB]

    def _take_canvas(self, frame: Frame) -> Canvas:
        canvas, self._canvas = self._canvas, None
        style = frame.layer.look.style if frame.layer else canvas.style if canvas else "light"
        if canvas and (canvas.size, canvas.style) == (frame.size, style):
            return canvas
        del canvas
        return Canvas(self.device, frame.size, style)

    def _model(self, source: Source) -> Model:
        model = self._models.pop(source, None) or load_model(self.device, source)
        self._models[source] = model
        if len(self._models) > MODELS_KEPT:
            del self._models[next(iter(self._models))]
        return model


class Film:
    """Made by `lightstudio.load`."""

    def __init__(self, timeline: Timeline, device: Device) -> None:
        self._timeline, self._renderer = timeline, Renderer(device)

    def __len__(self) -> int:
        return self._timeline.frame_count

    @property
    def size(self) -> Size:
        """Width and height."""
        return self._timeline.size

    @property
    def fps(self) -> Fraction:
        return self._timeline.fps

    @property
    def device(self) -> str:
        return self._renderer.device.name

    def frame_at(self, time: str | float | Fraction) -> int:
        """The number of the frame nearest to a time, given as in a score."""
        return self._timeline.frame_showing(time)

    def frame(self, number: int) -> NDArray[np.uint8]:
        """A new array of height, width and sRGB."""
        return self._renderer.rgb(self._timeline.describe(operator.index(number)))
