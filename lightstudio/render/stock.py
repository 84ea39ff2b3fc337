"""What a renderer keeps on its device between frames. It changes speed alone."""

from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from contextvars import copy_context
from dataclasses import dataclass
from typing import Generic, TypeVar

from lightstudio.native.device import Buffer, Device
from lightstudio.scene.drawing import Journey
from lightstudio.scene.flight import match, plan_routes
from lightstudio.scene.sources import Model, load_model
from lightstudio.scene.titles import Shape
from lightstudio.score.description import Layer, Source

Kept = TypeVar("Kept")


class _Recent(Generic[Kept]):
    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[Hashable, Kept] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if key in self._kept:
            value = self._kept.pop(key)
        else:
            self.make_room()
            value = make()
        self._kept[key] = value
        return value

    def make_room(self) -> None:
        """The oldest goes before the next is made, so that the two are never held at once."""
        if len(self._kept) >= self._most:
            del self._kept[next(iter(self._kept))]


@dataclass(frozen=True)
class Stencil:
    coverage: Buffer
    rectangle: tuple[int, int, int, int]  # left, top, width, height


class Stock:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._models: _Recent[Model] = _Recent(3)
        self._ahead: dict[Source, Future[Model]] = {}
        self._matches: _Recent[list[tuple[Buffer, Buffer]]] = _Recent(1)
        self._journeys: _Recent[Journey] = _Recent(2)
        self._stencils: _Recent[Stencil | None] = _Recent(32)

    def model(self, source: Source) -> Model:
        def load() -> Model:
            ahead = self._ahead.pop(source, None)
            return ahead.result() if ahead else load_model(self._device, source)

        return self._models.get(source, load)

    def load_ahead(self, source: Source, loader: Executor) -> None:
        """What goes wrong is raised when the model is asked for."""
        if source not in self._models and source not in self._ahead:
            self._models.make_room()
            self._ahead = {
                source: loader.submit(copy_context().run, load_model, self._device, source)
            }

    def journey(self, layer: Layer) -> Journey | None:
        passage = layer.passage
        if not passage or not (flight := passage.flight):
            return None
        other = passage.partner and passage.partner[0]

        def plan() -> Journey:
            model = self.model(layer.source)
            partners: list[Buffer | None] = [None, None]
            if other:
                pair = (other, layer.source) if passage.arriving else (layer.source, other)
                partners = [both[passage.arriving] for both in self._matched(*pair)]
            body, stars = (
                plan_routes(cloud, layer, flight, own)
                for cloud, own in zip((model.body, model.stars), partners, strict=True)
            )
            return Journey(body, stars, self.model(other).subject if other else None)

        key = layer.source, layer.look.style, layer.seed, other, passage.arriving, flight
        return self._journeys.get(key, plan)

    def _matched(self, leaving: Source, arriving: Source) -> list[tuple[Buffer, Buffer]]:
        def make() -> list[tuple[Buffer, Buffer]]:
            first, second = self.model(leaving), self.model(arriving)
            return [match(first.body, second.body), match(first.stars, second.stars)]

        return self._matches.get((leaving, arriving), make)

    def stencil(self, shape: Shape) -> Stencil | None:
        def make() -> Stencil | None:
            if (found := shape.coverage()) is None:
                return None
            height, width = found.alpha.shape
            return Stencil(self._device.upload(found.alpha), (found.left, found.top, width, height))

        return self._stencils.get(shape, make)
