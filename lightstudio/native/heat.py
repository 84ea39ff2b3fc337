"""Pauses a render or a training while its GPU is too hot. It only reads from the card."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from lightstudio.core.errors import DeviceError
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device

READ_EVERY = 0.5  # seconds
COOLER_BY = 5  # degrees below the limit, so that it does not stop again at once
SETTLED_AFTER = 20  # seconds under the limit with no fall, after which rendering resumes
GIVE_UP_AFTER = 120  # seconds over the limit with no fall, after which it is an error

Sensor = Callable[[], int | None]  # degrees Celsius, or None once it has failed

log = logging.getLogger(__name__)


class HeatGuard:
    def __init__(self, sensor: Sensor | None, limit: int) -> None:
        self._sensor, self._limit, self._read_at = sensor, limit, -READ_EVERY
        self.temperature: int | None = None
        self._paused = False

    @property
    def watching(self) -> bool:
        return self._sensor is not None

    def status(self) -> str:
        if self.temperature is None:
            return ""
        return f"{self.temperature} °C{', paused to cool' * self._paused}"

    def check(self, while_paused: Callable[[], None] = lambda: None) -> None:
        """Call it between frames. It returns once the card is cool enough, or else raises."""
        if time.monotonic() < self._read_at + READ_EVERY or (now := self._read()) <= self._limit:
            return
        log.warning(f"the GPU is over {self._limit} °C, so work pauses to cool it: see --max-temp")
        self._paused, lowest, fell_at = True, now, time.monotonic()
        while now > self._limit - COOLER_BY:
            if now <= self._limit and time.monotonic() > fell_at + SETTLED_AFTER:
                break
            if time.monotonic() > fell_at + GIVE_UP_AFTER:
                self._paused = False
                raise DeviceError(
                    f"the GPU stays at {lowest} °C even at rest, over the limit of {self._limit}: "
                    "raise --max-temp, or stop the other programs that use it"
                )
            while_paused()
            time.sleep(READ_EVERY)
            if (now := self._read()) < lowest:
                lowest, fell_at = now, time.monotonic()
        self._paused = False

    def _read(self) -> float:
        self._read_at = time.monotonic()
        self.temperature = self._sensor() if self._sensor else None
        if self.temperature is not None:
            return self.temperature
        if self._sensor:
            log.warning("the GPU no longer gives its temperature, so work goes on unguarded")
            self._sensor = None
        return -float("inf")


@cache
def sensor_of(bus: str) -> Sensor | None:
    """None if the driver has no NVML, or the card reports no temperature."""
    import pynvml

    try:
        pynvml.nvmlInit()
        # NVML numbers cards in its own order, and ignores CUDA_VISIBLE_DEVICES.
        card = pynvml.nvmlDeviceGetHandleByPciBusId(bus)
    except pynvml.NVMLError:
        return None

    def read() -> int | None:
        # Older drivers have only the second call, which NVML has deprecated.
        for name in "nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature":
            with suppress(pynvml.NVMLError, AttributeError):
                return int(getattr(pynvml, name)(card, pynvml.NVML_TEMPERATURE_GPU))
        return None

    return None if read() is None else read


def guard_for(device: Device, limit: int) -> HeatGuard:
    return HeatGuard(sensor_of(device.bus) if isinstance(device, CudaDevice) else None, limit)
