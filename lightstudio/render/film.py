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
from lightstudio.render.stock import Stock
from lightstudio.scene.drawing import Drawing, plan_drawing
from lightstudio.scene.titles import Shape
from lightstudio.score.description import Frame, Layer, Style, Title
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import Size

# Raise this whenever pixels change on purpose, and record the references again.
RENDER_REVISION = 1

Packed = dict[Packing, NDArray[np.uint8]]


def picture_packing(transparent: bool) -> Packing:
    """The bytes of a frame's PNG, which are also what its hash covers."""
    return Packing.RGBA if transparent else Packing.RGB


class Renderer:
    """Draws frame descriptions. What it keeps between frames changes speed alone."""

    def __init__(self, device: Device, transparent: bool = False) -> None:
        self.device, self.transparent = device, transparent
        self._stock = Stock(device)
        self._canvases: dict[tuple[Size, Style], Canvas] = {}
        self._lock = threading.Lock()

    def render(self, frame: Frame, packings: Iterable[Packing]) -> Packed:
        with self._lock:
            drawings = [self._plan(layer, frame.size) for layer in frame.layers]
            canvases = self._take_canvases(frame)
            canvas = self._compose(frame, drawings, canvases)
            # Only now are their sums zero again: an interrupted frame must not leak into the next.
            self._canvases = canvases
            for title in frame.titles:
                self._paint(canvas, title)
            return {packing: canvas.read(packing) for packing in packings}

    def rgb(self, frame: Frame) -> NDArray[np.uint8]:
        return self.render(frame, [Packing.RGB])[Packing.RGB]

    def picture(self, frame: Frame) -> NDArray[np.uint8]:
        """RGB, or RGBA with straight alpha if this renderer is transparent."""
        packing = picture_packing(self.transparent)
        return self.render(frame, [packing])[packing]

    def _plan(self, layer: Layer, size: Size) -> Drawing:
        return plan_drawing(
            layer, self._stock.model(layer.source), size, self._stock.journey(layer)
        )

    def _take_canvases(self, frame: Frame) -> dict[tuple[Size, Style], Canvas]:
        kept, self._canvases = self._canvases, {}
        styles: list[Style] = [layer.look.style for layer in frame.layers]
        styles = styles or [style for _, style in kept][:1] or ["light"]
        kept = {key: kept[key] for key in kept if key[0] == frame.size and key[1] in styles}
        for style in styles:
            if (frame.size, style) not in kept:
                kept[frame.size, style] = Canvas(self.device, frame.size, style)
        return kept

    def _compose(
        self, frame: Frame, drawings: list[Drawing], canvases: dict[tuple[Size, Style], Canvas]
    ) -> Canvas:
        canvas, under, drawing = next(iter(canvases.values())), None, None
        for following in drawings:
            if drawing:
                under = canvas.flatten(canvas.collapse(drawing))
            canvas, drawing = canvases[frame.size, following.style], following
            canvas.draw(drawing)
        background = None if self.transparent else frame.background
        canvas.finish(canvas.collapse(drawing), background, under)
        return canvas

    def _paint(self, canvas: Canvas, title: Title) -> None:
        coats = (True, (0, 0, 0), title.shadow * title.opacity), (False, title.color, title.opacity)
        for shadow, colour, opacity in coats:
            if opacity and (stencil := self._stock.stencil(Shape.of(title, canvas.size, shadow))):
                canvas.paint(stencil, colour, opacity)


class Film:
    """Made by `lightstudio.load`."""

    def __init__(self, timeline: Timeline, device: Device, *, transparent: bool = False) -> None:
        self._timeline, self._renderer = timeline, Renderer(device, transparent)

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
        """A new array of height, width and sRGB, with straight alpha if the film is transparent."""
        return self._renderer.picture(self._timeline.describe(operator.index(number)))
