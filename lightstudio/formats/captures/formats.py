"""Identifies a capture's format, and calls its reader."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from lightstudio.core.errors import InputError, reading
from lightstudio.formats.captures import compressed_ply, gltf, inria, plain_ply, sog, splat, spz
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.captures.capture_file import ZIP_START, CaptureFile, files_in_zip
from lightstudio.formats.captures.decoding import CONVERT_HINT
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud, UpHint
from lightstudio.formats.captures.gltf_files import GLB_START
from lightstudio.formats.captures.ply_metadata import stored_camera
from lightstudio.formats.captures.sog_files import has_meta, is_bundle, sog_paths
from lightstudio.formats.captures.sog_layout import META
from lightstudio.formats.captures.spz_notes import SpzNotes
from lightstudio.formats.captures.streamed_sog import StreamedSog, index_in
from lightstudio.formats.ply import PlyFile, is_ply, read_header

Kind = Literal["picture", "traced", "capture", "cloud"]

_TRACED = re.compile(rb"^comment +lightstudio +\S+\s*$", re.MULTILINE)
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II\*\0|MM\0\*|....ftyp|BM....\0{4}.{4}.\0{3}",
    re.DOTALL,
)


def _ply_reader(ply: PlyFile) -> Callable[[PlyFile], Gaussians | PointCloud]:
    vertex = ply.require("vertex", [])
    if compressed_ply.matches(vertex):
        return compressed_ply.read
    return inria.read if inria.matches(vertex) else plain_ply.read


def _is_traced(head: bytes) -> bool:
    return is_ply(head) and bool(_TRACED.search(head.partition(b"end_header")[0]))


def _read_ply(source: CaptureFile) -> Gaussians | PointCloud:
    ply = read_header(source)
    capture = _ply_reader(ply)(ply)
    if not (camera := stored_camera(ply)):
        return capture
    hint = capture.up_hint
    hint = hint if hint and hint.stated else UpHint(camera.view.up, stated=True)
    return replace(capture, camera=camera, up_hint=hint)


def _refuse(source: CaptureFile) -> NoReturn:
    raise InputError(
        f"{source.path}: {source.path.suffix.lower()} files cannot be read: {CONVERT_HINT}"
    )


def _refuse_archive(source: CaptureFile) -> NoReturn:
    is_zip = source.head().startswith(ZIP_START) and files_in_zip(source)
    cause = "there is no capture in this zip" if is_zip else "this archive cannot be read"
    raise InputError(f"{source.path}: {cause}: unpack it, and name the file that you want")


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[CaptureFile], Gaussians | PointCloud]
    has_signature: Callable[[CaptureFile, bytes], bool] = lambda source, head: False


_SOG = _Format((".sog", ".json"), sog.read, is_bundle)
_STREAMED = _Format((), lambda source: StreamedSog.open(source).read(None))
_GLTF = _Format((".glb", ".gltf"), gltf.read, lambda source, head: head.startswith(GLB_START))
_ARCHIVE = _Format((".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"), _refuse_archive)
_FORMATS = (
    _Format((".ply",), _read_ply, lambda source, head: is_ply(head)),
    _Format((".spz",), spz.read, lambda source, head: spz.is_spz(head)),
    _SOG,
    _GLTF,
    _Format((".splat",), splat.read),
    _Format((".ksplat", ".lcc", ".lcc2", ".splatv", ".rad"), _refuse),
    _ARCHIVE,
)
_SOUGHT_IN_A_ZIP = {s for one in _FORMATS for s in one.suffixes} - {".json", *_ARCHIVE.suffixes}


def _format_by_name(path: Path) -> _Format | None:
    return next((one for one in _FORMATS if path.suffix.lower() in one.suffixes), None)


def _inside_zip(source: CaptureFile) -> CaptureFile:
    """The one capture inside a zip, as download sites offer it, or else the file itself."""
    if not source.head().startswith(ZIP_START):
        return source
    found = [one for one in files_in_zip(source) if one.path.suffix.lower() in _SOUGHT_IN_A_ZIP]
    # A glTF beside another capture is usually its collision mesh.
    found = [one for one in found if _format_by_name(one.path) is not _GLTF] or found
    if not found or has_meta(source):
        return source
    if len(found) > 1:
        names = ", ".join(one.path.name for one in found[:3]) + ", ..." * (len(found) > 3)
        raise InputError(
            f"{source.path}: it holds {len(found)} captures ({names}): unzip it, and name one"
        )
    if _is_traced(found[0].head()):
        raise InputError(f"{found[0].path}: this is a traced file: unzip it, and name that")
    return found[0]


def _find(path: Path) -> tuple[_Format | None, CaptureFile]:
    if index := index_in(CaptureFile(path)):
        return _STREAMED, index
    if (path / META).exists():
        return _SOG, CaptureFile(path)
    source = _inside_zip(CaptureFile(path))
    head = source.head()
    by_signature = next((one for one in _FORMATS if one.has_signature(source, head)), None)
    return by_signature or (None if _PICTURE.match(head) else _format_by_name(source.path)), source


def kind_of(path: Path) -> Kind:
    """Reads only the header. It never raises, because the file's reader reports what is wrong."""
    try:
        found, source = _find(path)
        if found is None and source.member is None:
            return "picture"
        if found is _STREAMED or path.is_dir() or not is_ply(head := source.head()):
            return "capture"
        if _is_traced(head):
            return "traced"
    except (InputError, OSError, ValueError):
        return "capture" if _format_by_name(path) else "picture"
    with suppress(InputError, OSError):
        if _ply_reader(read_header(source)) is plain_ply.read:
            return "cloud"
    return "capture"


