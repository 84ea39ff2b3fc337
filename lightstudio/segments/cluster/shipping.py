"""What goes to a worker and comes back. A worker gets frames' descriptions, so it needs no score
and no music; each file in them is named by its contents."""

import io
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lightstudio.score.description import Frame
from lightstudio.segments.inputs import Inputs
from lightstudio.segments.planning import Order


@dataclass(frozen=True)
class Rig:
    """How a worker is to draw. None leaves a value to the worker."""

    device: str
    threads: int | None
    max_temp: int


@dataclass(frozen=True)
class Task:
    frames: bytes
    aliases: tuple[str, ...]
    order: Order
    rig: Rig


@dataclass(frozen=True)
class Result:
    lacking: tuple[str, ...] = ()  # inputs to send, before the task is given again
    files: dict[str, bytes] = field(default_factory=dict)  # by kind
    notes: tuple[str, ...] = ()
    shelf: str = ""  # the worker's folder of inputs, which its messages name
    mistake: str = ""  # in an input, which no other worker could mend
    device: str = ""
    temperature: int | None = None


def pack_frames(frames: Iterable[Frame], inputs: Inputs) -> bytes:
    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return inputs[value].alias if isinstance(value, Path) else None

    Packer(packed := io.BytesIO(), protocol=5).dump(list(frames))
    return packed.getvalue()


def unpack_frames(packed: bytes, shelf: Path) -> list[Frame]:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, alias: str) -> Path:
            return shelf / alias

    frames: list[Frame] = Unpacker(io.BytesIO(packed)).load()
    return frames
