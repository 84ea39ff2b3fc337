"""What training holds on a GPU, and how much room that leaves for photos."""

from collections.abc import Sequence

from lightstudio.core.errors import InputError
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.gaussians.rasteriser import entry_capacity
from lightstudio.train.views import TrainingView

# Two states, the sums, the keys and their sort, the projection, and the bins with their scratch.
GAUSSIAN_BYTES = 2 * 4 * abi.STATE_PLANES + 8 * abi.SUM_WORDS + 32 + 40 + 32 + 50
PIXEL_BYTES = 16 + 12 + 3 * 4  # the image and its gradient, and photos on their way
SPARE_BYTES = 200 << 20
GPU_CACHE_BYTES, CPU_CACHE_BYTES = 900 << 20, 128 << 20


def photo_cache_bytes(device: Device, gaussians: int, views: Sequence[TrainingView]) -> int:
    """It refuses a number of Gaussians that the device has no room for."""
    if (free := device.free_memory()) is None:
        return CPU_CACHE_BYTES
    pixels = max(view.lens.size[0] * view.lens.size[1] for view in views)
    room = free - SPARE_BYTES - PIXEL_BYTES * pixels - 4 * entry_capacity(0)
    if GAUSSIAN_BYTES * gaussians > room:
        fitting = room // GAUSSIAN_BYTES // 10_000 * 10_000
        fewer = f"give --max-gaussians {fitting}, " if fitting > 0 else ""
        raise InputError(
            f"{device.name} has {free / 1e9:.1f} GB free, which is too little for {gaussians:,} "
            f"Gaussians: {fewer}close other programs, or use --device cpu"
        )
    return min(room - GAUSSIAN_BYTES * gaussians, GPU_CACHE_BYTES)
