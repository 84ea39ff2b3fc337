"""Counts GPUs, and starts one early.

These four driver calls use ctypes and not cuda-bindings. They must tell a machine with no GPU from
one that lacks the `cuda` extra, and they run at every start, before the slow imports.
"""

import ctypes
import re
import threading
from contextlib import suppress
from importlib.util import find_spec

from lightstudio.core.errors import DeviceError

MAX_TEMP = 85  # degrees Celsius, above which work pauses by default

_DRIVER = "libcuda.so.1"
_NO_DEVICE = 100


class NoGpuError(DeviceError):
    """There is no GPU at all. One that cannot be used raises a plain DeviceError."""


def count_gpus() -> int:
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        raise NoGpuError("no NVIDIA driver was found: install one, or use --device cpu") from None
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if status not in (0, _NO_DEVICE):
        raise DeviceError(
            f"the NVIDIA driver does not start (error {status}): reboot, or install it again"
        )
    if count.value == 0:
        raise NoGpuError(
            "the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, "
            "or use --device cpu"
        )
    return count.value


def ordinal_in(name: str) -> int | None:
    """The GPU's number in a name such as cuda or cuda:1."""
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    return int(match[1] or 0) if match else None


def wake_gpu(name: str) -> None:
    """Starts the context of the GPU that a name would open, while Python goes on importing."""
    ordinal = 0 if name == "auto" else ordinal_in(name)
    if ordinal is not None and find_spec("cupy"):
        threading.Thread(target=_start_context, args=[ordinal]).start()


def _start_context(ordinal: int) -> None:
    # Any failure happens again when the device is opened, and is reported there.
    with suppress(DeviceError):
        if ordinal < count_gpus():
            driver, card, context = ctypes.CDLL(_DRIVER), ctypes.c_int(), ctypes.c_void_p()
            if driver.cuDeviceGet(ctypes.byref(card), ordinal) == 0:
                driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), card)
