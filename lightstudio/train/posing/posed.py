"""Poses a source once, and keeps the result as a COLMAP project."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lightstudio.core.atomic_writes import StagedFolder, writing
from lightstudio.core.errors import MOST_LISTED, InputError, reading
from lightstudio.core.files import head_of
from lightstudio.formats.datasets.colmap import read_colmap
from lightstudio.formats.datasets.dataset import Dataset
from lightstudio.formats.datasets.folders import PHOTO_SUFFIXES
from lightstudio.formats.datasets.listing import some_of
from lightstudio.native.device import usable_cores
from lightstudio.train.posing.copies import copy_name, save_copies
from lightstudio.train.posing.job import FEWEST_PHOTOS, require_pycolmap, run_colmap
from lightstudio.train.posing.photos import BarePhoto, bare_photos, find_photos
from lightstudio.train.posing.record import files_in, read_record, require_replaceable, write_record
from lightstudio.train.posing.video import save_frames, sharp_frames

log = logging.getLogger(__name__)

COPY_SIDE = 1600
_METHOD = 1  # raise it when poses that were kept should be found again
_ADVICE = "walk round a still subject, and take a sharp photo every 10 to 15 degrees"
_REASONS = {
    "plain": "too little detail, as with blur, darkness or a plain surface",
    "unmatched": "nothing in common with the other photos",
    "weak": "too little overlap with the others, or too little movement between them",
    "apart": "a separate group, with no photos that lead from it to the rest",
}


def posed_dataset(
    source: Path, folder: Path, longest_side: int, threads: int | None = None
) -> Dataset:
    """`source` is a folder of photos or a video. The result does not depend on `threads`."""
    with reading(source):
        photos = find_photos(source) if source.is_dir() else None
    if photos is None:
        head_of(source)
    if photos is not None or source.suffix.lower() in PHOTO_SUFFIXES:
        _require_enough(source, 1 if photos is None else len(photos), "photo")
    named = {"": source} if photos is None else {photo.name: photo.path for photo in photos}
    # Photos are trained on as they are, but a video's frames exist only as copies.
    side = max(longest_side, COPY_SIDE) if photos is None else COPY_SIDE
    digest, record = _digest(named, side), read_record(folder)
    if record and record.inputs == digest and files_in(folder) >= set(record.files):
        log.info(f"using the poses in {folder}")
    else:
        _require_outside(folder, [source, *named.values()])
        require_replaceable(folder)
        require_pycolmap(source)
        _pose(source, photos, side, folder, digest, threads or usable_cores())
        log.info(f"the poses are kept in {folder}")
        record = read_record(folder)
    for warning in record.unplaced if record else ():
        log.warning(f"{source}: {warning}")
    dataset = read_colmap([folder / "sparse" / "0"], longest_side)
    if photos is None:
        return replace(dataset, files=(source, *dataset.files))
    return _with_originals(dataset, photos)


def _require_enough(source: Path, count: int, noun: str) -> None:
    if count < FEWEST_PHOTOS:
        raise InputError(
            f"{source}: it has {count or 'no'} {noun}{'s' * (count != 1)}, and finding poses takes "
            f"at least {FEWEST_PHOTOS}: name a video, or a folder of 20 or more JPEG, HEIC, PNG or "
            "TIFF photos of one scene"
        )


def _require_outside(folder: Path, inputs: Iterable[Path]) -> None:
    real = os.path.realpath(folder)
    if inside := next((path for path in inputs if path.resolve().is_relative_to(real)), None):
        raise InputError(
            f"{folder}: the poses would be kept here, in place of the input {inside}: "
            "choose another output"
        )


def _digest(named: dict[str, Path], side: int) -> str:
    """Of the contents, so that the poses stay good when the inputs are moved or copied."""
    contents = []
    for name, path in named.items():
        with reading(path), path.open("rb") as file:
            contents.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    return hashlib.sha256(ascii((_METHOD, side, contents)).encode()).hexdigest()


def _pose(
    source: Path, photos: list[BarePhoto] | None, side: int, folder: Path, digest: str, threads: int
) -> None:
    real = Path(os.path.realpath(folder))
    with StagedFolder(real.parent, folder) as staged, TemporaryDirectory(dir=staged.path) as name:
        scratch = Path(name)
        project = scratch / "project"
        with writing(folder):
            (project / "images").mkdir(parents=True)
        if photos is None:
            log.info(f"choosing the sharp frames of {source}")
            _require_enough(source, len(numbers := sharp_frames(source)), "frame")
            photos = bare_photos(scratch, save_frames(source, numbers, side, scratch))
        log.info(f"finding the poses of {len(photos):,} photos, which can take minutes")
        copies = save_copies(photos, side, project / "images", threads)
        reasons = run_colmap(source, copies, project, scratch, threads)
        unplaced = _explained(photos, reasons)
        if reasons.count(None) < FEWEST_PHOTOS:
            cause = f"{source}: no poses could be found: {_ADVICE}"
            raise InputError("\n    ".join([cause, *unplaced]))
        if 2 * reasons.count(None) < len(photos):
            unplaced.append(f"most photos were not placed, so the rest may be wrong too: {_ADVICE}")
        with writing(folder):
            write_record(project, digest, unplaced)
            require_replaceable(folder)  # again, since minutes have passed
            if real.exists():
                real.rename(scratch / "earlier")
            project.rename(real)


def _explained(photos: Sequence[BarePhoto], reasons: Sequence[str | None]) -> list[str]:
    groups = {
        why: [photo.name for photo, reason in zip(photos, reasons, strict=True) if reason == key]
        for key, why in _REASONS.items()
    }
    return [
        f"{len(names):,} of {len(photos):,} photos could not be placed "
        f"({some_of(names, MOST_LISTED)}): {why}"
        for why, names in groups.items()
        if names
    ]


def _with_originals(dataset: Dataset, photos: Sequence[BarePhoto]) -> Dataset:
    originals = {copy_name(number, photo): photo for number, photo in enumerate(photos)}
    posed = tuple(
        replace(copy, name=one.name, path=one.path, mask=one.mask, orientation=one.orientation)
        for copy in dataset.photos
        if (one := originals.get(copy.name))
    )
    read = [path for photo in photos for path in (photo.path, photo.mask) if path]
    return replace(dataset, photos=posed, files=(*dataset.files, *read))
