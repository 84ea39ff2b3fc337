"""Undistorting and reducing photos, and the cameras that go with them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.training import view_at

from lightstudio import InputError
from lightstudio.formats.datasets.dataset import Lens, PhotoPixels, PosedPhoto
from lightstudio.native import abi
from lightstudio.train.photos import reduced, texels_of, undistorted
from lightstudio.train.views import QUARTER_TURNS, TrainingView

LENS = Lens((160, 120), 130, 135, 82, 57)
LENSES = {
    "pincushion": replace(LENS, radial=(0.15, 0.02, 0, 0, 0, 0)),
    "barrel": replace(LENS, radial=(-0.2, 0.05, 0, 0, 0, 0), tangential=(0.01, -0.02)),
    "rational": replace(LENS, radial=(0.4, -0.1, 0.05, 0.2, 0.1, -0.03), tangential=(-0.01, 0.005)),
}


def view_of(lens, side=160):
    axes = view_at((0, 0, -1), lens.size, 1).axes
    return TrainingView.of(
        PosedPhoto("a", Path("a.jpg"), None, lens, (0, 0, 0), axes), side, (0, 0, 0)
    )


def pattern(rays):
    x, y = rays.T
    return 127 + 110 * np.transpose([np.sin(19 * x), np.sin(23 * y), np.sin(11 * (x + y))])


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_an_undistorted_photo_is_what_a_pinhole_sees(device, lens):
    colmap = pytest.importorskip("pycolmap")
    numbers = [
        lens.fx,
        lens.fy,
        lens.cx,
        lens.cy,
        *lens.radial[:2],
        *lens.tangential,
        *lens.radial[2:],
    ]
    camera = colmap.Camera(model="FULL_OPENCV", width=160, height=120, params=numbers)
    centres = np.stack(np.meshgrid(np.arange(160), np.arange(120)), 2).reshape(-1, 2) + 0.5
    rgb = np.rint(pattern(camera.cam_from_img(centres))).astype(np.uint8).reshape(120, 160, 3)
    texels, pinhole = (
        texels_of(PhotoPixels(rgb, None, None, (0, -1)), lens.size),
        view_of(lens).lens,
    )
    found = device.download(undistorted(device, device.upload(texels), lens, pinhole))
    found = found[..., None].view(np.uint8)
    wanted = pattern((centres - (pinhole.cx, pinhole.cy)) / (pinhole.fx, pinhole.fy))
    assert (found[..., 3] == abi.OPAQUE).all()
    assert np.abs(found[..., :3] - wanted.reshape(120, 160, 3))[2:-2, 2:-2].max() < 1.5
    if pinhole.fx > lens.fx:  # it crops no more than it must
        wider = replace(pinhole, fx=pinhole.fx * 0.99, fy=pinhole.fy * 0.99)
        assert (
            device.download(undistorted(device, device.upload(texels), lens, wider)) >> 24
            == abi.IGNORED
        ).any()


def test_a_lens_that_cannot_be_straightened_is_refused():
    with pytest.raises(InputError, match=r"a\.jpg: its lens is too distorted"):
        view_of(replace(LENS, radial=(-40, 0, 0, 0, 0, 0)))


def test_a_reduced_photo_is_the_mean_and_ignores_what_any_part_did(device):
    texels = np.random.default_rng(0).integers(0, 255, (20, 31, 4), np.uint8)
    texels[4, 7] = 0, 0, 0, abi.IGNORED
    found = device.download(reduced(device, device.upload(texels.view(np.uint32)[..., 0]), 3))
    wanted = np.rint(texels[:18, :30].reshape(6, 3, 10, 3, 4).mean(axis=(1, 3)))
    wanted[1, 2] = 0, 0, 0, abi.IGNORED
    assert np.array_equal(found[..., None].view(np.uint8), wanted)


def test_colour_under_alpha_does_not_bleed():
    rgb, alpha = np.full((40, 40, 3), (0, 200, 0), np.uint8), np.zeros((40, 40), np.uint8)
    rgb[:, 21:], alpha[:, 21:] = (255, 0, 0), 255
    texels = texels_of(PhotoPixels(rgb, alpha, None, (0, -1)), (10, 10))[..., None].view(np.uint8)
    assert not texels[..., 1].any()
    assert np.abs(texels[..., 0] - texels[..., 3].astype(int)).max() <= 1


def test_a_smaller_view_sees_the_same_field():
    points = np.array([[0.2, -0.3], [0.1, 0.25], [1, 2]])
    small = view_of(LENS, 50)
    assert small.lens.size == (50, 38)
    assert np.allclose(small.project(points), view_of(LENS).project(points))


@pytest.mark.parametrize("up", QUARTER_TURNS, ids=str)
def test_an_upright_view_matches_the_turned_photo(up):
    view, photo = view_of(LENS), np.zeros((120, 160))
    column, row = 80 + 50 * up[0] + 7 * up[1], 60 + 50 * up[1] - 7 * up[0]
    photo[row, column] = 1
    point = view.unproject(
        np.array([(column + 0.5) / 160]), np.array([(row + 0.5) / 120]), np.ones(1)
    )
    turned, (u, v, _) = np.rot90(photo, QUARTER_TURNS[up]), view.upright(up).project(point)
    assert turned.shape[::-1] == view.upright(up).lens.size
    assert turned[int(v[0] * turned.shape[0]), int(u[0] * turned.shape[1])] == 1
    assert v[0] < 0.25
