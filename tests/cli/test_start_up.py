"""What a command does before its first frame, and after its last."""

import gc
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.helpers import noise_picture, small_score, timeline_of

from lightstudio.cli import render, warm_up, wind_down
from lightstudio.encode.marks import is_ours
from lightstudio.encode.video import Video
from lightstudio.native.cuda import CudaDevice
from lightstudio.render.renderer import Renderer
from lightstudio.sources import picture

UNUSED_BY_A_PHOTO = {
    *("dask", "huggingface_hub", "lupa", "numpy.ma", "onnxruntime", "OpenEXR", "pydantic"),
    *("pysubs2", "regex", "resvg_py", "rich", "starlette", "tifffile", "uharfbuzz"),
    *(f"lightstudio.{name}" for name in ("effects.chain", "segments", "train", "verify", "web")),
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


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_a_bad_recording_stops_a_film_before_its_first_frame(cli, monkeypatch, store, options):
    score, drawn = small_score(), []
    Path("song.wav").write_bytes(b"not a sound")
    score.write_text(f"{score.read_text()}\n[music]\naudio = 'song.wav'\n")
    monkeypatch.setattr(Renderer, "start", lambda *given: drawn.append(given))
    status, said = cli("render", score, "-o", "out/film.mp4", "--device", "cpu", *options)
    assert (status, drawn) == (2, [])
    assert "song.wav: this is damaged" in said
    assert not Path("out").exists()


def test_the_gpu_is_let_go_between_the_last_frame_and_the_wait_for_ffmpeg(cli, monkeypatch):
    events = []

    def noting(name, call):
        return lambda *given: (call(*given), events.append(name))

    for name in "write", "finish":
        monkeypatch.setattr(Video, name, noting(name, getattr(Video, name)))
    monkeypatch.setattr(render, "let_gpu_go", lambda renderer: events.append("let go"))
    assert cli("render", small_score(), "--frames", "0-2", "--device", "cpu")[0] == 0
    assert events == ["write", "write", "write", "let go", "finish"]


@pytest.mark.parametrize("is_own_process", [False, True])
def test_a_context_ends_only_in_the_commands_own_process(cpu, monkeypatch, is_own_process):
    card, ended = object.__new__(CudaDevice), []
    card.ordinal, before = 3, set(threading.enumerate())
    monkeypatch.setattr(wind_down, "end_context", ended.append)
    monkeypatch.setattr(wind_down, "_may_end", is_own_process)
    monkeypatch.setattr(wind_down, "_kept", [])
    monkeypatch.setattr(gc, "disable", lambda: None)
    for device in cpu, card:
        wind_down.let_gpu_go(SimpleNamespace(device=device))
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert ended == [3] * is_own_process


def test_a_gpus_film_is_the_same_when_its_context_ends_early(cuda):
    command = sys.executable, "-m", "lightstudio", "render", small_score(), "--device"
    for name in "cpu", "cuda":
        subprocess.run([*command, name, "-o", f"{name}.mp4"], check=True)
    assert Path("cuda.mp4").read_bytes() == Path("cpu.mp4").read_bytes()
