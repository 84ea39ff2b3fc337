import os
import pty
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support.helpers import COMMAND, noise_picture, pixels_of, small_score

import lightstudio
from lightstudio.native import abi, cuda, driver
from lightstudio.native.library import load_library
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")


def test_a_bare_picture_renders_to_its_own_name(cli):
    status, printed = cli("render", noise_picture(), "--size", "128x72", "--draft", "--fps", 4)
    assert status == 0
    assert "using c" in printed
    frames = list(read_frames(Path("noise.draft.mp4")))
    assert [frame.shape for frame in frames] == [(36, 64, 3)] * 32
    assert frames[16].mean() > 20


@pytest.mark.parametrize("command", ["check", "info", "render"])
def test_a_name_cannot_steer_the_terminal(cli, command):
    options = ["--size", "32x32", "--fps", 1] * (command == "render")
    status, printed = cli(command, noise_picture("a\x1b[2J\x9b\r.png"), *options)
    assert status == 0
    assert r"a\x1b[2J\x9b\x0d." in printed
    assert all(line.isprintable() for line in printed.split("\n"))


def test_check_prints_the_timeline_or_the_unreadable_file(cli):
    status, printed = cli("check", small_score(shot="[[shot]]\nsource = 'noise.png'\nat = 2"))
    assert status == 0
    assert "96x54, 10 fps, 0:07.00, 70 frames" in printed
    assert printed.splitlines()[-1].split()[:5] == ["2", "0:02.00", "0:07.00", "20-69", "300,000"]
    Path("noise.png").write_text("words")
    status, printed = cli("check", "film.toml")
    assert status == 2
    assert "film.toml:5: noise.png: this is not a picture" in printed


def test_a_sheet_shows_frames_above_their_labels(cli):
    assert (
        cli("sheet", small_score("background = '#008800'", "at = 1"), "-o", "s.png", "--count", 4)[
            0
        ]
        == 0
    )
    sheet = pixels_of("s.png")
    assert sheet.shape == (628, 996, 3)
    assert (sheet[12:282, 12:492] == [0, 0x88, 0]).all()
    assert sheet[320:590, 504:984, 0].mean() > 10
    assert not np.array_equal(sheet[284:306, 12:200], sheet[284:306, 504:692])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("render gone.toml", "no such file"),
        ("render film.toml -o a.avi", "use .mp4"),
        ("render film.toml -o a.png", "%05d"),
        ("render film.toml --size 97x55", "use 98x56"),
        ("render film.toml --size big", "not a size"),
        ("render film.toml --frames 5-10", "no frame 10"),
        ("render film.toml --frames 5-2", "no frames"),
        ("render film.toml --frames x", "not a range"),
        ("render film.toml --frames 1-2 --to 1", "one or the other"),
        ("render film.toml --device tpu", "unknown device"),
        ("render film.toml --threads 0", "0 threads"),
        ("render film.toml --hashes other.toml", "hashes are text"),
        ("render film.toml --hashes a.mp4 -o a.mp4", "twice"),
        ("render film.toml --sise 4k", "--size"),
        ("still film.toml --at 9 -o a.png", "past the film's end"),
        ("still film.toml --at soon -o a.png", "neither a time nor a marker"),
        ("still film.toml -o noise.png", "overwrite an input"),
        ("still film.toml -o a.jpg", "end its name with .png"),
        ("trace noise.png --points 1000001", "1 to 1,000,000"),
        ("verify film.toml noise.png film.png", "share one reference"),
    ],
)
def test_wrong_usage_exits_2_with_the_fix_and_writes_nothing(cli, arguments, words):
    small_score()
    status, printed = cli(*arguments.split())
    assert status == 2
    assert words in printed
    assert {path.name for path in Path().iterdir()} == {"film.toml", "noise.png"}


def test_asking_for_cuda_without_a_gpu_gives_the_reason_and_the_fix():
    command = [*COMMAND, "render", small_score(), "--device", "cuda"]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "-1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 1
    assert "NVIDIA driver" in done.stderr
    assert "--device cpu" in done.stderr


