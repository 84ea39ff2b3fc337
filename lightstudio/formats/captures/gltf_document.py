"""The parts of a glTF's JSON that Gaussian splats need."""

from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.alias_generators import to_camel

from lightstudio.core.vectors import Vector, scaled
from lightstudio.formats.captures.json_parts import Part
from lightstudio.formats.captures.transforms import Transform, axes_of

SPLATTING = "KHR_gaussian_splatting"
SPZ = "KHR_gaussian_splatting_compression_spz_2"
# Cesium's earlier names for it. The first was not nested in the other extension.
SPZ_ALONE, SPZ_UNNUMBERED = "KHR_spz_gaussian_splats_compression", SPZ.removesuffix("_2")

Index = NonNegativeInt


class _Object(Part):
    model_config = ConfigDict(alias_generator=to_camel)


class _Extended(_Object):
    extensions: dict[str, Any] = Field(default_factory=dict)


class Buffer(_Object):
    uri: str | None = None


class BufferView(_Extended):
    buffer: Index
    byte_offset: NonNegativeInt = 0
    byte_length: PositiveInt
    byte_stride: int = Field(0, ge=0, le=1 << 16)


class Stored(_Object):
    buffer_view: Index | None = None
    byte_offset: NonNegativeInt = 0
    component_type: int = 0


class Sparse(_Object):
    count: PositiveInt
    indices: Stored
    values: Stored


class Accessor(Stored):
    count: NonNegativeInt
    type: str
    normalized: bool = False
    sparse: Sparse | None = None


class Compression(_Object):
    buffer_view: Index


class _SplattingExtensions(_Object):
    spz: Compression | None = Field(None, validation_alias=SPZ)
    unnumbered: Compression | None = Field(None, validation_alias=SPZ_UNNUMBERED)


class Splatting(_Object):
    color_space: str = "srgb_rec709_display"  # drafts had none
    extensions: _SplattingExtensions | None = None


class _PrimitiveExtensions(_Object):
    splatting: Splatting | None = Field(None, validation_alias=SPLATTING)
    spz: Compression | None = Field(None, validation_alias=SPZ_ALONE)


class Primitive(_Object):
    attributes: dict[str, Index] = Field(default_factory=dict)
    indices: Index | None = None
    extensions: _PrimitiveExtensions | None = None

    @property
    def splatting(self) -> Splatting | None:
        own = self.extensions
        return (own.splatting or (Splatting() if own.spz else None)) if own else None

    @property
    def spz(self) -> Compression | None:
        if nested := self.splatting and self.splatting.extensions:
            return nested.spz or nested.unnumbered
        return self.extensions.spz if self.extensions else None


class Mesh(_Object):
    primitives: list[Primitive] = Field(default_factory=list)


class Node(_Extended):
    children: list[Index] = Field(default_factory=list)
    mesh: Index | None = None
    matrix: list[float] | None = Field(default=None, min_length=16, max_length=16)
    translation: Vector = (0.0, 0.0, 0.0)
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    scale: Vector = (1.0, 1.0, 1.0)

    @property
    def transform(self) -> Transform:
        if m := self.matrix:
            x, y, z, offset = ((m[n], m[n + 1], m[n + 2]) for n in (0, 4, 8, 12))
            return Transform((x, y, z), offset)
        axes = axes_of(np.roll(self.rotation, 1)[:, None])[:, :, 0].tolist()
        x, y, z = map(scaled, axes, self.scale)
        return Transform((x, y, z), self.translation)

    @property
    def is_visible(self) -> bool:
        visibility = self.extensions.get("KHR_node_visibility")
        return not isinstance(visibility, dict) or visibility.get("visible") is not False


class Scene(_Object):
    nodes: list[Index] = Field(default_factory=list)


class Document(_Object):
    extensions_required: list[str] = Field(default_factory=list)
    scene: Index = 0
    scenes: list[Scene] = Field(default_factory=list)
    nodes: list[Node] = Field(default_factory=list)
    meshes: list[Mesh] = Field(default_factory=list)
    accessors: list[Accessor] = Field(default_factory=list)
    buffer_views: list[BufferView] = Field(default_factory=list)
    buffers: list[Buffer] = Field(default_factory=list)
