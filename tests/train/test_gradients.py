"""The backward pass, against finite differences of the float64 oracle and against exact sums."""

from functools import cache

import numpy as np
import pytest
from support import capture_oracle
from support.training import Stages, random_gaussians, view_at

from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice

VIEW = view_at((0.9, -0.7, -1.8), (45, 37), 40)
BACKGROUND = 0.7, 0.2, 0.4
SHOWN = 7  # the rest of the batch is behind the camera
GROUPS = {
    "position": slice(0, 3),
    "scale": slice(3, 6),
    "rotation": slice(6, 10),
    "opacity": slice(10, 11),
    **{f"band {n}": slice(11 + 3 * n * n, 11 + 3 * (n + 1) ** 2) for n in range(4)},
}


def scene_of(kind):
    gaussians = random_gaussians(32, seed=len(kind))
    gaussians.position[:, SHOWN:] = 2 * np.array(VIEW.position)[:, None]
    if kind == "needles":
        gaussians.log_scale[:] = np.log([[0.9], [0.004], [0.01]])
    if kind == "beside the view":  # where the Jacobian is clamped
        aside = np.array(VIEW.axes[0]) * 1.9, np.array(VIEW.axes[1]) * -1.6
        gaussians.position[:, :4] = 0.1 * gaussians.position[:, :4] + np.transpose(aside * 2)
        gaussians.log_scale[:, :4] = 0.3 * gaussians.log_scale[:, :4] - 0.1
    if kind == "clamped colours":
        gaussians.harmonics[0, 1, :3] = -9
    return gaussians


def pixel_weights(size, seed=0):
    return np.random.default_rng(seed).uniform(-0.3, 0.6, (3, size[1], size[0]))


@cache
def finite_differences(kind):
    planes, lens = scene_of(kind).planes[:, :SHOWN].astype(float), VIEW.lens
    weights = np.moveaxis(pixel_weights(lens.size), 0, 2)

    def loss(plane, index, step):
        moved = planes.copy()
        moved[plane, index] += step
        camera = VIEW.position, VIEW.axes, (lens.fx, lens.fy), lens.size
        rgba = capture_oracle.render(Gaussians(moved), *camera, centre=(lens.cx, lens.cy))[0]
        return np.sum(weights * (rgba[..., :3] + (1 - rgba[..., 3:]) * BACKGROUND))

    at_rest = loss(0, 0, 0)
    slopes = [(loss(*at, 1e-8) - at_rest) / 1e-8 for at in np.ndindex(planes.shape)]
    return np.reshape(slopes, planes.shape)


@pytest.mark.parametrize("kind", ["blobs", "needles", "beside the view", "clamped colours"])
def test_every_parameter_matches_finite_differences(device, kind):
    stages = Stages(device, scene_of(kind), VIEW)
    stages.backward(pixel_weights(VIEW.lens.size), BACKGROUND)
    found, wanted = stages.gradient(), finite_differences(kind)
    assert not found[:, SHOWN:].any()
    assert np.abs(wanted[:11]).max(axis=0).min() > 0.1
    for name, rows in GROUPS.items():
        error = np.linalg.norm(found[rows, :SHOWN] - wanted[rows])
        assert error < 1e-3 * np.linalg.norm(wanted[rows]), name
    assert not device.download(stages.sums).any()


@pytest.mark.parametrize("degree", range(3))
def test_a_lower_degree_is_the_third_with_the_rest_at_zero(device, degree):
    gaussians, end, found = scene_of("blobs"), 11 + 3 * (degree + 1) ** 2, []
    gaussians.planes[end:] = 0
    for drawn in degree, 3:
        stages = Stages(device, gaussians, VIEW, drawn)
        stages.backward(pixel_weights(VIEW.lens.size))
        found.append(stages.gradient())
    assert np.array_equal(found[0][:end], found[1][:end])
    assert not found[0][end:].any()


def test_the_worst_case_does_not_overflow(device):
    """One bright Gaussian in a corner covers the largest image, and every term is at its bound."""
    side, gaussians = abi.TRAINING_SIDE, random_gaussians(32)
    view = view_at((0, 0, -1), (side, side), side)
    gaussians.position[:] = [[0], [0], [-2]]
    gaussians.position[:, 0] = view.unproject(*np.array([[0.0], [0.0], [1.0]]))[:, 0]
    gaussians.log_scale[:], gaussians.logit[:], gaussians.harmonics[:] = 4, 9, 0
    gaussians.harmonics[0] = 20
    stages = Stages(device, gaussians, view)
    sums = stages.backward(np.full((3, side, side), 1e30, np.float32))[0]
    term, first, second = (
        4 * abi.GRADIENT_STEPS - 1,
        sum(range(side)),
        sum(n * n for n in range(side)),
    )
    moments = [side * side, side * first, side * first, side * second, first * first, side * second]
    assert sums[:6].tolist() == [term * moment for moment in moments]
    assert sums[3] > 2**62
    assert stages.gradient()[3:6, 0].sum() > 0  # growing adds to the loss


def crowded(device):
    view = view_at((0.3, -0.2, -1.2), (333, 187), 200)
    gaussians = random_gaussians(6016, sizes=(0.002, 0.1))
    gaussians.logit[:] -= 2
    stages = Stages(device, gaussians, view)
    return stages.backward(9 * pixel_weights(view.lens.size), BACKGROUND), stages.gradient()


@pytest.mark.parametrize(
    "other", ["portable", "AVX2", pytest.param("cuda", marks=pytest.mark.cuda)]
)
def test_the_sums_and_the_gradient_have_the_same_bits_everywhere(request, cpu, other):
    device = request.getfixturevalue("cuda") if other == "cuda" else CpuDevice(3, other)
    for own, wanted in zip(crowded(device), crowded(cpu), strict=True):
        assert own.tobytes() == wanted.tobytes()
        assert np.count_nonzero(own) > own.size / 2


def test_every_parameter_matches_gsplats_autograd(cuda):
    gsplat, torch = pytest.importorskip("gsplat"), pytest.importorskip("torch")
    view, gaussians = (
        view_at((0.9, -0.7, -1.8), (333, 187), 300),
        random_gaussians(2016, sizes=(0.005, 0.08)),
    )
    stages, lens, weights = Stages(cuda, gaussians, view), view.lens, pixel_weights((333, 187))
    stages.backward(weights, BACKGROUND)

    def tensor(values):
        return torch.tensor(np.float32(values), device="cuda")

    planes, pose = tensor(gaussians.planes).requires_grad_(), np.eye(4)
    pose[:3] = np.column_stack([view.axes, -np.dot(view.axes, view.position)])
    shapes = planes[:3].T, planes[6:10].T, planes[3:6].T.exp(), planes[10].sigmoid()
    cameras = tensor([pose]), tensor([[[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]])
    harmonics = planes[11:].T.reshape(-1, 16, 3)
    colour, alpha, _ = gsplat.rasterization(*shapes, harmonics, *cameras, *lens.size, sh_degree=3)
    (
        (colour + (1 - alpha) * tensor(BACKGROUND)) * tensor(np.moveaxis(weights, 0, 2))
    ).sum().backward()
    found, wanted = stages.gradient(), planes.grad.cpu().numpy()
    errors = {
        name: np.linalg.norm(found[rows] - wanted[rows]) / np.linalg.norm(wanted[rows])
        for name, rows in GROUPS.items()
    }
    assert max(errors.values()) < 1e-3, errors
