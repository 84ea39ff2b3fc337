"""`render --cluster` and `--workers`, on real schedulers and workers."""

import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from support import capture_writers
from support.browsers import static_site
from support.clusters import Cluster
from support.effect_rig import COPY, score_with, write_effect
from support.helpers import (
    COMMAND,
    ROOT,
    SAMPLES,
    noise_picture,
    small_score,
    write_midi,
    write_score,
)

from lightstudio.core.errors import OutputError
from lightstudio.core.extras import install_command
from lightstudio.core.store import Store
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.playback import read_film
from lightstudio.native import choice
from lightstudio.segments.cluster import connecting, dispatch, scheduling, worker
from lightstudio.segments.cluster.scheduling import SegmentScheduler

pytestmark = pytest.mark.usefixtures("store")
FILM = """
film = { size = "64x48", fps = 4 }
music = { midi = "song.mid", react = "notes" }
text = [{ text = "نور", font = "font.ttf", size = 0.3, at = 3, duration = 9 }]
effect = [{ use = "trail", inputs.decay = 0.95, at = 15 }]
shot = [
  { source = "noise.png", mask = "same.png", points = 900, duration = 20 },
  { source = "scene", transition = "morph", duration = 4, camera.up = "+y" },
  { text = "Hi", points = 500, transition = "sweep", duration = 4 },
]
"""


def write_film():
    """It has every kind of input, and one of them under two names."""
    shutil.copy(noise_picture(), "same.png")
    shutil.copy(SAMPLES / "NotoSansArabic.ttf", "font.ttf")
    write_midi("song.mid", ("", [(beat, 60 + beat, 99) for beat in range(0, 40, 5)]))
    Path("scene").mkdir()
    for name, data in capture_writers.sog_files(capture_writers.random_scene()).items():
        Path("scene", name).write_bytes(data)
    return write_score(FILM)


def same_frames(one, other):
    return np.array_equal(*(list(read_film(Path(name))) for name in (one, other)))


def shares_in(said):
    return {name: int(count) for name, count in re.findall(r"worker (\w+).*: (\d+) segment", said)}


def test_a_cluster_makes_the_local_frames_whatever_becomes_of_its_workers(
    cli, tmp_path, tmp_path_factory, monkeypatch
):
    score, sent = write_film().absolute(), Counter()
    assert cli("render", score, "-o", "local.mkv", "--hashes", "local.txt")[0] == 0

    def send(self, address, one, real=dispatch.Dispatcher._send):
        sent[address, one.digest] += 1
        real(self, address, one)

    def make(self, address, segment, settings, real=dispatch.Dispatcher._render_segment):
        taken[name := self._workers[address]] += 1
        if name == "doomed" and taken[name] == 2:
            threading.Timer(0.02, cluster.workers[name].kill).start()
        while name == "steady" and taken[name] == 2 and cluster.workers["doomed"].poll() is None:
            time.sleep(0.01)
        return real(self, address, segment, settings)

    monkeypatch.setattr(dispatch.Dispatcher, "_send", send)
    monkeypatch.setattr(dispatch, "CHUNK_SIZE", 4000)
    folder, taken = tmp_path_factory.mktemp("cluster"), Counter()
    other = folder / "ffmpeg"
    other.write_text(f'#!/bin/sh\n"{find_ffmpeg()}" "$@" | sed "s/ version / version 0./"')
    other.chmod(0o755)
    with Cluster(folder, hidden=[tmp_path]) as cluster:
        cluster.add("steady"), cluster.add("doomed")
        cluster.add("odd", IMAGEIO_FFMPEG_EXE=str(other))
        render = "render", score, "--device", "cpu", "--cluster", (address := cluster.ready())
        with connecting.remote_client(address) as client, pytest.raises(PermissionError):
            client.run(open, score)

        with monkeypatch.context() as patch:
            patch.setattr(dispatch.Dispatcher, "_render_segment", make)
            patch.setattr(scheduling, "OVERDUE", 1e9)
            status, said = cli(*render, "-o", "far.mkv", "--hashes", "far.txt")
        assert status == 0, said
        assert Path("far.txt").read_text() == Path("local.txt").read_text()
        assert same_frames("far.mkv", "local.mkv")
        assert re.search(r"worker doomed \(tcp://\S+\) was lost", said)
        assert re.search(r"worker odd \(\S+\) is not used: its ffmpeg is 0\.", said)
        assert shares_in(said).keys() == {"steady", "doomed"}
        assert sum(shares_in(said).values()) == 14

        # These are the very segments of a local render.
        assert cli(*render, "-o", "far.mp4", "--resume", "--to", 6)[0] == 0
        assert "reused 3 of 3" in cli("render", score, "-o", "near.mp4", "--resume", "--to", 6)[1]
        assert cli("segments", "--clear")[0] == 0
        assert cli("render", score, "-o", "near.mp4", "--resume", "--to", 6)[0] == 0
        assert Path("far.mp4").read_bytes() == Path("near.mp4").read_bytes()
        assert set(sent.values()) == {1}

        Path("noise.png").write_bytes(Path("noise.png").read_bytes()[:300])
        status, said = cli(*render, "--hashes", "far.txt")
        assert status == 2
        assert f"error: {tmp_path / 'noise.png'}: " in said

        noise_picture()
        own = dispatch.versions()
        monkeypatch.setattr(dispatch, "versions", lambda: own | {"lightstudio": "99"})
        status, said = cli(*render, "--hashes", "far.txt")
        assert status == 1
        assert re.search(r"worker steady .* its lightstudio is .*, and this one is 99", said)
        assert "none of the workers can be used" in said

        for process in cluster.workers.values():
            process.kill()
            process.wait()
        monkeypatch.setattr(dispatch, "WAIT_FOR_WORKERS", 0)
        assert "has no workers: start some" in cli(*render, "--hashes", "far.txt")[1]

        def poll(self, real=dispatch.Dispatcher._poll_workers):
            cluster.scheduler.kill()
            cluster.scheduler.wait()
            return real(self)

        monkeypatch.setattr(dispatch.Dispatcher, "_poll_workers", poll)
        assert "the scheduler was lost" in cli(*render, "--hashes", "far.txt")[1]
    assert not any(Path().glob(".lightstudio-*"))


