"""Damaged, false and oversized capture files, and the memory that reading takes."""

import gzip
import os
import random
import tracemalloc
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import capture_writers as write
from support.capture_samples import (
    ENCODINGS,
    FACES,
    FORMATS,
    SCENE,
    cloud_columns,
    refusal,
    sample,
    sog_with,
    without,
)
from support.capture_writers import random_scene, saved

from lightstudio import InputError
from lightstudio.formats.captures import decoding
from lightstudio.formats.captures.formats import files_of, kind_of, read_capture
from lightstudio.formats.captures.inria import write_ply

CASES = int(os.environ.get("LIGHTSTUDIO_MUTATIONS", "25"))


@contextmanager
def peak_under(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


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
    "lod-meta.json": (lambda: b'{"lodLevels": 3}', "filenames: Field required"),
    "streamed": (lambda: {"lod-meta.json": b"{}"}, "lodLevels: Field required"),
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
    "deflated.zip": lambda s: write.zipped({"a.ply": write.inria_ply(s)}, zipfile.ZIP_DEFLATED),
    "nested.zip": lambda scene: write.zipped({"a.sog": write.zipped(write.sog_files(scene))}),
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
