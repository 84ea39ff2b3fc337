"""Training: its time and quality beside gsplat's, its stages, and its memory."""

import mmap
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import peers, tables
from benchmarks.clock import between, mark
from benchmarks.workload import FOLDER, PHOTO
from lightstudio.formats.datasets.reader import read_dataset
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice, Device
from lightstudio.train.checkpoints import Checkpoint
from lightstudio.train.settings import DEFAULT_SIDE, Settings
from lightstudio.train.training import Trained, train_dataset

DATASET: Path | None = None  # a COLMAP project or a transforms.json
HOLDOUT, SHORT_RUNS = 8, (1000, 2000, 3000)
STAGES = "project", "bin", "blend", "loss", "blend_backward", "update", "densify"


def _train(device: Device, steps: int | None) -> Trained:
    dataset = read_dataset(DATASET, DEFAULT_SIDE)
    with Checkpoint(FOLDER / "checkpoint") as checkpoint:
        return train_dataset(device, dataset, Settings(steps, holdout=HOLDOUT), checkpoint)


def _row(name: str, made: Trained) -> None:
    psnr = np.mean([one.psnr for one in made.comparisons])
    tables.row(name, made.steps, made.seconds, f"{psnr:.2f} dB", len(made.gaussians))


def _has_dataset() -> bool:
    if not DATASET:
        print("\nThe training sections need --dataset.")
    return bool(DATASET)


def on_gpu(device: CudaDevice) -> None:
    if not _has_dataset():
        return
    stages, marks, run = [], [], device.run

    def timed(stage, args):
        before = mark(device)
        run(stage, args)
        stages.append(stage), marks.append((before, mark(device)))

    # This run also warms the device up.
    device.run = timed
    steps = _train(device, SHORT_RUNS[-1]).steps
    del device.run
    spent = Counter()
    for stage, span in zip(stages, marks, strict=True):
        spent[stage] += between(*span) / steps
    tables.header("ms a step", *STAGES)
    tables.row(f"`--steps {steps}`", *(spent[stage] for stage in STAGES))

    tables.header("Training", "steps", "seconds", "held-out PSNR", "Gaussians")
    for steps in SHORT_RUNS:
        _row(f"`--steps {steps}`", _train(device, steps))
    _row("The defaults", _train(device, None))
    if peers.has_gsplat():
        from benchmarks import gsplat_training

        seconds, psnr, count = gsplat_training.train(
            device, read_dataset(DATASET, DEFAULT_SIDE), HOLDOUT
        )
        tables.row("gsplat, MCMC", gsplat_training.STEPS, seconds, f"{psnr:.2f} dB", count)


def on_cpu(_: object) -> None:
    if _has_dataset():
        tables.header("Training", "steps", "seconds", "held-out PSNR", "Gaussians")
        device = CpuDevice()
        _row(device.name, _train(device, SHORT_RUNS[0]))


def _large_project(size: tuple[int, int]) -> Path:
    """300 photos from places along a line, with half a million points before them."""
    folder, chance = FOLDER / f"photos-{size[0]}", np.random.default_rng(0)
    (model := folder / "sparse").mkdir(parents=True)
    (folder / "images").mkdir()
    Image.open(PHOTO).convert("RGB").resize(size).save(folder / "photo.jpg")
    for number in range(300):
        (folder / "images" / f"{number}.jpg").symlink_to(folder / "photo.jpg")
    lens = *size, size[0], size[0] / 2, size[1] / 2
    (model / "cameras.txt").write_text(f"1 SIMPLE_PINHOLE {' '.join(map(str, lens))}\n")
    poses = (f"{n + 1} 1 0 0 0 {n / 300 - 0.5} 0 4 1 {n}.jpg\n\n" for n in range(300))
    (model / "images.txt").write_text("".join(poses))
    places = (chance.uniform(-1, 1, (500_000, 3)) * (2.5, 1.2, 0.1)).round(4).tolist()
    points = (f"{n} {x} {y} {z} 128 128 128 1\n" for n, (x, y, z) in enumerate(places))
    (model / "points3D.txt").write_text("".join(points))
    return folder


def memory(device: CudaDevice) -> None:
    tables.header(
        "Peak MB, for 300 photos and a million Gaussians", "GPU, with its context", "host"
    )
    for size in (1920, 1080), (4608, 2592):
        options = f"--steps 800 --max-gaussians 1000000 --device cuda:{device.ordinal} --quiet"
        command = [sys.executable, "-m", "lightstudio", "train", _large_project(size)]
        free, pages = [device.free_memory()], [0]
        child = subprocess.Popen(command + options.split(), cwd=FOLDER, stdout=subprocess.DEVNULL)
        # The peak that wait4 reports would include this process's own.
        while child.poll() is None:
            free.append(device.free_memory())
            pages.append(int(Path(f"/proc/{child.pid}/statm").read_text().split()[1]))
            time.sleep(0.01)
        if child.returncode:
            raise RuntimeError("the training failed")
        peaks = free[0] - min(free), max(pages) * mmap.PAGESIZE
        tables.row(f"Photos of {size[0]} by {size[1]}", *(peak // 10**6 for peak in peaks))
