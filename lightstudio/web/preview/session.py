"""What the page can ask about its film, apart from how it asks."""

import io
from collections.abc import Callable, Iterator, Set
from dataclasses import asdict, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from PIL import Image

from lightstudio.core.errors import InputError, LightstudioError
from lightstudio.core.notes import WarningCollector
from lightstudio.core.records import record
from lightstudio.core.vectors import Place, Vector
from lightstudio.encode.sinks import encode_png
from lightstudio.encode.soundtrack import Soundtrack, soundtrack_of
from lightstudio.native.device import Device
from lightstudio.render.blank_shots import require_contrast, require_visible
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import MODELS
from lightstudio.score.description import Frame, Layer
from lightstudio.score.lines import KeyPath
from lightstudio.score.shot import Shot
from lightstudio.score.source import Source
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import SMALLEST_SIDE
from lightstudio.web.preview.manual_camera import UP, ManualCamera, with_camera
from lightstudio.web.preview.outline import key_of, mistakes_in, outline_of
from lightstudio.web.preview.picking import surface_under
from lightstudio.web.preview.watcher import Snapshot, Watcher

KEPT_PICTURES = 12  # so that scrubbing seldom has to load one. A capture can be far larger
DRAFT_QUALITY = 88
MOST_REFUSALS = 8  # for one frame, since they travel in a header


@record
class FrameRequest:
    number: int
    height: int | None = None  # with one, the frame is a draft: smaller, lossy and with no shutter
    camera: ManualCamera | None = None  # for the frame's own shot
    thumbnail: bool = False  # of a shot, so it leaves the layers out


def _kept(timeline: Timeline) -> int:
    has_capture = any(shot.source.volumetric for shot in timeline.shots_and_layers)
    return MODELS + 1 if has_capture else KEPT_PICTURES


def _most_layers_at_once(timeline: Timeline) -> int:
    spans = [layer.span.frames for layer in timeline.layers]
    changes = sorted([(one.start, 1) for one in spans] + [(one.stop, -1) for one in spans])
    return max(accumulate(change for _, change in changes), default=0)


def _located(error: LightstudioError, timeline: Timeline, key: KeyPath) -> InputError:
    if line := timeline.lines.of(key):
        excerpt = timeline.text.split("\n")[line - 1]
        return InputError(f"{timeline.path}:{line}: {error}\n    {excerpt}")
    return InputError(str(error))


