"""Keeps freed blocks of a GPU's memory, or of pinned host memory, to be used again.

The driver takes far longer to allocate one than a frame takes to draw, and its own pools are
missing on older cards.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

MOST_IDLE = 256 << 20  # bytes, above which a new block is made only once they are given back
_SMALLEST_STEP, _LARGEST_STEP = 512, 2 << 20


def block_size(size: int) -> int:
    """Under an eighth larger, so that arrays of nearly one size can use each other's blocks."""
    step = min(max(1 << size.bit_length() >> 4, _SMALLEST_STEP), _LARGEST_STEP)
    return max(-(-size // step), 1) * step


class Block:
    """An array's memory, which goes back to its pool when nothing refers to it."""

    __slots__ = "_idle", "_owner", "address", "dtype", "shape"

    def __init__(
        self,
        owner: object,
        idle: list[int],
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        self._owner, self._idle = owner, idle
        self.address, self.shape, self.dtype = address, shape, dtype

    @property
    def nbytes(self) -> int:
        return int(prod(self.shape)) * self.dtype.itemsize

    @property
    def strides(self) -> list[int]:
        axes = range(1, len(self.shape) + 1)
        return [int(prod(self.shape[axis:])) * self.dtype.itemsize for axis in axes]

    def __getitem__(self, rows: slice) -> "Block":
        """These keep the whole alive, and give nothing back themselves."""
        shape = rows.stop - rows.start, *self.shape[1:]
        return Block(self, [], self.address + int(rows.start) * self.strides[0], shape, self.dtype)

    def __del__(self) -> None:
        # The collector may call this on any thread and inside any lock, so it takes none.
        self._idle.append(self.address)


class HostBlock(Block):
    """One that NumPy can make an array of."""

    __slots__ = ()

    @property
    def __array_interface__(self) -> dict[str, object]:
        data = self.address, False
        return {"version": 3, "data": data, "shape": self.shape, "typestr": self.dtype.str}


class MemoryPool:
    def __init__(
        self,
        allocate: Callable[[int], int],
        free: Callable[[int], object],
        kind: type[Block] = Block,
    ) -> None:
        """`allocate` gives an address, or raises MemoryError."""
        self._allocate, self._free, self._kind = allocate, free, kind
        self._idle = defaultdict[int, list[int]](list)  # addresses, by size
        self._held: set[int] = set()  # idle or not
        # Blocks that are collected with the pool, in one cycle, become idle only after this runs.
        finalizer = weakref.finalize(self, _free_all, self._held, free)
        finalizer.atexit = False  # the GPU's driver may be gone by then

    def take(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Block:
        idle = self._idle[size := block_size(int(prod(shape)) * dtype.itemsize)]
        try:
            address = idle.pop()
        except IndexError:
            self._held.add(address := self._new(size))
        return self._kind(self, idle, address, shape, dtype)

    def _new(self, size: int) -> int:
        if sum(each * len(idle) for each, idle in self._idle.copy().items()) <= MOST_IDLE:
            with suppress(MemoryError):
                return self._allocate(size)
        self.trim()
        return self._allocate(size)

    def trim(self) -> None:
        for addresses in self._idle.copy().values():
            with suppress(IndexError):
                while True:
                    self._held.remove(address := addresses.pop())
                    self._free(address)


def _free_all(addresses: set[int], free: Callable[[int], object]) -> None:
    for address in addresses:
        free(address)
