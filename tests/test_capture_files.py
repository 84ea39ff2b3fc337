"""Reading captures and point clouds in every format, and writing PLY."""

import gzip
import hashlib
import io
import json
import os
import random
import struct
import tracemalloc
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import capture_writers as write
import numpy as np
import pytest
from capture_writers import C0, random_scene, saved
from helpers import noise_picture, on_a_plain_cpu, real_input, white_points
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from scipy.special import expit

from lightstudio import InputError
from lightstudio.media import ply as traced
from lightstudio.media.captures import decoding
from lightstudio.media.captures.formats import files_of, kind_of, read_capture
from lightstudio.media.captures.gaussians import UpHint
from lightstudio.media.captures.inria import write_ply

CASES = int(os.environ.get("LIGHTSTUDIO_MUTATIONS", "25"))
SCENE = random_scene(300, degree=1)
Y_DOWN, Y_UP = UpHint((0, -1, 0), stated=False), UpHint((0, 1, 0), stated=False)
ENCODINGS = "binary_little_endian", "binary_big_endian", "ascii"
FACES = {"vertex_indices": [[0, 1, 2], [], [3, 2, 1, 0]], "flag": np.uint8([1, 2, 3])}

# The encoder, and half a step of position, log scale, rotation (in degrees), opacity and harmonics.
FORMATS = {
    "inria.ply": (write.inria_ply, (1e-6, 1e-6, 1e-4, 1e-6, 1e-6)),
    "compressed.ply": (write.compressed_ply, (0.0015, 0.0025, 0.3, 0.002, 0.016)),
    "older.ply": (lambda s: write.compressed_ply(s, False), (0.0015, 0.0025, 0.3, 0.002, 0.016)),
    "a.splat": (write.splat, (1e-6, 1e-6, 1, 0.002, 0.007)),
    "2.spz": (lambda s: write.spz(s, 2), (0.00013, 0.032, 14, 0.002, 0.0131)),
    "3.spz": (lambda s: write.spz(s, 3), (0.00013, 0.032, 0.3, 0.002, 0.0131)),
    "4.spz": (lambda s: write.spz(s, 4, bits=8), (0.002, 0.032, 0.3, 0.002, 0.0131)),
    "1.sog": (lambda s: write.zipped(write.sog_files(s, 1)), (1e-4, 0.01, 1.1, 0.004, 0.004)),
    "2.sog": (lambda s: write.zipped(write.sog_files(s, 2)), (1e-4, 0.01, 1.1, 0.002, 0.004)),
    "3.sog": (lambda s: write.zipped(write.sog_files(s, 3)), (1e-4, 0.01, 1.25, 0.005, 0.004)),
    "folder": (write.sog_files, (1e-4, 0.01, 1.1, 0.002, 0.004)),
}


@pytest.fixture
def short_slices(monkeypatch):
    """Small files then take several, which do not line up with chunks."""
    monkeypatch.setattr(decoding, "SLICE", 110)


def sample(name, scene=SCENE):
    return saved(name, FORMATS[name][0](scene))


def read(contents, name="a.ply"):
    return read_capture(saved(name, contents))


def read_columns(columns, **options):
    return read(write.ply({"vertex": columns}, **options))


def written(gaussians):
    file = io.BytesIO()
    write_ply(gaussians, file)
    return file.getvalue()


def turns(quaternions):
    return Rotation.from_quat(np.asarray(quaternions, float), scalar_first=True)


def degrees_between(a, b):
    return np.degrees((a * b.inv()).magnitude())


def gap(a, b):
    return np.abs(a - b).max()


