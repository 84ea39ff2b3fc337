"""A render by segments: reuse the stored ones, make the rest, and join them into the outputs."""

import logging
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from lightstudio.core.atomic_writes import writing
from lightstudio.core.errors import OutputError
from lightstudio.core.store import Store
from lightstudio.encode.encoders import RAW_PIXELS
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import sink_for
from lightstudio.encode.hashes import HashList
from lightstudio.encode.pipeline import write_frames
from lightstudio.encode.sinks import ExrStills, Sink, empty_frame
from lightstudio.encode.video import Video, write_listing
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.loading import source_name
from lightstudio.render.renderer import Packed, Renderer
from lightstudio.score.timeline import Timeline
from lightstudio.segments.inputs import Inputs
from lightstudio.segments.planning import EXR_FILES, HASHES, OutputSpec, Segment, plan
from lightstudio.segments.sinks import make_segments

log = logging.getLogger(__name__)


def _output_spec(film: Sink | None, hashes: HashList | None, encoding: Encoding) -> OutputSpec:
    """A format that cannot be joined is made from lossless segments."""
    spec = OutputSpec(encoding.transparent, hashes.packing if hashes else None)
    if film is None:
        return replace(spec, bits=16 if encoding.is_deep else 8)
    spec = replace(spec, bits=film.bits)
    if isinstance(film, ExrStills):
        return replace(spec, film_suffix=EXR_FILES, fps=encoding.fps)
    if not (isinstance(film, Video) and film.joinable):
        film = sink_for(film.path.with_suffix(".mkv"), replace(encoding, crf=None))
        assert isinstance(film, Video)
    source, output = film.picture_arguments()
    suffix = film.path.suffix.lower()
    return replace(spec, film_suffix=suffix, feed=film.feed, arguments=(*source, *output))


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
        self.spec = _output_spec(self.film, self.hashes, self.encoding)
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
        film += f".{self.spec.bits}-bit" * (self.spec.bits > 8)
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
                film.join(stack, self._files(self.spec.film_suffix))
            elif isinstance(film, ExrStills):
                film.open(stack)
                for segment in self.segments:
                    with ZipFile(segment.file(self.folder, EXR_FILES)) as archive:
                        for place, number in enumerate(segment.numbers):
                            film.add(number, archive.read(f"{place}.exr"))
            elif film:
                write_frames(self._decoded(film), numbers, [film])
            if self.hashes:
                self.hashes.finish()

    def _decoded(self, film: Sink) -> Generator[Packed, None, None]:
        source = write_listing(self._files(self.spec.film_suffix), self.encoding.fps)
        raw = f"-fps_mode passthrough -pix_fmt {RAW_PIXELS[film.packing]} -f rawvideo pipe:1"
        frame = empty_frame(film.packing, self.encoding.size)
        with Ffmpeg([*source, *raw.split()], reading=True, folder=self.folder) as ffmpeg:
            for _ in self.encoding.numbers:
                if len(data := ffmpeg.pipe.read(frame.nbytes)) < frame.nbytes:
                    problem = ffmpeg.wait() or "they hold too few frames"
                    raise OutputError(f"{film.path}: its segments cannot be read: {problem}")
                yield {film.packing: np.frombuffer(data, frame.dtype).reshape(frame.shape)}