def _reduced(frame: Frame, height: int) -> Frame:
    shrink = min(max(height / frame.size[1], SMALLEST_SIDE / min(frame.size)), 1)
    size = round(frame.size[0] * shrink), round(frame.size[1] * shrink)

    def unblurred(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
        return tuple(replace(layer, exposures=()) for layer in layers)

    behind, shots, over = map(unblurred, (frame.behind, frame.layers, frame.over))
    return replace(frame, size=size, behind=behind, layers=shots, over=over, history=None)


class PreviewSession:
    def __init__(self, path: Path, load: Callable[[], Timeline], device: Device) -> None:
        self.path, self._load, self._renderer = path, load, Renderer(device)
        self.watcher = Watcher(path, self._load_and_cache, self._forget)
        self._outline: tuple[str, dict[str, Any] | None] = "", None
        # A source gives its notes only as it loads, so they are kept for as long as they hold.
        self._source_notes: dict[Source, list[str]] = {}
        self._view_notes: list[str] = []
        self._refusals: dict[tuple[bytes, KeyPath], str] = {}  # by timeline, and shot or layer

    def _load_and_cache(self) -> Timeline:
        timeline = self._load()
        require_contrast(timeline)
        # A thumbnail has no layers, and must not push out those that are on show.
        self._renderer.keep(_kept(timeline) + _most_layers_at_once(timeline))
        return timeline

    def _forget(self, files: Set[Path]) -> None:
        self._renderer.forget(files)
        known = list(self._source_notes.items())
        self._source_notes = {one: notes for one, notes in known if files.isdisjoint(one.files)}
        self._view_notes, self._refusals = [], {}

    def _notes(self, snapshot: Snapshot) -> list[str]:
        loaded: dict[str, str] = {}  # each note, at the first line that leads to it
        if (timeline := snapshot.timeline) and self._source_notes:
            for shot in timeline.shots_and_layers:
                for note in self._source_notes.get(shot.source, ()):
                    loaded.setdefault(note, timeline.locate((*shot.key, "source"), note))
        return list(dict.fromkeys([*snapshot.notes, *loaded.values(), *self._view_notes]))

    def _film(self, snapshot: Snapshot) -> dict[str, Any] | None:
        load, film = self._outline
        if snapshot.load != load and (timeline := snapshot.timeline):
            # Thumbnails must not push the shot that is on show out of the renderer.
            thumbnails = len(replace(timeline, layers=()).sources) < _kept(timeline)
            film = outline_of(timeline) | {"thumbnails": thumbnails, "load": snapshot.load}
            self._outline = snapshot.load, film
        return film

    def state(self) -> dict[str, Any]:
        snapshot = self.watcher.refresh()
        notes = self._notes(snapshot)
        return {
            "edition": key_of(snapshot.load, snapshot.mistakes, notes),
            "load": snapshot.load,
            "name": self.path.name,
            "device": self._renderer.device.name,
            "film": self._film(snapshot),
            "mistakes": mistakes_in(snapshot.mistakes, self.path),
            "notes": mistakes_in("\n".join(notes), self.path),
        }

    def _timeline(self) -> Timeline:
        if not (timeline := self.watcher.snapshot.timeline):
            raise InputError(self.watcher.snapshot.mistakes)
        return timeline

    def _described(self, request: FrameRequest) -> tuple[Timeline, int, Frame]:
        """A save may have shortened the film before the page has heard of it."""
        timeline = self._timeline()
        number = min(max(request.number, 0), timeline.frame_count - 1)
        index = timeline.shot_index(number)
        shown = timeline
        if request.camera:
            shown = with_camera(timeline, index, request.camera, request.height is not None)
        frame = shown.describe(number)
        for back, layer in enumerate(reversed(frame.layers)):
            self._open(timeline, timeline.shots[index - back], layer.source)
        return timeline, number, replace(frame, behind=(), over=()) if request.thumbnail else frame

    def _open(self, timeline: Timeline, shot: Shot, source: Source) -> None:
        """Loads a source before it is drawn, so that its error and its notes get their line."""
        try:
            with WarningCollector() as notes:
                self._renderer.model(source)
        except InputError as error:
            raise _located(error, timeline, (*shot.key, "source")) from None
        if notes.messages:
            self._source_notes[source] = list(notes.messages)

    def _refusals_in(self, timeline: Timeline, number: int, request: FrameRequest) -> Iterator[str]:
        """Of the frame's shot and its layers, which this opens."""
        shot = timeline.shots[timeline.shot_index(number)]
        if number in shot.span.frames and not request.camera:
            yield self._refusal(timeline, shot)
        for layer in () if request.thumbnail else timeline.layers:
            if number in layer.span.frames:
                self._open(timeline, layer, layer.source_at(number / timeline.fps))
                yield self._refusal(timeline, layer)

    def _refusal(self, timeline: Timeline, shot: Shot) -> str:
        """Why a render would refuse the shot or the layer, if it would. It is drawn all the same,
        so that a camera which sees nothing can be moved."""
        if (refusal := self._refusals.get(key := (timeline.identity, shot.key))) is None:
            try:
                require_visible(timeline, shot, self._renderer.rgb, False)
                refusal = ""
            except InputError as error:
                refusal = str(error)
            self._refusals[key] = refusal
        return refusal

    def _facts(self, request: FrameRequest) -> tuple[Timeline, Frame, dict[str, Any]]:
        timeline, number, frame = self._described(request)
        facts: dict[str, Any] = {"number": number, "shot": timeline.shot_index(number)}
        # Read after the timeline, so that a newer film's frame never passes for an older one's.
        facts["load"] = self.watcher.snapshot.load
        if frame.layers:
            layer = frame.layers[-1]
            subject = self._renderer.model(layer.source).subject
            camera = request.camera or ManualCamera.showing(layer, subject, frame.size)
            axis = camera.up or (subject.subject_frame.up if subject.subject_frame else UP)
            facts |= {"camera": asdict(camera), "axis": axis, "toml": camera.toml}
        return timeline, frame, facts

    def camera(self, request: FrameRequest) -> dict[str, Any]:
        """A manual one is written at once, whatever frame the renderer is busy with."""
        if request.camera:
            shot = self._timeline().shot_index(request.number)
            return {"shot": shot, "toml": request.camera.toml}
        return self._facts(request)[2]

    def picture(self, request: FrameRequest) -> tuple[bytes, str, dict[str, Any]]:
        """The encoded frame, its media type, and the facts that go with it."""
        timeline, frame, facts = self._facts(request)
        with WarningCollector() as notes:
            refusals = self._refusals_in(timeline, facts["number"], request)
            facts["mistakes"] = mistakes_in("\n".join(refusals), self.path)[:MOST_REFUSALS]
            drawn = frame if request.height is None else _reduced(frame, request.height)
            pixels = self._renderer.rgb(drawn)
        # Those of the layers' sources are kept apart, and go when their layers do.
        of_sources = {note for known in list(self._source_notes.values()) for note in known}
        self._view_notes += [note for note in notes.messages if note not in of_sources]
        if request.height is None:
            return encode_png(pixels, effort=1), "image/png", facts
        Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=DRAFT_QUALITY)
        return encoded.getvalue(), "image/jpeg", facts

    def surface(self, request: FrameRequest, place: Place) -> Vector | None:
        _, _, frame = self._described(request)
        for layer in frame.layers[-1:]:
            model = self._renderer.model(layer.source)
            return surface_under(place, layer.camera, model, frame.size)
        return None

    def soundtrack(self) -> Soundtrack | None:
        timeline = self._timeline()
        try:
            return soundtrack_of(timeline, range(timeline.frame_count))
        except InputError as error:
            played = "audio" if timeline.music and timeline.music.audio else "midi"
            raise _located(error, timeline, ("music", played)) from None
