"""The traced file: a binary little-endian PLY. docs/reference/tracing.md describes it."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from lightstudio.core.errors import InputError, reading
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.ply import TYPES, PlyFile, Property, read_header, write_elements
from lightstudio.formats.points import Points, Viewpoint

_COLUMNS = {
    "position": ("float", ["x", "y", "z"]),
    "normal": ("float", ["nx", "ny", "nz"]),
    "color": ("uchar", ["red", "green", "blue"]),
    "uv": ("float", ["u", "v"]),
    "weight": ("float", ["weight"]),
    "emphasis": ("float", ["emphasis"]),
}
_GRADE = {"grade": ("short", ["grade_red", "grade_green", "grade_blue"])}
_FORMATS = {"1": _COLUMNS, "2": _COLUMNS | _GRADE}


def format_of(points: Points) -> str:
    return "1" if points.grade is None else "2"


def encode(points: Points) -> bytes:
    view, file = points.viewpoint, io.BytesIO()
    version = format_of(points)
    comments = [
        f"lightstudio {version}",
        f"aspect {view.aspect!r}",
        f"fov {view.fov!r}",
        f"density {view.density}",
        f"subject_z {view.subject_z!r}",
        f"isolation {view.isolation!r}",
    ]
    columns = {
        name: np.asarray(column, TYPES[kind])
        for field, (kind, names) in _FORMATS[version].items()
        for name, column in zip(names, np.atleast_2d(getattr(points, field).T), strict=True)
    }
    write_elements(file, comments, {"vertex": columns})
    return file.getvalue()


def read(path: Path, most: int) -> tuple[Points, int]:
    """The file's first `most` points, and how many it holds."""
    with reading(path):
        ply, viewpoint, version = _read_header(path)
        count = ply.elements[0].count
        try:
            ply.check_size()
            _, records = next(ply.rows(ply.elements[0], most))  # the rest is not read
        except InputError:
            raise InputError(
                f"{path}: it ends before its {count:,} points do: trace the picture again"
            ) from None
    fields: dict[str, NDArray[Any]] = {
        field: structured_to_unstructured(records[names]) if names[1:] else records[names[0]]
        for field, (_, names) in _FORMATS[version].items()
    }
    usable = all((np.abs(values) <= 1e9).all() for values in fields.values())
    if not usable or min(fields["weight"].min(), fields["emphasis"].min()) < 0:
        raise InputError(f"{path}: some of its numbers are damaged: trace the picture again")
    return Points(**fields, viewpoint=viewpoint), count


def _read_header(path: Path) -> tuple[PlyFile, Viewpoint, str]:
    damaged = InputError(f"{path}: its header was changed or damaged: trace the picture again")
    try:
        header = read_header(CaptureFile(path))
    except InputError:
        raise damaged from None
    values = {words[0]: words[1] for words in map(str.split, header.comments) if len(words) == 2}
    version = values.get("lightstudio")
    if version is None:
        raise InputError(f"{path}: this is not a traced file: make one with `lightstudio trace`")
    if version not in _FORMATS:
        raise InputError(
            f"{path}: this lightstudio reads formats 1 and 2, not {version}: upgrade lightstudio"
        )
    try:
        aspect, fov, z = (float(values[key]) for key in ("aspect", "fov", "subject_z"))
        viewpoint = Viewpoint(aspect, fov, z, values["density"], float(values.get("isolation", 0)))
        vertex = header.elements[0]
    except (LookupError, ValueError):
        raise damaged from None
    columns = _FORMATS[version].values()
    layout = [(name, Property(TYPES[kind])) for kind, names in columns for name in names]
    sane = 1e-6 < aspect < 1e6 and 1 <= fov <= 160 and -1e3 < z < viewpoint.eye and vertex.count > 0
    laid_out = vertex.name == "vertex" and list(vertex.properties.items()) == layout
    if (
        not (sane and 0 <= viewpoint.isolation <= 1)
        or not laid_out
        or header.encoding != "binary_little_endian"
    ):
        raise damaged
    return header, viewpoint, version
