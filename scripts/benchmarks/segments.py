"""What segments cost, and what a cluster's workers gain, by whole commands."""

import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import tables
from benchmarks.commands import on, run
from benchmarks.workload import FOLDER, bike, cup, write_score
from lightstudio.native.device import Device
from lightstudio.score.load import load_timeline
from lightstudio.segments.cutting import cut

OUT = FOLDER / "film.mp4"
MINUTE = f"{bike(seconds=30)}{cup()}duration = 30\ntransition = 'morph'\n"
TITLE = "[[text]]\ntext = '{}'\nat = 10\nduration = 4"
WORKERS = 1, 4, 8


def _count(score: Path) -> int:
    timeline = load_timeline(score)
    return len(list(cut(timeline, range(timeline.frame_count))))


def _cores() -> list[int]:
    """One thread of each physical core."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    usable = sorted(os.sched_getaffinity(0))
    return list({Path(siblings.format(cpu)).read_text(): cpu for cpu in usable}.values())


def _busy() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _on_workers(score: Path, count: int, *options: object) -> tuple[float, float]:
    """The command's seconds, and its own CPU seconds. The workers are new, so inputs are sent
    and traced, and each is held to one core, with its ffmpeg."""
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from clusters import Cluster

    with tempfile.TemporaryDirectory(dir=FOLDER) as folder, Cluster(folder) as cluster:
        for core in _cores()[:count]:
            pin = "taskset", "-c", str(core)
            cluster.add(f"core{core}", prefix=pin)
        address, before = cluster.ready(), _busy()
        options = "-o", OUT, "--device", "cpu", "--quiet", "--cluster", address, *options
        return run("render", score, *options), _busy() - before


def resuming(device: Device) -> None:
    shutil.rmtree(FOLDER / "cache", ignore_errors=True)
    tables.header("A minute's film", "seconds", "MB")
    for name, title, options in [
        ("In one go", "One", []),
        ("`--resume`, from an empty store", "One", ["--resume"]),
        ("Again, with nothing changed", "One", ["--resume"]),
        ("Again, with a title of 4 s changed", "Two", ["--resume"]),
        ("`--workers 2`", "One", ["--workers", 2]),
    ]:
        score = write_score(MINUTE + TITLE.format(title))
        seconds = run("render", score, "-o", OUT, *on(device), *options)
        tables.row(name, seconds, OUT.stat().st_size / 1e6)


def overhead(device: Device) -> None:
    """The frames are so small that little else is left. Two lengths cancel what is paid once."""
    tables.header("ms more for each segment, than in one go", "ms")
    ways = {
        "In one go": lambda score: run("render", score, "-o", OUT, "--device", "cpu", "--quiet"),
        "`--resume`": lambda score: run(
            "render", score, "-o", OUT, "--device", "cpu", "--quiet", "--resume"
        ),
        "`--cluster`": lambda score: _on_workers(score, 1)[0],
    }
    each = {}
    for name, seconds_for in ways.items():
        found = []
        for length in 20, 220:
            shutil.rmtree(FOLDER / "cache", ignore_errors=True)
            score = write_score(f"{bike(100, length)}look.stars = 0", size="32x32")
            found.append((seconds_for(score), _count(score)))
        (short, few), (long, many) = found
        each[name] = 1000 * (long - short) / (many - few)
    plain = each.pop("In one go")
    for name, time in each.items():
        tables.row(name, time - plain)


def scaling(device: Device) -> None:
    score, times = write_score(MINUTE), {}
    tables.header(
        f"One-thread CPU workers, on {_count(score)} segments",
        "seconds",
        "speed-up",
        "the client's CPU seconds",
    )
    for count in (count for count in WORKERS if count <= len(_cores())):
        times[count], busy = _on_workers(score, count)
        tables.row(count, times[count], tables.times(times[1] / times[count]), busy)
