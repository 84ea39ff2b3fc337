"""What a renderer keeps on its device between frames. It changes speed alone."""

from collections.abc import Callable, Hashable, Set
from concurrent.futures import Executor, Future
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar, TypeVarTuple

import numpy as np

from lightstudio.core.files import FileVersions
from lightstudio.core.records import record
from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.artwork import Texture
from lightstudio.render.gaussians.snapshot import Snapshot
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import Photo
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.transitions import TransitionPaths, flow_zoom, match, plan_routes
from lightstudio.render.title_shape import TitleShape
from lightstudio.score.description import Camera, Flight, Frame, Layer
from lightstudio.score.source import Source

Kept = TypeVar("Kept")
Given = TypeVarTuple("Given")

MODELS = 3  # two in a transition, and the next
TEXTURES = 2  # for each logo, since a moving one's exposures may straddle two


@dataclass(slots=True)
class _Entry(Generic[Kept]):
    value: Kept
    last_use: int = 0


class _Recent(Generic[Kept]):
    """A use hashes its key only once, since every frame pays for that."""

    def __init__(self, most: int) -> None:
        self.most, self._uses = most, 0
        self._kept: dict[Hashable, _Entry[Kept]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get(self, key: Hashable, make: Callable[[*Given], Kept], *given: *Given) -> Kept:
        if not (entry := self._kept.get(key)):
            self.make_room()
            entry = self._kept[key] = _Entry(make(*given))
        entry.last_use = self._uses = self._uses + 1
        return entry.value

    def drop(self, is_stale: Callable[[Any], bool]) -> None:
        self._kept = {key: value for key, value in self._kept.items() if not is_stale(key)}

    def make_room(self) -> None:
        """The oldest goes before the next is made, so that the two are never held at once."""
        while len(self._kept) >= self.most:
            del self._kept[min(self._kept.items(), key=lambda item: item[1].last_use)[0]]


@record
class Stencil:
    coverage: Buffer
    rectangle: tuple[int, int, int, int]  # left, top, width, height


# What decides the routes of one shot in a transition. Only a capture's depend on a view.
_End = tuple[Source, Camera | None, Size | None]


def _end_of(source: Source, camera: Camera, size: Size) -> _End:
    return source, camera.midway, size if camera.midway else None


class ResourceCache:
    def __init__(self, device: Device) -> None:
        self._device, self.versions = device, FileVersions()
        self.models: _Recent[Model] = _Recent(MODELS)
        self._ahead: dict[Source, Future[Model]] = {}
        self._matches: _Recent[list[tuple[Buffer, Buffer]]] = _Recent(1)
        self._paths: _Recent[TransitionPaths] = _Recent(2)
        self._stencils: _Recent[Stencil | None] = _Recent(32)
        self._textures: _Recent[Buffer] = _Recent(2 * TEXTURES)
        self._photos: _Recent[abi.Texture] = _Recent(2)
        self._shots = MODELS

    def expect(self, frame: Frame) -> None:
        """Makes room for all that the frame draws, and keeps it."""
        self._paths.most = max(self._paths.most, 2 + len(frame.behind) + len(frame.over))
        logos = sum(layer.source.settles for layer in frame.stack)
        self._textures.most = max(self._textures.most, TEXTURES * logos)
        self._photos.most = self._paths.most
        self.keep(self._shots)

    def keep(self, shots: int) -> None:
        """How many shots stay loaded, besides the layers."""
        self._shots, self.models.most = shots, shots + self._paths.most - 2

    def forget(self, files: Set[Path]) -> None:
        """Drops what was made from files that have changed."""

        def is_stale(source: Source) -> bool:
            return not files.isdisjoint(source.files)

        self.models.drop(is_stale)
        self._ahead = {}
        self._matches.drop(lambda ends: any(is_stale(end[0]) for end in ends))
        self._paths.drop(lambda key: any(end and is_stale(end[0]) for end in key[:2]))
        self._textures.drop(lambda key: is_stale(key[0]))
        self._photos.drop(lambda key: is_stale(key[0]))
        self._stencils.drop(lambda shape: not files.isdisjoint(shape.lettering.fonts))

    def model(self, source: Source) -> Model:
        return self.models.get(source, self._fetch, source)

    def _fetch(self, source: Source) -> Model:
        ahead = self._ahead.pop(source, None)
        return ahead.result() if ahead else self._load(source)

    def _load(self, source: Source) -> Model:
        with self.versions.reading(source.files):
            return source.load(self._device)

    def load_ahead(self, source: Source, loader: Executor) -> None:
        """What goes wrong is raised when the model is asked for."""
        if source not in self.models and source not in self._ahead:
            self.models.make_room()
            self._ahead = {source: loader.submit(copy_context().run, self._load, source)}

    def transition_paths(self, layer: Layer, size: Size) -> TransitionPaths | None:
        state = layer.transition_state
        if not state or not (flight := state.flight):
            return None
        own = _end_of(layer.source, layer.camera, size)
        other = state.partner and _end_of(*state.partner, size)
        key = own, other, layer.look.style, layer.seed, state.arriving, flight, flow_zoom(layer)
        return self._paths.get(key, self._plan_paths, layer, flight, own, other, state.arriving)

    def _plan_paths(
        self, layer: Layer, flight: Flight, own: _End, other: _End | None, arriving: bool
    ) -> TransitionPaths:
        partners: list[Buffer | None] = [None, None]
        if other:
            pair = (other, own) if arriving else (own, other)
            partners = [both[arriving] for both in self._matches.get(pair, self._match, *pair)]
        body, stars = (
            plan_routes(cloud, layer, flight, theirs)
            for cloud, theirs in zip(self._clouds_at(own), partners, strict=True)
        )
        return TransitionPaths(body, stars, self.model(other[0]).subject if other else None)

    def _clouds_at(self, end: _End) -> list[Cloud]:
        """The body and the stars, with a capture flattened into its midway view."""
        source, midway, size = end
        model = self.model(source)
        if midway and size:
            snapshot = Snapshot(midway, model.subject, size)
            return [snapshot.cloud(model.body), snapshot.cloud(model.stars)]
        assert isinstance(model.body, Cloud)
        return [model.body, model.stars]

    def _match(self, leaving: _End, arriving: _End) -> list[tuple[Buffer, Buffer]]:
        return list(map(match, self._clouds_at(leaving), self._clouds_at(arriving)))

    def texture(self, source: Source, texture: Texture) -> Buffer:
        def draw() -> Buffer:
            page, (scale, rect) = self.model(source).artwork, texture
            assert page
            texels = page.shown.draw(scale, rect.left, rect.top, *rect.size)
            return self._device.upload(texels.view(np.uint32))

        return self._textures.get((source, texture), draw)

    def photo_texture(self, layer: Layer, photo: Photo, size: Size) -> abi.Texture:
        resample = partial(photo.texture, self._device, size)
        is_still = layer.clip_frame is None
        return self._photos.get((layer.source, size), resample) if is_still else resample()

    def stencil(self, shape: TitleShape) -> Stencil | None:
        def make() -> Stencil | None:
            from lightstudio.render.titles import coverage_of  # typesetting is slow to import

            with self.versions.reading(shape.lettering.fonts):
                found = coverage_of(shape)
            if found is None:
                return None
            height, width = found.alpha.shape
            return Stencil(self._device.upload(found.alpha), (found.left, found.top, width, height))

        return self._stencils.get(shape, make)
