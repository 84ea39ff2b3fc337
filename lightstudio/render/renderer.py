"""Draws any frame from its description alone, in any order."""

import logging
import threading
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.files import FileVersions
from lightstudio.core.vectors import Size
from lightstudio.native.abi import Packing
from lightstudio.native.device import Device, Download
from lightstudio.render.blank_shots import require_contrast, require_visible, shows_at_once
from lightstudio.render.canvas import Canvas
from lightstudio.render.compositor import Compositor
from lightstudio.render.finishing import Finishing
from lightstudio.render.model import Model
from lightstudio.render.packings import OF_BYTES, OF_WORDS
from lightstudio.render.planning import plan_frame
from lightstudio.render.pyramids import BLACK
from lightstudio.render.resources import ResourceCache
from lightstudio.render.title_shape import TitleShape
from lightstudio.score.description import Frame, Layer, Title
from lightstudio.score.source import Source
from lightstudio.score.timeline import FrameSource, Timeline

if TYPE_CHECKING:
    from lightstudio.render.post_effects import PostEffects

# Raise this whenever pixels change on purpose, and record the references again.
RENDER_REVISION = 4
FRAMES_IN_A_RUN = 16
STAND_IN_THINNING = 64

log = logging.getLogger(__name__)

Packed = dict[Packing, NDArray[Any]]


def _arrived(downloads: dict[Packing, Download]) -> Packed:
    return {packing: download() for packing, download in downloads.items()}


