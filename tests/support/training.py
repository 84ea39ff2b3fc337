"""The trainer's stages on plain arrays."""

import numpy as np
from scipy.spatial.transform import Rotation

from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.datasets.dataset import Lens
from lightstudio.native import abi
from lightstudio.render.gaussians.rasteriser import StageBuffers, bin_count
from lightstudio.train.views import TrainingView

NEAR = 0.01


def view_at(position, size, focal, target=(0, 0, 0), name="view"):
    """With -y up."""
    forward = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross([0, 1, 0], forward) / np.linalg.norm(np.cross([0, 1, 0], forward))
    axes = tuple(tuple(axis.tolist()) for axis in (right, np.cross(forward, right), forward))
    lens = Lens(size, focal, focal * 1.05, size[0] * 0.52, size[1] * 0.47)
    return TrainingView(name, lens, tuple(map(float, position)), axes)


def random_gaussians(count, seed=0, sizes=(0.05, 0.5)):
    chance, gaussians = np.random.default_rng(seed), Gaussians(Gaussians.planes_for(count, 3))
    gaussians.position[:] = chance.uniform(-0.6, 0.6, (3, count))
    gaussians.log_scale[:] = chance.uniform(*np.log(sizes), (3, count))
    turns = Rotation.random(count, rng=chance).as_quat(scalar_first=True).T
    gaussians.rotation[:] = turns * chance.uniform(0.5, 2, count)
    gaussians.logit[:] = chance.uniform(-2, 2, count)
    gaussians.harmonics[:] = chance.normal(0, 0.25, (16, 3, count))
    gaussians.harmonics[0] *= 3
    return gaussians


class Stages:
    def __init__(self, device, gaussians, view, degree=3):
        """Draws the view."""
        self.device, count, size = device, len(gaussians), view.lens.size
        planes = np.zeros((abi.STATE_PLANES, count), np.float32)
        planes[: len(gaussians.planes)] = gaussians.planes
        self.state, self.buffers = (
            device.upload(planes),
            StageBuffers(device, count, bin_count(size)),
        )
        self.buffers.use_for(count, size)
        self.drawn = {"projection": self.buffers.projection, "bins": self.buffers.bins}
        self.image = device.empty((4, size[1], size[0]), np.float32)
        self.sums = device.zeros((count, abi.SUM_WORDS), np.uint64)
        self.project = abi.ProjectArgs(
            gaussians=abi.Gaussians(planes=self.state, count=count, degree=degree),
            camera=view.pinhole(NEAR),
            projection=self.buffers.projection,
        )
        device.run("project", self.project)
        device.run("bin", self.buffers.bin_args)
        device.run("blend", abi.BlendArgs(image=self.image, **self.drawn))

    def backward(self, by_pixel, background=(0, 0, 0)):
        """`by_pixel` has three planes. Gives the sums."""
        args = abi.BlendBackwardArgs(image=self.image, sums=self.sums, **self.drawn)
        args.gradient, args.background = self.device.upload(np.float32(by_pixel)), background
        self.device.run("blend_backward", args)
        return self.device.download(self.sums).view(np.int64)

    def update(self, **fields):
        args = abi.UpdateArgs(project=self.project, sums=self.sums, state=self.state, **fields)
        self.device.run("update", args)
        return self.device.download(self.state)

    def gradient(self):
        planes = self.device.zeros((abi.STATE_MOMENTUM, self.state.shape[1]), np.float32)
        self.update(gradient=planes)
        return self.device.download(planes)


def loss_of(device, image, texels, background=(0, 0, 0), ssim_share=0.2, gains=None, **fitting):
    """The gradient's planes, the totals and the gains. `texels` has four bytes for each pixel."""
    height, width = texels.shape[:2]
    photo = device.upload(np.uint8(texels).view(np.uint32)[..., 0])
    gradient, totals = device.empty((3, height, width), np.float32), device.zeros(7, np.int64)
    gains = device.upload(np.zeros(6, np.int64) if gains is None else np.array(gains))
    args = abi.LossArgs(image=device.upload(np.float32(image)), gradient=gradient, totals=totals)
    args.photo = abi.Photo(texels=photo, width=width, height=height)
    args.background, args.ssim_share = background, ssim_share
    args.exposures = abi.Exposures(gains=gains, photos=gains.shape[0] // 3 - 1, **fitting)
    device.run("loss", args)
    return tuple(map(device.download, (gradient, totals, gains)))
