"""Other ways to draw the same splats. Each is checked to have drawn them."""

import ctypes
import importlib.util
import os
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.clock import device_time, stream_of, wall_time
from benchmarks.workload import FOLDER, RADIUS_PER_DEVIATION
from lightstudio.core.vectors import Size
from lightstudio.native.cuda import CudaDevice

PLAIN = Path(__file__).with_name("plain.cu")
PLAIN_UNIT = 1 << 30


def _require_drawn(sums: np.ndarray, splats: np.ndarray, size: Size) -> None:
    x, y = splats[:, :2].T
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    share = sums.sum(dtype=float) / PLAIN_UNIT / splats[inside, 4:].sum(dtype=float)
    if not 0.9 < share < 1.1:
        raise RuntimeError(f"the plain splatter drew {share:.0%} of the light")


def plain_on_gpu(device: CudaDevice, splats: np.ndarray, size: Size) -> float:
    import cupy

    kernel = cupy.RawKernel(PLAIN.read_text(), "splat_all")
    with stream_of(device):
        uploaded, sums = cupy.asarray(splats), cupy.empty(3 * size[0] * size[1], np.uint64)

        def draw() -> None:
            sums.data.memset_async(0, sums.nbytes)
            arguments = uploaded, *np.int32([len(splats), *size]), sums
            kernel((len(splats) // 256 + 1,), (256,), arguments)

        elapsed = device_time(device, draw, repeats=5)
        _require_drawn(sums.get(), splats, size)
    return elapsed


def plain_on_cpu(splats: np.ndarray, size: Size) -> float:
    library = FOLDER / "plain.so"
    flags = "-x", "c++", "-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC"
    subprocess.run([os.environ.get("CXX", "c++"), *flags, PLAIN, "-o", library], check=True)
    splat_all, sums = (
        ctypes.CDLL(str(library)).splat_all,
        np.empty(3 * size[0] * size[1], np.uint64),
    )

    def draw() -> None:
        sums.fill(0)
        splat_all(splats.ctypes, len(splats), *size, sums.ctypes)

    elapsed = wall_time(draw)
    _require_drawn(sums, splats, size)
    return elapsed


def has_gsplat() -> bool:
    return importlib.util.find_spec("gsplat") is not None


def gsplat_forward(device: CudaDevice, splats: np.ndarray, size: Size) -> float:
    """The faster of its two layouts, on round Gaussians that project to the same splats."""
    import gsplat
    import torch

    width, height = size
    focal, deviation, depth = height, splats[:, 2] / RADIUS_PER_DEVIATION, splats[:, 3:4]
    arrays = (
        np.hstack([(splats[:, :2] - (width / 2, height / 2)) * depth / focal, depth]),
        np.tile([1, 0, 0, 0], (len(splats), 1)),
        (deviation[:, None] * depth / focal).repeat(3, axis=1),
        # A wider point is fainter, as ours are, but not so faint that gsplat would skip it.
        (0.5 / deviation**2).clip(0.02, 0.9),
        splats[:, 4:],
        np.eye(4)[None],
        [[[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]],
    )
    with torch.no_grad(), torch.cuda.stream(torch.cuda.ExternalStream(device.stream)):
        tensors = [torch.tensor(np.float32(array), device="cuda").contiguous() for array in arrays]

        def draw(packed: bool):
            return gsplat.rasterization(*tensors, width, height, packed=packed)

        if (covered := float((draw(False)[1] > 0.1).float().mean())) < 0.2:
            raise RuntimeError(f"gsplat covered only {covered:.0%} of the frame")
        return min(device_time(device, lambda p=packed: draw(p), 30) for packed in (False, True))
