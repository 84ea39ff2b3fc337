"""Files that hold one number per pixel and are no pictures: .npy, .npz and PFM."""

import math
import re
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lightstudio.errors import InputError, unreadable
from lightstudio.media.files import head_of
from lightstudio.media.images import MOST_PIXELS, too_large

_PFM = re.compile(rb"P([fF])\s+(\d{1,9})\s+(\d{1,9})\s+([-+]?)[\d.eE+-]+[ \t\r]*\n")
_LIKELY_NAMES = "(?i)depth|disp|pred|mask", r"(?i)(depth|disp|disparity|mask)\.npy"


def read_array(path: Path) -> NDArray[Any] | None:
    """Rows and columns, perhaps with channels after them. None if it is another kind of file."""
    head = head_of(path)
    try:
        if pfm := _PFM.match(head):
            return _without_spare_axes(_read_pfm(path, pfm), path)
        if head.startswith(b"PK"):
            return _without_spare_axes(_read_npz(path), path)
        if head.startswith(b"\x93NUMPY") or path.suffix.lower() in (".npy", ".npz"):
            with path.open("rb") as file:
                return _without_spare_axes(_read_npy(file, path.stat().st_size, path), path)
    except PermissionError as error:
        raise unreadable(path, error) from None
    except (
        OSError,
        ValueError,
        EOFError,
        TypeError,
        SyntaxError,
        RuntimeError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise InputError(
            f"{path}: this is not a whole NumPy array of numbers: save it again with numpy.save"
        ) from None
    return None


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, dtype = read(file)
    return shape, dtype


def _read_npy(file: IO[bytes], size: int, path: Path) -> NDArray[Any]:
    """The header is checked first, because NumPy allocates whatever it promises."""
    shape, dtype = _header(file)
    if math.prod(shape) > MOST_PIXELS:
        raise too_large(path)
    if dtype.kind not in "fiub" or math.prod(shape) * dtype.itemsize > size:
        raise ValueError
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_npz(path: Path) -> NDArray[Any]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > 1:
            members = [member for member in members if _is_map(archive, member)]
        for names in _LIKELY_NAMES:
            if len(members) > 1:
                members = [member for member in members if re.search(names, member.filename)]
        if len(members) != 1:
            held = [name.removesuffix(".npy") for name in archive.namelist()]
            raise InputError(
                f"{path}: it holds {len(held)} arrays ({', '.join(held[:8])}): "
                'save the map alone, or name it "depth"'
            )
        with archive.open(members[0]) as file:
            return _read_npy(file, members[0].file_size, path)


def _is_map(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """As against the camera's matrices and the like."""
    with archive.open(member) as file:
        return sum(side > 4 for side in _header(file)[0]) == 2


def _read_pfm(path: Path, header: re.Match[bytes]) -> NDArray[np.float32]:
    shape = int(header[3]), int(header[2]), 3 if header[1] == b"F" else 1
    if shape[0] * shape[1] > MOST_PIXELS:
        raise too_large(path)
    if 4 * math.prod(shape) > path.stat().st_size - header.end():
        raise InputError(f"{path}: it ends before its pixels do: save it again")
    kind = "<f4" if header[4] == b"-" else ">f4"
    # Its rows run from the bottom up.
    return np.fromfile(path, kind, math.prod(shape), offset=header.end()).reshape(shape)[::-1]


def _without_spare_axes(values: NDArray[Any], path: Path) -> NDArray[Any]:
    shape = values.shape
    while values.ndim > 2 and 1 in values.shape:
        values = values.squeeze(-1 if values.shape[-1] == 1 else values.shape.index(1))
    if values.ndim == 3 and values.shape[0] == 3 and values.shape[2] > 4:
        values = np.moveaxis(values, 0, 2)
    if values.size == 0 or not (
        values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (3, 4))
    ):
        raise InputError(
            f"{path}: expected one number per pixel, found an array of shape {shape}: "
            "save a two-dimensional one"
        )
    return values
