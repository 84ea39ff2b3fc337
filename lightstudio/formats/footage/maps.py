"""A clip's depth or mask, which is one map or a clip of its own."""

import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.records import identity_record
from lightstudio.formats.depth.direction import UnclearDepthError, larger_is_farther
from lightstudio.formats.depth.maps import in_colour, read_depth, read_levels
from lightstudio.formats.depth.nearness import near_part, nearness_of
from lightstudio.formats.footage.clip import Clip, Frames
from lightstudio.formats.footage.opening import is_clip, open_clip
from lightstudio.formats.footage.planes import Planes, of_levels
from lightstudio.formats.footage.reader import ClipReader
from lightstudio.formats.footage.sequence import name_of, numbered_files
from lightstudio.formats.pictures.alignment import alignment_of, resized
from lightstudio.formats.pictures.picture import read_mask

LEVELS = np.arange(1 << 16, dtype=np.uint16)
JUDGED = 192, 192  # rows and columns of each sample
CODEC_NOISE = 0.02  # by which a video's black and white may miss
ESTIMATE_SUFFIX = ".depth.mp4"

log = logging.getLogger(__name__)

Table = NDArray[np.float32]  # from 0 to 1, for every sample


@identity_record
class MapClip:
    clip: Clip
    number_for: Callable[[int], int]  # from a frame of the colours
    table: Table
    is_alpha: bool = False  # or else its first plane counts

    def plane_of(self, planes: Planes) -> int:
        return len(planes.layout.sizes) - 1 if self.is_alpha and planes.layout.has_alpha else 0


class _OneMap(Clip):
    def __init__(self, path: Path, levels: NDArray[Any]) -> None:
        self._planes = of_levels(levels)
        self.path, self.count, self.size = path, 1, self._planes.layout.size

    def frames(self, first: int) -> Frames:
        yield self._planes

    def entry_to(self, number: int) -> int:
        return 0


def estimate_path(clip: Path) -> Path:
    """Where `lightstudio depth` writes a clip's depth."""
    return clip.with_name((name_of(clip) if numbered_files(clip) else clip.stem) + ESTIMATE_SUFFIX)


def _blank(clip: Clip) -> NDArray[np.uint8]:
    """Stands for a frame where only its shape counts."""
    return np.broadcast_to(np.uint8(0), (*clip.size[::-1], 3))


def _paired(own: Clip, colours: Clip) -> Callable[[int], int]:
    alignment_of(own.path, _blank(own)[..., 0], _blank(colours), 1)
    times, theirs = own.times, colours.times
    # Programs that write a map for each frame often round the rate.
    if times and theirs and own.count != colours.count:
        if times.length >= theirs.time_of(max(colours.count - 2, 0)):
            return lambda number: times.number_at(theirs.time_of(number) + theirs.slack)
    elif own.count >= colours.count:
        return lambda number: number
    raise InputError(
        f"{own.path}: it ends after {own.count} frames, before {colours.path} does after "
        f"{colours.count}: make it for the whole clip, or trim both alike"
    )


def _samples(clip: Clip, numbers: Iterable[int]) -> list[Planes]:
    with closing(ClipReader(clip, ahead=0)) as reader:
        return [reader.frame(number) for number in numbers]


def _shares(planes: Planes, plane: int) -> Table:
    zero, unit = planes.layout.range_of(plane)
    return ((LEVELS.astype(np.float32) - zero) / unit).clip(0, 1)


def _mask_levels(path: Path) -> Planes:
    return of_levels(read_mask(path)[0])


def _depth_levels(path: Path) -> Planes:
    return of_levels(read_levels(path))


def read_mask_clip(files: tuple[Path, ...], colours: Clip, samples: Iterable[int]) -> MapClip:
    """`samples` are frames of the colours, which stand for all that are shown."""
    if len(files) == 1 and not is_clip(files[0]):
        clip: Clip = _OneMap(files[0], levels := read_mask(files[0])[0])
        alignment_of(files[0], levels, _blank(colours), 1)
        return MapClip(clip, lambda _: 0, _shares(of_levels(levels), 0))
    number_for = _paired(clip := open_clip(files, _mask_levels), colours)
    seen = _samples(clip, map(number_for, samples))
    for planes in seen:
        if planes.layout.has_alpha:
            shares = _shares(planes, last := len(planes.layout.sizes) - 1)
            if shares[planes.plane(last).min()] < 0.5:
                return MapClip(clip, number_for, shares, is_alpha=True)
    noise = CODEC_NOISE * (seen[0].layout.model == "yuv")
    return MapClip(clip, number_for, ((_shares(seen[0], 0) - noise) / (1 - 2 * noise)).clip(0, 1))


