"""Prunes a capture file into a new one, and measures the quality that was lost."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lightstudio.core.atomic_writes import Check
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Vector
from lightstudio.formats.captures.cameras import read_cameras
from lightstudio.formats.captures.gaussians import Gaussians, UpHint
from lightstudio.formats.captures.writing import StagedCapture
from lightstudio.native.device import Device
from lightstudio.sources.capture.contents import (
    note_if_unsure,
    open_capture,
    orient,
    own_photos,
    whole_frame,
)
from lightstudio.sources.capture.photos import photos_beside
from lightstudio.train import pruning

log = logging.getLogger(__name__)


class PruneReport(NamedTuple):
    kept: int
    total: int
    psnr: float
    views: int  # how many the PSNR was measured on
    held_out: bool  # whether those views were left out of the ranking


def prune_file(
    path: Path,
    output: Path,
    *,
    check: Check,
    count_to_keep: Callable[[int], int],
    cameras: Path | None,
    up: Vector | None,
    level: int | None = None,
    device: Device,
    progress: Callable[[int], AbstractContextManager[Callable[[], None]]],
) -> PruneReport:
    """`count_to_keep` is given the number of Gaussians, and `progress` the number of rounds."""
    photographs = read_cameras(cameras) if cameras else None
    with StagedCapture(output, check) as staged:
        whole = open_capture(path, photographs.crop if photographs else None, level=level)
        if not isinstance(whole, Gaussians):
            raise InputError(f"{path}: this is a plain point cloud: prune takes Gaussians")
        if (count := count_to_keep(len(whole))) == len(whole):
            log.warning(f"{path} has only {count:,} Gaussian{'s' * (count != 1)}, so all are kept")
        photos = photographs.views if photographs else own_photos(path, whole, photos_beside(path))
        if photos:
            subject_frame = whole_frame(
                whole, up, () if photographs and photographs.seconds else photos
            )
            views = pruning.views_from(photos, subject_frame)
        else:
            subject_frame = orient(device, whole, up)
            views = pruning.views_around(subject_frame)
            note_if_unsure(path, subject_frame)
        test_views = views.judging or views.views
        before = pruning.pictures_of(device, whole, subject_frame, test_views, views.size)
        if not any(picture.any() for picture in before):
            raise InputError(f"{cameras or path}: these views show nothing: check the cameras")
        with progress(pruning.ROUNDS) as advance:
            kept = pruning.prune(device, whole, subject_frame, views, count, advance)
        after = pruning.pictures_of(device, kept, subject_frame, test_views, views.size)
        # Store the up axis, because guessing it again from fewer Gaussians could give another.
        if subject_frame.sure:
            kept = replace(kept, up_hint=UpHint(subject_frame.up, stated=True))
        staged.write_capture(kept)
    psnr = pruning.psnr_between(before, after)
    return PruneReport(count, len(whole), psnr, len(test_views), bool(views.judging))