def test_local_workers_are_resumed_after_ctrl_c_and_leave_nothing_behind(cli, store):
    score = write_film()
    command = [
        *COMMAND,
        "render",
        score,
        "-o",
        "far.mkv",
        "--workers",
        "2",
        "--resume",
        "--fps",
        "12",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        while run.poll() is None and not any(store.glob("film.*")):
            time.sleep(0.005)
        family = psutil.Process(run.pid).children(recursive=True)
        listening = [
            one for member in [psutil.Process(run.pid), *family] for one in connections(member)
        ]
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (130, False), said
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    assert all(one.status() == "zombie" for one in psutil.wait_procs(family, 0.2)[1])
    said = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=True).stderr
    assert "reused 0" not in said
    assert cli("render", score, "-o", "local.mkv", "--fps", 12)[0] == 0
    assert same_frames("far.mkv", "local.mkv")
    assert not any(Path().rglob(".lightstudio-*"))


def test_what_a_local_cluster_starts_ignores_the_terminals_signals_from_its_first_moment():
    with connecting._terminal_signals_blocked():
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for number in signal.SIGINT, signal.SIGHUP:
        child.send_signal(number)
    assert child.communicate(b"alive")[0] == b"alive"
    assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_a_worker_reports_the_decoder_that_it_has_loaded(monkeypatch):
    monkeypatch.setattr("PIL.__version__", "loaded")
    assert dispatch.versions()["pillow"] == "loaded"


def connections(process):
    with suppress(psutil.Error):
        return [one for one in process.net_connections() if one.status == "LISTEN"]
    return []


def test_a_gpu_and_a_cpu_make_the_reference_frames_together(cli, cuda, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduling, "OVERDUE", 1e9)
    with Cluster(tmp_path, hidden=[ROOT / "scores"]) as cluster:
        cluster.add("gpu"), cluster.add("cpu", threads=4, CUDA_VISIBLE_DEVICES="")
        options = "-o", "film.mp4", "--hashes", "sums", "--cluster", cluster.ready()
        status, said = cli("render", ROOT / "scores" / "showcase.toml", *options)
    assert status == 0, said
    assert re.search(r"worker gpu .*, cuda:0 .*: \d+ segment", said)
    assert re.search(r"worker cpu .*, cpu .*: \d+ segment", said)
    reference = json.loads((ROOT / "reference_frames/showcase/frames.json").read_text())
    assert Path("sums").read_text().split()[1::2] == reference["frames"]


