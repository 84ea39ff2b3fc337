"""An NVIDIA GPU. CuPy holds its memory and stream, and does no arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lightstudio.core.errors import DeviceError
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device, Download, Shape
from lightstudio.native.driver import count_gpus
from lightstudio.native.library import REINSTALL, find_built, load_library

LIBRARY = "liblightstudio_cuda.so"
_MAX_PENDING_COPIES = 6  # more than this means that some were abandoned, and need freeing


class CudaDevice(Device):
    frames_ahead = 1

    def __init__(self, ordinal: int = 0) -> None:
        if ordinal >= (count := count_gpus()):
            raise DeviceError(f"there is no cuda:{ordinal}: the last GPU is cuda:{count - 1}")
        if not find_built(LIBRARY):
            raise DeviceError(f"lightstudio was built without nvcc: add nvcc, then {REINSTALL}")
        try:
            import cupy
        except ImportError as error:
            raise DeviceError(
                f"CuPy cannot be imported ({error}): run `pip install cupy-cuda13x`"
            ) from None
        self._cupy, self.ordinal = cupy, ordinal
        self._copying: dict[Any, tuple[Buffer, NDArray[Any]]] = {}
        library = load_library(LIBRARY)
        try:
            with cupy.cuda.Device(ordinal):
                self.stream = cupy.cuda.Stream(non_blocking=True)
                self._copies = cupy.cuda.Stream(non_blocking=True)
                self._filled = cupy.cuda.Event(disable_timing=True)
                card = cupy.cuda.runtime.getDeviceProperties(ordinal)["name"].decode()
                self.bus: str = cupy.cuda.Device(ordinal).pci_bus_id
            super().__init__(library, abi.Options(stream=self.stream.ptr, ordinal=ordinal))
        except (DeviceError, RuntimeError) as error:
            raise DeviceError(
                f"cuda:{ordinal} cannot be used ({error}): it needs a Turing or newer card, a "
                "build that covers it (LIGHTSTUDIO_CUDA_ARCH), and a driver as new as nvcc"
            ) from None
        self.name = f"cuda:{ordinal} ({card})"

    @contextmanager
    def _current(self) -> Iterator[None]:
        try:
            with self._cupy.cuda.Device(self.ordinal), self.stream:
                yield
        except MemoryError:
            raise DeviceError(
                f"{self.name} is out of memory: use a smaller --size, or --device cpu"
            ) from None
        except RuntimeError as error:
            raise self._failure(error) from None

    def _failure(self, error: RuntimeError) -> DeviceError:
        return DeviceError(f"{self.name} failed ({error}): try --device cpu")

    def empty(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        with self._current():
            array = self._cupy.empty(shape, dtype)
        return Buffer(array, array.data.ptr)

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        buffer = self.empty(shape, dtype)
        with self._current():
            buffer.array.data.memset_async(0, buffer.array.nbytes, self.stream)
        return buffer

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer = self.empty(array.shape, array.dtype)
        self.fill(buffer, array)
        return buffer

    def fill(self, buffer: Buffer, array: NDArray[Any]) -> None:
        with self._current():
            host = np.ascontiguousarray(array).reshape(buffer.shape)
            buffer.array.set(host, self.stream)
            self.stream.synchronize()

    def _pinned(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """cupyx has this too, but takes a third of a second to import."""
        count = prod(shape)
        memory = self._cupy.cuda.alloc_pinned_memory(count * dtype.itemsize)
        return np.frombuffer(memory, dtype, count).reshape(shape)

    def download(self, buffer: Buffer, columns: int | None = None) -> NDArray[Any]:
        source, runtime = buffer.array, self._cupy.cuda.runtime
        *rows, width = buffer.shape
        taken = min(columns or width, width)
        with self._current():
            host = self._pinned((*rows, taken), source.dtype)
            if taken == width:
                source.get(self.stream, out=host)
            else:
                # Slicing in CuPy would compile a kernel of its own.
                row, pitch = taken * source.itemsize, width * source.itemsize
                runtime.memcpy2DAsync(
                    host.ctypes.data,
                    row,
                    buffer.address,
                    pitch,
                    row,
                    host.size // taken,
                    runtime.memcpyDeviceToHost,
                    self.stream.ptr,
                )
            self.stream.synchronize()
        return host

    def hand_over(self, buffer: Buffer) -> Download:
        source, cuda = buffer.array, self._cupy.cuda
        with self._current():
            host = self._pinned(source.shape, source.dtype)
            copied = cuda.Event(disable_timing=True)
            self._filled.record(self.stream)
            self._copies.wait_event(self._filled)
            source.data.copy_to_host_async(host.ctypes.data, host.nbytes, self._copies)
            copied.record(self._copies)
        # Keep both arrays out of CuPy's pools until the copy is done, even if nobody waits for it.
        self._copying[copied] = buffer, host
        if len(self._copying) > _MAX_PENDING_COPIES:
            for event in [event for event in list(self._copying) if event.done]:
                self._copying.pop(event, None)
        return partial(self._wait_for_copy, copied, host)

    def _wait_for_copy(self, copied: Any, host: NDArray[Any]) -> NDArray[Any]:
        try:
            copied.synchronize()
        except RuntimeError as error:
            raise self._failure(error) from None
        self._copying.pop(copied, None)
        return host

    def free_memory(self) -> int:
        self.trim()
        with self._current():
            return int(self._cupy.cuda.runtime.memGetInfo()[0])

    def trim(self) -> None:
        with self._current():
            self._cupy.get_default_memory_pool().free_all_blocks()

    def wait(self) -> None:
        with self._current():
            self.stream.synchronize()
            self._copies.synchronize()
