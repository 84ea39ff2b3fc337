"""An NVIDIA GPU: its memory, its stream, and copies to and from the host."""

import weakref
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p, create_string_buffer
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lightstudio.core.errors import DeviceError
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device, Download, Shape
from lightstudio.native.driver import (
    DriverError,
    card_at,
    check,
    context_of,
    count_gpus,
    load_driver,
    made_by,
)
from lightstudio.native.library import REINSTALL, find_built, load_library
from lightstudio.native.memory_pool import HostBlock, MemoryPool

LIBRARY = "liblightstudio_cuda.so"
_NON_BLOCKING, _UNTIMED = 1, 2  # the flags of a stream, and of an event


def _release(context: int, call: str, handle: int) -> None:
    """The collector may call this on any thread, which may be using another card."""
    driver = load_driver()
    if not driver.cuCtxPushCurrent_v2(context):
        getattr(driver, call)(handle)
        driver.cuCtxPopCurrent_v2(byref(c_void_p()))


def _text_of(call: Callable[..., int], ordinal: int) -> str:
    text = create_string_buffer(256)
    check(call(text, len(text), card_at(ordinal)))
    return text.value.decode()


class _Current:
    """Makes a card's context this thread's, and puts the driver's errors in a user's words."""

    def __init__(self, context: int, name: str) -> None:
        self._context, self._name = context, name
        self._set_current = load_driver().cuCtxSetCurrent

    def __enter__(self) -> None:
        self._set_current(self._context)  # if this fails, so does the next call

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, MemoryError):
            raise DeviceError(
                f"{self._name} is out of memory: use a smaller --size, or --device cpu"
            ) from None
        if isinstance(error, DriverError):
            raise DeviceError(f"{self._name} failed ({error}): try --device cpu") from None


class _Copy:
    """Keeps both ends of a copy out of their pools until it is done, even if nobody waits."""

    def __init__(self, device: "CudaDevice", source: Buffer, host: NDArray[Any], event: int):
        self._device, self._source, self._host = device, source, host
        self._event: int | None = event

    def __call__(self) -> NDArray[Any]:
        if status := self._wait():
            with self._device.current:
                check(status)
        return self._host

    def _wait(self) -> int:
        if (event := self._event) is None:
            return 0
        status: int = self._device.driver.cuEventSynchronize(event)
        self._event = None
        del self._source
        self._device.spare_events.append(event)
        return status

    def __del__(self) -> None:
        # If the device is collected with this, its events are gone, and freeing memory waits too.
        if self._device.lifetime.alive:
            self._wait()


class CudaDevice(Device):
    frames_ahead = 1

    def __init__(self, ordinal: int = 0) -> None:
        if ordinal >= (count := count_gpus()):
            raise DeviceError(f"there is no cuda:{ordinal}: the last GPU is cuda:{count - 1}")
        if not find_built(LIBRARY):
            raise DeviceError(f"lightstudio was built without CUDA: {REINSTALL}")
        library, self.driver, self.ordinal = load_library(LIBRARY), load_driver(), ordinal
        self.spare_events: list[int] = []
        self.lifetime = weakref.finalize(self, int)
        try:
            self._card_context = context = context_of(ordinal)
            check(self.driver.cuCtxSetCurrent(context))
            self.stream = self._own("Stream", _NON_BLOCKING)
            self._copies = self._own("Stream", _NON_BLOCKING)
            self.name = f"cuda:{ordinal} ({_text_of(self.driver.cuDeviceGetName, ordinal)})"
            self.bus = _text_of(self.driver.cuDeviceGetPCIBusId, ordinal)
            super().__init__(library, abi.Options(stream=self.stream, ordinal=ordinal))
        except MemoryError:
            raise DeviceError(
                f"cuda:{ordinal} is out of memory: close the programs that are using it"
            ) from None
        except (DeviceError, DriverError) as error:
            raise DeviceError(
                f"cuda:{ordinal} cannot be used ({error}): it needs a build that covers the card "
                "(LIGHTSTUDIO_CUDA_ARCH), and a driver as new as that build's nvcc"
            ) from None
        self.current = _Current(context, self.name)
        self._memory = MemoryPool(
            partial(made_by, "cuMemAlloc_v2"), partial(_release, context, "cuMemFree_v2")
        )
        self._pinned = MemoryPool(
            partial(made_by, "cuMemAllocHost_v2"),
            partial(_release, context, "cuMemFreeHost"),
            HostBlock,
        )

    def _own(self, kind: str, flags: int) -> int:
        """A stream or an event, which lasts as long as the device."""
        handle = made_by(f"cu{kind}Create", flags)
        destroy = partial(_release, self._card_context, f"cu{kind}Destroy_v2", handle)
        weakref.finalize(self, destroy).atexit = False
        return handle

    def empty(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        with self.current:
            block = self._memory.take(
                shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
            )
        return Buffer(block, block.address)

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        buffer = self.empty(shape, dtype)
        with self.current:
            check(self.driver.cuMemsetD8Async(buffer.address, 0, buffer.array.nbytes, self.stream))
        return buffer

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer = self.empty(array.shape, array.dtype)
        self.fill(buffer, array)
        return buffer

    def fill(self, buffer: Buffer, array: NDArray[Any]) -> None:
        host = np.ascontiguousarray(array, buffer.dtype).reshape(buffer.shape)
        with self.current:
            copy = self.driver.cuMemcpyHtoDAsync_v2
            check(copy(buffer.address, host.ctypes.data, host.nbytes, self.stream))
        self.wait()

    def download(self, buffer: Buffer, columns: int | None = None) -> NDArray[Any]:
        *rows, width = buffer.shape
        host = np.empty((*rows, min(columns or width, width)), buffer.dtype)
        runs = 1 if host.shape == buffer.shape else host.size // host.shape[-1]
        length, copy = host.nbytes // max(runs, 1), self.driver.cuMemcpyDtoHAsync_v2
        with self.current:
            for run in range(runs):
                source = buffer.address + run * int(width) * host.itemsize
                check(copy(host.ctypes.data + run * length, source, length, self.stream))
        self.wait()
        return host

    def hand_over(self, buffer: Buffer) -> Download:
        driver, copies = self.driver, self._copies
        with self.current:
            block = self._pinned.take(buffer.shape, buffer.dtype)
            host = np.asarray(block)
            try:
                event = self.spare_events.pop()
            except IndexError:
                event = self._own("Event", _UNTIMED)
            # The wait is for the event as it is now, so the same one can then mark the copy's end.
            check(
                driver.cuEventRecord(event, self.stream)
                or driver.cuStreamWaitEvent(copies, event, 0)
                or driver.cuMemcpyDtoHAsync_v2(block.address, buffer.address, host.nbytes, copies)
                or driver.cuEventRecord(event, copies)
            )
        return _Copy(self, buffer, host, event)

    def free_memory(self) -> int:
        self.trim()
        with self.current:
            check(self.driver.cuMemGetInfo_v2(byref(free := c_size_t()), byref(c_size_t())))
        return free.value

    def trim(self) -> None:
        self._memory.trim()

    def wait(self) -> None:
        with self.current:
            check(self.driver.cuStreamSynchronize(self.stream))
