"""What an effect needs of a device: memory that a kernel can use, and kernels to launch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from ctypes import Array, c_void_p
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from lightstudio.effects.launch import Launch, Layout
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device

FORMATS = {"u1": abi.Format.BYTES, "f2": abi.Format.HALVES, "f4": abi.Format.FLOATS}
_INTEGER, _FLOAT, _POINTER, _CONSTANT, _SIZE_SHIFT = 1, 2, 4, 8, 4  # as in signature.h


class Parameter(NamedTuple):
    """A kernel's parameter. For precompiled code, only its size is known."""

    size: int
    is_pointer: bool | None = None
    is_float: bool | None = None  # for a pointer, this describes what it points to
    is_constant: bool = False


def parameters_in(words: Iterable[int]) -> list[Parameter]:
    return [
        Parameter(
            word >> _SIZE_SHIFT,
            bool(word & _POINTER),
            bool(word & _FLOAT) if word & (_INTEGER | _FLOAT) else None,
            bool(word & _CONSTANT),
        )
        for word in takewhile(bool, words)
    ]


class Storage(ABC):
    """The memory of an image or a buffer. It starts uninitialised."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.is_tone_mapped = layout, layout.dtype.lane == "u1"
        self.is_transient = False  # it is zeroed before each frame
        self.is_cleared = False  # its last reader has already zeroed it for the next frame

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def fill(self, data: bytes) -> None: ...

    @abstractmethod
    def copy_from(self, other: "Storage") -> None:
        """It must have the same layout."""

    def mark_rows_written(self) -> None:  # noqa: B027
        """Call this when a stage has written to the buffer that `rows` gives."""

    @abstractmethod
    def rows(self) -> Buffer:
        """The contents in linear memory. Call this, `texture` or `surface` before each launch,
        since a GPU may have to copy the contents."""

    def address(self) -> int:
        return self.rows().address

    @abstractmethod
    def texture(self) -> int: ...

    @abstractmethod
    def surface(self) -> int: ...

    def image(self) -> abi.Image:
        """The contents as a stage's argument. The layout must be a frame's."""
        shape, dtype, _ = self.layout
        return abi.Image(rows=self.rows(), stride=shape[1], format=FORMATS[dtype.lane])

    def image_for_last_read(self) -> tuple[abi.Image, bool]:
        """The image for its last reader in a frame, and whether that reader must zero it."""
        self.is_cleared = self.is_transient
        return self.image(), self.is_transient


class Program(ABC):
    parameters: list[Parameter]

    @abstractmethod
    def launch(self, launch: Launch, arguments: Array[c_void_p], bound: list[Storage]) -> None:
        """Raises ValueError if the kernel is at fault."""


class Backend(ABC):
    def __init__(self, device: Device) -> None:
        self.device = device

    @abstractmethod
    def make_current(self) -> None:
        """Binds the device to this thread. Running a stage does so too."""

    @abstractmethod
    def storage(self, layout: Layout, rows: Buffer | None = None) -> Storage:
        """Wraps `rows` if they are given, and otherwise allocates."""

    @abstractmethod
    def program(self, kernel: Path, entry: str) -> Program: ...
