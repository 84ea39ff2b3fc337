"""Builds a kernel with the host's compiler, against kernels/effects/cpu."""

import ctypes
import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from lightstudio.core.errors import DeviceError, NeedsGpuError
from lightstudio.effects.backend import Parameter, parameters_in
from lightstudio.effects.compiling import (
    SOURCE_NAME,
    Source,
    build_folder,
    compiled,
    exact_flags,
    headers,
)

FLAGS = "-x c++ -std=c++17 -w -shared -fPIC -nostdinc"
# Kernels expect integers to wrap, as on a GPU, and read memory as any type.
GPU_SEMANTICS = "-fwrapv -fno-strict-aliasing -fsigned-char"
# Threading jumps turns each clamp into branches, which GCC then vectorises poorly or not at all.
FOR_GCC = "-fno-thread-jumps"
ON_A_GPU = "render it with an NVIDIA GPU"
PLAIN, WIDTH, HEIGHT = -1, -2, -3  # as in runner.h


class Format(NamedTuple):
    """Of a texture or a surface, as in images.h."""

    size: int
    lane: int
    real: bool
    is_surface: bool
    fills_area: bool


class Variant(NamedTuple):
    """What a kernel is compiled for. None of it changes with the frame's size."""

    roles: tuple[int, ...]  # of each argument: PLAIN, WIDTH, HEIGHT or an index into `formats`
    formats: tuple[Format, ...]


def parameters_of(source: Source) -> list[Parameter]:
    """A quick build that runs nothing, and finds any error in the source."""
    library = _library(source, "", Variant((), ()), ["-O0"])
    return parameters_in((ctypes.c_int32 * 256).in_dll(library, "ls_signature"))


def runner_of(source: Source, variant: Variant, has_avx2: bool) -> Any:
    """The address of ls_run. AVX2 alone has no fused multiply-add, so it cannot change a bit."""
    flags = ["-O3", *["-mavx2"] * has_avx2]
    return _library(source, f"LS_EXPORT_RUNNER({source.entry})", variant, flags).ls_run


def _listed(numbers: Iterable[int]) -> str:
    return "".join(f"{number:d}," for number in numbers)


def _library(source: Source, ending: str, variant: Variant, flags: list[str]) -> ctypes.CDLL:
    compiler, version = _compiler(os.environ.get("CXX"))
    formats = "".join(f"{{{_listed(one)}}}," for one in variant.formats)
    command = [*compiler, *FLAGS.split(), *GPU_SEMANTICS.split(), *flags, *exact_flags()[0]]
    command += [FOR_GCC] * (b"Free Software Foundation" in version)
    command += f"-DLS_ROLES={_listed(variant.roles)}", f"-DLS_FORMATS={formats}"
    build = partial(_build, command, source.kernel)
    built = compiled(source, ending, (command, version, platform.platform()), build)
    try:
        return _loaded(built)
    except OSError as error:
        raise DeviceError(
            f"{source.kernel}: it cannot be loaded ({error}): define each function that it calls, "
            "and set TMPDIR to a folder that programs may run from"
        ) from None


@cache
def _compiler(named: str | None) -> tuple[list[str], bytes]:
    """Its command, and its version."""
    for command in [shlex.split(named)] if named else (["c++"], ["g++"], ["clang++"]):
        if command and shutil.which(command[0]):
            version = subprocess.run([*command, "--version"], capture_output=True).stdout
            return command, version
    raise DeviceError(
        "on the CPU, your own effects need a C++ compiler: install g++, or name one in CXX"
    )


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
