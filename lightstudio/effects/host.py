"""Effects on the CPU: the host's compiler builds the kernel, against kernels/effects/cpu."""

import ctypes
import os
import platform
import re
import shlex
import shutil
import subprocess
import threading
from ctypes import Array, Structure, c_int32, c_uint32, c_uint64, c_void_p
from functools import cache, partial
from math import prod
from pathlib import Path
from signal import SIGFPE
from typing import Any

import numpy as np

from lightstudio.core.errors import DeviceError, NeedsGpuError
from lightstudio.effects.backend import Backend, Program, Storage, parameters_in
from lightstudio.effects.compiling import SOURCE_NAME, build_folder, compiled, exact_flags, headers
from lightstudio.effects.launch import Launch, Layout
from lightstudio.native.device import Buffer, CpuDevice

FLAGS = "-x c++ -std=c++17 -O2 -w -shared -fPIC -nostdinc"
# Kernels expect integers to wrap, as on a GPU, and read memory as any type.
GPU_SEMANTICS = "-fwrapv -fno-strict-aliasing -fsigned-char"
WORK_PER_THREAD = 20_000  # kernel threads that make one more CPU thread worth starting
ON_A_GPU = "render it with an NVIDIA GPU"
FAULTS = {
    1: "it reads or writes outside a surface: return early where x >= width or y >= height, "
    "and give cuda.image the width first",
    2: "a surface's x counts bytes: multiply it by the pixel's size, as in x * sizeof(uchar4)",
    3: "it uses a texture or surface as the wrong type: this one is {}",
    4: "a texture and a surface are swapped: put args in the order of the kernel's parameters",
}


# These two match the structs in kernels/effects/cpu, which are compiled into each effect.
class _Image(Structure):
    _fields_ = (
        ("rows", c_void_p),
        *((name, c_int32) for name in ("width", "height", "size", "lane", "real", "is_surface")),
        ("fault", c_int32),
    )


class _Launch(Structure):
    _fields_ = (("grid", c_uint32 * 3), ("block", c_uint32 * 3), ("next_block", c_uint64))


class _Storage(Storage):
    def __init__(self, layout: Layout, rows: Buffer) -> None:
        super().__init__(layout)
        self._rows, self._bytes = rows, rows.array.reshape(-1).view(np.uint8)
        self.handles = _Image(), _Image(is_surface=True)

    def clear(self) -> None:
        self._bytes.fill(0)

    def fill(self, data: bytes) -> None:
        self._bytes[:] = np.frombuffer(data, np.uint8)

    def copy_from(self, other: Storage) -> None:
        assert isinstance(other, _Storage)
        self._bytes[:] = other._bytes

    def rows(self) -> Buffer:
        return self._rows

    def _handle(self, image: _Image, rows: int, lane: int) -> int:
        (image.height, image.width), dtype, _ = self.layout
        image.rows, image.lane, image.size = rows, lane, lane * dtype.lanes
        image.real, image.fault = dtype.is_float, 0
        # A GPU's textures hold 64-bit numbers as pairs of words.
        if lane == 8:
            image.lane, image.real = 4, False
        return ctypes.addressof(image)

    def texture(self) -> int:
        if self.layout.dtype.lane == "f2":
            # A GPU reads halves as floats.
            self._widened = self._bytes.view(np.float16).astype(np.float32)
            return self._handle(self.handles[0], self._widened.ctypes.data, 4)
        return self._handle(self.handles[0], self._rows.address, self.layout.dtype.lane_size)

    def surface(self) -> int:
        return self._handle(self.handles[1], self._rows.address, self.layout.dtype.lane_size)


@cache
def _compiler(named: str | None) -> tuple[list[str], str]:
    """Its command, and its version."""
    for command in [shlex.split(named)] if named else (["c++"], ["g++"], ["clang++"]):
        if command and shutil.which(command[0]):
            version = subprocess.run([*command, "--version"], capture_output=True).stdout
            return command, version.hex()
    raise DeviceError("on the CPU, effects need a C++ compiler: install g++, or name one in CXX")


def _build(command: list[str], kernel: Path, source: bytes) -> bytes:
    with build_folder() as folder:
        (folder / SOURCE_NAME).write_bytes(source)
        places = [f"-I{place}" for place in (folder, headers() / "cpu", headers() / "common")]
        prelude = "-include", str(headers() / "cpu/prelude.h")
        done = subprocess.run(
            [*command, *places, *prelude, str(folder / SOURCE_NAME), "-o", str(folder / "built")],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
        )
        if not done.returncode:
            return (folder / "built").read_bytes()
    output = os.fsdecode(done.stderr)
    if lacking := re.search(r"error: only a GPU has ([\w ]+)", output):
        in_kernel = rf"{re.escape(str(kernel))}(:\d+):\d+"
        before, after = output[: lacking.start()], output[lacking.end() :]
        place = re.search(f"{in_kernel}: $", before) or re.search(in_kernel, after)
        raise NeedsGpuError(
            f"{kernel}{place[1] if place else ''}: the CPU has no {lacking[1]}, since it runs a "
            f"block's threads one after another: do without, or {ON_A_GPU}"
        )
    if header := re.search(
        r"error: '?((?:cuda|cooperative|curand|cub/|mma)[\w./]*)'?:? (No such|file not)", output
    ):
        raise NeedsGpuError(f"{kernel}: the CPU has no <{header[1]}>: do without, or {ON_A_GPU}")
    raise ValueError(output)


@cache
def _loaded(built: bytes) -> ctypes.CDLL:
    with build_folder() as folder:
        (folder / "built").write_bytes(built)
        return ctypes.CDLL(str(folder / "built"))


class _Program(Program):
    def __init__(self, kernel: Path, entry: str, device: CpuDevice) -> None:
        if kernel.suffix.lower() != ".cu":
            raise NeedsGpuError(
                f"{kernel}: the CPU cannot run precompiled code: name its .cu, or {ON_A_GPU}"
            )
        compiler, version = _compiler(os.environ.get("CXX"))
        command = [*compiler, *FLAGS.split(), *GPU_SEMANTICS.split(), *exact_flags()[0]]
        build, ending = partial(_build, command, kernel), f"LS_EXPORT_RUNNER({entry})"
        built = compiled(kernel, entry, ending, (command, version, platform.platform()), build)
        try:
            library = _loaded(built)
        except OSError as error:
            raise DeviceError(
                f"{kernel}: it cannot be loaded ({error}): define each function that it calls, "
                "and set TMPDIR to a folder that programs may run from"
            ) from None
        self.parameters = parameters_in((c_int32 * 256).in_dll(library, "ls_signature"))
        self._run, self._device = library.ls_run, device

    def launch(self, launch: Launch, arguments: Array[c_void_p], bound: list[Storage]) -> None:
        shared, signals = _Launch(launch.grid, launch.block), set()

        def work(*_: Any) -> None:
            signals.add(self._device.guarded(self._run, ctypes.byref(shared), arguments))

        # This thread only waits, so that Ctrl-C can end an endless kernel. The workers get `bound`
        # to keep the kernel's memory alive after that.
        count = 1 + prod(launch.grid + launch.block) // WORK_PER_THREAD
        count = min(count, self._device.threads)
        threads = [threading.Thread(target=work, args=bound, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if SIGFPE in signals:
            raise ValueError("it divides a whole number by 0: test the divisor first")
        if any(signals):
            raise ValueError("it crashed: check the bounds of each array that it indexes")
        for storage in bound:
            assert isinstance(storage, _Storage)
            if fault := max(handle.fault for handle in storage.handles):
                raise ValueError(FAULTS[fault].format(storage.layout.dtype.name))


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
