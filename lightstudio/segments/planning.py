"""A render as segments, each with a key made from all that decides it."""

import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import chain, pairwise
from math import prod
from pathlib import Path
from typing import Any

from lightstudio.core.records import record
from lightstudio.core.revision import code_revision, source_revision
from lightstudio.encode.encoders import Feed
from lightstudio.formats.ffmpeg import ffmpeg_version
from lightstudio.formats.libraries import installed_version, library_versions
from lightstudio.native.abi import Packing
from lightstudio.render.packings import packed_shape
from lightstudio.score.description import EffectHistory
from lightstudio.score.timeline import Timeline
from lightstudio.segments.inputs import Input, Inputs, fingerprint

SECONDS = 2  # of a segment
MIN_FRAMES, MAX_FRAMES = 8, 240
# A segment crosses a cluster whole, so one in 16 bits holds at most this much before compression.
MAX_DEEP_BYTES = 1 << 31
HASHES, EXR_FILES = ".hashes", ".exrs"  # the second is a zip archive
LONGEST_TEXT = 1000  # characters of a serialised object, above which its hash stands for it
_PLAIN = frozenset({int, float, str, bool, type(None), Fraction})


@record
class OutputSpec:
    """What is made of each segment's frames: a video or OpenEXR files, their hashes, or both."""

    transparent: bool
    hashed: Packing | None
    film_suffix: str = ""
    bits: int = 8
    feed: Feed | None = None  # of a video
    arguments: tuple[str, ...] = ()  # ffmpeg's, up to the file's name
    fps: Fraction | None = None  # for the headers of OpenEXR files

    @property
    def suffixes(self) -> list[str]:
        return [one for one in (self.film_suffix, HASHES * (self.hashed is not None)) if one]

    def packing(self, suffix: str) -> Packing:
        if suffix == HASHES and self.hashed is not None:
            return self.hashed
        return self.feed.packing if self.feed else Packing.LINEAR

    def settings(self, suffix: str) -> object:
        """What decides a file, besides the frames' descriptions."""
        return self.packing(suffix).name, suffix == HASHES or (self.arguments, self.fps)


@record
class Segment:
    numbers: range
    keys: dict[str, str]  # of each of its files, by suffix
    inputs: tuple[Input, ...]
    drawn: range  # its frames, after any earlier ones that fill an effect's history

    def file(self, folder: Path, suffix: str) -> Path:
        return folder / f"{self.keys[suffix]}{suffix}"

    @property
    def name(self) -> str:
        """Two segments with the same name have the same frames."""
        return next(iter(self.keys.values()))


class _Serializer:
    """Turns frames' descriptions into text, with each file's digest in place of its name. A key
    depends on the score only through this text, so an edit changes only its own frames' keys."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._seen: dict[Input, None] = {}
        self._texts: dict[int, tuple[object, str]] = {}

    def take_inputs(self) -> tuple[Input, ...]:
        """The files that it has seen since the last call."""
        seen, self._seen, self._texts = tuple(self._seen), {}, {}
        return seen

    def serialize(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, tuple):
            if _PLAIN.issuperset(map(type, value)):
                return repr(value)
            return f"({','.join(map(self.serialize, value))})"
        if isinstance(value, Path):
            self._seen[found := self._inputs[value]] = None
            return f"<{found.alias}>"
        if isinstance(value, EffectHistory):
            return str(len(value.numbers))
        if not is_dataclass(value):
            raise TypeError(f"a description cannot hold {type(value)}")
        if known := self._texts.get(id(value)):
            return known[1]
        values = tuple(getattr(value, field.name) for field in fields(value))
        text = type(value).__name__ + self.serialize(values)
        if len(text) > LONGEST_TEXT:
            text = fingerprint(text)
        # Most frames share their sources. Keeping the object keeps its id from being reused.
        self._texts[id(value)] = value, text
        return text


def versions() -> dict[str, str]:
    """The programs that decide a segment's bytes."""
    own = f"{installed_version('lightstudio')} (code {source_revision()[:12]})"
    return {"lightstudio": own, "ffmpeg": ffmpeg_version(), **library_versions()}


def cut(timeline: Timeline, numbers: range, longest: int = MAX_FRAMES) -> Iterator[range]:
    """Cuts are counted from each shot's start, so a shot that moves by whole frames keeps its
    segments. Part of a film is cut where the whole is, so only its two end segments differ."""
    length = max(min(round(SECONDS * timeline.fps), longest, MAX_FRAMES), MIN_FRAMES)
    shortest, starts = length // 4, [0]
    for shot in timeline.shots:
        if shot.span.frames.start >= starts[-1] + shortest:
            starts.append(shot.span.frames.start)
    cuts = (
        number
        for start, stop in pairwise([*starts, timeline.frame_count])
        for number in range(start, max(stop - shortest, start) + 1, length)
        if numbers.start < number < numbers.stop
    )
    return (range(*ends) for ends in pairwise([numbers.start, *cuts, numbers.stop]))


def plan(timeline: Timeline, numbers: range, spec: OutputSpec, inputs: Inputs) -> list[Segment]:
    # Code that has changed under this process may be either version, so nothing is shared.
    common = code_revision() or os.urandom(16), versions(), spec.transparent
    serializer, segments = _Serializer(inputs), []

    @cache
    def history_frame(number: int) -> tuple[str, tuple[Input, ...]]:
        """Titles are drawn after the effects, so they are no part of an effect's history."""
        frame = replace(timeline.describe(number % timeline.frame_count), titles=())
        return fingerprint(serializer.serialize(frame)), serializer.take_inputs()

    longest = MAX_FRAMES
    if spec.film_suffix and spec.bits == 16:
        values = prod(packed_shape(spec.packing(spec.film_suffix), timeline.size))
        longest = MAX_DEEP_BYTES // (2 * values)
    for part in cut(timeline, numbers, longest):
        own = [timeline.describe(number) for number in part]
        first = min([part.start, *(frame.history.numbers.start for frame in own if frame.history)])
        earlier = [history_frame(number) for number in range(first, part.start)]
        history = [digest for digest, _ in earlier]
        frames = fingerprint(common, history, [serializer.serialize(frame) for frame in own])
        files = chain(serializer.take_inputs(), *dict.fromkeys(seen for _, seen in earlier))
        keys = {
            suffix: fingerprint(frames, suffix, spec.settings(suffix))[:40]
            for suffix in spec.suffixes
        }
        segments.append(Segment(part, keys, tuple(dict.fromkeys(files)), range(first, part.stop)))
    return segments