def test_a_kernel_that_needs_a_gpu_goes_to_the_worker_with_one(
    cli, cuda, tmp_path, tmp_path_factory
):
    kernel = COPY.replace("  if (x >=", "  __syncthreads();\n  if (x >=")
    render = "render", score_with(write_effect(kernel), shot="duration = 12"), "--allow-code"
    assert cli(*render, "--hashes", "local.txt")[0] == 0
    with Cluster(tmp_path_factory.mktemp("cluster"), hidden=[tmp_path]) as cluster:
        cluster.add("gpu"), cluster.add("cpu", CUDA_VISIBLE_DEVICES="")
        status, said = cli(*render, "--hashes", "far.txt", "--cluster", cluster.ready())
    assert (status, shares_in(said)) == (0, {"gpu": 6}), said
    assert Path("far.txt").read_text() == Path("local.txt").read_text()


def test_a_scheduler_that_is_not_there_is_named(cli, monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_TIMEOUT", 0.5)
    score = small_score()
    talker = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=lambda: talker.accept()[0].send(b"SSH-2.0-x\r\n"), daemon=True).start()
    with socket.socket() as closed, talker, static_site(".") as site:
        closed.bind(("127.0.0.1", 0))
        for address, wanted, fix in [
            (f"127.0.0.1:{closed.getsockname()[1]}", 1, "cannot be reached: Connection refused"),
            (site.replace("http", "tcp"), 1, "does not answer as a Dask scheduler"),
            (f"127.0.0.1:{talker.getsockname()[1]}", 1, "does not answer as a Dask scheduler"),
            (site.replace("http", "tls"), 1, "distributed.comm.tls settings"),
            (site, 2, "write it as tcp://host:8786"),
            ("tcp://127.0.0.1:port", 2, "is no scheduler"),
            ("", 2, "is no scheduler"),
        ]:
            status, said = cli("render", score, "--cluster", address)
            assert (status, fix in said) == (wanted, True), said
    assert "one or the other" in cli("render", score, "--cluster", "x", "--workers", 2)[1]
    monkeypatch.setattr(connecting, "find_spec", lambda name: None)
    assert install_command("cluster") in cli("render", score, "--workers", 2)[1]


def test_a_worker_keeps_inputs_within_the_bound_and_asks_again_for_a_damaged_one():
    store, folder, inputs = Store(Path("store"), 2500), Path("inputs"), []
    store.folder.mkdir()

    def use(wanted):
        missing = worker._link_inputs(store, folder, wanted)
        store.trim()
        return bool(missing)

    for number in range(3):
        digest = hashlib.sha256(data := bytes([number]) * 1000).hexdigest()
        inputs.append({(alias := f"{digest}/input.png"): digest})
        assert use(inputs[-1])
        for chunk in data[:600], data[600:], b"":
            worker._receive(store, digest, f"{0:016}", chunk)
        assert not use(inputs[-1])
        assert (folder / alias).read_bytes() == data
        os.utime(folder / alias, (number, number))
    assert [use(wanted) for wanted in inputs[:2]] == [True, False]
    store.index()[digest].path.write_bytes(bytes(1000))
    assert use(inputs[2])
    with pytest.raises(OutputError, match="arrived damaged"):
        worker._receive(store, digest, f"{0:016}", b"")
    assert len(list(store.folder.iterdir())) == 1


def test_local_workers_take_a_gpu_each(monkeypatch):
    monkeypatch.setattr(choice, "count_gpus", lambda: 2)
    assert choice.devices_for("auto", 3) == ["cuda:0", "cuda:1", "cuda:0"]
    assert [choice.devices_for(name, 2) for name in ("cpu", "cuda:1")] == [
        ["cpu"] * 2,
        ["cuda:1"] * 2,
    ]


def test_workers_take_consecutive_segments():
    scheduler, taken = SegmentScheduler(16), {name: [] for name in "abcd"}
    for _ in range(4):
        for name, own in taken.items():
            own.append(scheduler.take(name))
        assert all(map(scheduler.finish, taken))
    assert sorted(taken.values()) == [list(range(first, first + 4)) for first in (0, 4, 8, 12)]


def test_an_idle_worker_overtakes_a_slow_one(monkeypatch):
    now = 0
    monkeypatch.setattr(scheduling, "time", SimpleNamespace(monotonic=lambda: now))
    scheduler = SegmentScheduler(2)
    assert [scheduler.take("slow"), scheduler.take("fast")] == [0, 1]
    now = 1
    assert scheduler.finish("fast")
    assert scheduler.take("fast") is None
    now = 3
    assert scheduler.take("fast") == 0
    assert [scheduler.finish("fast"), scheduler.finish("slow")] == [True, False]


def test_a_segment_that_stops_every_worker_is_given_up():
    scheduler = SegmentScheduler(1)
    assert [(scheduler.take(name), scheduler.leave(name, lost=True)) for name in "abc"] == [
        (0, None),
        (0, None),
        (0, 0),
    ]