def read_depth_clip(
    files: tuple[Path, ...], colours: Clip, samples: Iterable[int], invert: bool | None
) -> tuple[MapClip, NDArray[np.uint16]]:
    """And some of its nearness. One scale serves all frames, or the relief would pump."""
    if len(files) == 1 and not is_clip(files[0]):
        nearness = read_depth(files[0], invert, _blank(colours)).nearness
        table = _shares(of_levels(nearness), 0)
        return MapClip(_OneMap(files[0], nearness), lambda _: 0, table), nearness
    number_for = _paired(clip := open_clip(files, _depth_levels), colours)
    seen = _samples(clip, map(number_for, samples))
    _require_grey(clip.path, seen[0])
    levels = np.hstack([resized(planes.plane(0), JUDGED) for planes in seen])
    values = LEVELS.view(np.float16) if seen[0].layout.is_half else LEVELS
    with np.errstate(all="ignore"):
        stored = values[levels].astype(np.float32) if seen[0].layout.is_half else levels
    if clip.times:  # a video holds grey levels, never millimetres
        stored = _shares(seen[0], 0)[levels]
    opaque = np.ones(stored.shape, np.bool_)
    if not np.isfinite(stored).any():
        raise InputError(f"{clip.path}: it holds no finite value: export the depth again")
    if invert is None and not clip.path.name.endswith(ESTIMATE_SUFFIX):
        if (invert := larger_is_farther(stored, opaque)) is None:
            raise UnclearDepthError(clip.path)
        if invert:
            log.info(f"{clip.path} holds distances, so larger is read as farther")
    if clip.times and invert:
        stored, invert = 1 - stored, False
    nearness = nearness_of(stored, opaque, bool(invert))[0]
    return MapClip(clip, number_for, _through(values, levels, nearness)), nearness


def _require_grey(path: Path, planes: Planes) -> None:
    layout = planes.layout
    if layout.model == "grey":
        return
    first, second, third = (resized(planes.plane(n), JUDGED).astype(np.int32) for n in range(3))
    (zero, unit), is_yuv = layout.range_of(1), layout.model == "yuv"
    tint = np.maximum(*(np.abs(one - (zero if is_yuv else first)) for one in (second, third)))
    if np.count_nonzero(tint > unit // 24) > tint.size // 100:
        raise in_colour(path)


def _through(values: NDArray[Any], levels: NDArray[Any], nearness: NDArray[np.uint16]) -> Table:
    """The nearness of every level, from that of those that were seen. A sensor's holes are far."""
    least = np.full(len(LEVELS), 65535, np.uint16)
    np.minimum.at(least, levels.reshape(-1), nearness.reshape(-1))
    with np.errstate(all="ignore"):
        exact = np.nan_to_num(values.astype(np.float64), nan=1e30, posinf=1e30, neginf=-1e30)
    known, first = np.unique(exact[seen := np.unique(levels)], return_index=True)
    high = np.minimum(np.searchsorted(known, exact), len(known) - 1)
    low, near = np.maximum(high - 1, 0), least[seen[first]] / 65535
    share = ((exact - known[low]) / np.maximum(known[high] - known[low], 1e-30)).clip(0, 1)
    return np.asarray(near[low] + (near[high] - near[low]) * share, np.float32)


def near_mask(depth: MapClip, seen: NDArray[np.uint16], share: float | Literal["auto"]) -> MapClip:
    nearness = np.rint(depth.table * 65535).astype(np.uint16)
    kept = near_part(nearness, None if share == "auto" else share, seen)
    return MapClip(depth.clip, depth.number_for, kept.astype(np.float32) / np.float32(255))
