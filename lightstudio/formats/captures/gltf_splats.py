"""The Gaussians of one glTF primitive, in its own coordinates and with colours in sRGB."""

import logging
from dataclasses import replace
from math import pi
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.formats.captures import decoding, spz
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import damaged
from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians
from lightstudio.formats.captures.gltf_document import SPLATTING, Primitive
from lightstudio.formats.captures.gltf_files import GltfFiles

# The second name of each is that of the drafts.
_SRGB, _LINEAR = ("srgb_rec709_display", "BT.709-sRGB"), ("lin_rec709_display", "BT.709")
_HARMONICS = [f"SH_DEGREE_{band}_COEF_{n}" for band in range(4) for n in range(2 * band + 1)]

log = logging.getLogger(__name__)


def count_of(files: GltfFiles, primitive: Primitive) -> int:
    if primitive.indices is None:
        return _stored_count(files, primitive)
    return files.accessor(primitive.indices).count


def _stored_count(files: GltfFiles, primitive: Primitive) -> int:
    if "POSITION" not in primitive.attributes:
        raise damaged(files.path, "its splats lack POSITION")
    return files.accessor(primitive.attributes["POSITION"]).count


def views_of(files: GltfFiles, primitive: Primitive) -> list[int]:
    """The buffer views that it is read from."""
    numbers = [] if primitive.spz else list(primitive.attributes.values())
    numbers += [] if primitive.indices is None else [primitive.indices]
    views = [primitive.spz.buffer_view if primitive.spz else None]
    for accessor in map(files.accessor, numbers):
        views.append(accessor.buffer_view)
        if sparse := accessor.sparse:
            views += sparse.indices.buffer_view, sparse.values.buffer_view
    return [view for view in views if view is not None]


def read_primitive(files: GltfFiles, primitive: Primitive) -> Gaussians:
    decoding.check_count(files.path, count := _stored_count(files, primitive))
    if primitive.spz:
        # The draft asks for half a turn about y here, but Cesium's files and readers have none.
        gaussians = spz.decode(CaptureFile(files.path, data=files.view(primitive.spz.buffer_view)))
        if len(gaussians) != count:
            raise damaged(files.path, f"its SPZ has {len(gaussians):,} Gaussians, not {count:,}")
    else:
        gaussians = _Attributes(files, primitive, count).read()
    if primitive.indices is not None:
        indices = files.checked_indices(files.values(primitive.indices, "indices", [1])[0], count)
        gaussians = replace(gaussians, planes=gaussians.planes.take(indices, axis=1))
    assert primitive.splatting
    if (space := primitive.splatting.color_space) in _LINEAR:
        for part in decoding.slices(len(gaussians)):
            _to_srgb(gaussians.harmonics[:, :, part])
    elif space not in _SRGB:
        log.warning(f"{files.path}: its colour space {space[:40]!r} is unknown, and taken as sRGB")
    return gaussians


class _Attributes:
    def __init__(self, files: GltfFiles, primitive: Primitive, count: int) -> None:
        self._files, self._count = files, count
        # Drafts began their names with an underscore, in place of the extension's name.
        self._accessors = {
            name.removeprefix(f"{SPLATTING}:").removeprefix("_"): index
            for name, index in sorted(primitive.attributes.items(), reverse=True)
        }

    def _values(self, name: str, *widths: int) -> NDArray[Any]:
        files = self._files
        if name not in self._accessors:
            raise damaged(files.path, f"its splats lack {name}")
        if (count := files.accessor(self._accessors[name]).count) != self._count:
            raise damaged(files.path, f"{name} has {count:,} values, not {self._count:,}")
        return files.values(self._accessors[name], name, widths)

    def _colors(self, *widths: int) -> NDArray[Any]:
        colors = self._values("COLOR_0", *widths)
        return colors / np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else colors

    def read(self) -> Gaussians:
        held = self._accessors
        # This comes first, so that a false count is refused before the floats are allocated.
        position = self._values("POSITION", 3)
        bands = (int(name.split("_")[2]) for name in _HARMONICS if name in held)
        result = Gaussians(Gaussians.planes_for(self._count, max(bands, default=0)))
        result.position[:] = position
        result.rotation[[1, 2, 3, 0]] = self._values("ROTATION", 4)
        result.log_scale[:] = self._values("SCALE", 3)
        # Drafts kept the opacity and the colour in COLOR_0.
        has_colors = "COLOR_0" in held
        if has_colors and "OPACITY" not in held:
            result.logit[:] = self._colors(4)[3]
        else:
            result.logit[:] = self._values("OPACITY", 1)[0]
        for name, rows in zip(_HARMONICS, result.harmonics, strict=False):
            if name == _HARMONICS[0] and has_colors and name not in held:
                rows[:] = decoding.first_harmonic(self._colors(3, 4)[:3])
            else:
                rows[:] = self._values(name, 3)
        # A scale must not be negative. The release candidate had logarithms, which mostly are.
        is_linear = np.count_nonzero(result.log_scale < 0) <= result.log_scale.size / 10
        for part in decoding.slices(self._count):
            result.logit[part] = exact_arrays.logit(np.clip(result.logit[part], 0, 1))
            if is_linear:
                result.log_scale[:, part] = exact_arrays.log(np.abs(result.log_scale[:, part]))
        return result


def _to_srgb(harmonics: NDArray[np.float32]) -> None:
    """In place. The curve is taken as straight over the range that a colour has from all sides,
    which is exact for a colour that does not change with the view."""
    mean, variance = 0.5 + HARMONIC_0 * harmonics[0].astype(np.float64), 0.0
    for coefficient in harmonics[1:].astype(np.float64):
        variance += coefficient * coefficient / (4 * pi)
    spread = np.maximum(np.sqrt(variance), 1e-6)
    low, high = _encoded(mean - spread), _encoded(mean + spread)
    harmonics[0] = decoding.first_harmonic((low + high) / 2)
    harmonics[1:] *= (high - low) / (2 * spread)


def _encoded(light: NDArray[np.float64]) -> NDArray[np.float64]:
    curve = 1.055 * exact_arrays.exp(exact_arrays.log(light) / 2.4) - 0.055
    return np.where(light <= 0.0031308, 12.92 * np.maximum(light, 0), curve)
