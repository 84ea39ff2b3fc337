"""What a PLY says about its capture: which way is up, its antialiasing and its camera."""

import math
import re
from dataclasses import replace

import numpy as np

from lightstudio.core.errors import InputError
from lightstudio.formats.captures.cameras import photograph_view
from lightstudio.formats.captures.decoding import Y_DOWN
from lightstudio.formats.captures.gaussians import Gaussians, StoredCamera, UpHint
from lightstudio.formats.ply import PlyFile

# Nerfstudio writes z for every scene. Brush writes y, meaning -y, when it does not know.
_USUAL = {
    "y": Y_DOWN,
    "z": UpHint((0.0, 0.0, 1.0), stated=False),
}
_VERTICAL = re.compile(r"vertical axis: ?(.+)")
_FILTER = re.compile(r"(?:splatrendermode:|postshot\.anti_aliasing ?=|antialiased ) ?(\w+)")
# Each element has one property of the same name. color_space is only kept to be written back.
_CAMERA_ELEMENTS = "extrinsic", "intrinsic", "image_size", "color_space"
_MOST_ROWS = 16
_AT_THE_ORIGIN = np.eye(4).ravel().tolist()


def _values(pattern: re.Pattern[str], comments: list[str]) -> list[str]:
    return [found[1] for comment in comments if (found := pattern.fullmatch(comment.lower()))]


def is_antialiased(comments: list[str]) -> bool:
    return _values(_FILTER, comments)[-1:] in (["mip"], ["1"])


def up_hint_in(comments: list[str]) -> UpHint | None:
    hints = (_USUAL.get(text) or _stated(text) for text in reversed(_values(_VERTICAL, comments)))
    return next(filter(None, hints), None)


def _stated(text: str) -> UpHint | None:
    """Brush's three numbers, which are the up direction with its z negated."""
    try:
        x, y, z = map(float, re.findall(r"[^\s,\[\]]+", text))
    except ValueError:
        return None
    length = math.sqrt(x * x + y * y + z * z)
    if not 1e-9 < length < math.inf:
        return None
    scale = 1.0 if abs(length - 1) < 1e-6 else length  # so that our own output round-trips
    return UpHint((x / scale, y / scale, 0 - z / scale), stated=True)


def comments_for(gaussians: Gaussians) -> list[str]:
    comments, hint = [], gaussians.up_hint
    if hint and hint.stated:
        x, y, z = map(float, hint.axis)
        comments.append(f"Vertical axis: {x!r} {y!r} {0 - z!r}")
    elif hint == _USUAL["z"]:
        comments.append("Vertical Axis: z")
    if gaussians.antialiased:
        comments.append("SplatRenderMode: mip")
    return comments


def stored_camera(ply: PlyFile) -> StoredCamera | None:
    """Apple's SHARP stores its photo's camera in extra elements. None where those are missing, or
    hold something other than a camera."""
    found = [ply.find(name) for name in _CAMERA_ELEMENTS]
    elements = {
        element.name: np.concatenate([records[element.name] for _, records in ply.rows(element)])
        for element in found
        if element and 0 < element.count <= _MOST_ROWS and element.name in element.scalars
    }
    numbers = {name: values.astype(float).tolist() for name, values in elements.items()}
    match numbers.get("intrinsic"), numbers.get("image_size"):
        case [_, _, x, _, focal, y, _, _, _], [width, height]:
            pass
        case [_, focal, width, height], None:  # SHARP's earlier layout
            x, y = width / 2, height / 2
        case _:
            return None
    matrix = numbers.get("extrinsic", _AT_THE_ORIGIN)
    if len(matrix) not in (12, 16) or not all(abs(n) < 1e30 for n in (*matrix, x, y)):
        return None
    # World to camera, row by row. The earlier layout, of 12, has its rotation transposed.
    rows = [matrix[start : start + 3] for start in (0, 4, 8)]
    to_world = rows if len(matrix) == 12 else [list(column) for column in zip(*rows, strict=True)]
    position = [
        0 - math.fsum(a * b for a, b in zip(row, matrix[3:12:4], strict=True)) for row in to_world
    ]
    fields = {"rotation": to_world, "position": position, "fy": focal}
    try:
        view = photograph_view(fields | {"img_name": "", "width": width, "height": height})
    except InputError:
        return None
    if not (0 <= x <= width and 0 <= y <= height):
        return None
    shift = (x - width / 2) / height, (y - height / 2) / height
    return StoredCamera(replace(view, shift=shift), elements)
