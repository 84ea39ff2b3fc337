"""Sinks that write each segment to files of its own, here or on a worker."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Literal
from zipfile import ZipFile, ZipInfo

from lightstudio.core.atomic_writes import writing
from lightstudio.encode.deep_stills import encode_exr
from lightstudio.encode.pipeline import render_into
from lightstudio.encode.sinks import Pixels, Sink, Stills, frame_hash
from lightstudio.encode.video import encoding_failure, send_frame
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.render.renderer import Renderer
from lightstudio.score.timeline import FrameSource
from lightstudio.segments.planning import EXR_FILES, HASHES, OutputSpec, Segment

MAX_FLUSHING = 2  # encoders that are still on their last frames, while the next one starts

OnFile = Callable[[Segment, str], None]


class _SegmentSink(Sink):
    def __init__(
        self,
        folder: Path,
        spec: OutputSpec,
        suffix: str,
        segments: Iterable[Segment],
        on_file: OnFile,
    ) -> None:
        super().__init__(folder, spec.packing(suffix))
        self._spec, self._suffix, self._on_file = spec, suffix, on_file
        self._segments = deque(segments)


class _HashSink(_SegmentSink):
    def open(self, stack: ExitStack) -> None:
        self._lines: list[str] = []

    def write(self, number: int, pixels: Pixels) -> None:
        self._lines.append(f"{frame_hash(pixels)}\n")
        if number == self._segments[0].numbers[-1]:
            segment = self._segments.popleft()
            with writing(self.path):
                segment.file(self.path, self._suffix).write_text("".join(self._lines))
            self._lines.clear()
            self._on_file(segment, self._suffix)


class _ExrSink(_SegmentSink):
    """Archives the finished files, named by their places in the segment, so joining only copies."""

    writers = Stills.writers

    def open(self, stack: ExitStack) -> None:
        self._owners = {number: one for one in self._segments for number in one.numbers}
        self._lock, self._written = threading.Lock(), Counter[str]()

    def write(self, number: int, pixels: Pixels) -> None:
        assert self._spec.fps
        still, segment = encode_exr(pixels, self._spec.fps, mark="frame"), self._owners[number]
        with self._lock:
            mode: Literal["a", "w"] = "a" if self._written[segment.name] else "w"
            with writing(self.path), ZipFile(segment.file(self.path, EXR_FILES), mode) as archive:
                archive.writestr(ZipInfo(f"{number - segment.numbers.start}.exr"), still)
            self._written[segment.name] += 1
            if self._written[segment.name] == len(segment.numbers):
                self._on_file(segment, self._suffix)


class _VideoSink(_SegmentSink):
    def open(self, stack: ExitStack) -> None:
        self._started: list[Ffmpeg] = []
        self._flushing: deque[Future[None]] = deque()
        self._lock, self._abandoned = threading.Lock(), False
        self._encoders = stack.enter_context(ExitStack())  # which closes after the flusher
        self._flusher = stack.enter_context(ThreadPoolExecutor(1))

    def write(self, number: int, pixels: Pixels) -> None:
        segment = self._segments[0]
        if number == segment.numbers.start:
            self._wait_for_encoders(leaving=MAX_FLUSHING - 1)
            self._start(segment)
        ffmpeg = self._started[-1]
        assert self._spec.feed
        send_frame(ffmpeg, self._spec.feed.data(pixels), self.path)
        if number == segment.numbers[-1]:
            self._flushing.append(self._flusher.submit(self._flush, segment, ffmpeg))
            self._segments.popleft()

    def _start(self, segment: Segment) -> None:
        arguments = ["-y", *self._spec.arguments, f"file:{segment.file(self.path, self._suffix)}"]
        with self._lock:
            self._started.append(self._encoders.enter_context(Ffmpeg(arguments)))
            if self._abandoned:
                self._started[-1].kill()

    def _flush(self, segment: Segment, ffmpeg: Ffmpeg) -> None:
        if problem := ffmpeg.wait():
            raise encoding_failure(self.path, problem)
        self._on_file(segment, self._suffix)

    def _wait_for_encoders(self, leaving: int) -> None:
        while len(self._flushing) > leaving:
            self._flushing.popleft().result()

    def finish(self) -> None:
        self._wait_for_encoders(leaving=0)

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            for ffmpeg in self._started:
                ffmpeg.kill()


def make_segments(
    frame_source: FrameSource,
    renderer: Renderer,
    segments: Sequence[Segment],
    spec: OutputSpec,
    folder: Path,
    on_frame: Callable[[], None],
    on_file: OnFile = lambda *_: None,
) -> None:
    """Renders consecutive segments. `on_file` is called for each finished file, on any thread."""
    kinds: dict[str, type[_SegmentSink]] = {HASHES: _HashSink, EXR_FILES: _ExrSink}
    sinks = [
        kinds.get(suffix, _VideoSink)(folder, spec, suffix, segments, on_file)
        for suffix in spec.suffixes
    ]
    numbers = range(segments[0].numbers.start, segments[-1].numbers.stop)
    render_into(frame_source, renderer, numbers, sinks, on_frame)
