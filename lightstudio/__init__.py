"""Films made of points of light. The names in `__all__` are public; every submodule is private."""

from typing import TYPE_CHECKING

from lightstudio.core.errors import DeviceError, InputError, LightstudioError, OutputError

if TYPE_CHECKING:
    from lightstudio.api import Film, Points, Training, load, save_points, trace, train_capture

__all__ = [
    "DeviceError",
    "Film",
    "InputError",
    "LightstudioError",
    "OutputError",
    "Points",
    "Training",
    "load",
    "save_points",
    "trace",
    "train_capture",
]


def __getattr__(name: str) -> object:
    # NumPy loads on first use, so that `--help` need not wait for it.
    if name not in __all__:
        raise AttributeError(f"module 'lightstudio' has no attribute {name!r}")
    from lightstudio import api

    return getattr(api, name)