def test_auto_says_why_a_gpu_that_is_there_is_not_used(cli, monkeypatch):
    monkeypatch.setattr(cuda, "count_gpus", lambda: 1)
    monkeypatch.setattr(cuda, "find_built", lambda name: None)
    status, printed = cli("still", small_score(), "-o", "a.png")
    assert status == 0
    assert "built without CUDA" in printed
    assert "using cpu" in printed


@pytest.mark.parametrize(
    ("name", "woken"), [("auto", [0]), ("cuda:1", [1]), ("cuda:2", []), ("cpu", [])]
)
def test_only_a_gpu_that_may_be_used_is_woken_early(monkeypatch, name, woken):
    started, before = [], set(threading.enumerate())
    monkeypatch.setattr(driver, "count_gpus", lambda: 2)
    monkeypatch.setattr(driver, "context_of", started.append)
    driver.wake_gpu(name)
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert started == woken


def test_auto_takes_the_gpu(cli, cuda):
    assert f"using {cuda.name}" in cli("render", small_score())[1]
    assert f"{cuda.name}: the same bytes as the CPU" in cli("doctor")[1]
    assert "there is no cuda:99" in cli("render", "film.toml", "--device", "cuda:99")[1]


def test_doctor_tries_each_part(cli, monkeypatch):
    printed = cli("doctor")[1]
    assert (printed.count("\nok "), "runs   your own effects on cpu" in printed) == (4, True)
    monkeypatch.setenv("CXX", "./absent")
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "./absent")
    status, printed = cli("doctor")
    assert status == 1
    assert "PROBLEM  ffmpeg" in printed
    assert "your own effects need a C++ compiler" in printed


def test_a_terminal_shows_device_speed_and_time_left():
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    command = [*COMMAND, "render", small_score(), "--device", "cpu"]
    process, shown = subprocess.Popen(command, stderr=theirs, env=environment), b""
    os.close(theirs)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert process.wait() == 0
    for words in b"cpu (", b"10/10", b" fps ", b"0:00 left":
        assert words in shown


def test_a_library_from_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(abi, "HEADER_HASH", "of another header")
    with pytest.raises(lightstudio.DeviceError, match="another version"):
        load_library.__wrapped__("liblightstudio_cpu.so")


def test_the_python_api():
    film = lightstudio.load(small_score(), device="cpu", size=(33, 17))
    assert (len(film), film.size, film.fps, film.frame_at("0.5s")) == (10, (33, 17), 10, 5)
    first = film.frame(0)
    assert (first.shape, first.dtype) == ((17, 33, 3), np.uint8)
    assert not np.array_equal(first, film.frame(np.int64(9)))
    with pytest.raises(lightstudio.InputError, match="no frame 10"):
        film.frame(10)
    assert film.frame_at(3 / film.fps) == film.frame_at(np.float32(0.3)) == 3
    assert len(lightstudio.trace("noise.png", points=1e2)) == 100
    lightstudio.save_points(lightstudio.trace("noise.png", points=50, density="even"), "few.ply")
    assert lightstudio.load("few.ply", size="64x36").frame(120).any()
    assert all(getattr(lightstudio, name) for name in lightstudio.__all__)


def test_a_film_outlives_a_change_of_folder(monkeypatch):
    film = lightstudio.load(small_score())
    monkeypatch.chdir("/")
    assert film.frame(0).any()


def test_a_note_about_the_score_shows_in_every_command(cli):
    score = small_score(shot="look.bloom.keys = [{ at = 4, value = 0 }, { at = 6, value = 1 }]")
    for command in ["check"], ["still", "-o", "a.png", "--quiet"], ["verify", "--update"]:
        assert "note: film.toml:9: these keys start after" in cli(*command, score)[1]


def test_a_score_that_is_a_loop_of_links_is_bad_input(cli):
    Path("loop.toml").symlink_to("loop.toml")
    assert cli("verify", "loop.toml")[0] == 2
