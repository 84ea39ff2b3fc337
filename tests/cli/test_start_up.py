"""What a command does before its first frame, and after its last."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.helpers import noise_picture, timeline_of

from lightstudio.cli import warm_up
from lightstudio.encode.marks import is_ours
from lightstudio.sources import picture

UNUSED_BY_A_PHOTO = {
    *("dask", "huggingface_hub", "lupa", "numpy.ma", "onnxruntime", "OpenEXR", "pydantic"),
    *("pysubs2", "regex", "resvg_py", "rich", "starlette", "tifffile", "uharfbuzz"),
    *(f"lightstudio.{name}" for name in ("effects", "segments", "train", "verify", "web")),
    *(f"lightstudio.sources.{name}" for name in ("artwork", "capture", "footage", "words")),
    "lightstudio.formats.captures.formats",
}
# It lists the modules in a clean-up of its own, into a buffer that has yet to be flushed.
LISTING = """
import atexit, sys
from lightstudio.cli import main

run = main.run
main.run = lambda arguments: atexit.register(lambda: print(*sys.modules)) and run(arguments)
main.main()
"""


def modules_after(*arguments, status=0):
    command, buffered = [sys.executable, "-c", LISTING, *arguments], {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | buffered)
    assert done.returncode == status, done.stderr
    return set(done.stdout.split())


def test_a_bare_photo_imports_nothing_heavy_that_it_has_no_use_for():
    options = "--size", "64x36", "--frames", "120", "--device", "cpu"
    modules = modules_after("render", noise_picture("photo.jpg"), "-o", "film.mp4", *options)
    assert is_ours(Path("film.mp4"), "film")
    assert "lightstudio.sources.picture" in modules
    assert not modules & UNUSED_BY_A_PHOTO


def test_a_quick_exit_keeps_the_status_the_clean_ups_and_the_output():
    assert "click" in modules_after("render", "missing.jpg", "--device", "cpu", status=2)


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_preloaded_picture_is_decoded_again_only_if_it_changes(cpu, monkeypatch, is_saved_again):
    (source,) = timeline_of(f"[[shot]]\nsource = '{noise_picture('a.png')}'\npoints = 2000").sources
    reads, read = [], picture.read_picture
    monkeypatch.setattr(picture, "read_picture", lambda *given: reads.append(1) or read(*given))
    source.preload()
    if is_saved_again:
        os.utime(noise_picture("a.png", seed=1), ns=(0, 0))
    stars = cpu.download(source.load(cpu).stars.planes)
    assert len(reads) == 1 + is_saved_again
    assert np.array_equal(stars, cpu.download(source.load(cpu).stars.planes))


def test_the_gpu_can_start_before_anything_slow_is_imported():
    program = "import sys, lightstudio.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "lightstudio.native.driver" in modules
    assert not {"click", "numpy"}.intersection(modules)


@pytest.mark.parametrize(
    ("line", "device"),
    [
        ("render a.jpg", "auto"),
        ("render a.jpg --device cpu --quiet", "cpu"),
        ("still --device=cuda:1 a.jpg", "cuda:1"),
        ("render a.jpg --device cuda --device cpu", "cpu"),
        ("render a.jpg --device", "auto"),
    ],
)
def test_the_device_to_start_is_the_one_that_the_command_will_open(line, device):
    assert warm_up.device_in(line.split()) == device
