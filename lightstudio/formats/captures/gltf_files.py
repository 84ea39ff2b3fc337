"""A glTF's bytes: its JSON or GLB container, its buffers and the arrays in them."""

import base64
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import damaged
from lightstudio.formats.captures.gltf_document import Accessor, Document, Stored
from lightstudio.formats.captures.json_parts import parsed

GLB_START = b"glTF"
_GLB_HEADER, _CHUNK_HEADER = struct.Struct("<4sII"), struct.Struct("<I4s")
_MOST_JSON_BYTES = 512 << 20  # it may hold its buffers, in base64
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}

Item = TypeVar("Item")


class GltfFiles:
    def __init__(self, source: CaptureFile) -> None:
        self.path, self._source = source.path, source
        self._binary_chunk: tuple[int, int] | None = None  # its start and its size
        self._decoded: dict[int, CaptureFile] = {}
        self._last_view: tuple[int, bytes] | None = None  # interleaved attributes share one
        self.document = parsed(Document, self._read_json(), self.path)

    def _read_json(self) -> bytes:
        if not self._source.head().startswith(GLB_START):
            self._check_json_size(self._source.size)
            return self._source.read(_MOST_JSON_BYTES)
        with self._source.open() as file, suppress(struct.error):
            _, version, _ = _GLB_HEADER.unpack(file.read(_GLB_HEADER.size))
            if version != 2:
                raise InputError(
                    f"{self.path}: this is GLB version {version}, and only 2 can be read: "
                    "export it as glTF 2.0"
                )
            size, kind = _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))
            if kind != b"JSON":
                raise damaged(self.path, "its first chunk is not JSON")
            if file.tell() + size <= self._source.size:
                self._check_json_size(size)
                text, following = file.read(size), file.read(_CHUNK_HEADER.size)
                if following[4:] == b"BIN\0":
                    self._binary_chunk = file.tell(), _CHUNK_HEADER.unpack(following)[0]
                return text.rstrip(b"\0")  # some writers pad it with zeros in place of spaces
        raise damaged(self.path, "it ends too soon")

    def _check_json_size(self, size: int) -> None:
        if size > _MOST_JSON_BYTES:
            raise InputError(
                f"{self.path}: its JSON is over {_MOST_JSON_BYTES >> 20} MB: "
                "export it as a GLB, or with a separate .bin file"
            )

    def item(self, items: Sequence[Item], index: int, noun: str) -> Item:
        if index >= len(items):
            raise damaged(self.path, f"it has no {noun} {index}")
        return items[index]

    def file_of(self, uri: str) -> CaptureFile:
        if _ADDRESS.match(uri):
            raise InputError(
                f"{self.path}: its buffer is at {uri[:100]!r}, and lightstudio fetches nothing: "
                "put that file in its folder, and correct the uri"
            )
        return self._source.beside(unquote(uri))

    def buffer_path(self, view: int) -> Path | None:
        """The file that holds a buffer view, if that is not the glTF itself."""
        number = self.item(self.document.buffer_views, view, "buffer view").buffer
        uri = self.item(self.document.buffers, number, "buffer").uri
        return self.file_of(uri).path if uri and not _is_data(uri) else None

    def _buffer(self, number: int) -> tuple[CaptureFile, int, int]:
        """The file that holds it, its start and its size."""
        uri = self.item(self.document.buffers, number, "buffer").uri
        if not uri:
            if number or not self._binary_chunk:
                raise damaged(self.path, f"buffer {number} has no data")
            return self._source, *self._binary_chunk
        if number not in self._decoded:
            file = self._from_data_uri(uri) if _is_data(uri) else self.file_of(uri)
            file.head()  # refuses what is not a plain file
            file.check_integrity()
            self._decoded[number] = file
        return self._decoded[number], 0, self._decoded[number].size

    def _from_data_uri(self, uri: str) -> CaptureFile:
        kind, _, text = uri.partition(",")
        with suppress(ValueError):
            if kind.lower().endswith(";base64"):
                return CaptureFile(self.path, data=base64.b64decode(text, validate=True))
        raise damaged(self.path, "a data URI is not base64")

    def view(self, index: int) -> bytes:
        if self._last_view and self._last_view[0] == index:
            return self._last_view[1]
        view = self.item(self.document.buffer_views, index, "buffer view")
        source, start, size = self._buffer(view.buffer)
        if view.byte_offset + view.byte_length > min(size, source.size - start):
            raise damaged(source.path, f"it ends before buffer view {index} does")
        with source.open() as file:
            file.seek(start + view.byte_offset)
            self._last_view = index, file.read(view.byte_length)
        return self._last_view[1]

    def accessor(self, index: int) -> Accessor:
        return self.item(self.document.accessors, index, "accessor")

    def values(self, index: int, name: str, widths: Sequence[int]) -> NDArray[Any]:
        """A row for each component. Normalised integers become floats."""
        accessor = self.accessor(index)
        if (width := _WIDTHS.get(accessor.type, 0)) not in widths:
            raise damaged(self.path, f"{name} is of type {accessor.type:.20}")
        kind, sparse = self._kind(accessor), accessor.sparse
        if accessor.buffer_view is None and sparse:
            values = np.zeros((accessor.count, width), kind)
        else:
            values = self._array(accessor, name, (accessor.count, width), kind)
        if sparse:
            places = self._array(
                sparse.indices, name, (sparse.count, 1), self._kind(sparse.indices)
            )
            values = values.copy()
            places = self.checked_indices(places[:, 0], accessor.count)
            values[places] = self._array(sparse.values, name, (sparse.count, width), kind)
        if accessor.normalized and kind.kind != "f":
            return np.maximum(values.T / np.iinfo(kind).max, -1)
        return values.T

    def checked_indices(self, indices: NDArray[Any], count: int) -> NDArray[Any]:
        if indices.dtype.kind != "u" or indices.max(initial=0) >= count:
            raise damaged(self.path, "an index is not that of a point")
        return indices

    def _kind(self, stored: Stored) -> np.dtype[Any]:
        if stored.component_type not in _COMPONENTS:
            raise damaged(self.path, f"an accessor has the component type {stored.component_type}")
        return np.dtype(_COMPONENTS[stored.component_type])

    def _array(
        self, stored: Stored, name: str, shape: tuple[int, int], kind: np.dtype[Any]
    ) -> NDArray[Any]:
        if stored.buffer_view is None:
            raise InputError(
                f"{self.path}: {name} has no data, or is compressed in an unknown way: "
                "export it without compression, or with SPZ"
            )
        data, size = self.view(stored.buffer_view), shape[1] * kind.itemsize
        stride = self.document.buffer_views[stored.buffer_view].byte_stride or size
        if stride < size or stored.byte_offset + stride * max(shape[0] - 1, 0) + size > len(data):
            raise damaged(self.path, f"{name} does not fit its buffer view")
        return np.ndarray(shape, kind, data, stored.byte_offset, (stride, kind.itemsize))


def _is_data(uri: str) -> bool:
    return uri[:5].lower() == "data:"
