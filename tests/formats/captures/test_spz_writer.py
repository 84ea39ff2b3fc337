"""The SPZ files that lightstudio writes, as it and other programs read them."""

import gzip
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from support import capture_writers as write
from support.capture_samples import covariances, gap, refusal, written

from lightstudio import InputError
from lightstudio.core.exact_arrays import uniform
from lightstudio.formats.captures import spz_writer
from lightstudio.formats.captures.formats import camera_in, read_capture
from lightstudio.formats.captures.gaussians import Gaussians, UpHint
from lightstudio.train import pruning

PATH = Path("a.spz")


def capture(count=500, degree=3, **changes):
    planes = Gaussians.planes_for(count, degree)
    planes[:] = uniform(1, planes.size).reshape(planes.shape) * 1.8 - 0.9
    planes[3:6] -= 4
    planes[14:] /= 2  # so that they are within 1 however they are turned
    return Gaussians(planes, **changes)


def round_trip(gaussians):
    with PATH.open("wb") as file:
        spz_writer.write_spz(gaussians, file, PATH)
    return read_capture(PATH)


def as_others_read_it():
    return read_capture(write.saved("b.spz", gzip.compress(gzip.decompress(PATH.read_bytes()), 1)))


@pytest.mark.parametrize("degree", range(4))
def test_every_value_comes_back_within_half_a_step(degree, monkeypatch, caplog):
    monkeypatch.setattr(spz_writer, "_BLOCK", 300)
    given = capture(degree=degree, antialiased=degree == 1, up_hint=UpHint((0, -1, 0), False))
    given.log_scale[:] = np.rint(given.log_scale * 16) / 16
    given.logit[:2] = np.inf, -np.inf
    before, read = given.planes.copy(), round_trip(given)
    assert np.array_equal(given.planes, before)
    assert (read.file_format, read.antialiased) == ("SPZ version 2", degree == 1)
    assert read.up_hint == given.up_hint
    assert gap(read.position, given.position) <= 2**-13
    assert gap(expit(read.logit), expit(given.logit)) < 0.00197
    assert gap(read.harmonics[0], given.harmonics[0]) < 0.0131
    assert (abs(read.harmonics[1:] - given.harmonics[1:]) <= 1 / 256).all()
    a, b = (covariances(one.log_scale.T, one.rotation.T) for one in (given, read))
    assert (abs(a - b).max((1, 2)) < np.radians(1) * np.exp(2 * given.log_scale.max(0))).all()
    assert not caplog.text


@pytest.mark.parametrize("up", [*np.eye(3), *-np.eye(3), (0, -0.8, 0.6)])
def test_other_programs_see_y_up_and_lightstudio_the_captures_own_axes(up):
    given = capture(50, up_hint=UpHint(tuple(map(float, up)), stated=True))
    read = round_trip(given)
    assert read.up_hint == given.up_hint
    assert gap(read.position, given.position) <= 2**-13
    assert gap(read.harmonics[1:], given.harmonics[1:]) < 0.012
    stored = as_others_read_it()
    assert gap(stored.position[1], np.trunc(np.multiply(up, 1.5)) @ given.position) <= 2**-13
    assert np.linalg.det(stored.position[:, :3]) * np.linalg.det(given.position[:, :3]) > 0
    # Some readers refuse any bytes after the attributes.
    assert len(gzip.decompress(PATH.read_bytes())) == 16 + 50 * 64


def test_a_stored_camera_is_kept():
    lens = {"intrinsic": np.float32([50, 0, 32, 0, 50, 24, 0, 0, 1])}
    lens["image_size"] = np.uint32([64, 48])
    elements = {"vertex": write.inria_columns(write.random_scene(9))}
    elements |= {name: {name: values} for name, values in lens.items()}
    given = read_capture(write.saved("a.ply", write.ply(elements)))
    assert round_trip(given).camera.view == camera_in(PATH) == given.camera.view
    assert camera_in(write.saved("b.ply", written(read_capture(PATH)))) == given.camera.view
    write.saved(PATH, PATH.read_bytes().replace(b"Transform: 1.0", b"Transform: nan"))
    assert "no valid transform" in refusal(PATH)


@pytest.mark.parametrize(("size", "step"), [(0.01, 2**-16), (1e4, 2**-9)])
def test_the_fixed_point_suits_the_captures_size(size, step):
    given = capture(degree=0)
    given.position[:] *= size
    given.log_scale[:] += np.log(size)
    assert gap(round_trip(given).position, given.position) <= step / 2


def test_map_coordinates_keep_their_precision():
    given = capture(degree=0)
    given = replace(given, precise=given.position + np.array([[4e5], [5e6], [-9e7]]))
    assert gap(round_trip(given).position, given.position) <= 2**-13
    assert abs(as_others_read_it().position).max() < 1


def test_strays_are_brought_nearer_and_do_not_wrap(caplog):
    given = capture(degree=0)
    given.position[:, 0], given.log_scale[:, 0] = (3e7, -4e7, 0), 10
    read = round_trip(given)
    assert gap(read.position[:, 1:], given.position[:, 1:]) <= 2**-10
    assert gap(read.position[:, 0], [12288, -16384, 0]) < 0.01
    assert gap(read.log_scale[:, 0], 10 + np.log(16384 / 4e7)) < 1 / 32
    assert "1 of its Gaussians lay beyond" in caplog.text


def test_what_spz_cannot_hold_is_reported(caplog):
    given = capture(degree=1)
    given.position[:] *= 1e6
    given.harmonics[1, :, :100] = 5
    assert gap(round_trip(given).position, given.position) <= 1 / 16
    assert "rounds its positions to 0.12" in caplog.text
    assert "20% of its Gaussians have colours beyond" in caplog.text
    assert (read_capture(PATH).harmonics[1, :, :100] == 127 / 128).all()
    given.position[:] *= 100
    with pytest.raises(InputError, match="cannot hold: write a PLY"):
        round_trip(given)


def test_the_bytes_are_the_same_everywhere():
    round_trip(capture(up_hint=UpHint((0.0, 0.0, 1.0), stated=True)))
    assert hashlib.sha256(PATH.read_bytes()).hexdigest()[:16] == "0d73152ac5b63301"


def test_prune_keeps_the_same_gaussians_in_either_format(cli, monkeypatch):
    monkeypatch.setattr(pruning, "SIZE", (32, 32))
    monkeypatch.setattr(pruning, "VIEWS", 8)
    source = write.saved("in.ply", written(capture(60, 1)))
    for name in "a.ply", "A.SPZ":
        assert cli("prune", source, "--up", "+z", "-o", name, "--device", "cpu")[0] == 0
    exact, packed = read_capture(Path("a.ply")), read_capture(Path("A.SPZ"))
    assert (len(packed), packed.file_format, packed.up_hint) == (30, "SPZ version 2", exact.up_hint)
    assert gap(packed.position, exact.position) <= 2**-13
