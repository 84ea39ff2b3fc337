"""What both compilers share: the source as they get it, their flags and headers, and the cache."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lightstudio.core.cache import chosen_store
from lightstudio.core.errors import InputError, suggest
from lightstudio.effects.script import read_code
from lightstudio.native.library import require_built

SOURCE_NAME = "effect.cu"
MAX_LINES = 30  # of a compiler's output
_STANDARD = (
    "stdint.h cstdint stddef.h cstddef math.h cmath float.h cfloat limits.h climits string.h "
    "stdio.h cstdio cuda_runtime.h vector_types.h vector_functions.h device_launch_parameters.h"
)
_FILLER = re.compile(r"^\s*$|detected in the compilation of|^[Cc]ompilation terminated")

Build = Callable[[bytes], bytes]

_built: dict[str, bytes] = {}


class Source(NamedTuple):
    """A kernel's code is read once, so that saving its file cannot change a running effect."""

    kernel: Path
    entry: str
    code: bytes

    @classmethod
    def read(cls, kernel: Path, entry: str) -> "Source":
        return cls(kernel, entry, read_code(kernel))


def exact_flags() -> list[list[str]]:
    """The floating-point flags of the library's own build: the host compiler's, then CUDA's."""
    return [line.split(";") for line in require_built("exact-flags.txt").read_text().split()]


def headers() -> Path:
    return require_built("include/cpu/prelude.h").parents[1]


@cache
def _headers_digest() -> list[str]:
    return [
        hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(headers().rglob("*.h"))
    ]


@contextmanager
def build_folder() -> Iterator[Path]:
    """A temporary folder with stand-ins for the standard headers. A kernel that is compiled here
    cannot include the files beside it, so a cache or a worker needs only its source."""
    with tempfile.TemporaryDirectory(prefix="lightstudio-") as folder:
        for name in _STANDARD.split():
            Path(folder, name).write_text("#include <lightstudio/standard.h>\n")
        yield Path(folder)


def compiled(source: Source, ending: str, compiler: object, build: Build) -> bytes:
    """`compiler` goes into the cache's key: its version, flags and so on. `build` raises
    ValueError with the compiler's output."""
    kernel, entry, code = source
    ending = f"LS_EXPORT_SIGNATURE({entry})\n{ending}"
    key = hashlib.sha256(repr((code, ending, compiler, _headers_digest())).encode()).hexdigest()
    if key in _built:
        return _built[key]
    store = chosen_store()
    if store and (kept := store.read(key)) is not None:
        return kept.tobytes()
    name = b"".join(b"\\%03o" % byte for byte in os.fsencode(kernel))
    try:
        _built[key] = build(
            b'#line 1 "%b"\n%b\n\n#line 1 "entry"\n%b' % (name, code, ending.encode())
        )
    except ValueError as error:
        raise _input_error(kernel, entry, code.decode(), str(error)) from None
    if store:
        store.write(key, [memoryview(_built[key])])
    return _built[key]


def _input_error(kernel: Path, entry: str, code: str, output: str) -> InputError:
    found = re.findall(r"__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s*)?(\w+)\s*\(", code)
    if entry not in found and not re.search(rf"{re.escape(str(kernel))}[:(]\d+.*error", output):
        fix = suggest(entry, found) if found else f'write extern "C" __global__ void {entry}(...)'
        return InputError(f'{kernel}: there is no kernel "{entry}", which is the entry: {fix}')
    # Errors in our appended lines only follow from an earlier one, so leave them out.
    appended = r"(?m)^(?:In file included from <command-line>.*\n)?entry[:(]"
    own = re.split(appended, output)[0] or output
    lines = [line for line in own.splitlines() if not _FILLER.search(line)][:MAX_LINES]
    if re.search(r"No such file or directory|(cannot|could not) open source file|not found", own):
        lines.append(
            "only CUDA's headers and <lightstudio/exact.h> can be included: paste others in"
        )
    return InputError("\n    ".join([f"{kernel}: it does not compile", *lines]))
