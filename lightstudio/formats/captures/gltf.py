"""glTF and GLB with KHR_gaussian_splatting: a scene's splats, joined in world coordinates."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.formats.captures import decoding, gltf_splats
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import damaged
from lightstudio.formats.captures.gaussians import Gaussians, UpHint
from lightstudio.formats.captures.gltf_document import (
    SPLATTING,
    SPZ,
    SPZ_ALONE,
    SPZ_UNNUMBERED,
    Node,
    Primitive,
)
from lightstudio.formats.captures.gltf_files import GltfFiles
from lightstudio.formats.captures.transforms import Transform, transformed

MOST_INSTANCES = 1 << 16

_Y_UP = UpHint((0.0, 1.0, 0.0), stated=True)
_READ = SPLATTING, SPZ, SPZ_ALONE, SPZ_UNNUMBERED, "KHR_mesh_quantization", "KHR_node_visibility"
_INSTANCING = "EXT_mesh_gpu_instancing"
# These are refused only where they apply to splats, since other meshes are not read.
_MESHOPT = "EXT_meshopt_compression", "KHR_meshopt_compression"
_OF_MESHES = *_MESHOPT, _INSTANCING, "KHR_draco_mesh_compression"
_OF_SURFACES = "KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_"


def read(source: CaptureFile) -> Gaussians:
    files, path = GltfFiles(source), source.path
    instances = list(_instances(files))
    _check_extensions(files, [primitive for primitive, _ in instances])
    counts = [gltf_splats.count_of(files, primitive) for primitive, _ in instances]
    decoding.check_count(path, sum(counts))
    parts = [
        transformed(gltf_splats.read_primitive(files, primitive), transform)
        for (primitive, transform), count in zip(instances, counts, strict=True)
        if count
    ]
    file_format = "glTF with SPZ" if any(primitive.spz for primitive, _ in instances) else "glTF"
    whole = replace(decoding.joined(path, parts), up_hint=_Y_UP, file_format=file_format)
    return decoding.without_invalid_rows(path, whole)


def gltf_paths(source: CaptureFile) -> tuple[Path, ...]:
    """The file, and those of its buffers that hold splats."""
    files = GltfFiles(source)
    paths: list[Path | None] = [source.path]
    with suppress(InputError):
        for primitive in {id(one): one for one, _ in _instances(files)}.values():
            paths += map(files.buffer_path, gltf_splats.views_of(files, primitive))
    return tuple(dict.fromkeys(filter(None, paths)))


def _instances(files: GltfFiles) -> Iterator[tuple[Primitive, Transform]]:
    meshes = files.document.meshes
    splats = [[one for one in mesh.primitives if one.splatting] for mesh in meshes]
    if not any(splats):
        raise InputError(
            f"{files.path}: this glTF holds no Gaussian splats, and meshes cannot be drawn: "
            f"export a capture with {SPLATTING}, or save its vertices as a PLY"
        )
    count = 0
    for node, transform in _shown_nodes(files):
        for primitive in [] if node.mesh is None else files.item(splats, node.mesh, "mesh"):
            if _INSTANCING in node.extensions:
                raise _unreadable(files, _INSTANCING)
            if (count := count + 1) > MOST_INSTANCES:
                raise InputError(
                    f"{files.path}: its scene has over {MOST_INSTANCES:,} primitives of splats: "
                    "merge them, and export it again"
                )
            yield primitive, transform
    if not count:
        raise InputError(
            f"{files.path}: its scene shows none of its Gaussian splats: "
            "add them to the scene, and export it again"
        )


def _shown_nodes(files: GltfFiles) -> Iterator[tuple[Node, Transform]]:
    """With their world transforms. A file without scenes shows all that it has."""
    document = files.document
    nodes = document.nodes or [Node(mesh=number) for number in range(len(document.meshes))]
    if document.scenes:
        roots = files.item(document.scenes, document.scene, "scene").nodes
    else:
        roots = sorted(set(range(len(nodes))).difference(*(node.children for node in nodes)))
    waiting, seen = [(number, Transform()) for number in reversed(roots)], set[int]()
    while waiting:
        number, above = waiting.pop()
        if number in seen:
            raise damaged(files.path, f"node {number} is in its scene twice")
        seen.add(number)
        node = files.item(nodes, number, "node")
        transform = above.after(node.transform)
        if not transform.is_finite:
            raise damaged(files.path, f"the transform of node {number} is not finite")
        if node.is_visible and transform.is_invertible:  # a scale of zero hides a node
            yield node, transform
            waiting += ((child, transform) for child in reversed(node.children))


def _check_extensions(files: GltfFiles, primitives: list[Primitive]) -> None:
    required = files.document.extensions_required
    for name in required:
        if name not in (*_READ, *_OF_MESHES) and not name.startswith(_OF_SURFACES):
            raise _unreadable(files, name)
    # Unless it is required, meshopt leaves a plain copy of the data.
    for name in (name for name in _MESHOPT if name in required):
        for view in (view for one in primitives for view in gltf_splats.views_of(files, one)):
            if name in files.item(files.document.buffer_views, view, "buffer view").extensions:
                raise _unreadable(files, name)


def _unreadable(files: GltfFiles, extension: str) -> InputError:
    return InputError(
        f"{files.path}: it needs the extension {extension:.80}, which cannot be read: "
        "export it without that, or as a PLY"
    )
