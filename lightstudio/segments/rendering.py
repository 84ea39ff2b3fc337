"""A render by segments: reuse the stored ones, make the rest, and join them into the outputs."""

import logging
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from lightstudio.core.atomic_writes import writing
from lightstudio.core.errors import OutputError
from lightstudio.core.store import Store
from lightstudio.encode.encoders import RAW_PIXELS
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import sink_for
from lightstudio.encode.hashes import HashList
from lightstudio.encode.pipeline import write_frames
from lightstudio.encode.sinks import Sink
from lightstudio.encode.video import Video, write_listing
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.loading import source_name
from lightstudio.render.packings import packed_shape
from lightstudio.render.renderer import Packed, Renderer
from lightstudio.score.timeline import Timeline
from lightstudio.segments.inputs import Inputs
from lightstudio.segments.planning import HASHES, OutputSpec, Segment, plan
from lightstudio.segments.sinks import make_segments

log = logging.getLogger(__name__)


def _output_spec(film: Sink | None, hashes: bool, encoding: Encoding) -> OutputSpec:
    """A format that cannot be joined is made from lossless segments."""
    if film is None:
        return OutputSpec(encoding.transparent, hashes)
    if not (isinstance(film, Video) and film.joinable):
        film = sink_for(film.path.with_suffix(".mkv"), replace(encoding, crf=None))
        assert isinstance(film, Video)
    source, output = film.picture_arguments()
    return OutputSpec(
        encoding.transparent, hashes, film.path.suffix.lower(), film.packing, (*source, *output)
    )


@dataclass
class Job:
    timeline: Timeline
    encoding: Encoding
    film: Sink | None
    hashes: HashList | None
    folder: Path  # its workspace
    store: Store | None  # with none, nothing is kept for later

    def __post_init__(self) -> None:
        self._stored = self.store.index() if self.store else {}
        self._damaged = 0
        self._added_since_trim = 0  # bytes
        self.spec = _output_spec(self.film, bool(self.hashes), self.encoding)
        self.inputs = Inputs(self.timeline)
        self.segments = plan(self.timeline, self.encoding.numbers, self.spec, self.inputs)
        distinct = {segment.name: segment for segment in reversed(self.segments)}
        absent = (segment for segment in distinct.values() if not self._fetch(segment))
        self.missing = sorted(absent, key=lambda segment: segment.numbers.start)
        wanted = {segment.name for segment in self.missing}
        self.reused = sum(segment.name not in wanted for segment in self.segments)
        if self._damaged:
            log.warning(f"damaged segments are made again: {self._damaged}")

    def _fetch(self, segment: Segment) -> bool:
        """Brings its files from the store, and says whether all were there and undamaged."""
        if all(self._fetch_file(segment, suffix) for suffix in segment.keys):
            return True
        # Writing through a link would change the store's file too.
        for suffix in segment.keys:
            segment.file(self.folder, suffix).unlink(missing_ok=True)
        return False

    def _fetch_file(self, segment: Segment, suffix: str) -> bool:
        if self.store and (entry := self._stored.get(segment.keys[suffix])):
            with suppress(OSError):  # another render may have just evicted it
                if self.store.fetch(entry, segment.file(self.folder, suffix)):
                    return True
                self._damaged += 1
        return False

    def keep(self, segment: Segment, suffix: str) -> None:
        """Adds a finished file to the store."""
        # A segment of a new file would be kept under the old one's key, and wrongly used again.
        self.inputs.versions.require_unchanged(one.path for one in segment.inputs)
        if not (store := self.store):
            return
        film = source_name(self.timeline.path) + ".draft" * self.encoding.draft
        with writing(store.folder):
            store.add(file := segment.file(self.folder, suffix), film, segment.keys[suffix], suffix)
            self._added_since_trim += file.stat().st_size
        # Listing the store for each segment would be quadratic.
        if self._added_since_trim > store.bound / 20:
            self._added_since_trim = 0
            store.trim()

    def render_locally(self, renderer: Renderer, on_frame: Callable[[], None]) -> None:
        runs: list[list[Segment]] = []
        for segment in self.missing:
            if runs and runs[-1][-1].numbers.stop == segment.numbers.start:
                runs[-1].append(segment)
            else:
                runs.append([segment])
        for run in runs:
            make_segments(self.timeline, renderer, run, self.spec, self.folder, on_frame, self.keep)

    def _files(self, suffix: str) -> list[tuple[Path, int]]:
        return [(one.file(self.folder, suffix), len(one.numbers)) for one in self.segments]

    @property
    def size(self) -> int:
        """The bytes in all of its segments' files."""
        files = {file for suffix in self.spec.suffixes for file, _ in self._files(suffix)}
        return sum(file.stat().st_size for file in files)

    def join(self) -> None:
        """Either every output appears whole, or none does."""
        film, numbers = self.film, self.encoding.numbers
        with ExitStack() as stack:
            if self.hashes:
                self.hashes.open(stack)
                for segment in self.segments:
                    digests = segment.file(self.folder, HASHES).read_text().split()
                    self.hashes.add(zip(segment.numbers, digests, strict=True))
            if isinstance(film, Video) and film.joinable:
                film.join(stack, self._files(self.spec.video_suffix))
            elif film:
                write_frames(self._decoded(film), numbers, [film])
            if self.hashes:
                self.hashes.finish()

    def _decoded(self, film: Sink) -> Generator[Packed, None, None]:
        source = write_listing(self._files(self.spec.video_suffix), self.encoding.fps)
        raw = f"-fps_mode passthrough -pix_fmt {RAW_PIXELS[film.packing]} -f rawvideo pipe:1"
        shape = packed_shape(film.packing, self.encoding.size)
        with Ffmpeg([*source, *raw.split()], reading=True, folder=self.folder) as ffmpeg:
            for _ in self.encoding.numbers:
                if len(data := ffmpeg.pipe.read(prod(shape))) < prod(shape):
                    problem = ffmpeg.wait() or "they hold too few frames"
                    raise OutputError(f"{film.path}: its segments cannot be read: {problem}")
                yield {film.packing: np.frombuffer(data, np.uint8).reshape(shape)}
