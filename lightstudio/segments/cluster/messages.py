"""What goes to a worker and comes back. A worker gets frames' descriptions, so it needs no score
and no music; each file in them is named by its contents."""

import io
import pickle
from dataclasses import field, replace
from pathlib import Path

from lightstudio.core.records import identity_record, record
from lightstudio.score.description import Frame
from lightstudio.score.source import Source
from lightstudio.score.timeline import Timeline
from lightstudio.segments.inputs import Inputs
from lightstudio.segments.planning import OutputSpec, Segment

TIMELINE_ID = "timeline"  # the pickle's id for the timeline, which an effect's history names


@record
class WorkerSettings:
    """With no number of threads, a worker uses all that Dask gave it."""

    device: str
    threads: int | None
    max_temp: int


@record
class Task:
    frames: bytes
    numbers: range
    inputs: dict[str, str]  # each one's digest, by its alias
    spec: OutputSpec
    settings: WorkerSettings


@record
class Result:
    missing_inputs: tuple[str, ...] = ()  # inputs to send, before the task is given again
    files: dict[str, bytes] = field(default_factory=dict)  # by suffix
    notes: tuple[str, ...] = ()
    inputs_folder: str = ""  # on the worker, whose messages name the files in it
    input_error: str = ""  # which any other worker would meet too
    device: str = ""
    temperature: int | None = None


@identity_record
class ShippedFrames:
    """Stands in for the timeline on a worker. A segment is too short to load sources ahead."""

    identity: object
    frame_count: int
    frames: dict[int, Frame] = field(default_factory=dict)
    files: frozenset[Path] = frozenset()

    def describe(self, number: int) -> Frame:
        return self.frames[number]

    def arrivals_in(self, numbers: range) -> dict[int, list[Source]]:
        return {}

    def sources_in(self, numbers: range) -> list[Source]:
        return []


def pack_frames(timeline: Timeline, segment: Segment, inputs: Inputs) -> bytes:
    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            if value is timeline:
                return TIMELINE_ID
            return inputs[value].alias if isinstance(value, Path) else None

    numbers = {number % timeline.frame_count for number in segment.drawn}
    frames = {number: timeline.describe(number) for number in numbers}
    for number in numbers.difference(segment.numbers):
        frames[number] = replace(frames[number], titles=())
    packed = io.BytesIO()
    pickle.dump((timeline.identity, timeline.frame_count), packed)
    Packer(packed, protocol=5).dump(frames)
    return packed.getvalue()


def unpack_frames(packed: bytes, inputs_folder: Path) -> ShippedFrames:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, alias: str) -> object:
            return frame_source if alias == TIMELINE_ID else inputs_folder / alias

    frame_source = ShippedFrames(*pickle.load(stream := io.BytesIO(packed)))
    frame_source.frames.update(Unpacker(stream).load())
    return frame_source
