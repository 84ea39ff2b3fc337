"""Compares a trained capture with photos, as any viewer would draw it: with no fitted exposure."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core import exact
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.gaussians.rasteriser import rasterise
from lightstudio.train.views import QUARTER_TURNS, TrainingView

SHEET_SIDE = 640


class Comparison(NamedTuple):
    name: str
    psnr: float
    photo: Image.Image  # upright and reduced, as is the next
    render: Image.Image


def psnr_of(mean_squared_error: float) -> float:
    return -10 * exact.log2(max(mean_squared_error, 1e-10)) / exact.log2(10)


def compare(
    device: Device,
    gaussians: abi.Gaussians,
    view: TrainingView,
    near: float,
    texels: NDArray[np.uint32],
    up: tuple[int, int],
) -> Comparison:
    """Both are over black, and are rounded to 8 bits. Ignored pixels do not count."""
    image = device.empty((4, *texels.shape), np.float32)
    project = abi.ProjectArgs(gaussians=gaussians, camera=view.pinhole(near))
    rasterise(device, project, abi.BlendArgs(image=image))
    render = np.moveaxis(
        np.rint(device.download(image)[:3].clip(0, 1) * 255).astype(np.uint8), 0, 2
    )
    photo = texels[..., None].view(np.uint8)
    errors = (render.astype(np.int32) - photo[..., :3])[photo[..., 3] != abi.IGNORED]
    mean = int((errors * errors).sum(dtype=np.int64)) / (255 * 255 * errors.size)

    def small(pixels: NDArray[np.uint8]) -> Image.Image:
        picture = Image.fromarray(np.rot90(pixels[..., :3], QUARTER_TURNS[up]))
        picture.thumbnail((SHEET_SIDE, SHEET_SIDE), Image.Resampling.BICUBIC)
        return picture

    return Comparison(view.name, psnr_of(mean), small(photo), small(render))
