"""L1, SSIM and the fitting of exposures."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d
from support.training import loss_of

from lightstudio.native import abi

WINDOW = np.array([7, 15, 20, 15, 7]) / 64
BACKGROUND = 0.9, 0.1, 0.5


def blurred(planes):
    for axis in 1, 2:
        planes = correlate1d(planes, WINDOW, axis, mode="constant")
    return planes


def oracle(image, texels, share):
    alpha, behind = texels[..., 3], np.reshape(BACKGROUND, (3, 1, 1))
    counts = alpha != abi.IGNORED
    x = counts * (image[:3] + image[3] * behind)
    y = counts * (np.moveaxis(texels[..., :3], 2, 0) / 255 + (1 - alpha / abi.OPAQUE) * behind)
    mx, my = blurred(x), blurred(y)
    covariance, variances = blurred(x * y) - mx * my, blurred(x * x + y * y) - mx * mx - my * my
    ssim = (2 * mx * my + 1e-4) / (mx * mx + my * my + 1e-4)
    ssim *= (2 * covariance + 9e-4) / (variances + 9e-4)
    return np.sum((1 - share) * np.abs(x - y) + share * (1 - ssim)) / 3


def pair(width, height):
    chance = np.random.default_rng(width)
    texels = (blurred(chance.random((4, height, width))) * 254).astype(np.uint8)
    texels = np.moveaxis(texels, 0, 2).copy()
    texels[: height // 2, :, 3] = abi.OPAQUE
    texels[5:9, 2:11] = 0, 0, 0, abi.IGNORED
    image = np.moveaxis(texels, 2, 0) / 255 + chance.normal(0, 0.04, (4, height, width))
    image[3] = 1 - image[3]
    return np.float32(image).astype(float), texels


@pytest.mark.parametrize("share", [0.2, 1])
@pytest.mark.parametrize("size", [(67, 41), (3, 2)], ids=str)
def test_the_gradient_matches_finite_differences(device, size, share):
    (image, texels), chance = pair(*size), np.random.default_rng(0)
    found = loss_of(device, image, texels, BACKGROUND, share)[0]
    corners = [(0, 0, 0), (2, size[1] - 1, size[0] - 1), (1, 6 % size[1], 2)]
    places = corners + [tuple(chance.integers(0, (3, *size[::-1]))) for _ in range(60)]
    at_rest, wanted = oracle(image, texels, share), []
    for place in places:
        moved = image.copy()
        moved[place] += 1e-7
        wanted.append((oracle(moved, texels, share) - at_rest) / 1e-7)
    assert np.linalg.norm(
        [found[place] for place in places] - np.array(wanted)
    ) < 1e-3 * np.linalg.norm(wanted)
    assert not found[:, 5:9, 2:11].any()


def test_the_bits_are_the_same_on_a_gpu(cpu, cuda):
    own, wanted = (loss_of(one, *pair(333, 187), BACKGROUND, rate=0.5) for one in (cuda, cpu))
    assert [part.tobytes() for part in own] == [part.tobytes() for part in wanted]


def test_the_squared_error_is_summed(device):
    texels = np.full((50, 70, 4), (51, 102, 153, abi.OPAQUE))
    totals = loss_of(device, np.zeros((4, 50, 70)), texels)[1]
    assert totals[-1] / abi.LOSS_STEPS == pytest.approx(3500 * (0.04 + 0.16 + 0.36), rel=1e-4)
    assert not totals[:-1].any()


def test_gains_undo_each_photos_exposure_and_average_to_nothing(device):
    image, gains = np.zeros((4, 20, 30)), np.zeros(12, np.int64)
    image[:3] = 0.5
    wanted = np.array([[0.2, 0.1, 0], [-0.15, 0, 0.1], [-0.05, -0.1, -0.1]])
    for step in range(60):
        texels = np.full((20, 30, 4), (*np.rint(127.5 / (1 + wanted[step % 3])), abi.OPAQUE))
        gains = loss_of(device, image, texels, gains=gains, photo=step % 3, rate=0.5)[2]
    each, totals = gains[:9].reshape(3, 3), gains[9:]
    assert np.array_equal(each.sum(axis=0), totals)
    assert (each - totals / 3) / abi.EXPOSURE_STEPS == pytest.approx(wanted, abs=0.01)
