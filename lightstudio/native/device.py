"""A device: memory that Python owns, and the stages that work on it."""

import ctypes
import logging
import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lightstudio.core.errors import DeviceError
from lightstudio.native import abi
from lightstudio.native.library import load_library
from lightstudio.native.structs import Buffer as Buffer
from lightstudio.native.structs import Struct

Shape = int | tuple[int, ...]
Download = Callable[[], NDArray[Any]]  # waits for a copy to the host, and returns it
VECTORS = {"portable": abi.PORTABLE, "AVX2": abi.AVX2, "AVX-512": abi.AVX512}

log = logging.getLogger(__name__)


class Device(ABC):
    name: str
    frames_ahead = 0  # how many more frames to start before waiting for one

    def __init__(self, library: ctypes.CDLL, options: abi.Options) -> None:
        self._library, self._context = library, ctypes.c_void_p()
        self.lock = threading.RLock()  # hold it to run several stages with none in between
        self._tables: dict[object, Buffer] = {}
        self._stages = {stage: getattr(library, f"ls_{stage}") for stage in abi.STAGES}
        if library.ls_open(ctypes.byref(self._context), options):
            raise self._stage_error("open")
        self.code_path: str = library.ls_code_path(self._context).decode()
        # At exit a writer's thread or the GPU's driver may be gone already.
        weakref.finalize(self, library.ls_close, self._context).atexit = False

    def run(self, stage: str, args: Struct) -> None:
        with self.lock:
            if self._stages[stage](self._context, args):
                raise self._stage_error(stage)

    def _stage_error(self, stage: str) -> DeviceError:
        cause = self._library.ls_last_error().decode()
        is_full = "bad_alloc" in cause or "out of memory" in cause
        fix = ": use fewer points or a smaller --size" if is_full else ""
        return DeviceError(f"the {stage} stage failed: {cause}{fix}")

    def table(self, make: Callable[[], NDArray[Any]]) -> Buffer:
        """A constant array, uploaded once."""
        if make not in self._tables:
            # Of two threads that get here, the second must not free the first's buffer.
            self._tables.setdefault(make, self.upload(make()))
        return self._tables[make]

    @abstractmethod
    def empty(self, shape: Shape, dtype: DTypeLike) -> Buffer: ...

    @abstractmethod
    def zeros(self, shape: Shape, dtype: DTypeLike) -> Buffer: ...

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Buffer:
        """The buffer may share the array's memory."""

    @abstractmethod
    def fill(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Copies an array of as many items into a buffer."""

    @abstractmethod
    def download(self, buffer: Buffer, columns: int | None = None) -> NDArray[Any]:
        """A copy, once earlier stages are done. `columns` takes only the start of each row."""

    @abstractmethod
    def hand_over(self, buffer: Buffer) -> Download:
        """Starts an asynchronous download. No later stage may write to the buffer."""

    def free_memory(self) -> int | None:
        """In bytes, or None where the system decides."""
        return None

    def trim(self) -> None:  # noqa: B027
        """Gives back the memory of freed buffers, if it keeps that. This may wait for stages."""

    @abstractmethod
    def wait(self) -> None:
        """Returns once earlier stages are done."""


class CpuDevice(Device):
    def __init__(self, threads: int | None = None, widest: str | None = None) -> None:
        """`widest` is one of VECTORS, which is used if the CPU has it."""
        self.threads = threads = threads or usable_cores()
        portable = os.environ.get("LIGHTSTUDIO_PORTABLE", "0") not in ("", "0")
        vectors = VECTORS[widest or ("portable" if portable else "AVX-512")]
        options = abi.Options(threads=threads, vectors=vectors)
        super().__init__(load_library("liblightstudio_cpu.so"), options)
        self.guarded = self._library.ls_guarded  # see kernels/cpu/guard.h
        if self.code_path == "unoptimised" and vectors != abi.PORTABLE:
            log.warning(
                "lightstudio was built for another kind of CPU, and is slow on this one: "
                "run scripts/setup here, with LIGHTSTUDIO_VECTORS=all if machines share it"
            )
        self.name = f"cpu ({threads} thread{'s' * (threads > 1)}, {self.code_path})"

    def empty(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        return self.upload(np.empty(shape, dtype))

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Buffer:
        return self.upload(np.zeros(shape, dtype))

    def upload(self, array: NDArray[Any]) -> Buffer:
        array = np.ascontiguousarray(array)
        return Buffer(array, array.ctypes.data)

    def fill(self, buffer: Buffer, array: NDArray[Any]) -> None:
        buffer.array[...] = array.reshape(buffer.shape)

    def download(self, buffer: Buffer, columns: int | None = None) -> NDArray[Any]:
        return np.array(buffer.array[..., :columns])

    def hand_over(self, buffer: Buffer) -> Download:
        return lambda: buffer.array

    def wait(self) -> None:
        """Stages on the CPU are done when they return."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
