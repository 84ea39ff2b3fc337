"""NVIDIA's driver: counts GPUs, starts one early, and makes the calls for its memory and streams.

It uses ctypes, so that a GPU needs no other package and can start before the slow imports.
"""

import ctypes
import re
import threading
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint, c_void_p
from functools import cache

from lightstudio.core.errors import DeviceError

MAX_TEMP = 85  # degrees Celsius, above which work pauses by default

_OUT_OF_MEMORY, _NO_DEVICE = 2, 100
_ADDRESS = _HANDLE = _RESULT = c_void_p
_ARGUMENTS = {
    "cuCtxPushCurrent_v2": [_HANDLE],
    "cuCtxSetCurrent": [_HANDLE],
    "cuEventDestroy_v2": [_HANDLE],
    "cuEventRecord": [_HANDLE, _HANDLE],
    "cuEventSynchronize": [_HANDLE],
    "cuMemAlloc_v2": [_RESULT, c_size_t],
    "cuMemAllocHost_v2": [_RESULT, c_size_t],
    "cuMemFree_v2": [_ADDRESS],
    "cuMemFreeHost": [_ADDRESS],
    "cuMemcpyDtoHAsync_v2": [_ADDRESS, _ADDRESS, c_size_t, _HANDLE],
    "cuMemcpyHtoDAsync_v2": [_ADDRESS, _ADDRESS, c_size_t, _HANDLE],
    "cuMemsetD8Async": [_ADDRESS, ctypes.c_ubyte, c_size_t, _HANDLE],
    "cuStreamDestroy_v2": [_HANDLE],
    "cuStreamSynchronize": [_HANDLE],
    "cuStreamWaitEvent": [_HANDLE, _HANDLE, c_uint],
}


class NoGpuError(DeviceError):
    """There is no GPU at all. One that cannot be used raises a plain DeviceError."""


class DriverError(RuntimeError):
    pass


@cache
def load_driver() -> ctypes.CDLL:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise NoGpuError("no NVIDIA driver was found: install one, or use --device cpu") from None
    for name, arguments in _ARGUMENTS.items():
        getattr(driver, name).argtypes = arguments
    return driver


def check(status: int) -> None:
    if status == _OUT_OF_MEMORY:
        raise MemoryError
    if status:
        text = ctypes.c_char_p()
        load_driver().cuGetErrorString(status, byref(text))
        raise DriverError((text.value or b"an unknown error").decode())


def made_by(call: str, *args: object) -> int:
    """The handle or address that a call gives through its first argument."""
    check(getattr(load_driver(), call)(byref(result := c_void_p()), *args))
    return result.value or 0


def card_at(ordinal: int) -> int:
    check(load_driver().cuDeviceGet(byref(card := c_int()), ordinal))
    return card.value


def context_of(ordinal: int) -> int:
    """The primary context, which the CUDA library's runtime uses too."""
    return made_by("cuDevicePrimaryCtxRetain", card_at(ordinal))


def end_context(ordinal: int) -> None:
    """Frees all that this process has on the card. If that fails, its exit does the same."""
    with suppress(DriverError):
        load_driver().cuDevicePrimaryCtxReset_v2(card_at(ordinal))


def count_gpus() -> int:
    driver, count = load_driver(), c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(byref(count))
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
    if ordinal is not None:
        threading.Thread(target=_start_context, args=[ordinal]).start()


def _start_context(ordinal: int) -> None:
    # Any failure happens again when the device is opened, and is reported there.
    with suppress(DeviceError, DriverError, MemoryError):
        if ordinal < count_gpus():
            context_of(ordinal)
