"""glTF and GLB, against the formulas of KHR_gaussian_splatting."""

import base64
import json
import random
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import polar
from scipy.spatial.transform import Rotation
from scipy.special import expit
from support import capture_writers as write
from support.capture_oracle import harmonic_basis
from support.capture_samples import covariances, gap, refusal

from lightstudio import InputError
from lightstudio.formats.captures.formats import files_of, kind_of, read_capture
from lightstudio.formats.captures.gaussians import UpHint

KHR = "KHR_gaussian_splatting"
SPZ = f"{KHR}_compression_spz_2"
SCENE = write.random_scene(40, degree=3)
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
DIRECTIONS = Rotation.random(50, random_state=1).apply([0, 0, 1])


def attributes_of(scene):
    names = [f"SH_DEGREE_{band}_COEF_{n}" for band in range(4) for n in range(2 * band + 1)]
    own = {
        "ROTATION": np.roll(scene.rotation, -1, axis=1),
        "SCALE": np.exp(scene.log_scale),
        "OPACITY": scene.opacity[:, None],
        **dict(zip(names, scene.harmonics.transpose(1, 0, 2), strict=False)),
    }
    both = {"POSITION": scene.position} | {f"{KHR}:{name}": one for name, one in own.items()}
    return {name: one.astype(np.float32) for name, one in both.items()}


class Gltf:
    """Each primitive's attributes are interleaved in one buffer view."""

    def __init__(self, attributes=None, **extension):
        self.data, self.primitives = b"junk", []
        self.fields = {"accessors": [], "bufferViews": [], "nodes": [{"mesh": 0}]}
        self.fields |= {"scenes": [{"nodes": [0]}], "meshes": [{"primitives": self.primitives}]}
        self.add(attributes or attributes_of(SCENE), **extension)

    def view(self, data, **fields):
        place = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.fields["bufferViews"].append(place | fields)
        self.data += data + bytes(-len(data) % 4)
        return len(self.fields["bufferViews"]) - 1

    def add(self, attributes, **extension):
        columns = [np.ascontiguousarray(one).view(np.uint8) for one in attributes.values()]
        columns = [np.pad(one, ((0, 0), (0, -one.shape[1] % 4))) for one in columns]
        ends = np.cumsum([0, *(one.shape[1] for one in columns)]).tolist()
        view, accessors = (
            self.view(np.hstack(columns).tobytes(), byteStride=ends[-1]),
            self.accessors,
        )
        numbers = {name: len(accessors) + n for n, name in enumerate(attributes)}
        for (name, one), offset in zip(attributes.items(), ends, strict=False):
            kind = {"type": f"VEC{one.shape[1]}".replace("VEC1", "SCALAR"), "count": len(one)}
            kind["normalized"] = one.dtype.kind != "f" and name != "POSITION"
            place = {"bufferView": view, "byteOffset": offset}
            accessors.append(kind | place | {"componentType": COMPONENTS[one.dtype.name]})
        self.primitives.append({"attributes": numbers, "mode": 0, "extensions": {KHR: extension}})

    @property
    def accessors(self):
        return self.fields["accessors"]

    def json(self, buffer, **changes):
        return json.dumps(self.fields | {"buffers": [buffer]} | changes).encode()

    def gltf(self, uri, **changes):
        return write.saved("a.gltf", self.json({"uri": uri}, **changes))

    def glb(self, name="a.glb", **changes):
        text = self.json({}, **changes)
        chunks = (text + b" " * (-len(text) % 4), b"JSON"), (self.data, b"BIN\0")
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for data, kind in chunks)
        return write.saved(name, struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)


def colours(harmonics, towards):
    """By Gaussian, direction and channel, from harmonics by Gaussian, coefficient and channel."""
    return 0.5 + harmonic_basis(towards, round(harmonics.shape[1] ** 0.5) - 1) @ harmonics


def assert_shows(read, scene, matrix=None, offset=0):
    matrix = np.eye(3) if matrix is None else matrix
    expected = matrix @ covariances(scene.log_scale, scene.rotation) @ matrix.T
    error = covariances(read.log_scale.T, read.rotation.T) - expected
    assert (abs(error).max((1, 2)) < 1e-5 * abs(expected).max((1, 2))).all()
    assert gap(read.position.T, scene.position @ matrix.T + offset) < 1e-5
    assert gap(expit(read.logit), scene.opacity) < 1e-6
    seen = colours(read.harmonics.transpose(2, 0, 1), DIRECTIONS @ polar(matrix)[0].T)
    assert gap(seen, colours(scene.harmonics, DIRECTIONS)) < 1e-5


