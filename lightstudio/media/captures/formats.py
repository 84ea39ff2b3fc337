"""Which format a file is in, and its reader."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from lightstudio.errors import InputError, unreadable
from lightstudio.media.captures import compressed_ply, inria, plain_ply, sog, sog_files, splat, spz
from lightstudio.media.captures.decoding import CONVERT
from lightstudio.media.captures.gaussians import Gaussians, PointCloud
from lightstudio.media.captures.ply_file import PlyFile, is_ply, read_header
from lightstudio.media.files import head_of

Kind = Literal["picture", "traced", "capture", "cloud"]

_TRACED = re.compile(rb"^comment +lightstudio +\S+\s*$", re.MULTILINE)
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II\*\0|MM\0\*|....ftyp|BM....\0{4}.{4}.\0{3}",
    re.DOTALL,
)
_GAUSSIAN_PLYS = (compressed_ply.holds, compressed_ply.read), (inria.holds, inria.read)


def _gaussian_reader(ply: PlyFile) -> Callable[[PlyFile], Gaussians] | None:
    return next((read for holds, read in _GAUSSIAN_PLYS if holds(ply)), None)


def _read_ply(path: Path) -> Gaussians | PointCloud:
    if not is_ply(head_of(path)):
        raise InputError(f"{path}: this is not a PLY file: export it again")
    ply = read_header(path)
    return (_gaussian_reader(ply) or plain_ply.read)(ply)


def _refuse(path: Path) -> NoReturn:
    raise InputError(f"{path}: {path.suffix.lower()} files cannot be read: {CONVERT}")


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Path], Gaussians | PointCloud]
    has_signature: Callable[[Path, bytes], bool] = lambda path, head: False
    files_of: Callable[[Path], tuple[Path, ...]] = lambda path: (path,)


_SOG = _Format((".sog", ".json"), sog.read, sog_files.is_bundle, sog.files_of)
_FORMATS = (
    _Format((".ply",), _read_ply, lambda path, head: is_ply(head)),
    _Format((".spz",), spz.read, lambda path, head: spz.is_spz(head)),
    _SOG,
    _Format((".splat",), splat.read),
    _Format((".ksplat", ".lcc", ".lcc2", ".splatv", ".rad"), _refuse),
)


def _format_by_name(path: Path) -> _Format | None:
    return next((one for one in _FORMATS if path.suffix.lower() in one.suffixes), None)


def _format_of(path: Path) -> _Format | None:
    if path.is_dir() and sog_files.holds_meta(path):
        return _SOG
    head = head_of(path)
    signed = next((one for one in _FORMATS if one.has_signature(path, head)), None)
    return signed or (None if _PICTURE.match(head) else _format_by_name(path))


def kind_of(path: Path) -> Kind:
    """From the header alone. It never raises: a file's reader says what is wrong with it."""
    try:
        if _format_of(path) is None:
            return "picture"
        if path.is_dir() or not is_ply(head := head_of(path)):
            return "capture"
        if _TRACED.search(head.partition(b"end_header")[0]):
            return "traced"
    except (InputError, OSError, ValueError):
        return "capture" if _format_by_name(path) else "picture"
    with suppress(InputError, OSError):
        ply = read_header(path)
        if ply.find("vertex") and not _gaussian_reader(ply):
            return "cloud"
    return "capture"


def files_of(path: Path) -> tuple[Path, ...]:
    """All that a capture is read from, as far as that can be told. It never raises."""
    with suppress(InputError, OSError, ValueError):
        if found := _format_of(path):
            return found.files_of(path)
    with suppress(OSError):
        if path.is_dir():
            return (path / sog_files.META,)
    return (path,)


def read_capture(path: Path) -> Gaussians | PointCloud:
    try:
        found = _format_of(path)
        if found is None:
            raise InputError(f"{path}: this is not a capture: use a PLY, SPZ, SOG or .splat file")
        # Overflow and NaN end as rows that are dropped and counted.
        with np.errstate(all="ignore"):
            return found.read(path)
    except OSError as error:
        raise unreadable(path, error) from None
    except MemoryError:
        raise InputError(f"{path}: it does not fit in memory: crop or thin it") from None
