"""Lists a video's frames from its packets, without decoding them."""

import re
from array import array
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.footage.clip import MOST_FRAMES
from lightstudio.formats.footage.video_format import damaged, input_of

KEY, DISCARDED = 1, 4  # flags of a packet. An edit list discards what it leaves out
NO_STAMP = -(1 << 63)
# ffmpeg mends decoding times that do not rise, and moves the presentation times with them.
AS_STORED = "-bsf:v", f"setts=pts=PTS:dts=N-{1 << 50}"
_PACKET = re.compile(rb"0, *(-?\d+), *(-?\d+), *(-?\d+),[^F]*(?:F=0x([0-9A-F]+))?")
_CUT_SHORT = re.compile("partial file|ended prematurely|Packet corrupt")

Stamps = NDArray[np.int64]


class VideoIndex(NamedTuple):
    stamps: Stamps  # of each frame in the order shown, and then of the end
    tick: Fraction  # of those stamps, in seconds
    # The stamp of the keyframe from which each frame decodes. With None, the decoder's frames have
    # no stamps that can be trusted, and are counted from the start.
    keys: Stamps | None
    first: int  # when the first frame shows, on the clock of the file's sound


def _packets(path: Path, *options: str) -> tuple[Stamps, Fraction]:
    """Rows of decoding times, presentation times, durations and flags."""
    output = ["-map", "0:V:0", "-c", "copy", *options, "-f", "framecrc", "pipe:1"]
    values, tick = array("q"), Fraction(1)
    with Ffmpeg(["-loglevel", "warning", *input_of(path), *output], reading=True) as ffmpeg:
        for line in ffmpeg.pipe:
            if packet := _PACKET.match(line):
                values.extend([*map(int, packet.groups()[:3]), int(packet[4] or b"1", 16)])
            elif line.startswith(b"#tb 0:"):
                tick = Fraction(line.split()[-1].decode())
            if len(values) > 4 * MOST_FRAMES:
                raise InputError(f"{path}: it has over {MOST_FRAMES:,} frames: trim it")
        problem = ffmpeg.wait() or next(filter(_CUT_SHORT.search, ffmpeg.messages), None)
    if problem or not values:
        raise damaged(path, re.sub(r"^(\[.*?\] *)+", "", problem or "it has no keyframe"))
    return np.frombuffer(values, np.int64).reshape(-1, 4).T, tick


def _with_end(stamps: Stamps, last_duration: int) -> Stamps:
    gaps = np.diff(stamps)
    usual = int(np.sort(gaps)[len(gaps) // 2]) if len(gaps) else 1
    return np.append(stamps, stamps[-1] + (last_duration if last_duration > 0 else usual))


def read_index(path: Path) -> VideoIndex:
    (_, stamps, durations, flags), tick = _packets(path, *AS_STORED)
    is_key = flags & KEY > 0
    keys, latest = stamps[is_key], np.cumsum(is_key) - 1
    # In an open group, frames that show before their keyframe need the keyframe before that.
    latest -= stamps < keys[latest]
    shown = np.flatnonzero((flags & DISCARDED == 0) & (latest >= 0))
    shown = shown[np.argsort(stamps[shown], kind="stable")]
    if not len(shown):
        raise damaged(path, "its edit list leaves no frame")
    rises = (np.diff(stamps[shown]) > 0).all() and (np.diff(latest[shown]) >= 0).all()
    # Matroska has no stamps for frames before 0, as those just after a first keyframe may be.
    unstamped = np.flatnonzero(stamps == NO_STAMP)
    is_stamped = bool((unstamped == 1 + np.arange(len(unstamped))).all()) and len(unstamped) < 16
    if is_stamped and rises:
        return VideoIndex(
            _with_end(stamps[shown], durations[shown[-1]]),
            tick,
            keys[latest[shown]],
            int(stamps[shown[0]]),
        )
    first = max(int(stamps[0]), 0)
    (stamps, _, durations, flags), tick = _packets(path)
    stamps, durations = (row[flags & DISCARDED == 0] for row in (stamps, durations))
    if is_stamped or (np.diff(stamps) <= 0).any():  # as in recordings that were joined
        stamps = stamps[0] + np.cumsum(np.maximum(durations, 1)) - max(durations[0], 1)
    return VideoIndex(_with_end(stamps, durations[-1]), tick, None, first)