def test_every_container_gives_the_scene():
    file = Gltf()
    external = file.gltf("data/my%20scene.bin").rename("b.gltf")
    write.saved("data", {"my scene.bin": file.data})
    both = {"x/b.gltf": external.read_bytes(), "x/data/my scene.bin": file.data}
    inline = file.gltf(
        f"data:application/gltf-buffer;base64,{base64.b64encode(file.data).decode()}"
    )
    for path in file.glb("a.dat"), external, inline, write.saved("a.zip", write.zipped(both)):
        assert kind_of(path) == "capture"
        assert_shows(read := read_capture(path), SCENE)
        assert read.up_hint == UpHint((0, 1, 0), stated=True)
        assert files_of(path) == (path, *[Path("data/my scene.bin")] * (path == external))


@pytest.mark.parametrize("scale", [(2, 2, 2), (-1, 1, 1), (0.5, 3, 1), (1, -2, 0.01)])
@pytest.mark.parametrize("offset", [(1, 2, 3), (4e6, -5e6, 0.25)])
def test_nodes_move_positions_shapes_and_harmonics(scale, offset):
    scene = replace(SCENE, log_scale=SCENE.log_scale.copy())
    scene.log_scale[:9, 2] = scene.log_scale[6:12, 0] = -np.inf
    inner, outer = Rotation.random(2, random_state=2)
    above = np.r_[np.c_[outer.as_matrix() * scale, offset], [[0, 0, 0, 1]]]
    child = {"mesh": 0, "rotation": inner.as_quat().tolist(), "translation": [0, 1, 0]}
    nodes = [{"matrix": above.T.ravel().tolist(), "children": [1]}, child | {"scale": [3, 3, 3]}]
    read = read_capture(Gltf(attributes_of(scene)).glb(nodes=nodes))
    assert_shows(read, scene, above[:3, :3] @ inner.as_matrix() * 3, above[:3, 1] + offset)


def test_the_default_scenes_primitives_and_instances_are_joined():
    file, small = Gltf(), write.random_scene(3, seed=1)
    file.add(attributes_of(small))
    file.primitives.append({"attributes": {"POSITION": 0}})  # a plain mesh
    hidden = {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}}
    nodes = [{"mesh": 0}, {"mesh": 0, "translation": [9, 0, 0]}, {"mesh": 0, "scale": [0, 0, 0]}]
    scenes = [{"nodes": [0]}, {"nodes": [1, 0, 2, 3]}]
    read = read_capture(file.glb(nodes=[*nodes, hidden], scenes=scenes, scene=1))
    once = np.r_[SCENE.position, small.position]
    assert gap(read.position.T, np.r_[once + np.array([9, 0, 0]), once]) < 1e-6
    assert read.harmonics[1:, :, :40].all()
    assert not read.harmonics[1:, :, 40:43].any()
    assert len(read_capture(file.glb(nodes=[], scenes=[]))) == 43


def test_quantised_sparse_and_indexed_accessors():
    file = Gltf(
        {
            "POSITION": np.int16([[-300, 2, 3], [0, 0, 0], [7, 8, 9]]),
            f"{KHR}:ROTATION": np.int8([[0, -128, 0, 0]] * 3),
            f"{KHR}:SCALE": np.uint16([[65535, 13107, 0]] * 3),
            f"{KHR}:OPACITY": np.uint8([[51], [0], [255]]),
            f"{KHR}:SH_DEGREE_0_COEF_0": np.zeros((3, 3), np.float32),
        }
    )
    places = {"bufferView": file.view(bytes([2, 0])), "componentType": 5121}
    values = {"bufferView": file.view(np.float32([1, 2, 3]).tobytes())}
    file.accessors[4] |= {"bufferView": None}
    file.accessors[4]["sparse"] = {"count": 1, "indices": places, "values": values}
    file.accessors.append(places | {"count": 2, "type": "SCALAR"})
    file.primitives[0]["indices"] = 5
    read = read_capture(file.glb())
    assert read.position.T.tolist() == [[7, 8, 9], [-300, 2, 3]]
    assert read.rotation.T.tolist() == [[0, 0, -1, 0]] * 2
    assert read.harmonics[0].T.tolist() == [[1, 2, 3], [0, 0, 0]]
    assert gap(np.exp(read.log_scale.T), [1, 0.2, 0]) < 1e-7
    assert gap(expit(read.logit), [1, 0.2]) < 1e-7


def test_the_drafts_are_read():
    logs = attributes_of(SCENE) | {f"{KHR}:SCALE": SCENE.log_scale.astype(np.float32)}
    assert_shows(read_capture(Gltf(logs).glb()), SCENE)
    scene = write.random_scene(9)
    position, rotation, scale, *_ = attributes_of(scene).values()
    first = {"POSITION": position, "_ROTATION": rotation, "_SCALE": scale}
    first["COLOR_0"] = np.float32(np.c_[scene.color, scene.opacity])
    assert_shows(read_capture(Gltf(first).glb()), scene)