def camera_in(path: Path) -> View | None:
    """The camera stored in a capture, found without reading its Gaussians. It never raises."""
    with suppress(InputError, OSError, ValueError), np.errstate(all="ignore"):
        source = _inside_zip(CaptureFile(path))
        if notes := spz.is_spz(source.head()) and SpzNotes.read(source):
            return notes.camera.view if notes.camera else None
        ply = read_header(source)
        ply.check_size()
        if camera := stored_camera(ply):
            return camera.view
    return None


def files_of(path: Path, level: int | None = None) -> tuple[Path, ...]:
    """Every file that a capture is read from, as far as is known. It never raises."""
    with suppress(InputError, OSError, ValueError), np.errstate(all="ignore"):
        found, source = _find(path)
        if found is _SOG:
            return sog_paths(path)
        if found is _GLTF and not source.member:
            return gltf.gltf_paths(source)
        if found is _STREAMED and not source.member:
            path = source.path
            return StreamedSog.open(source).paths(level)
    with suppress(OSError):
        if path.is_dir():
            return (path / META,)
    return (path,)


def level_counts(path: Path) -> list[int]:
    """How many Gaussians each level of a streamed SOG has. Other captures have no levels."""
    with reading(path):
        found, source = _find(path)
        return StreamedSog.open(source).counts if found is _STREAMED else []


def check_level(path: Path, level: int) -> None:
    with reading(path):
        found, source = _find(path)
        if found is _STREAMED:
            StreamedSog.open(source).chosen(level)
        elif level:
            raise InputError(f"{path}: only a streamed SOG has a level {level}: leave that out")


def read_capture(path: Path, level: int | None = None) -> Gaussians | PointCloud:
    """`level` is a streamed SOG's level of detail. Any other capture has only level 0."""
    if level is not None:
        check_level(path, level)
    try:
        # Overflows and NaNs need no warning, because their rows are dropped and counted.
        with reading(path), np.errstate(all="ignore"):
            found, source = _find(path)
            if found is None:
                raise InputError(
                    f"{source.path}: this is not a capture: "
                    "use a PLY, SPZ, SOG, glTF or .splat file"
                )
            if found is _STREAMED and level is not None:
                return StreamedSog.open(source).read(level)
            source.check_integrity()
            return found.read(source)
    except MemoryError:
        raise InputError(f"{path}: it does not fit in memory: crop or thin it") from None
