"""The floor that an object can stand on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import standing_scenes as scenes
from support.captures import blobs, jumble, picture_of

from lightstudio.sources.capture.floor import Floor
from lightstudio.sources.capture.subject import find_subject_frame

BESIDE = "camera = { position = [0, -4, 1.5], target = [0, 0, 0], up = '+z', fov = 55 }\n"


def covariances(gaussians):
    turns = Rotation.from_quat(gaussians.rotation.T, scalar_first=True).as_matrix()
    shapes = turns * np.exp(gaussians.log_scale.T)[:, None]
    return shapes @ shapes.swapaxes(1, 2)


def post():
    places = np.random.default_rng(0).uniform((-0.2, -0.2, 0), (0.2, 0.2, 2), (6000, 3))
    return blobs(places, (1, 0, 0), 0.02)


def test_a_mirror_reflects_each_gaussians_place_and_shape():
    capture, up = jumble(300, 1), np.array([2, -6, 3]) / 7
    frame = find_subject_frame(capture, tuple(up))
    both = Floor("mirror", (0, 0, 0), False).under(capture, frame)
    image = both.only(np.arange(len(both)) >= 300)
    assert np.array_equal(both.planes[:, :300], capture.planes)
    foot = frame.point_to_capture((0, frame.outline[1].min(), 0))
    mirror = np.eye(3) - 2 * np.outer(up, up)
    gaps = np.linalg.norm(
        ((image.position.T - foot) @ mirror + foot)[:, None] - capture.position.T, axis=2
    )
    assert len(image) > 30
    assert gaps.min(axis=1).max() < 1e-4
    wanted = mirror @ covariances(capture)[gaps.argmin(axis=1)] @ mirror
    assert covariances(image) == pytest.approx(wanted, abs=1e-4)


def test_a_reflection_is_dimmer_than_its_object_and_fades_within_the_frame(cpu):
    red = picture_of(cpu, post(), "floor = 'mirror'\ncamera.up = '+z'", "size = '64x128'")[:, 32, 0]
    foot = np.flatnonzero(red > 200)[-1]
    assert 60 < red[foot + 3] < 140
    assert (np.diff(red[foot + 3 :]) <= 2).all()
    assert red[-1] < 12


@pytest.mark.parametrize(("background", "far"), [("#fff", 255), ("#000", 0)])
def test_a_shadow_is_darkest_at_the_foot_on_any_background(cpu, background, far):
    film = f"size = '256x256'\nbackground = '{background}'"
    row = picture_of(cpu, post(), BESIDE + "floor = 'shadow'\nlook.style = 'photo'", film)[
        128, 128:
    ]
    floor = row[np.flatnonzero(row[:, 0] - row[:, 1] < 3), 1]
    assert floor[:5].min() < floor[5:].max() - 10
    assert floor[-1] == far


def test_a_shadow_lies_flat_whichever_way_is_up():
    for turn in scenes.AXIS_TURNS[::3]:
        up, capture = turn.apply((0, 0, 1)), scenes.turned(post(), turn)
        both = Floor("shadow", (1, 1, 1), False).under(
            capture, find_subject_frame(capture, tuple(up))
        )
        floor = replace(both, planes=both.planes[:, len(capture) :])
        assert np.abs(up @ floor.position).max() < 0.06
        assert (up @ covariances(floor) @ up).max() < 1e-6
