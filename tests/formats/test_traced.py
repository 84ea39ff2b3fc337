"""Writing and reading traced files."""

from pathlib import Path

import numpy as np
import pytest
from support.helpers import (
    BARE,
    DISPARITY,
    PHOTO,
    ROOT,
    noise_picture,
    save_picture,
    write_score,
)

import lightstudio
from lightstudio import InputError
from lightstudio.formats import traced


def test_a_traced_file_is_the_ply_its_header_describes(cli):
    assert cli("trace", PHOTO, "--depth", DISPARITY, "--points", 500)[0] == 0
    header, body = Path("motorcycle.ply").read_bytes().split(b"end_header\n")
    lines = [line.split() for line in header.decode("ascii").splitlines()]
    assert lines[:2] == [["ply"], ["format", "binary_little_endian", "1.0"]]
    assert ["element", "vertex", "500"] in lines
    comments = {line[1]: line[2] for line in lines if line[0] == "comment"}
    expected = {"lightstudio": "2", "aspect": "1.482", "fov": "42.0", "density": "detail"}
    assert expected.items() <= comments.items()
    kinds = {"float": "<f4", "uchar": "u1", "short": "<i2"}
    records = np.frombuffer(body, [(w[2], kinds[w[1]]) for w in lines if w[0] == "property"])
    points = lightstudio.trace(PHOTO, depth=DISPARITY, points=500)
    columns = np.column_stack(
        [points.position, points.normal, points.color, points.uv, points.weight]
    )
    for name, column in zip(
        ["x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "u", "v", "weight"],
        columns.T,
        strict=True,
    ):
        assert np.array_equal(records[name], column)


@pytest.mark.parametrize("draft", [False, True])
def test_a_traced_file_renders_the_same_bytes_as_its_picture(cli, device, draft):
    where = device.name.split()[0]
    assert cli("trace", noise_picture(), "--device", where)[0] == 0
    from_picture, from_file = (
        lightstudio.load(name, size="320x180", device=where, draft=draft).frame(50)
        for name in ("noise.png", "noise.ply")
    )
    assert from_file.any()
    assert np.array_equal(from_picture, from_file)


def card():
    pixels = np.full((120, 160, 3), 240, np.uint8)
    pixels[40:80, 50:110] = 30, 60, 90
    return save_picture("card.png", pixels)


def test_it_keeps_the_pictures_own_colours_for_other_styles_and_programs(cli):
    points = lightstudio.trace(card(), points=20_000)
    assert (points.color[np.abs(points.uv - 0.5).max(axis=1) < 0.14] == [30, 60, 90]).all()
    lightstudio.save_points(points, "card.ply")
    score = write_score("[[shot]]\nsource = 'card.ply'\nlook.style = 'photo'")
    assert np.abs(lightstudio.load(score, size="160x120").frame(0)[60, 80] - [30, 60, 90]).max() < 3


@pytest.mark.parametrize(
    ("key", "value"), [("backdrop", "keep"), ("backdrop", "drop"), ("relief", 2)]
)
def test_an_option_is_the_shots_key(cli, key, value):
    assert cli("trace", card(), f"--{key}", value, "--points", 9000)[0] == 0
    shot = "source = 'card.png'\nartwork = false\npoints = 9000\n"
    from_file, with_key, without = (
        lightstudio.load(write_score(f"[[shot]]\n{one}"), size="160x90").frame(9)
        for one in ("source = 'card.ply'", f"{shot}{key} = {value!r}", shot)
    )
    assert np.array_equal(from_file, with_key)
    assert not np.array_equal(from_file, without)


@pytest.mark.parametrize("wrong", [{"backdrop": "none"}, {"relief": 3}, {"relief": np.nan}])
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        lightstudio.trace(card(), **wrong)


def test_a_larger_traced_file_gives_its_prefix_with_a_note(cli):
    assert cli("trace", noise_picture(), "--points", 600_100)[0] == 0
    write_score(f"[[shot]]\n{BARE}source = 'noise.png'\npoints = 600_000")
    status, printed = cli("still", "noise.ply", "--at", 4, "--size", "160x90", "-o", "a.png")
    assert status == 0
    assert "first 600,000 are used: raise max_points" in printed
    assert cli("still", "film.toml", "--at", 4, "--size", "160x90", "-o", "b.png")[0] == 0
    assert cli("diff", "a.png", "b.png")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"lightstudio 2", b"lightstudio 3", "upgrade"),
        (b"lightstudio 2", b"lightstudio 1", "header"),
        (b"comment lightstudio", b"comment other", "not a traced file"),
        (b"vertex 9", b"vertex 99999999999", "ends before"),
        (b"fov 42.0", b"fov nan", "header"),
        (b"float x", b"double x", "header"),
        (b"end_header\n", b"end_header\n\xff\xff\xff\xff", "numbers are damaged"),
    ],
)
def test_a_bad_traced_file_says_why(old, new, words):
    whole = traced.encode(lightstudio.trace(noise_picture(), points=9))
    Path("bad.ply").write_bytes(whole.replace(old, new))
    with pytest.raises(InputError, match=f"^bad.ply: .*{words}"):
        traced.read(Path("bad.ply"), 100)


def test_a_stored_file_of_format_1_opens_whole():
    points, count = traced.read(ROOT / "tests" / "stored" / "format-1.ply", 1000)
    assert (count, points.viewpoint.aspect, points.viewpoint.density) == (64, 1.5, "detail")
    columns = (
        points.position,
        points.normal,
        points.color,
        points.uv,
        points.weight,
        points.emphasis,
    )
    expected = "0.0898 0.0129 0.2723 -0.0168 0.2039 0.9789 248 238 227 0.5334 0.4928 0.2053 0.614"
    assert np.column_stack(columns)[-1] == pytest.approx(np.float64(expected.split()), abs=1e-4)
