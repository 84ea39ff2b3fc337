"""gsplat's MCMC strategy with its usual rates, on the very pixels that lightstudio trains on."""

import time

import gsplat
import numpy as np
import torch
from scipy.spatial import KDTree
from torch.nn import functional

from benchmarks.workload import FOLDER
from lightstudio.formats.captures.decoding import first_harmonic
from lightstudio.formats.datasets.dataset import Dataset
from lightstudio.native.device import Device
from lightstudio.train.photos import PhotoStore
from lightstudio.train.settings import DEFAULT_SIDE
from lightstudio.train.training import split
from lightstudio.train.views import TrainingView

STEPS, MOST_GAUSSIANS = 7000, 500_000


def _tensor(values) -> torch.Tensor:
    return torch.tensor(np.float32(values), device="cuda")


def _posed_pixels(device: Device, photos) -> list[tuple[torch.Tensor, ...]]:
    views, posed = [TrainingView.of(photo, DEFAULT_SIDE, (0, 0, 0)) for photo in photos], []
    with PhotoStore(device, FOLDER, 0) as store:
        store.read(photos, views, lambda: None)
        for index, view in enumerate(views):
            lens, pose = view.lens, np.eye(4)
            pose[:3] = np.column_stack([view.axes, -np.dot(view.axes, view.position)])
            intrinsics = [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]
            rgb = store.texels(index)[..., None].view(np.uint8)[..., :3]
            posed.append(
                (_tensor([pose]), _tensor([intrinsics]), _tensor([np.moveaxis(rgb, 2, 0)]) / 255)
            )
    return posed


def _dissimilarity(x: torch.Tensor, y: torch.Tensor, window: torch.Tensor) -> torch.Tensor:
    moments = torch.cat([x, y, x * x, y * y, x * y], dim=1)
    for taps in window, window.mT:
        moments = functional.conv2d(moments, taps, groups=15)
    mean_x, mean_y, xx, yy, xy = moments.split(3, dim=1)
    both, squares = mean_x * mean_y, mean_x.square() + mean_y.square()
    level, shape = (2 * both + 1e-4) / (squares + 1e-4), (2 * (xy - both) + 9e-4)
    return 1 - (level * shape / (xx + yy - squares + 9e-4)).mean()


def train(device: Device, dataset: Dataset, holdout: int) -> tuple[float, float, int]:
    """The seconds of its loop alone, the PSNR on the held-out photos, and its count."""
    photos, tests = split(dataset, holdout)
    places = np.array([photo.position for photo in photos])
    extent = 1.1 * float(np.linalg.norm(places - places.mean(axis=0), axis=1).max())
    photos, tests = _posed_pixels(device, photos), _posed_pixels(device, tests)
    count, chance = len(dataset.points), np.random.default_rng(0)
    spacing = np.sqrt(np.mean(KDTree(dataset.points).query(dataset.points, [2, 3, 4])[0] ** 2, 1))
    torch.manual_seed(0)
    values, optimisers = torch.nn.ParameterDict(), {}
    for name, first, rate in (
        ("means", dataset.points, 1.6e-4 * extent),
        ("scales", np.log(0.1 * spacing.clip(1e-6))[:, None] + np.zeros(3), 5e-3),
        ("quats", chance.random((count, 4)), 1e-3),
        ("opacities", np.zeros(count), 5e-2),
        ("sh0", first_harmonic(dataset.colours / 255)[:, None], 2.5e-3),
        ("shN", np.zeros((count, 15, 3)), 1.25e-4),
    ):
        values[name] = torch.nn.Parameter(_tensor(first).contiguous())
        optimisers[name] = torch.optim.Adam([values[name]], rate, eps=1e-15, fused=True)
    strategy = gsplat.MCMCStrategy(MOST_GAUSSIANS, 5e5 / extent**2, refine_stop_iter=STEPS * 5 // 6)
    state, taps = strategy.initialize_state(), np.exp(-(np.arange(-5, 6) ** 2) / 4.5)
    window = _tensor(np.tile(taps / taps.sum(), (15, 1, 1, 1)))

    def draw(pose, intrinsics, photo, degree):
        shapes = (
            values["means"],
            values["quats"],
            values["scales"].exp(),
            values["opacities"].sigmoid(),
        )
        harmonics, size = torch.cat([values["sh0"], values["shN"]], dim=1), photo.shape[:1:-1]
        image, _, info = gsplat.rasterization(
            *shapes, harmonics, pose, intrinsics, *size, sh_degree=degree, packed=False
        )
        return image.permute(0, 3, 1, 2), photo, info

    order = np.hstack([chance.permutation(len(photos)) for _ in range(STEPS // len(photos) + 1)])
    draw(*photos[0], 0)
    torch.cuda.synchronize()
    started = time.perf_counter()
    for step in range(STEPS):
        image, photo, info = draw(*photos[order[step]], min(step // 1000, 3))
        costs = values["opacities"].sigmoid().mean() + values["scales"].exp().mean() / extent
        errors = 0.8 * (image - photo).abs().mean() + 0.2 * _dissimilarity(image, photo, window)
        (errors + 0.01 * costs).backward()
        for optimiser in optimisers.values():
            optimiser.step()
            optimiser.zero_grad()
        (group,) = optimisers["means"].param_groups
        group["lr"] *= 0.01 ** (1 / STEPS)
        strategy.step_post_backward(values, optimisers, state, step, info, group["lr"])
    torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    with torch.no_grad():
        drawn = (draw(*test, 3) for test in tests)
        errors = [(image.clamp(0, 1) - photo).square().mean().item() for image, photo, _ in drawn]
    return seconds, float(np.mean(-10 * np.log10(errors))), len(values["means"])