@contextmanager
def peak_under(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_capture(path)
    message = str(raised.value)
    assert message.startswith(str(path))
    assert message.count(": ") >= 2
    return message


@pytest.mark.usefixtures("short_slices")
@pytest.mark.parametrize("degree", [0, 2, 3, 4])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_scene_within_half_a_step(name, degree):
    scene = random_scene(300, degree)
    path = sample(name, scene)
    got, (position, scale, angle, opacity, harmonic) = read_capture(path), FORMATS[name][1]
    assert kind_of(path) == "capture"
    assert (len(got), got.degree, got.dropped) == (300, min(degree, 3) * (name != "a.splat"), 0)
    assert (got.up_hint, got.antialiased) == (Y_UP if "spz" in name else Y_DOWN, False)
    assert gap(got.position.T, scene.position) < position
    assert gap(got.log_scale.T, scene.log_scale) < scale
    assert degrees_between(turns(got.rotation.T), turns(scene.rotation)).max() < angle
    assert gap(expit(got.logit), scene.opacity) < opacity
    kept = scene.harmonics[:, : len(got.harmonics)]
    assert gap(got.harmonics.transpose(2, 0, 1), kept) < harmonic


def test_every_format_gives_the_same_bytes_on_a_plain_cpu():
    planes = b"".join(read_capture(sample(name)).planes.tobytes() for name in FORMATS)
    program = (
        "import hashlib, pathlib\n"
        "from lightstudio.media.captures.formats import read_capture\n"
        f"paths = map(pathlib.Path, {list(FORMATS)})\n"
        "planes = [read_capture(path).planes.tobytes() for path in paths]\n"
        "print(hashlib.sha256(b''.join(planes)).hexdigest())"
    )
    assert on_a_plain_cpu(program) == hashlib.sha256(planes).hexdigest()


@pytest.mark.parametrize("name", ["compressed.ply", "a.splat", "3.spz", "2.sog", "3.sog"])
def test_opacities_of_nought_and_one_are_infinite_logits(name):
    scene = replace(SCENE, opacity=np.resize([0.0, 1.0], 300))
    got = read_capture(sample(name, scene))
    assert got.logit.tolist() == [-np.inf, np.inf] * 150
    assert np.array_equal(got.harmonics, read_capture(sample(name)).harmonics)


@pytest.mark.usefixtures("short_slices")
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_ply_is_read_by_name_among_other_things(encoding, newline):
    columns = list(write.inria_columns(SCENE).items())
    random.Random(0).shuffle(columns)
    columns.insert(5, ("seen_by", [[7] * (number % 3) for number in range(300)]))
    columns.insert(9, ("label", np.arange(300, dtype=np.int16)))
    vertex = dict(columns) | {"x": SCENE.position[:, 0]}
    elements = {"camera": {"k": np.ones(2)}, "face": FACES, "vertex": vertex, "edge": FACES}
    comments = ["end_header", "element vertex 1", "caf\u00e9", ""]
    got = read(write.ply(elements, encoding, comments, newline))
    assert np.array_equal(got.planes, read(write.inria_ply(SCENE)).planes)
    assert sorted(got.extras) == ["label", "nx", "ny", "nz"]
    assert got.extras["label"].tolist() == list(range(300))


@pytest.mark.usefixtures("short_slices")
@pytest.mark.parametrize("degree", [0, 3, 4])
@pytest.mark.parametrize("encoding", ENCODINGS[:2])
def test_a_ply_written_again_keeps_every_bit(encoding, degree):
    columns = write.inria_columns(random_scene(300, degree))
    columns["opacity"][:2] = np.inf, -np.inf
    columns["x"][:2] = columns["rot_1"][:2] = columns["nx"][:2] = -0.0, 1e-44
    columns["scale_2"][0] = -np.inf
    columns["transform"] = np.resize(np.uint32([0x7FA00001, 0x80000000]), 300).view(np.float32)
    columns |= {"time": np.linspace(0, 1, 300), "label": np.arange(300).astype(np.int8)}
    assert written(read_columns(columns, encoding=encoding)) == write.ply({"vertex": columns})


def test_another_format_is_written_with_the_trainers_own_header():
    got = read_capture(sample("3.spz"))
    data = written(got)
    assert data.split(b"end_header")[0] == write.inria_ply(SCENE).split(b"end_header")[0]
    assert read(data).planes.tobytes() == got.planes.tobytes()


@pytest.mark.parametrize("encoding", ["binary_little_endian", "ascii"])
def test_rows_that_cannot_be_drawn_are_dropped_and_counted(encoding):
    columns = write.inria_columns(SCENE) | {"label": np.arange(300, dtype=np.uint16)}
    whole = read_columns(columns)
    faults = [(name, np.nan) for name in ("y", "scale_1", "rot_3", "opacity", "f_dc_0", "f_rest_8")]
    faults += [("z", -np.inf), ("scale_0", np.inf), ("rot_0", np.inf), ("f_rest_0", -np.inf)]
    for row, (name, value) in enumerate(faults):
        columns[name][7 * row] = value
    columns["nx"][1] = np.nan
    columns["x"] = columns["x"].astype(float)
    columns["x"][299] = 1e300
    got, kept = read_columns(columns, encoding=encoding), np.r_[:299]
    kept = kept[(kept % 7 > 0) | (kept >= 70)]
    assert got.dropped == 11
    assert np.array_equal(got.extras["label"], kept)
    assert np.array_equal(got.planes, whole.planes[:, kept])
    assert got.planes.flags.c_contiguous


def test_a_damaged_chunk_loses_only_its_own_gaussians():
    elements = write.compressed_elements(SCENE)
    elements["chunk"]["max_y"][0] = np.inf
    got = read(write.ply(elements))
    assert (len(got), got.dropped) == (44, 256)


def test_the_end_bytes_of_compressed_harmonics_are_the_ends_of_their_range():
    elements = write.compressed_elements(SCENE)
    elements["sh"]["f_rest_3"][:3] = 0, 128, 255
    assert read(write.ply(elements)).harmonics[1, 1, :3].tolist() == [-4, 1 / 64, 4]


def test_a_splat_may_be_flat():
    data = bytearray(write.splat(SCENE))
    struct.pack_into("<3f", data, 12, 0, -1, 1)
    struct.pack_into("<f", data, 32 + 12, np.nan)
    got = read(bytes(data), "a.splat")
    assert (got.log_scale[:, 0].tolist(), got.dropped) == ([-np.inf, 0, 0], 1)


def without(columns, *names):
    return {name: column for name, column in columns.items() if name not in names}


def test_two_dimensional_gaussians_are_flat():
    from_ply = read_columns(without(write.inria_columns(SCENE), "scale_2"))
    for got in from_ply, read(write.sog_files(SCENE, model="2dgs"), "folder"):
        assert got.log_scale[2].tolist() == [-np.inf] * 300
        assert gap(got.log_scale[:2].T, SCENE.log_scale[:, :2]) < 0.01


def test_a_ply_may_hold_plain_colours_and_opacities():
    columns = without(write.inria_columns(SCENE), "f_dc_0", "f_dc_1", "f_dc_2", "opacity")
    columns |= write.named(["red", "green", "blue"], np.rint(SCENE.color * 255), np.uint8)
    got = read_columns(columns | {"opacity_linear": np.float32(SCENE.opacity * 1.5)})
    assert gap(0.5 + C0 * got.harmonics[0].T, SCENE.color) < 0.002
    assert gap(expit(got.logit), np.minimum(SCENE.opacity * 1.5, 1)) < 1e-6


@pytest.mark.parametrize(
    ("comments", "hint", "antialiased"),
    [
        (["Vertical Axis: z"], UpHint((0, 0, 1), stated=False), False),
        (["Vertical axis: y", "SplatRenderMode: default"], Y_DOWN, False),
        (["Vertical axis: 0 -3 4", "SplatRenderMode: mip"], UpHint((0, -0.6, -0.8), True), True),
        (["Vertical axis: 0 0 0", "postshot.anti_aliasing=1"], Y_DOWN, True),
        (["Vertical axis: nan 1 0", "postshot.anti_aliasing=0"], Y_DOWN, False),
        (["Vertical axis: sideways", "antialiased 1"], Y_DOWN, True),
        (["antialiased 1", "antialiased 0"], Y_DOWN, False),
    ],
)
def test_what_comments_say_is_read_and_written_again(comments, hint, antialiased):
    for encode in write.inria_ply, write.compressed_ply:
        first = read(encode(SCENE, comments=comments))
        for got in first, read(written(first)):
            assert (got.up_hint, got.antialiased) == (hint, antialiased)


@pytest.mark.parametrize("version", [3, 4])
def test_spz_flags_and_extensions(version):
    plain = read(write.spz(SCENE, version))
    systems = {4: (0, 1, 0), 6: (0, -1, 0), 7: (0, 1, 0), 12: (0, 0, 1), 14: (0, 0, -1), 0: None}
    for system, axis in systems.items():
        extensions = [(0x12340001, b"other"), (0xADBE0003, struct.pack("<I", system))]
        got = read(write.spz(SCENE, version, antialiased=True, extensions=extensions))
        assert (got.up_hint, got.antialiased) == (UpHint(axis, True) if axis else Y_UP, True)
        assert np.array_equal(got.planes, plain.planes)


def test_an_spz_that_a_browser_unzipped():
    data = write.spz(SCENE, 2)
    assert np.array_equal(read(gzip.decompress(data)).planes, read(data).planes)


def test_a_sog_by_any_of_its_names():
    files = write.sog_files(SCENE, model="antialiased")
    folder = saved("folder", files | {"other.JSON": b"\xef\xbb\xbf" + files["meta.json"]})
    nested = write.zipped({f"in/{name}": d for name, d in files.items()}, zipfile.ZIP_DEFLATED)
    bundle, first = saved("folder.zip", nested), read_capture(folder)
    for path in folder / "meta.json", folder / "other.JSON", bundle:
        got = read_capture(path)
        assert (kind_of(path), got.antialiased) == ("capture", True)
        assert np.array_equal(got.planes, first.planes)
    assert files_of(folder) == files_of(folder / "meta.json")
    assert sorted(files_of(folder)) == sorted(folder / name for name in files)
    assert files_of(bundle) == (bundle,)


def sog_with(key, **changes):
    meta = json.loads(write.sog_files(SCENE)["meta.json"])
    return write.sog_files(SCENE, **{key: meta[key] | changes})


def test_what_a_sog_leaves_undefined():
    got = read(sog_with("scales", codebook=[None, *np.linspace(-7, -2, 255)]), "folder")
    assert (got.dropped, got.log_scale.min()) == (0, pytest.approx(-7.02, abs=0.001))
    reserved_modes = write.webp(np.c_[np.full((300, 3), 128), np.resize([251, 252, 255], 300)])
    assert read(write.sog_files(SCENE) | {"quats.webp": reserved_modes}, "folder").dropped == 100


def cloud_columns(kind=np.float32):
    return write.named("xyz", SCENE.position, kind)


@pytest.mark.usefixtures("short_slices")
@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_point_cloud(encoding, kind):
    position, color = (SCENE.position + 4e6).astype(kind), write.as_bytes(SCENE.color * 255)
    vertex = write.named("xyz", position, kind) | write.named(["nx", "ny", "nz"], SCENE.log_scale)
    vertex |= write.named(["red", "green", "blue"], color, np.uint8) | {"opacity": SCENE.opacity}
    path = saved("a.ply", write.ply({"vertex": vertex, "face": FACES}, encoding).rstrip(b"\n"))
    got = read_capture(path)
    assert (kind_of(path), got.up_hint, got.dropped) == ("cloud", None, 0)
    assert np.array_equal(got.position.T, position)
    assert np.array_equal(got.color.T, color)
    assert np.array_equal(got.normal.T, np.float32(SCENE.log_scale))


@pytest.mark.parametrize(
    ("names", "kind", "white"),
    [
        ("rgb", np.float32, 1),
        ("rgb", np.float64, 255),
        (["red", "green", "blue"], np.uint16, 65535),
        (["red", "green", "blue"], np.int32, 255),
        (["diffuse_red", "diffuse_green", "diffuse_blue"], np.uint8, 255),
    ],
)
def test_a_clouds_colours_become_bytes(names, kind, white):
    color = np.arange(900).reshape(300, 3) % 256
    got = read_columns(cloud_columns() | write.named(names, color * white / 255, kind))
    assert got.color.dtype == np.uint8
    assert np.array_equal(got.color.T, color)


def test_a_cloud_with_gaps():
    columns = cloud_columns() | write.named(["nx", "ny", "nz"], np.zeros((300, 3)))
    columns["x"][0], columns["z"][1], columns["ny"][2] = np.nan, np.inf, np.nan
    got = read_columns(columns)
    assert (got.color, got.normal, got.dropped) == (None, None, 2)
    assert np.array_equal(got.position.T, np.float32(SCENE.position[2:]))


def test_contents_decide_the_kind_before_the_name():
    for name in "inria.ply", "compressed.ply", "2.spz", "4.spz", "2.sog":
        path = sample(name)
        for wrong in "a.png", "b.splat", "b.json", "b":
            assert kind_of(saved(wrong, path.read_bytes())) == "capture"
            assert np.array_equal(read_capture(Path(wrong)).planes, read_capture(path).planes)
    for name in "a.png", "a.jpg", "a.webp", "a.bmp", "a.tif":
        assert kind_of(saved("a.ply", noise_picture(name).read_bytes())) == "picture"
    assert "not a capture" in refusal(Path("a.ply"))
    np.savez("depth.npz", np.eye(3))
    assert kind_of(Path("depth.npz")) == "picture"
    ours = traced.encode(white_points([[0, 0, 0]]))
    assert kind_of(saved("a.bin", ours)) == kind_of(saved("a.ply", ours[:90])) == "traced"


def test_a_file_that_cannot_be_opened_goes_by_its_name():
    os.mkfifo("pipe.ply")
    for name, kind in {"a.SPZ": "capture", "pipe.ply": "capture", "a\0.jpg": "picture"}.items():
        assert (kind_of(Path(name)), files_of(Path(name))) == (kind, (Path(name),))
    assert "check the path" in refusal(Path("a.SPZ"))
    assert "not a plain file" in refusal(Path("pipe.ply"))


def inria_without(*names):
    return write.ply({"vertex": without(write.inria_columns(SCENE), *names)})


def compressed_with(name, change):
    elements = write.compressed_elements(SCENE)
    return write.ply(elements | {name: {key: change(c) for key, c in elements[name].items()}})


def text_cloud(*lines):
    columns = write.named("xyz", np.zeros((2, 3)), np.uint8)
    return write.ply({"vertex": columns}, "ascii")[:-12] + b"\n".join(lines)


def changed(data, place, byte):
    return data[:place] + bytes([byte]) + data[place + 1 :]


def sog_and(files):
    return write.sog_files(SCENE) | files


REFUSALS = {
    "empty.splat": (lambda: b"", "is empty"),
    "pointer.spz": (lambda: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    "a.ksplat": (lambda: b"\0\1" + bytes(5000), "convert it to PLY"),
    "a.lcc": (lambda: b"{}", "convert it to PLY"),
    "page.ply": (lambda: b"<html>", "not a PLY"),
    "endless.ply": (lambda: b"ply\ncomment " + bytes(1 << 21), "has no end"),
    "formless.ply": (lambda: b"ply\nend_header\n", "no format line"),
    "faces.ply": (lambda: write.ply({"face": FACES}), 'no "vertex" element'),
    "none.ply": (lambda: write.inria_ply(SCENE).replace(b"x 300", b"x 0"), "no Gaussians"),
    "negative.ply": (lambda: write.inria_ply(SCENE).replace(b"x 300", b"x -1"), "vertex -1"),
    "twice.ply": (lambda: write.inria_ply(SCENE).replace(b" nx", b" x"), "property float x"),
    "half.ply": (lambda: write.inria_ply(SCENE).replace(b"float nx", b"half nx"), "half nx"),
    "lacking.ply": (lambda: inria_without("rot_2", "opacity"), "lacks rot_2, opacity"),
    "rest.ply": (lambda: inria_without("f_rest_8"), "8 f_rest properties"),
    "nan.ply": (lambda: write.inria_ply(replace(SCENE, opacity=np.full(300, np.nan))), "NaN"),
    "word.ply": (lambda: text_cloud(b"1 2 3", b"4 five 6"), "not the numbers"),
    "wide.ply": (lambda: text_cloud(b"1 2 3 4", b"4 5 6 7"), "not the numbers"),
    "byte.ply": (lambda: text_cloud(b"1 2 3", b"4 256 6"), '"y" does not fit'),
    "short.ply": (lambda: text_cloud(b"100 200 100"), "ends before"),
    "chunks.ply": (lambda: compressed_with("chunk", lambda c: c[:1]), "too few"),
    "sh.ply": (lambda: compressed_with("sh", lambda c: c[1:]), "for each Gaussian"),
    "words.ply": (lambda: compressed_with("vertex", np.float32), "type uint"),
    "cut.splat": (lambda: write.splat(SCENE)[:-1], "multiple of 32"),
    "1.spz": (lambda: write.spz(SCENE, 1), "version 1, and only 2 to 4"),
    "5.spz": (lambda: write.spz(SCENE, 5), "version 5, and only 2 to 4"),
    "other.spz": (lambda: gzip.compress(bytes(99)), "not an SPZ"),
    "checksum.spz": (lambda: write.spz(SCENE, 3)[:-8] + bytes(8), "CRC"),
    "degree.spz": (lambda: changed(write.spz(SCENE, 4), 12, 5), "degree 5"),
    "bits.spz": (lambda: changed(write.spz(SCENE, 4), 13, 200), "200 fractional bits"),
    "many.spz": (lambda: write.spz(SCENE, 3, count=2**26 + 1), "the most is 67,108,864"),
    "cameras.json": (lambda: b'[{"id": 0}]', "not the meta.json"),
    "lod-meta.json": (lambda: b'{"lodLevels": 3}', "streamed"),
    "streamed": (lambda: {"lod-meta.json": b"{}"}, "streamed"),
    "deep.json": (lambda: b'{"a":' * 9999, "Invalid JSON"),
    "4.sog": (lambda: write.zipped(sog_and({"meta.json": b'{"version":4,"means":0}'})), "1 to 3"),
    "cut.sog": (lambda: write.zipped(sog_and({}))[:-30], "not a whole zip"),
    "bzip.sog": (lambda: write.zipped(sog_and({}), zipfile.ZIP_BZIP2), "unzip it"),
    "gap.sog": (lambda: write.zipped(without(sog_and({}), "sh0.webp")), "sh0.webp: it is missing"),
    "gap": (lambda: without(sog_and({}), "sh0.webp"), "sh0.webp: cannot be read"),
    "bounds": (lambda: sog_with("means", mins=[0]), "means.mins"),
    "codebook": (lambda: sog_with("sh0", codebook=None), "lacks its codebook"),
    "labels": (lambda: sog_with("shN", count=299), "past the palette's end"),
    "palette": (lambda: sog_and({"shN_centroids.webp": write.webp(np.eye(3))}), "32 pixels wide"),
    "up": (lambda: sog_with("quats", files=["../up/quats.webp"]), "not within"),
    "back": (lambda: sog_with("quats", files=["..\\quats.webp"]), "not within"),
    "root": (lambda: sog_with("quats", files=[str(Path.cwd() / "root/quats.webp")]), "not within"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_says_why(name):
    contents, cause = REFUSALS[name]
    path = saved(name, contents())
    assert kind_of(path) in ("capture", "cloud")
    assert cause in refusal(path)
    assert all(file.is_relative_to(path) and ".." not in file.parts for file in files_of(path))


def promising(data):
    return data.replace(b" 300\n", b" 60000000\n")


OVERSIZED = {
    "inria.ply": (lambda: promising(write.inria_ply(SCENE)), "ends before"),
    "text.ply": (lambda: promising(write.inria_ply(SCENE, encoding="ascii")), "ends before"),
    "compressed.ply": (lambda: promising(write.compressed_ply(SCENE)), "ends before"),
    "cloud.ply": (lambda: promising(write.ply({"vertex": cloud_columns()})), "ends before"),
    "3.spz": (lambda: write.spz(SCENE, 3, count=60_000_000), "ends before"),
    "4.spz": (lambda: write.spz(SCENE, 4, count=60_000_000), "ends before"),
    "long.spz": (lambda: write.spz(SCENE, 4, attributes=[bytes(1 << 23)] * 6), "longer than"),
    "count": (lambda: write.sog_files(SCENE, count=60_000_000), "do not match the count"),
    "long.sog": (
        lambda: write.zipped(sog_and({"sh0.webp": bytes(9 << 20)}), zipfile.ZIP_DEFLATED),
        "too many",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_false_size_is_refused_before_allocating(name):
    contents, cause = OVERSIZED[name]
    path = saved(name, contents())
    read_capture(sample("2.sog"))  # imports are no part of it
    with peak_under(7 << 20):
        assert cause in refusal(path)


def test_reading_and_writing_hold_no_second_copy(monkeypatch):
    monkeypatch.setattr(decoding, "SLICE", 1000)
    columns = write.inria_columns(random_scene(20_000, degree=3))
    columns["x"][5] = np.nan
    path, size = saved("a.ply", write.ply({"vertex": columns})), 20_000 * 62 * 4
    with peak_under(1.25 * size), Path("b.ply").open("wb") as file:
        write_ply(read_capture(path), file)


def damaged(data, chance):
    start = chance.randrange(min(len(data), chance.choice([40, 900, 10**6])))
    start = chance.choice([start, start, len(data) - 1 - start])
    noise = chance.choice([chance.randbytes(chance.choice([1, 4])), b"\xff\xff", b"\0", b"9", b" "])
    return chance.choice([data[:start], *[data[:start] + noise + data[start + len(noise) :]] * 4])


def mesh(encoding):
    vertex = write.named("xyzrgb", np.eye(6)) | {"seen_by": [[1, 2]] * 6}
    return lambda _: write.ply({"face": FACES, "vertex": vertex}, encoding)


MUTATED = {name: encode for name, (encode, _) in FORMATS.items()} | {
    "unzipped.spz": lambda scene: gzip.decompress(write.spz(scene, 3)),
    "deflated.sog": lambda scene: write.zipped(write.sog_files(scene), zipfile.ZIP_DEFLATED),
    **{f"{encoding}.ply": mesh(encoding) for encoding in ENCODINGS},
}


@pytest.mark.parametrize("name", MUTATED)
def test_a_damaged_file_gives_finite_numbers_or_a_refusal(name):
    whole, chance, refused = MUTATED[name](random_scene(9, degree=1)), random.Random(name), 0
    for _ in range(CASES):
        if isinstance(whole, dict):
            inner = chance.choice([*whole, *["meta.json"] * 5])
            path = saved(name, whole | {inner: damaged(whole[inner], chance)})
        else:
            path = saved(name, damaged(whole, chance))
        assert kind_of(path) in ("capture", "cloud")
        assert files_of(path)[0].is_relative_to(path)
        try:
            position = read_capture(path).position
        except InputError:
            refused += bool(refusal(path))
        else:
            assert np.isfinite(position).all()
    assert refused


@pytest.mark.parametrize("name", ["inria.ply", "compressed.ply", "2.spz", "4.spz", "2.sog"])
def test_a_file_cut_anywhere_is_refused(name):
    whole = sample(name, random_scene(9, degree=1)).read_bytes()
    for size in np.linspace(1, len(whole) - 1, 40, dtype=int):
        refusal(saved(name, whole[:size]))


REAL = {
    "fourth_st.spz": (131_199, 3, (-0.125, -0.156, -0.079), (0.125, 0.138, 0.079)),
    "plant.splat": (113_648, 0, (-0.259, -0.5, -0.305), (0.259, 0.5, 0.305)),
    "guitar.compressed.ply": (90_854, 0, (-0.655, -4.292, -0.528), (0.822, 0.086, 0.925)),
    "angel.compressed.ply": (71_377, 0, (-0.806, -1.668, -0.702), (0.787, 2.102, 0.642)),
    "angel.sog": (71_359, 0, (-0.787, -2.102, -0.702), (0.806, 1.668, 0.642)),
    "playbot": (125_000, 2, (-1.028, -1.082, -1.035), (1.031, 0.046, 1.037)),
    "fruit_drops_minimal.ply": (4721, 3, (0.486, -0.012, -2.249), (1.002, 0.25, -2.02)),
    "train-1000.ply": (1000, 3, (-13.021, -3.922, -3.822), (10.293, 1.968, 13.822)),
    "tiny/minimal-v2.spz": (4, 0, (-1, 0, -1), (0, 0, 0)),
    "tiny/minimal-v3.spz": (4, 0, (-1, 0, 0), (0, 0, 1)),
}


def real(name):
    return read_capture(real_input(f"scenes/{name}"))


@pytest.mark.parametrize("name", REAL)
def test_a_real_capture(name):
    got, (count, degree, low, high) = real(name), REAL[name]
    assert (len(got), got.degree, got.dropped) == (count, degree, 0)
    assert gap(got.position.min(1), low) < 0.0006
    assert gap(got.position.max(1), high) < 0.0006


def test_real_spz_versions_3_and_4_agree():
    assert np.array_equal(real("tiny/minimal-v4.spz").planes, real("tiny/minimal-v3.spz").planes)


@pytest.mark.parametrize(
    ("name", "count", "normals"),
    [
        ("livingroom_fragment", 5028, True),
        ("scan_ascii", 36, True),
        ("mesh_rgba_ascii", 114, False),
    ],
)
def test_a_real_cloud(name, count, normals):
    got = real(f"points/{name}.ply")
    assert (got.color.shape, got.normal is not None) == ((3, count), normals)


@pytest.mark.parametrize("name", ["train-1000.ply", "fruit_drops_minimal.ply"])
def test_a_real_ply_is_written_again_as_it_was(name):
    assert written(real(name)) == real_input(f"scenes/{name}").read_bytes()


def test_three_points_of_the_train_agree_in_three_formats():
    ply, splat, spz = (real(f"tiny/train-3-points.{suffix}") for suffix in ("ply", "splat", "spz"))
    assert np.array_equal(splat.position, ply.position)
    assert gap(splat.log_scale, ply.log_scale) < 1e-5
    assert degrees_between(turns(splat.rotation.T), turns(ply.rotation.T)).max() < 1.8
    assert gap(expit(splat.logit), expit(ply.logit)) < 1 / 255
    assert gap(splat.harmonics[0], ply.harmonics[0]) < 1 / 255 / C0

    # SPZ negates y and z, and so each harmonic that is odd in the two together.
    signs = np.array([1, -1, -1, 1, -1, 1, 1, -1, 1, -1, 1, -1, -1, 1, -1, 1])[:, None, None]
    assert gap(spz.position.T * [1, -1, -1], ply.position.T) <= 0.5 / 4096
    assert gap(spz.log_scale, ply.log_scale) <= 0.5 / 16
    turned = turns(spz.rotation.T * [1, 1, -1, -1])
    assert degrees_between(turned, turns(ply.rotation.T)).max() < 0.3
    assert gap(expit(spz.logit), expit(ply.logit)) <= 0.5 / 255
    errors = np.abs(spz.harmonics * signs - ply.harmonics).max((1, 2))
    half_steps = [0.5 / 255 / 0.15, *[4.5 / 128] * 3, *[8.5 / 128] * 12]
    assert (errors <= half_steps).all()
    assert (np.abs(spz.harmonics - ply.harmonics).max((1, 2)) > half_steps).any()


def test_the_angel_agrees_in_two_formats():
    sog, ply = real("angel.sog"), real("angel.compressed.ply")
    some = np.s_[::40]
    distance, twin = KDTree(ply.position.T * [-1, -1, 1]).query(sog.position.T[some])
    turned = Rotation.from_euler("z", 180, degrees=True) * turns(ply.rotation.T[twin])
    errors = [
        (distance, 0.002),
        (degrees_between(turned, turns(sog.rotation.T[some])), 1.5),
        (sog.log_scale[:, some] - ply.log_scale[:, twin], 0.05),
        (expit(sog.logit[some]) - expit(ply.logit[twin]), 0.004),
        (sog.harmonics[..., some] - ply.harmonics[..., twin], 0.01),
    ]
    for error, most in errors:
        assert np.quantile(np.abs(error), 0.99) < most
