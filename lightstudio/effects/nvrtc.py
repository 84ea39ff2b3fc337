"""Compiles an effect for a GPU with NVRTC."""

import ctypes
import os
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from cuda.bindings import nvrtc  # type: ignore[import-untyped]
from cuda.pathfinder import find_nvidia_header_directory  # type: ignore[import-untyped]

from lightstudio.core.errors import DeviceError
from lightstudio.core.extras import add_extra
from lightstudio.effects.compiling import (
    SOURCE_NAME,
    Source,
    build_folder,
    compiled,
    exact_flags,
    headers,
)
from lightstudio.native.cards import Cards, find_cards

FLAGS = "--std=c++17 --device-as-default-execution-space --disable-warnings"


def _checked(returned: tuple[Any, ...]) -> Any:
    """Each call returns its status, and then its result if it has one."""
    if status := returned[0]:
        raise DeviceError(f"NVRTC failed ({status.name}): install it again, or use --device cpu")
    return returned[-1]


def _named_toolkits() -> list[Path]:
    return [Path(folder) for name in ("CUDA_PATH", "CUDA_HOME") if (folder := os.getenv(name))]


@cache
def _load() -> tuple[int, int]:
    """Returns NVRTC's version."""
    try:
        # The bindings look for a named toolkit last, but use an NVRTC that is already loaded.
        named = (file for kit in _named_toolkits() for file in kit.glob("lib*/libnvrtc.so.1?"))
        if library := next(named, None):
            for file in library, *library.parent.glob("libnvrtc-builtins.so.*.*"):
                ctypes.CDLL(str(file))
        _, major, minor = nvrtc.nvrtcVersion()
    except (OSError, RuntimeError):
        raise DeviceError(
            f"on a GPU, your own effects need NVRTC: {add_extra(find_cards().effects_extra())}, "
            "or use --device cpu"
        ) from None
    return major, minor


def _require_suitable(release: int, capability: int) -> None:
    here = find_cards()
    card = Cards((capability,), here.driver if here.capabilities else (release, 0))
    if not card.can_run(release):
        named = ", and unset CUDA_PATH and CUDA_HOME" * bool(_named_toolkits())
        raise DeviceError(
            f"NVRTC {release} is too new for this card or its driver: "
            f"{add_extra(card.effects_extra())}{named}, or use --device cpu"
        )


def _target(capability: int) -> str:
    """A card that is newer than the compiler gets PTX, which its driver compiles."""
    known = _checked(nvrtc.nvrtcGetSupportedArchs())
    nearest = max(one for one in known if one <= capability)
    return f"sm_{capability}" if nearest == capability else f"compute_{nearest}"


def _cuda_headers() -> list[Path]:
    named = (kit / "include" for kit in _named_toolkits() if (kit / "include/cuda_fp16.h").exists())
    folder = next(named, None) or find_nvidia_header_directory("cudart")
    return [Path(folder), Path(folder, "cccl")] if folder else []


def _output(program: Any, get_size: Any, get: Any) -> bytes:
    data = bytearray(_checked(get_size(program)))
    if data:
        _checked(get(program, data))
    return bytes(data)


def _build(flags: list[str], entry: str, source: bytes) -> bytes:
    with build_folder() as folder, ExitStack() as stack:
        name = os.fsencode(folder / SOURCE_NAME)
        program = _checked(nvrtc.nvrtcCreateProgram(source, name, 0, [], []))
        stack.callback(nvrtc.nvrtcDestroyProgram, program)
        _checked(nvrtc.nvrtcAddNameExpression(program, entry.encode()))
        includes = (f"-I{path}" for path in (folder, headers() / "common", *_cuda_headers()))
        options = [*map(os.fsencode, (*flags, *includes)), b"--pre-include=lightstudio/signature.h"]
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = _output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            raise ValueError(os.fsdecode(log.rstrip(b"\0")))
        lowered: bytes = _checked(nvrtc.nvrtcGetLoweredName(program, entry.encode()))
        code = _output(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        return (
            lowered + b"\n" + (code or _output(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX))
        )


def compile_for(capability: int, kernel: Path, entry: str) -> tuple[bytes, bytes]:
    """Returns the entry's mangled name, and the module."""
    version = _load()
    _require_suitable(version[0], capability)
    flags = [*FLAGS.split(), *exact_flags()[1], f"--gpu-architecture={_target(capability)}"]
    compiler = flags, version, _cuda_headers()
    built = compiled(Source.read(kernel, entry), "", compiler, partial(_build, flags, entry))
    name, _, module = built.partition(b"\n")
    return name, module
