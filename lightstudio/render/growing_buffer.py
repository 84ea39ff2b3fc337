"""Memory for planes whose size changes from frame to frame."""

import numpy as np
from numpy.typing import DTypeLike

from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device

GROWTH = 4  # a GPU's pool keeps what is outgrown, so there must be few steps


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
            self._buffer = None  # so that old and new are never held at once
            self._buffer = self._device.empty((planes, longest), self._dtype)
            self._capacity = planes * longest
        return self._buffer

    def cleared(self, planes: int, length: int, longest: int) -> Buffer:
        buffer = self.take(planes, length, longest)
        self._device.run("clear", abi.ClearArgs(values=buffer, count=planes * length))
        return buffer
