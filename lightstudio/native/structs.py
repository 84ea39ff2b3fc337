"""Typed buffers, and the parts from which the generated abi.py builds its structs."""

import ctypes
from collections.abc import MutableSequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
Copied = TypeVar("Copied", bound="Struct")
ADDRESS = ctypes.POINTER(ctypes.c_char)
_NULL = ADDRESS()  # assigning None would leave the field's last buffer alive


class _Memory(ctypes.c_char * 1):  # type: ignore[misc]
    """What a pointer field is set to. ctypes keeps it, and so its owner, alive with the struct."""

    __slots__ = ("owner",)


class Buffer:
    """A contiguous array on a device. Its memory lives while this or a struct refers to it."""

    __slots__ = "__weakref__", "_memory", "address", "array", "dtype", "shape"

    def __init__(self, array: Any, address: int) -> None:
        self.array, self.address = array, address  # NumPy's array on a CPU, and a Block on a GPU
        self.shape: tuple[int, ...] = array.shape
        self.dtype: np.dtype[Any] = array.dtype
        self._memory = _Memory.from_address(address)
        self._memory.owner = array

    def rows(self, start: int, stop: int) -> "Buffer":
        """A part of the first axis, which shares this buffer's memory."""
        if not 0 <= start <= stop <= self.shape[0]:
            raise IndexError(f"a buffer of shape {self.shape} has no rows {start} to {stop}")
        return Buffer(self.array[start:stop], self.address + start * self.array.strides[0])


def _refuse_positional(struct: object, _: object) -> None:
    raise TypeError(f"{type(struct).__name__} takes no positional arguments: name each field")


if TYPE_CHECKING:
    # The type of ctypes.Structure allows any attribute, which would hide a misspelt field.
    class Struct: ...

else:

    class Struct(ctypes.Structure):
        """Fields are zero until they are set by name. With no __dict__, a wrong name fails."""

        __slots__ = ()
        # ctypes gives the first positional argument to this field, which has no size and refuses
        # it. An __init__ of our own would slow down every frame.
        _fields_ = (("_positional", ctypes.c_char * 0),)

    Struct._positional = property(fset=_refuse_positional)


def copy_of(struct: Copied) -> Copied:
    """Only for a struct with no pointer set, since the copy keeps no buffer alive."""
    kind: Any = type(struct)
    copied: Copied = kind.from_buffer_copy(struct)
    return copied


class Array(Protocol[T]):
    """The type of an array field, which is set from a tuple."""

    def __get__(self, struct: Struct, owner: type) -> MutableSequence[T]: ...
    def __set__(self, struct: Struct, values: tuple[T, ...]) -> None: ...


class Vector(Protocol):
    """The type of a field of three floats, which the functions on vectors can read."""

    def __get__(self, struct: Struct, owner: type) -> tuple[float, float, float]: ...
    def __set__(self, struct: Struct, values: tuple[float, ...]) -> None: ...


class _PointerField:
    def __init__(self, element: type | None) -> None:
        self.element = element
        self._dtype = None if element is None else np.dtype(element)  # void* takes any

    def __set_name__(self, owner: type, name: str) -> None:
        self._label, self._field = f"{owner.__name__}.{name}", f"_{name}"

    def _checked(self, buffer: Buffer | None) -> object:
        if buffer is None:
            return _NULL
        if not isinstance(buffer, Buffer):
            raise TypeError(f"{self._label} takes a Buffer or None, not {type(buffer).__name__}")
        if self._dtype is not None and buffer.dtype != self._dtype:
            raise TypeError(f"{self._label} takes a buffer of {self._dtype}, not of {buffer.dtype}")
        return buffer._memory


class Pointer(_PointerField):
    """A pointer field. It is set to a buffer or None, and reads as whether it is set."""

    def __get__(self, struct: Struct, owner: type) -> bool:
        return bool(getattr(struct, self._field))

    def __set__(self, struct: Struct, buffer: Buffer | None) -> None:
        # Every frame sets several pointers, so the usual case saves a call.
        if type(buffer) is Buffer and buffer.dtype is self._dtype:
            setattr(struct, self._field, buffer._memory)
        else:
            setattr(struct, self._field, self._checked(buffer))


class Pointers(_PointerField):
    """An array of pointers, which is set as a whole."""

    def __get__(self, struct: Struct, owner: type) -> tuple[bool, ...]:
        return tuple(map(bool, getattr(struct, self._field)))

    def __set__(self, struct: Struct, buffers: tuple[Buffer | None, ...]) -> None:
        setattr(struct, self._field, tuple(map(self._checked, buffers)))
