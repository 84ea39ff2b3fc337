"""A whole run: from a dataset to a capture in the dataset's coordinates."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Vector, add, middle_of
from lightstudio.formats.captures.decoding import is_far_from_origin
from lightstudio.formats.captures.gaussians import Gaussians, UpHint
from lightstudio.formats.datasets.dataset import Dataset, PosedPhoto
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.native.heat import HeatGuard
from lightstudio.sources.capture.photos import up_of
from lightstudio.train.checkpoints import Checkpoint
from lightstudio.train.loop import run_steps
from lightstudio.train.memory import photo_cache_bytes
from lightstudio.train.photos import PhotoStore, StoredPhoto
from lightstudio.train.schedule import Schedule
from lightstudio.train.scoring import Comparison, compare, psnr_of
from lightstudio.train.settings import Settings
from lightstudio.train.starting import starting_gaussians
from lightstudio.train.strays import without_strays
from lightstudio.train.trainer import NEAR, Trainer, TrainerState
from lightstudio.train.views import TrainingView

FEWEST_PHOTOS = 2
SHOWN_PHOTOS = 6  # of those that were trained on, where none is held out
FAINTEST_LOGIT = -5.5  # an opacity under 1/255 is never drawn
READ_EVERY = 0.5  # seconds between readings of the error, each of which waits for the device


class Progress(Protocol):
    def __call__(
        self,
        total: int,
        noun: str,
        status: Callable[[], str] = str,
        *,
        done: int = 0,
        costs: Sequence[float] = (),
    ) -> AbstractContextManager[Callable[[], None]]: ...


def no_progress(*_: object, **__: object) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


class Trained(NamedTuple):
    gaussians: Gaussians
    views: list[TrainingView]  # of all the photos, upright
    comparisons: list[Comparison]
    held_out: bool  # whether those photos were left out of the training
    steps: int
    seconds: float  # of this run's steps


def split(dataset: Dataset, holdout: int | None) -> tuple[list[PosedPhoto], list[PosedPhoto]]:
    """The photos to train on, and those to score on."""
    photos, tests = list(dataset.photos), list(dataset.test_photos)
    if holdout:
        tests = photos[::holdout]
        del photos[::holdout]
    if len(photos) < FEWEST_PHOTOS:
        fix = "leave out --holdout" if len(dataset.photos) >= FEWEST_PHOTOS else "add more"
        raise InputError(f"{dataset.photos[0].path.parent}: too few photos to train on: {fix}")
    return photos, tests


def train_dataset(
    device: Device,
    dataset: Dataset,
    settings: Settings,
    checkpoint: Checkpoint,
    *,
    resume: bool = False,
    guard: HeatGuard | None = None,
    progress: Progress = no_progress,
) -> Trained:
    photos, tests = split(dataset, settings.holdout)
    photos, is_near = without_strays(photos, dataset.points.T)
    # The kernels work in float32, which is precise only near zero.
    origin = middle_of([photo.position for photo in photos])
    views = [TrainingView.of(photo, settings.max_side, origin) for photo in photos + tests]
    count, schedule = len(photos), settings.schedule_for(views[: len(photos)])
    cache_bytes = photo_cache_bytes(device, schedule.most_gaussians, views)
    with PhotoStore(device, checkpoint.path.parent, cache_bytes) as store:
        with progress(len(views), "photos") as advance:
            store.read(photos + tests, views, advance)
        scored = _to_score(store.stored, photos)
        seen = [
            (view, one.thumbnail) for view, one in zip(views[:count], store.stored, strict=False)
        ]
        points, colours = (dataset.points[is_near] - origin).T, dataset.colours[is_near].T / 255
        first, extent = starting_gaussians(points, colours, seen, schedule.first_gaussians)
        store.digest.update(repr((schedule, views)).encode() + first.planes.tobytes())
        checkpoint.key = store.digest.hexdigest()
        state = checkpoint.load() if resume else TrainerState.first(first, count)
        trainer = Trainer(device, views[:count], store, schedule, extent, state)
        del state
        seconds = _run(trainer, schedule, checkpoint, guard or HeatGuard(None, 0), progress)
        gaussians = trainer.gaussians()
        del trainer
        gaussians = gaussians.only(gaussians.logit >= min(FAINTEST_LOGIT, gaussians.logit.max()))
        native = abi.Gaussians(
            planes=device.upload(gaussians.planes), count=len(gaussians), degree=3
        )
        near, ups = NEAR * extent.distance, [one.up for one in store.stored]
        comparisons = [
            compare(device, native, views[n], near, store.texels(n), ups[n]) for n in scored
        ]

    upright = [view.upright(up) for view, up in zip(views, ups, strict=True)]
    up = up_of(gaussians, [view.as_photo() for view in upright[:count]])
    gaussians = replace(_moved(gaussians, origin), up_hint=UpHint(up.axis, stated=up.sure))
    upright = [replace(view, position=add(view.position, origin)) for view in upright]
    return Trained(gaussians, upright, comparisons, scored[0] >= count, schedule.steps, seconds)


def _to_score(stored: list[StoredPhoto], photos: list[PosedPhoto]) -> list[int]:
    """Those that are held out, which follow `photos`, or else some of those."""
    shown = [n for n, one in enumerate(stored) if not one.is_ignored]
    trained = [n for n in shown if n < len(photos)]
    if not trained:
        raise InputError(
            f"{photos[0].path.parent}: the masks leave nothing of these photos: "
            "make them white where the scene is, and black on what to ignore"
        )
    return shown[len(trained) :] or trained[:: -(-len(trained) // SHOWN_PHOTOS)]


def _run(
    trainer: Trainer,
    schedule: Schedule,
    checkpoint: Checkpoint,
    guard: HeatGuard,
    progress: Progress,
) -> float:
    read_at = time.monotonic()
    quality = ""

    def status() -> str:
        return "  ".join(filter(None, [quality, f"{trainer.count:,} Gaussians", guard.status()]))

    def after_step(while_paused: Callable[[], None]) -> None:
        nonlocal read_at, quality
        if time.monotonic() > read_at + READ_EVERY:
            quality = f"{psnr_of(trainer.take_mean_squared_error()):.1f} dB"
            read_at = time.monotonic()
        guard.check(while_paused)
        advance()

    costs = list(schedule.costs(trainer.step, trainer.count))
    with progress(schedule.steps, "steps", status, done=trainer.step, costs=costs) as advance:
        return run_steps(trainer, schedule.steps, checkpoint, after_step)


def _moved(gaussians: Gaussians, by: Vector) -> Gaussians:
    position, planes = gaussians.position + np.array(by)[:, None], gaussians.planes.copy()
    planes[:3] = position
    return Gaussians(planes, precise=position if is_far_from_origin(position) else None)
