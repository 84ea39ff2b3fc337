"""OpenEXR files: a picture, a map, or a renderer's passes with both among them."""

import mmap
import os
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.formats.pictures.primaries import SRGB
from lightstudio.formats.pictures.samples import Samples, check_size

EXR_START = b"v/1\x01"
MULTIPART = 0x10  # in the header's sixth byte

_ATTRIBUTE = re.compile(rb"[^\0]+\0[^\0]+\0(....)", re.DOTALL)  # its name, type and size
# Each list has the most reliable name first. Blender prefixes a pass with its view layer's name.
_COLOUR_LAYERS = "", r"(.*\.)?(composite|composite\.combined)", r"(.*\.)?(combined|rgba?|beauty|c)"
_DEPTH_CHANNELS = (
    r"z|(.*\.)?depth\.z",
    r"(.*\.)?(\w*depth\w*|z|pz)\.[zvyr]|(.*\.)?\w*depth\w*",
    r"(.*\.)?mist\.[zvyr]",
)


class Exr:
    """Opening reads only the headers. Channels are keyed by their full names, in lower case."""

    def __init__(self, path: Path) -> None:
        import OpenEXR

        self._path, self._parts = path, list[Any]()
        file = OpenEXR.File(os.fsencode(path), header_only=True)
        self._headers = [dict(part.header) for part in file.parts]
        self._channels: dict[str, tuple[int, str]] = {}  # the part, and the name in that part
        numbers = 0
        for part, header in enumerate(self._headers):
            keys = [channel.name for channel in header["channels"]]
            if header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile) or "RY" in keys:
                kind = "luminance and chroma" if "RY" in keys else "deep pixels"
                raise InputError(f"{path}: it holds {kind}: save it as a flat RGB picture")
            stored, shown = (_area(header[name]) for name in ("dataWindow", "displayWindow"))
            numbers += max(stored, shown) * len(keys)
            check_size(path, max(stored, round(shown * _pixel_aspect(header))), numbers)
            # Where each pass has a part of its own, its channels may be plain R, G and B.
            is_pass = part > 0 or (len(self._headers) > 1 and "R" not in keys)
            for key in keys:
                name = f"{header['name']}.{key}" if is_pass and "." not in key else key
                self._channels.setdefault(name.lower(), (part, key))

    def colour(self) -> Samples:
        """The beauty pass. A single channel is read as grey."""
        layers = [name[:-1] for name in self._channels if re.fullmatch(r"(.*\.)?r", name)]
        layers = [one for one in layers if {f"{one}g", f"{one}b"} <= self._channels.keys()]
        found = _best_match([layer.rstrip(".") for layer in layers], _COLOUR_LAYERS)
        if found is not None or len(layers) == 1:
            layer = layers[0] if found is None else found and f"{found}."
            names = [layer + channel for channel in "rgb"]
        else:
            layer, names = "", [name for name in self._channels if name != "a"] or ["a"]
            names = ["y"] if "y" in names else names
            if len(names) > 1:
                raise InputError(
                    f"{self._path}: it is not clear which of its channels to read "
                    f"({', '.join(map(ascii, names[:8]))}): save the one pass alone"
                )
        values = np.dstack([self._plane(name, 0) for name in names])
        alpha = self._plane(f"{layer}a", 0) if f"{layer}a" in self._channels else None
        # Compositors write an alpha of 0 for a picture that has none.
        alpha = alpha if alpha is not None and alpha.any() else None
        header = self._headers[self._channels[names[0]][0]]
        primaries = header.get("chromaticities") or self._headers[0].get("chromaticities") or SRGB
        return Samples(values, alpha, premultiplied=True, linear=primaries)

    def depth(self, beside_colour: bool) -> NDArray[np.float32] | None:
        """The pass that is named for depth. With `beside_colour`, not the file's only channel."""
        name = _best_match(list(self._channels), _DEPTH_CHANNELS)
        is_the_picture = beside_colour and len(self._channels) == 1
        return None if name is None or is_the_picture else self._plane(name, np.nan)

    def channels(self) -> dict[str, NDArray[np.float32]]:
        """Every channel, by its name as the file spells it."""
        return {
            name[: -len(key)] + key: self._plane(name, 0)
            for name, (_, key) in self._channels.items()
        }

    def _plane(self, name: str, outside: float) -> NDArray[np.float32]:
        """One channel over the display window. The stored data window may be larger or smaller."""
        part, key = self._channels[name]
        stored, header = self._decoded()[part].channels[key].pixels, self._headers[part]
        (left, top), (right, bottom) = (map(int, corner) for corner in header["displayWindow"])
        x, y = map(int, header["dataWindow"][0])
        width = right + 1 - left
        wanted = max(round(width * _pixel_aspect(header)), 1)
        columns = left - x + (2 * np.arange(wanted) + 1) * width // (2 * wanted)
        rows = np.arange(top - y, bottom + 1 - y)
        near_rows, near_columns = rows.clip(0, len(stored) - 1), columns.clip(0, len(stored[0]) - 1)
        plane = stored.take(near_rows, 0).take(near_columns, 1).astype(np.float32)
        plane[rows != near_rows] = plane[:, columns != near_columns] = outside
        return np.asarray(plane)

    def _decoded(self) -> list[Any]:
        import OpenEXR

        if not self._parts and _has_every_chunk(self._path):
            self._parts = OpenEXR.File(os.fsencode(self._path), separate_channels=True).parts
        # The library leaves out a part that it cannot decode.
        if len(self._parts) != len(self._headers):
            raise ValueError("some of its pixels are missing")
        return self._parts


def _best_match(names: list[str], patterns: tuple[str, ...]) -> str | None:
    return next((name for one in patterns for name in names if re.fullmatch(one, name)), None)


def _area(window: Any) -> int:
    (left, top), (right, bottom) = (map(int, corner) for corner in window)
    return (right + 1 - left) * (bottom + 1 - top)


def _pixel_aspect(header: dict[str, Any]) -> float:
    return float(header.get("pixelAspectRatio", 1))


def _has_every_chunk(path: Path) -> bool:
    """Checks the offset table, since OpenEXR prints an error per row of an unfinished render."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = 8
        while attribute := _ATTRIBUTE.match(data, start):
            start = attribute.end() + int.from_bytes(attribute[1], "little")
            if data[start] == 0:  # a header ends, and in a list of them a second 0 ends the list
                start += 1
                if not data[5] & MULTIPART:
                    break
        start, first_chunk = start + bool(data[5] & MULTIPART), len(data)
        while start < first_chunk:
            (offset,) = struct.unpack_from("<Q", data, start)
            if not start < offset < len(data):
                return False
            start, first_chunk = start + 8, min(first_chunk, offset)
    return True
