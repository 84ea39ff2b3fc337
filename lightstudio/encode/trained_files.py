"""Trains a capture from a user's photos, and writes it with its cameras and its sheet."""

import json
import logging
import math
from pathlib import Path

from lightstudio.core.atomic_writes import StagedFile
from lightstudio.core.errors import InputError
from lightstudio.core.files import natural_order
from lightstudio.core.records import record
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.encode.sheet import Panel, labelled_grid, spread
from lightstudio.encode.sinks import encode_png
from lightstudio.formats.captures.writing import StagedCapture
from lightstudio.formats.datasets.reader import read_dataset
from lightstudio.native.device import Device
from lightstudio.native.heat import HeatGuard
from lightstudio.train.checkpoints import Checkpoint, is_checkpoint
from lightstudio.train.posing import posed_dataset
from lightstudio.train.settings import Settings
from lightstudio.train.training import Progress, Trained, no_progress, train_dataset
from lightstudio.train.views import TrainingView

MOST_ON_SHEET = 16
_INNER_FOLDERS = "images", "sparse", "colmap"

log = logging.getLogger(__name__)


@record
class Training:
    """What `lightstudio.train_capture` made."""

    capture: Path
    cameras: Path
    sheet: Path
    gaussians: int
    steps: int
    seconds: float
    psnr: float  # the mean over the scored photos
    scored: int
    held_out: bool  # whether those photos were left out of the training


def default_output(source: Path) -> Path:
    """Named after the dataset's folder, since the names inside it are those of every dataset."""
    whole = source.resolve()
    if whole.is_file() and whole.suffix.lower() not in (".json", ".bin", ".txt"):
        return Path(f"{source.stem}.capture.ply")  # or its film would have the video's name
    folders = (one for one in (whole, *whole.parents) if one.is_dir())
    own = (one.name for one in folders if one.parent.name != "sparse")
    return Path(f"{next(name for name in own if name not in _INNER_FOLDERS) or 'capture'}.ply")


def train_files(
    source: Path,
    output: Path | None,
    settings: Settings,
    device: Device,
    *,
    resume: bool = False,
    force: bool = False,
    threads: int | None = None,
    guard: HeatGuard | None = None,
    progress: Progress = no_progress,
) -> Training:
    dataset = read_dataset(source, settings.max_side)
    rule = OverwriteRule(dataset.files if dataset else [source], force)
    capture = output or default_output(source)
    # An earlier capture may have taken hours, and may be of another folder with the same name.
    staged = StagedCapture(capture, rule.check_named if output else rule.check_default)
    ends = ".cameras.json", ".sheet.png", ".checkpoint", ".poses"
    cameras, sheet, unfinished, poses = map(capture.with_suffix, ends)
    with Checkpoint(unfinished) as checkpoint, staged:
        listing = StagedFile(cameras, rule.for_output("cameras", None))
        picture = StagedFile(sheet, rule.for_output("report", None))
        resume = _check_checkpoint(unfinished, rule, resume, force)
        dataset = dataset or posed_dataset(source, poses, settings.max_side, threads)
        trained = train_dataset(
            device, dataset, settings, checkpoint, resume=resume, guard=guard, progress=progress
        )
        staged.write_capture(trained.gaussians)
        with listing, picture:
            listing.write_bytes(_cameras_json(trained.views))
            picture.write_bytes(_sheet_png(trained))
    scores = [one.psnr for one in trained.comparisons]
    counts = len(trained.gaussians), trained.steps, trained.seconds
    quality = math.fsum(scores) / len(scores), len(scores), trained.held_out
    return Training(capture, cameras, sheet, *counts, *quality)


def _check_checkpoint(path: Path, rule: OverwriteRule, resume: bool, force: bool) -> bool:
    """Says whether there is one to resume from."""
    if not is_checkpoint(path):
        rule.check_default(path)
        if resume:
            log.info(f"there is no {path}, so training starts from its first step")
        return False
    if not (resume or force):
        raise InputError(
            f"{path} holds an unfinished run: add --resume to go on with it, "
            "or --force to start again"
        )
    return resume


def _cameras_json(views: list[TrainingView]) -> bytes:
    """INRIA's layout. encode/marks.py recognises the file by its first key."""
    cameras = [
        {
            "writer": "lightstudio",
            "id": number,
            "img_name": view.name,
            "width": view.lens.size[0],
            "height": view.lens.size[1],
            "position": view.position,
            "rotation": list(zip(*view.axes, strict=True)),
            **{name: getattr(view.lens, name) for name in ("fx", "fy", "cx", "cy")},
        }
        for number, view in enumerate(sorted(views, key=lambda view: natural_order(view.name)))
    ]
    return ("[\n" + ",\n".join(map(json.dumps, cameras)) + "\n]\n").encode()


def _sheet_png(trained: Trained) -> bytes:
    shown = [trained.comparisons[n] for n in spread(range(len(trained.comparisons)), MOST_ON_SHEET)]
    kind, panels = "held out" if trained.held_out else "trained on", list[Panel]()
    for one in shown:
        panels += (
            (f"{Path(one.name).name:.40}, {kind}", one.photo),
            (f"{one.psnr:.1f} dB", one.render),
        )
    cell = max(one.photo.width for one in shown), max(one.photo.height for one in shown)
    columns = min(4 if cell[0] > cell[1] else 6, len(panels))
    return encode_png(labelled_grid(panels, (max(cell[0], 200), cell[1]), columns), mark="report")
