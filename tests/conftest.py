import atexit
import hashlib
import logging
import os
import shutil
import tempfile
from functools import cache

import pytest
import resvg_py
from support.browsers import FLAGS, find_chromium

from lightstudio import DeviceError
from lightstudio.cli.main import run
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice

# For subprocesses too: tests really trace, and leave the user's own cache alone.
os.environ["LIGHTSTUDIO_CACHE_SIZE"] = "off"
# With the depth model in the user's cache, `render` and `init` would save maps beside the samples.
os.environ["HF_HOME"] = tempfile.mkdtemp(prefix="lightstudio-no-models-")
atexit.register(shutil.rmtree, os.environ["HF_HOME"], ignore_errors=True)
for _overrides_home in "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE":
    os.environ.pop(_overrides_home, None)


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
        if "chromium" in item.fixturenames:
            item.add_marker("browser")


@pytest.fixture(scope="session", autouse=True)
def _kept_svgs():
    """Hundreds of tests draw the same few SVGs, and resvg's result depends on its input alone."""
    draw, kept = resvg_py.svg_to_bytes, {}

    def drawn(svg, **options):
        if (key := hashlib.sha256(repr((svg, options)).encode()).digest()) not in kept:
            kept[key] = draw(svg, **options)
        return kept[key]

    resvg_py.svg_to_bytes = drawn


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


@pytest.fixture(scope="module")
def chromium():
    if not (program := find_chromium()):
        reason = "there is no Chromium on the PATH: on Debian, `apt-get install chromium`"
        (pytest.fail if os.environ.get("LIGHTSTUDIO_REQUIRE_BROWSER") else pytest.skip)(reason)
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
def tab(chromium):
    """Opens pages, and fails the test if one logs an error that it has not taken from `errors`."""
    pages = []

    def open_page(width=1280, height=800, **options):
        page = chromium.new_page(viewport={"width": width, "height": height}, **options)
        page.errors = errors = []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        pages.append(page)
        return page

    yield open_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert errors == []


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    logging.getLogger("lightstudio").handlers.clear()


@pytest.fixture
def kept_traces(request, tmp_path_factory, monkeypatch):
    """Saves a third of the time, for tests that are not about tracing. A GPU still traces."""
    if not request.node.get_closest_marker("cuda"):
        monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "1GB")
        own = tmp_path_factory.getbasetemp()
        run = own.parent if hasattr(request.config, "workerinput") else own
        monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(run / "traces"))


@pytest.fixture
def store(kept_traces, tmp_path, monkeypatch):
    """The folder of segments, which is the test's own."""
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "segments"


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its status and all that it printed."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call
