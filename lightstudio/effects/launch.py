"""The kernel launch that a script asks for, parsed from the JSON that running.lua writes."""

import json
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, Literal, NamedTuple

Dimensions = tuple[int, ...]  # x, y and z
Group = Literal["inputs", "outputs", "self.memory"]


class Dtype(NamedTuple):
    name: str
    lane: str  # NumPy's code for one component
    lanes: int

    @property
    def lane_size(self) -> int:
        return int(self.lane[1])

    @property
    def size(self) -> int:
        return self.lane_size * self.lanes

    @property
    def is_float(self) -> bool:
        return self.lane[0] == "f"


UCHAR, UCHAR4, FLOAT4 = Dtype("uchar", "u1", 1), Dtype("uchar4", "u1", 4), Dtype("float4", "f4", 4)


class Layout(NamedTuple):
    shape: tuple[int, ...]  # height first
    dtype: Dtype
    is_image: bool

    @property
    def size(self) -> int:
        return prod(self.shape) * self.dtype.size

    def __str__(self) -> str:
        if self.is_image:
            return f"a {self.shape[1]}x{self.shape[0]} image of {self.dtype.name}"
        return f"a buffer of {{ {', '.join(map(str, self.shape))} }} {self.dtype.name}"


class Resource(NamedTuple):
    """An output, or an entry of `self.memory`."""

    group: Group
    name: str
    layout: Layout
    stateful: bool


class Binding(NamedTuple):
    how: Literal["TextureObject", "SurfaceObject", "array"]
    group: Group
    name: str


class Upload(NamedTuple):
    dtype: Dtype | None  # None for text or a file
    length: int  # in bytes
    times: int  # how often those bytes repeat
    may_be_floats: bool  # an input's whole numbers, for which the script names no dtype


Argument = Dtype | Binding | Upload  # a Dtype stands for a plain value of that type


@dataclass(frozen=True, eq=False)
class Launch:
    arguments: tuple[Argument, ...]
    outputs: tuple[Resource, ...]
    memories: tuple[Resource, ...]
    block: Dimensions
    grid: Dimensions
    shared: int


def _argument(kind: Any, *rest: Any) -> Argument:
    if kind == "value":
        return Dtype(*rest[0])
    if kind == "upload":
        return Upload(rest[0] and Dtype(*rest[0]), *rest[1:])
    return Binding(kind, *rest)


def _resources(group: Group, entries: list[Any]) -> tuple[Resource, ...]:
    return tuple(
        Resource(group, name, Layout(tuple(shape), Dtype(*dtype), is_image), stateful)
        for name, (shape, dtype, is_image), stateful in entries
    )


def _extent(shape: tuple[int, ...]) -> Dimensions:
    """Width, height, and the product of the other axes as depth."""
    if len(shape) < 2:
        return prod(shape), 1, 1
    return shape[1], shape[0], prod(shape[2:])


@lru_cache(maxsize=256)
def parse_launch(plan: bytes) -> Launch:
    arguments, outputs, memories, block, grid, shared = json.loads(plan.decode(errors="replace"))
    outputs, memories = _resources("outputs", outputs), _resources("self.memory", memories)
    if not outputs:
        raise ValueError('it has no output: add outputs["Out"] = cuda.image(width, height, dtype)')
    shape = outputs[0].layout.shape
    block = block or ((16, 16, 1) if len(shape) > 1 else (256, 1, 1))
    grid = grid or [
        max(-(-side // step), 1) for side, step in zip(_extent(shape), block, strict=True)
    ]
    if max(grid[1:]) > 65535:
        raise ValueError("its first output is too large for the default grid: state one")
    arguments = tuple(_argument(*entry) for entry in arguments)
    return Launch(arguments, outputs, memories, tuple(block), tuple(grid), shared)
