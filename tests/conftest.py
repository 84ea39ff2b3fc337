import logging
import os
from functools import cache

import pytest

from lightstudio import DeviceError
from lightstudio.cli.main import run
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice

# For subprocesses too: tests really trace, and leave the user's own cache alone.
os.environ["LIGHTSTUDIO_CACHE_SIZE"] = "off"


@cache
def _gpu_or_reason():
    try:
        return CudaDevice()
    except DeviceError as error:
        return str(error)


def pytest_collection_modifyitems(items):
    for item in items:
        if "cuda" in item.fixturenames:
            item.add_marker("cuda")


@pytest.fixture(scope="session")
def cpu():
    return CpuDevice()


@pytest.fixture(scope="session")
def cuda():
    gpu = _gpu_or_reason()
    if isinstance(gpu, str):
        (pytest.fail if os.environ.get("LIGHTSTUDIO_REQUIRE_CUDA") else pytest.skip)(gpu)
    return gpu


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    """Runs a test on each device."""
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    logging.getLogger("lightstudio").handlers.clear()


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its status and all that it printed."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call
