"""Memory for planes whose size changes from frame to frame."""

import numpy as np
from numpy.typing import DTypeLike

from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device

GROWTH = 2


class GrowingBuffer:
    def __init__(self, device: Device, dtype: DTypeLike = np.float32) -> None:
        self._device, self._dtype = device, dtype
        self._buffer: Buffer | None = None
        self._capacity = 0

    def take(self, planes: int, length: int, longest: int) -> Buffer:
        """Room for at least that many planes of that length. `longest` is that of a whole frame."""
        if self._buffer is None or planes * length > self._capacity:
            while longest // GROWTH >= length:
                longest //= GROWTH
            # Old and new must never be held at once, not even in a GPU's pool.
            self._buffer = None
            self._device.trim()
            self._buffer = self._device.empty((planes, longest), self._dtype)
            self._capacity = planes * longest
        return self._buffer

    def cleared(self, planes: int, length: int, longest: int) -> Buffer:
        buffer = self.take(planes, length, longest)
        self._device.run("clear", abi.ClearArgs(values=buffer, count=planes * length))
        return buffer
