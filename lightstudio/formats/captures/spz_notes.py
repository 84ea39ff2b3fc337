"""What lightstudio adds to the SPZ files that it writes: the way back to the capture's own
coordinates, its up direction and its camera.

These are kept as a PLY with no vertices, in the gzip header's extra field. All readers skip that,
whereas some refuse a file with one of SPZ's own extensions.
"""

import io
from typing import Self

from lightstudio.core.records import record
from lightstudio.formats import exact_gzip
from lightstudio.formats.captures import ply_metadata
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import Y_DOWN, damaged
from lightstudio.formats.captures.gaussians import Gaussians, StoredCamera, UpHint
from lightstudio.formats.captures.transforms import UNIT_AXES, Transform
from lightstudio.formats.ply import read_header, write_elements

_SUBFIELD, _TRANSFORM = b"LS", "Transform: "
_MOST_BYTES = 12 + (1 << 16)


def extra_field(gaussians: Gaussians, to_own: Transform) -> bytes:
    numbers = (float(n) for vector in (*to_own.axes, to_own.offset) for n in vector)
    comments = [_TRANSFORM + " ".join(map(repr, numbers)), *ply_metadata.comments_for(gaussians)]
    rows, file = gaussians.camera.elements if gaussians.camera else {}, io.BytesIO()
    write_elements(file, comments, {name: {name: row} for name, row in rows.items()})
    return exact_gzip.subfield(_SUBFIELD, file.getvalue())


@record
class SpzNotes:
    to_own: Transform
    up_hint: UpHint | None
    camera: StoredCamera | None

    @classmethod
    def read(cls, source: CaptureFile) -> Self | None:
        with source.open() as file:
            data = exact_gzip.subfield_in(file.read(_MOST_BYTES), _SUBFIELD)
        if not data or not data.startswith(b"ply\n"):
            return None
        ply = read_header(CaptureFile(source.path, data=data))
        ply.check_size()
        text = next((one for one in ply.comments if one.startswith(_TRANSFORM)), "")
        if not (to_own := _parse_transform(text.removeprefix(_TRANSFORM))):
            raise damaged(source.path, "its gzip header has no valid transform")
        # A PLY's comments leave out the usual -y, but that was turned upright too.
        usual = Y_DOWN if to_own.axes != UNIT_AXES else None
        hint = ply_metadata.up_hint_in(ply.comments) or usual
        return cls(to_own, hint, ply_metadata.stored_camera(ply))


def _parse_transform(text: str) -> Transform | None:
    try:
        a, b, c, d, e, f, g, h, i, x, y, z = map(float, text.split())
    except ValueError:
        return None
    transform = Transform(((a, b, c), (d, e, f), (g, h, i)), (x, y, z))
    return transform if transform.is_finite and transform.is_invertible else None
