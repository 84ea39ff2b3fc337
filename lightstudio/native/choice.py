"""Turns a device's name into a device."""

import logging

from lightstudio.errors import DeviceError, InputError
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice, Device
from lightstudio.native.driver import NoGpuError, ordinal_in

MOST_THREADS = 512

log = logging.getLogger(__name__)


def open_device(name: str = "auto", threads: int | None = None) -> Device:
    if threads is not None and not 1 <= threads <= MOST_THREADS:
        raise InputError(f"cannot use {threads} threads: ask for 1 to {MOST_THREADS}")
    if name == "cpu":
        return CpuDevice(threads)
    if (ordinal := ordinal_in(name)) is not None:
        return CudaDevice(ordinal)
    if name != "auto":
        raise InputError(f'unknown device "{name}": use auto, cpu, cuda or cuda:N')
    device: Device
    try:
        device = CudaDevice()
    except DeviceError as error:
        if not isinstance(error, NoGpuError):
            log.warning("the GPU is not used, because %s", error)
        device = CpuDevice(threads)
    log.info("using %s", device.name)
    return device
