"""Effects on the CPU: their memory, and the threads that run their kernels."""

import ctypes
import threading
from ctypes import POINTER, Array, Structure, c_int32, c_uint32, c_uint64, c_void_p
from pathlib import Path
from signal import SIGFPE
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import DeviceError, NeedsGpuError
from lightstudio.core.vectors import Size
from lightstudio.effects.backend import Backend, Program, Storage
from lightstudio.effects.compiling import Source
from lightstudio.effects.host_compiler import (
    HEIGHT,
    ON_A_GPU,
    PLAIN,
    WIDTH,
    Format,
    Variant,
    parameters_of,
    runner_of,
)
from lightstudio.effects.launch import Binding, Dtype, Launch, Layout
from lightstudio.native.device import Buffer, CpuDevice

LONGEST_SIDE = 2**15 - 1  # of a launch's area, as in runner.h
FAULTS = {
    1: "it reads or writes outside a surface: return early where x >= width or y >= height, "
    "and give cuda.image the width first",
    2: "a surface's x counts bytes: multiply it by the pixel's size, as in x * sizeof(uchar4)",
    3: "it uses a texture or surface as the wrong type: this one is {}",
    4: "a texture and a surface are swapped: put args in the order of the kernel's parameters",
}


# These two match the structs in kernels/effects/cpu, which are compiled into each effect.
class _Image(Structure):
    _fields_ = (("rows", c_void_p), ("width", c_int32), ("height", c_int32), ("fault", c_int32))


class _Launch(Structure):
    _fields_ = (
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("width", c_int32),
        ("height", c_int32),
        ("next_run", c_uint64),
        ("images", POINTER(_Image)),
    )


class _Storage(Storage):
    """Its handle is its `id`, which the launch swaps for an index."""

    def __init__(self, layout: Layout, rows: Buffer) -> None:
        super().__init__(layout)
        self._rows, self._bytes = rows, rows.array.reshape(-1).view(np.uint8)

    def clear(self) -> None:
        self._bytes.fill(0)

    def fill(self, data: bytes) -> None:
        self._bytes[:] = np.frombuffer(data, np.uint8)

    def copy_from(self, other: Storage) -> None:
        assert isinstance(other, _Storage)
        self._bytes[:] = other._bytes

    def rows(self) -> Buffer:
        return self._rows

    def texture(self) -> int:
        return id(self)

    def surface(self) -> int:
        return id(self)

    def bind(self, is_surface: bool, area: Size) -> "_Bound":
        (height, width), dtype, _ = self.layout
        rows, lane, size, real = self._bytes, dtype.lane_size, dtype.size, dtype.is_float
        if dtype.lane == "f2" and not is_surface:
            # A GPU reads halves as floats.
            rows, lane, size = rows.view(np.float16).astype(np.float32), 4, 2 * size
        elif lane == 8:
            # A GPU's textures hold 64-bit numbers as pairs of words.
            lane, real = 4, False
        format = Format(size, lane, real, is_surface, (width, height) == area)
        return _Bound(_Image(rows.ctypes.data, width, height), format, dtype.name, rows)


class _Bound(NamedTuple):
    """A texture or a surface of one launch."""

    image: _Image
    format: Format
    dtype: str
    rows: NDArray[Any]


def _images_of(
    launch: Launch, arguments: Array[c_void_p], bound: list[Storage], area: Size
) -> tuple[tuple[int, ...], list[_Bound]]:
    """Each argument's role, and the images that those refer to."""
    by_handle, sides = {id(one): one for one in bound}, {WIDTH: area[0], HEIGHT: area[1]}
    roles: list[int] = []
    images: list[_Bound] = []
    for argument, address in zip(launch.arguments, arguments, strict=True):
        role = PLAIN
        if isinstance(argument, Binding) and argument.how != "array":
            storage, role = by_handle[c_uint64.from_address(address).value], len(images)
            assert isinstance(storage, _Storage)
            images.append(storage.bind(argument.how == "SurfaceObject", area))
        elif isinstance(argument, Dtype) and argument.name in ("int", "uint"):
            value = c_int32.from_address(address).value
            role = next((role for role, side in sides.items() if side == value), PLAIN)
            sides.pop(role, None)
        roles.append(role)
    return tuple(roles), images


def _area_of(launch: Launch, bound: list[Storage]) -> Size:
    """The pixels that the threads most likely stand for. A wrong guess only costs time."""
    layouts = (*(one.layout for one in bound if one.layout.is_image), launch.outputs[0].layout)
    height, width = (1, 1, *layouts[0].shape[:2])[-2:]
    return min(width, LONGEST_SIDE), min(height, LONGEST_SIDE)


class _Program(Program):
    def __init__(self, kernel: Path, entry: str, device: CpuDevice) -> None:
        if kernel.suffix.lower() != ".cu":
            raise NeedsGpuError(
                f"{kernel}: the CPU cannot run precompiled code: name its .cu, or {ON_A_GPU}"
            )
        self._source, self._device = Source.read(kernel, entry), device
        self.parameters = parameters_of(self._source)
        self._runners: dict[Variant, Any] = {}

    def launch(self, launch: Launch, arguments: Array[c_void_p], bound: list[Storage]) -> None:
        area = _area_of(launch, bound)
        roles, images = _images_of(launch, arguments, bound, area)
        variant = Variant(roles, tuple(one.format for one in images))
        if variant not in self._runners:
            has_avx2 = self._device.code_path != "portable"
            self._runners[variant] = runner_of(self._source, variant, has_avx2)
        # One more takes the fault of a number that is no handle.
        table = (_Image * (len(images) + 1))(*(one.image for one in images))
        shared = _Launch(launch.grid, launch.block, *area, 0, table)
        self._run(self._runners[variant], shared, arguments, (bound, images))
        for image, name in zip(table, [*(one.dtype for one in images), ""], strict=True):
            if image.fault:
                raise ValueError(FAULTS[image.fault].format(name))

    def _run(
        self, runner: Any, shared: _Launch, arguments: Array[c_void_p], memory: object
    ) -> None:
        signals: set[int] = set()

        def work(*_: Any) -> None:
            signals.add(self._device.guarded(runner, ctypes.byref(shared), arguments))

        # This thread only waits, so that Ctrl-C can end an endless kernel. The workers get `memory`
        # to keep it alive after that. Once one has finished, no work is left.
        threads: list[threading.Thread] = []
        while len(threads) < self._device.threads and not signals:
            threads.append(threading.Thread(target=work, args=[memory], daemon=True))
            threads[-1].start()
        for thread in threads:
            thread.join()
        if SIGFPE in signals:
            raise ValueError("it divides a whole number by 0: test the divisor first")
        if any(signals):
            raise ValueError("it crashed: check the bounds of each array that it indexes")


class HostBackend(Backend):
    device: CpuDevice

    def make_current(self) -> None:
        """Any thread may use the CPU."""

    def storage(self, layout: Layout, rows: Buffer | None = None) -> Storage:
        try:
            return _Storage(layout, rows or self.device.empty(layout.size, np.uint8))
        except MemoryError:
            raise DeviceError(f"there is no memory left for {layout}: make it smaller") from None

    def program(self, kernel: Path, entry: str) -> Program:
        return _Program(kernel, entry, self.device)