def test_spz_is_read_with_no_change_of_axes():
    file, packed = Gltf(), write.spz(SCENE, 2, antialiased=True)
    file.primitives[0]["extensions"][KHR] = {"extensions": {SPZ: {"bufferView": file.view(packed)}}}
    for accessor in file.accessors:
        del accessor["bufferView"]
    read = read_capture(file.glb(extensionsRequired=[KHR, SPZ, "KHR_materials_unlit"]))
    assert np.array_equal(read.planes, read_capture(write.saved("a.spz", packed)).planes)
    assert read.antialiased
    file.accessors[0]["count"] = 41
    assert "40 Gaussians, not 41" in refusal(file.glb())


def test_linear_colours_become_srgb(caplog):
    harmonics = SCENE.harmonics * np.r_[1, [0.03] * 15][:, None]
    harmonics[:5, 1:] = 0
    attributes = attributes_of(replace(SCENE, harmonics=harmonics))
    read = read_capture(Gltf(attributes, colorSpace="lin_rec709_display").glb())
    expected = 1.055 * colours(harmonics, DIRECTIONS) ** (1 / 2.4) - 0.055
    seen = colours(read.harmonics.transpose(2, 0, 1), DIRECTIONS)
    assert gap(seen[:5], expected[:5]) < 1e-6
    assert gap(seen, expected) < 1 / 255
    assert not caplog.text
    read_capture(Gltf(colorSpace="acescg").glb())
    assert "taken as sRGB" in caplog.text


def with_accessor(number, **changes):
    file = Gltf()
    file.accessors[number] |= changes
    return file.glb()


def lacking(name):
    return Gltf({k: v for k, v in attributes_of(SCENE).items() if not k.endswith(name)}).glb()


def meshopt():
    file = Gltf()
    file.fields["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": {}}
    return file.glb(extensionsRequired=["EXT_meshopt_compression"])


REFUSALS = {
    "holds no Gaussian splats": lambda: Gltf().glb(meshes=[{"primitives": [{}]}]),
    "shows none": lambda: Gltf().glb(scenes=[{}]),
    "fetches nothing": lambda: Gltf().gltf("https://example.invalid/a.bin"),
    "not within": lambda: Gltf().gltf("%2E%2E/a.bin"),
    "not base64": lambda: Gltf().gltf("data:;base64,?"),
    "ends before buffer view 0": lambda: write.saved("a.glb", Gltf().glb().read_bytes()[:-1]),
    "ends too soon": lambda: write.saved("a.glb", Gltf().glb().read_bytes()[:99]),
    "version 1": lambda: write.saved("a.glb", b"glTF\1" + bytes(99)),
    "twice": lambda: Gltf().glb(nodes=[{"mesh": 0, "children": [0]}]),
    "no mesh 1": lambda: Gltf().glb(nodes=[{"mesh": 1}]),
    "not finite": lambda: Gltf().glb(nodes=[{"mesh": 0, "scale": [1, 1e300, 1]}]),
    "EXT_kernel": lambda: Gltf().glb(extensionsRequired=["EXT_kernel"]),
    "EXT_meshopt": meshopt,
    "instancing": lambda: Gltf().glb(
        nodes=[{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {}}}]
    ),
    "over 65,536 primitives": lambda: Gltf().glb(
        meshes=[{"primitives": Gltf().primitives * 257}], nodes=[{"mesh": 0}] * 256, scenes=[]
    ),
    "lack OPACITY": lambda: lacking("OPACITY"),
    "lack SH_DEGREE_2_COEF_4": lambda: lacking("2_COEF_4"),
    "POSITION does not fit": lambda: with_accessor(0, count=60_000_000),
    "the most is": lambda: with_accessor(0, count=2**26 + 1),
    "SCALE has 39 values": lambda: with_accessor(2, count=39),
    "ROTATION is of type VEC3": lambda: with_accessor(1, type="VEC3"),
    "compressed in an unknown way": lambda: with_accessor(0, bufferView=None),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_says_why(cause):
    path = REFUSALS[cause]()
    assert cause in refusal(path)
    assert (kind_of(path), files_of(path)) == ("capture", (path,))


def test_a_changed_digit_gives_finite_numbers_or_a_refusal():
    nodes = [{"mesh": 0, "rotation": [0, 1, 0, 1], "scale": [1, 2, 3]}]
    whole = Gltf(attributes_of(write.random_scene(4))).glb(nodes=nodes).read_bytes()
    digits, chance = [n for n, byte in enumerate(whole) if 48 <= byte < 58], random.Random(0)
    outcomes = set()
    for place in chance.choices(digits, k=100):
        data = whole[:place] + bytes([chance.choice(b"0123456789-")]) + whole[place + 1 :]
        try:
            outcomes.add(bool(np.isfinite(read_capture(write.saved("a.glb", data)).position).all()))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_zipped_capture_is_preferred_to_its_collision_mesh():
    both = {"a.collision.glb": b"glTF", "a.splat": write.splat(SCENE)}
    assert len(read_capture(write.saved("a.zip", write.zipped(both)))) == 40
