"""The command that tries each part of the installation."""

import os
import platform
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from lightstudio.core.errors import DeviceError, LightstudioError

if TYPE_CHECKING:
    from lightstudio.encode.formats import Format


def _report(part: str, check: Callable[[], str]) -> bool:
    try:
        click.echo(f"ok       {part}: {check()}")
    except LightstudioError as error:
        click.echo(f"PROBLEM  {part}: {error}")
        return False
    return True


def _cache() -> str:
    from lightstudio.core.cache import FOLDER_VARIABLE, chosen_store

    if not (store := chosen_store()):
        return "off, so every run traces its pictures"
    folder, used = store.folder.absolute(), sum(file.size for file in store.files())
    state = f"{folder} holds {used / 1e6:,.1f} MB of at most {store.bound / 1e6:,.1f} MB"
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return state
    return f"{state}, and cannot be written: to keep traces, set {FOLDER_VARIABLE}"


def _report_format(chosen: "Format") -> None:
    from lightstudio.verify.selftest import try_format

    name, depths, lacking = f"{chosen.suffix} --codec {chosen.codec}", list[str](), None
    for bits in chosen.depths:
        try:
            try_format(chosen, bits)
        except LightstudioError as error:
            lacking = f"{name}{f' --bits {bits}' * bool(depths)}: {str(error).splitlines()[0]}"
            break
        depths.append(str(bits))
    if depths:
        alpha = ", with alpha" * chosen.alpha
        click.echo(f"  writes {name}: {chosen.title} in {' or '.join(depths)} bits{alpha}")
    if lacking:
        click.echo(f"  lacks  {lacking}")


@click.command()
def doctor() -> int:
    """Try the CPU, the GPU, the cache, formats and effects, and say how to mend what fails."""
    from importlib.metadata import version

    from lightstudio.encode.formats import FORMATS
    from lightstudio.formats.ffmpeg import find_ffmpeg
    from lightstudio.native.cuda import CudaDevice
    from lightstudio.native.device import CpuDevice, Device
    from lightstudio.native.driver import NoGpuError, count_gpus
    from lightstudio.render.renderer import RENDER_REVISION
    from lightstudio.verify.selftest import render_test_film, try_format

    usable: list[Device] = []

    def cpu() -> str:
        render_test_film(device := CpuDevice())
        usable.append(device)
        return f"{device.name} renders"

    def gpu() -> str:
        try:
            devices = [CudaDevice(ordinal) for ordinal in range(count_gpus())]
        except NoGpuError:
            return "there is no NVIDIA GPU with a driver, so the CPU makes the same frames"
        for device in devices:
            if render_test_film(device) != render_test_film(CpuDevice()):
                raise DeviceError(f"{device.name} differs from the CPU: use --device cpu")
        usable.extend(devices)
        return f"{', '.join(device.name for device in devices)}: the same bytes as the CPU"

    def encoder() -> str:
        try_format(FORMATS[0])
        return f"{find_ffmpeg()} writes {FORMATS[0].title}"

    click.echo(
        f"lightstudio {version('lightstudio')}, render revision {RENDER_REVISION}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    )
    checks = {"CPU": cpu, "GPU": gpu, "cache": _cache, "ffmpeg": encoder}
    working = [_report(part, check) for part, check in checks.items()]
    # Only the default format is needed, so the lack of another is no problem.
    for each in FORMATS if working[-1] else ():
        _report_format(each)
    # A score's own effects are optional too.
    for device in usable:
        try:
            render_test_film(device, with_effect=True)
            click.echo(f"  runs   your own effects on {device.name}")
        except LightstudioError as error:
            click.echo(f"  lacks  your own effects on {device.name}: {error}")
    return int(not all(working))