class Renderer:
    """Draws frame descriptions. What it keeps between frames changes speed alone."""

    def __init__(self, device: Device, transparent: bool = False) -> None:
        self.device, self.transparent = device, transparent
        self._resources = ResourceCache(device)
        self._workspace: tuple[Canvas, Compositor] | None = None
        self._post_effects: PostEffects | None = None
        self._lock = threading.Lock()
        self._noted: set[Path] = set()
        self._timeline: Timeline | None = None
        self._untried: dict[Source, list[int]] = {}  # shots and layers, by their sources

    def begin(self, timeline: Timeline) -> None:
        """From now on, a file of this film that changes, or a shot that can never show, raises an
        InputError when a frame needs it."""
        if not self.transparent:
            require_contrast(timeline)
        untried: dict[Source, list[int]] = {}
        for index, shot in enumerate(timeline.shots_and_layers):
            untried.setdefault(shot.source, []).append(index)
        with self._lock:
            self._timeline, self._untried = timeline, untried
            self._resources.versions = FileVersions(timeline.files)

    @property
    def versions(self) -> FileVersions:
        return self._resources.versions

    def try_shots(self, timeline: Timeline, indices: Iterable[int]) -> None:
        """Raises what a render would for those of `shots_and_layers` that never show, without
        drawing the film. Most pass with a stand-in that is quicker to load."""
        self.begin(timeline)
        every = timeline.shots_and_layers
        for index in indices:
            shot = every[index]
            budget = shot.source.budget._replace(thinning=STAND_IN_THINNING)
            source = replace(shot.source.for_any_view(), budget=budget)
            style = "photo" if source.volumetric else shot.style
            with self._lock:
                stand_in = replace(shot, source=source, style=style)
                if not shows_at_once(timeline, stand_in, self._trial):
                    require_visible(timeline, shot, self._trial, self.transparent)

    def _trial(self, frame: Frame) -> NDArray[np.uint8]:
        """On a canvas of its own, and with no effects, so that it disturbs nothing."""
        canvas, plan = Canvas(self.device, frame.size), plan_frame(frame, self._resources)
        Finishing(canvas, Compositor(canvas), plan, frame.background, False).finish()
        return canvas.read(Packing.RGB)()

    def start(self, frame: Frame, packings: Collection[Packing]) -> dict[Packing, Download]:
        """A GPU is still at work on the frame when this returns."""
        with self._lock:
            if frame.behind or frame.over:
                self._resources.expect(frame)
            if self._untried and self._timeline:
                self._try_arrivals(self._timeline, frame)
            is_deep = not OF_BYTES.issuperset(packings)
            # One packing of bytes, with nothing to paint, can be made as the pixels are.
            (fused,) = packings if len(packings) == 1 and not (frame.titles or is_deep) else [None]
            if frame.effects:
                return self._start_with_effects(frame, packings, fused, is_deep)
            self._post_effects = None
            canvas, compositor = self._workspace_for(frame.size)
            plan, background = (
                plan_frame(frame, self._resources),
                None if self.transparent else frame.background,
            )
            if (
                fused is not None
                and not (plan.behind or plan.over)
                and canvas.can_finish(plan.shots)
            ):
                canvas.draw(*plan.shots, background=background)
                return {fused: canvas.finish_and_read(background, fused)}
            finishing = Finishing(canvas, compositor, plan, background, is_deep)
            if fused is not None:
                finishing.finish(packed := canvas.packed_buffer(fused), fused)
                return {fused: self.device.hand_over(packed)}
            if not OF_BYTES.isdisjoint(packings):
                finishing.finish()
            return self._read(frame, finishing, packings, after_effects=False)

    def _try_arrivals(self, timeline: Timeline, frame: Frame) -> None:
        for layer in frame.stack:
            for index in self._untried.get(layer.source, ()):
                shot = timeline.shots_and_layers[index]
                require_visible(timeline, shot, self._trial, self.transparent)
            self._untried.pop(layer.source, None)

    def _start_with_effects(
        self, frame: Frame, packings: Collection[Packing], fused: Packing | None, is_deep: bool
    ) -> dict[Packing, Download]:
        if not self._post_effects:
            from lightstudio.render.post_effects import PostEffects

            self._post_effects = PostEffects(self.device)

        def begin(step: Frame) -> Finishing:
            self._resources.expect(step)  # an earlier frame may have had more layers
            background = None if self.transparent else step.background
            return Finishing(
                *self._workspace_for(step.size),
                plan_frame(step, self._resources),
                background,
                is_deep,
            )

        finishing, image = self._post_effects.finish(frame, begin, self.versions)
        if image and fused is not None and image.is_tone_mapped:
            return {fused: finishing.canvas.replace_and_read(*image.image_for_last_read(), fused)}
        if image:
            finishing.canvas.replace_pixels(image.image())
        script = self._post_effects.tone_mapper
        if script and Packing.LINEAR in packings and script not in self._noted:
            log.warning(f"{script}: it gives 8 bits, so EXR frames lack the hdr effects")
            self._noted.add(script)
        after_effects = bool(image) or frame.effects[-1].code.stage == "ldr"
        return self._read(frame, finishing, packings, after_effects)

    def _read(
        self, frame: Frame, finishing: Finishing, packings: Collection[Packing], after_effects: bool
    ) -> dict[Packing, Download]:
        """Paints the titles first."""
        if words := OF_WORDS.intersection(packings):
            finishing.deepen(after_effects)
        for title in frame.titles:
            self._paint(finishing, title, packings)
        downloads = {one: finishing.canvas.read(one) for one in packings if one in OF_BYTES}
        downloads |= {one: finishing.read_deep(one) for one in words}
        if Packing.LINEAR in packings:
            depth = plan_frame(frame, self._resources, as_depth=True)
            downloads[Packing.LINEAR] = finishing.read_linear(depth)
        return downloads

    def _workspace_for(self, size: Size) -> tuple[Canvas, Compositor]:
        if not self._workspace or self._workspace[0].size != size:
            self._workspace = None
            self._workspace = (canvas := Canvas(self.device, size)), Compositor(canvas)
        return self._workspace

    def restart_effects(self) -> None:
        """The next frame is drawn as it would be alone."""
        with self._lock:
            self._post_effects = None

    def render(self, frame: Frame, packings: Collection[Packing]) -> Packed:
        return _arrived(self.start(frame, packings))

    def stream(
        self, timeline: FrameSource, numbers: range, packings: Collection[Packing]
    ) -> Generator[Packed, None, None]:
        """Renders in order, with the device a frame ahead and the next shot loading."""
        started: deque[dict[Packing, Download]] = deque()
        arrivals = timeline.arrivals_in(numbers)
        next_source = {now: arrivals[later][-1] for now, later in pairwise(arrivals)}
        loader = ThreadPoolExecutor(1)
        # Linear planes are large, and take far longer to write than to draw.
        ahead = 0 if Packing.LINEAR in packings else self.device.frames_ahead
        try:
            for number, frame in zip(numbers, self._described(timeline, numbers), strict=True):
                started.append(self.start(frame, packings))
                if number in next_source:
                    with self._lock:
                        self._resources.load_ahead(next_source[number], loader)
                if len(started) > ahead:
                    yield _arrived(started.popleft())
            while started:
                yield _arrived(started.popleft())
            loader.shutdown()  # so that nothing uses the device once the stream has ended
        finally:
            # The garbage collector may close this on any thread, even on the loader's own.
            loader.shutdown(wait=False)

    def _described(self, timeline: FrameSource, numbers: range) -> Iterator[Frame]:
        """Scripts take half as long in a run, while their code is in the cache. Without them, a run
        would only leave a GPU idle."""
        remaining = iter(numbers)
        for number in remaining:
            if not self._post_effects:
                yield timeline.describe(number)
                continue
            run = number, *islice(remaining, FRAMES_IN_A_RUN - 1)
            frames = [timeline.describe(one) for one in run]
            with self._lock:
                if self._post_effects:
                    self._post_effects.run_scripts_ahead(frames)
            yield from frames

    def rgb(self, frame: Frame) -> NDArray[np.uint8]:
        return self.render(frame, [Packing.RGB])[Packing.RGB]

    def model(self, source: Source) -> Model:
        with self._lock:
            return self._resources.model(source)

    def still_model(self, layer: Layer) -> Model:
        """With a clip held at that layer's frame, until the clip is drawn again."""
        with self._lock:
            model, number = self._resources.model(layer.source), layer.clip_frame
            return (
                model.player.playhead(0, number).as_still()
                if model.player and number is not None
                else model
            )

    def keep(self, models: int) -> None:
        """How many shots stay loaded, besides the layers."""
        with self._lock:
            self._resources.keep(models)

    def forget(self, files: Set[Path]) -> None:
        """Later frames read these files again."""
        with self._lock:
            self._resources.forget(files)
            self._post_effects = None

    def _paint(self, finishing: Finishing, title: Title, packings: Collection[Packing]) -> None:
        placed = title.lettering, title.size, title.position, title.anchor, finishing.canvas.size
        passes = (True, BLACK, title.shadow * title.opacity), (False, title.color, title.opacity)
        for shadow, colour, opacity in passes:
            if opacity and (stencil := self._resources.stencil(TitleShape(*placed, shadow))):
                finishing.paint(stencil, colour, opacity, packings)
