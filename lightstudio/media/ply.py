"""The traced file: a binary little-endian PLY. docs/tracing.md describes it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from lightstudio.errors import InputError, unreadable
from lightstudio.media.points import Points, Viewpoint

FORMAT = 1
_END = b"end_header\n"
_TYPES = {"float": "<f4", "uchar": "u1"}
_COLUMNS = {
    "position": ("float", ["x", "y", "z"]),
    "normal": ("float", ["nx", "ny", "nz"]),
    "color": ("uchar", ["red", "green", "blue"]),
    "uv": ("float", ["u", "v"]),
    "weight": ("float", ["weight"]),
    "emphasis": ("float", ["emphasis"]),
}
_PROPERTIES = [(kind, name) for kind, names in _COLUMNS.values() for name in names]
_RECORD = np.dtype([(name, _TYPES[kind]) for kind, name in _PROPERTIES])
_LAYOUT = [f"property {kind} {name}" for kind, name in _PROPERTIES]


def encode(points: Points) -> bytes:
    view = points.viewpoint
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment lightstudio {FORMAT}",
        f"comment aspect {view.aspect!r}",
        f"comment fov {view.fov!r}",
        f"comment density {view.density}",
        f"comment subject_z {view.subject_z!r}",
        f"element vertex {len(points)}",
        *_LAYOUT,
    ]
    records = np.empty(len(points), _RECORD)
    for field, (_, names) in _COLUMNS.items():
        for name, column in zip(names, np.atleast_2d(getattr(points, field).T), strict=True):
            records[name] = column
    return "".join(f"{line}\n" for line in header).encode() + _END + records.tobytes()


def read(path: Path, most: int) -> tuple[Points, int]:
    """The file's first `most` points, and how many it holds."""
    try:
        with path.open("rb") as file:
            header, found, _ = file.read(4096).partition(_END)
            viewpoint, count = _parse_header(path, header.decode("latin-1") if found else "")
            start = file.seek(len(header) + len(_END))
            if path.stat().st_size - start < count * _RECORD.itemsize:
                raise InputError(
                    f"{path}: it ends before its {count:,} points do: trace the picture again"
                )
            records = np.fromfile(file, _RECORD, min(count, most))
    except OSError as error:
        raise unreadable(path, error) from None
    fields: dict[str, NDArray[Any]] = {
        field: structured_to_unstructured(records[names]) if names[1:] else records[names[0]]
        for field, (_, names) in _COLUMNS.items()
    }
    usable = all((np.abs(values) <= 1e9).all() for values in fields.values())
    if not usable or min(fields["weight"].min(), fields["emphasis"].min()) < 0:
        raise InputError(f"{path}: some of its numbers are damaged: trace the picture again")
    return Points(**fields, viewpoint=viewpoint), count


def _parse_header(path: Path, header: str) -> tuple[Viewpoint, int]:
    lines = header.splitlines()
    values = {" ".join(words[:2]): words[2] for words in map(str.split, lines) if len(words) == 3}
    version = values.get("comment lightstudio")
    if version is None:
        raise InputError(f"{path}: this is not a traced file: make one with `lightstudio trace`")
    if version != str(FORMAT):
        raise InputError(
            f"{path}: this lightstudio reads format {FORMAT}, not {version}: upgrade lightstudio"
        )
    damaged = InputError(f"{path}: its header was changed or damaged: trace the picture again")
    try:
        aspect, fov, z = (float(values[f"comment {key}"]) for key in ("aspect", "fov", "subject_z"))
        viewpoint = Viewpoint(aspect, fov, z, values["comment density"])
        count = int(values["element vertex"])
    except (KeyError, ValueError):
        raise damaged from None
    layout = [line for line in lines if line.startswith("property")]
    sane = 1e-6 < aspect < 1e6 and 1 <= fov <= 160 and -1e3 < z < viewpoint.eye and count > 0
    if not sane or layout != _LAYOUT or "format binary_little_endian" not in values:
        raise damaged
    return viewpoint, count
