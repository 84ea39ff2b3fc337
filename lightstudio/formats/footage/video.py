"""A video's frames, decoded by ffmpeg and passed on as they are stored."""

import os
from collections.abc import Generator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.footage.clip import Clip, Frames
from lightstudio.formats.footage.planes import Planes
from lightstudio.formats.footage.times import FrameTimes
from lightstudio.formats.footage.video_format import damaged, input_of, read_format, sound_start
from lightstudio.formats.footage.video_index import read_index

SEEK_MARGIN = 1  # seconds, since some containers seek only roughly
MOST_THREADS = 16  # each holds frames of its own
LOST_AT_THE_END = 2  # packets that may give no frame, as the second field of one does


class _Decoded(NamedTuple):
    stamp: int
    planes: Planes


class Video(Clip):
    def __init__(self, path: Path) -> None:
        self.path, self._format = path, read_format(path)
        self._stamps, self._tick, self._keys, self._first = read_index(path)
        self.count, self.size = len(self._stamps) - 1, self._format.size
        self.times = FrameTimes.of(self._stamps, self._tick)

    def sound_delay(self) -> Fraction | None:
        """From the first frame to the first sample, or None if it has no sound."""
        start = sound_start(self.path)
        return None if start is None else start - self._first * self._tick

    def entry_to(self, number: int) -> int:
        return 0 if self._keys is None else int(self._stamps.searchsorted(self._keys[number]))

    def frames(self, first: int) -> Frames:
        # Frames are known by their stamps and not by counting, so a seek that lands late shows.
        stamps = np.arange(self.count) if self._keys is None else self._stamps
        for seeks in (True, False) if self.entry_to(first) else (False,):
            with closing(self._decoded(first, seeks)) as decoded:
                shown, coming = next(decoded, None), None
                if not shown or shown.stamp > stamps[first]:
                    continue
                for number in range(first, self.count):
                    while shown.stamp < stamps[number] and (
                        coming := coming or next(decoded, None)
                    ):
                        if coming.stamp > stamps[number]:
                            break  # this packet gave no frame, so the last one stays
                        shown, coming = coming, None
                    is_late = shown.stamp < stamps[max(number - LOST_AT_THE_END, 0)]
                    if is_late and not coming and self._keys is not None:
                        raise damaged(self.path, f"it ends before frame {number}")
                    yield shown.planes
                return
        raise damaged(self.path, f"frame {first} cannot be decoded")

    def _arguments(self, first: int, seeks: bool) -> list[str]:
        threads = min(os.cpu_count() or 1, MOST_THREADS)
        options, earlier = [*self._format.decoding, "-threads", str(threads)], max(first - 1, 0)
        if self._keys is None:
            trim = f"trim=start_frame={earlier}"
        else:
            key, trim = int(self._keys[first]), f"trim=start_pts={self._stamps[earlier]}"
            # The decoder gets nothing before the keyframe, so any error that it finds is real.
            drop = rf"not(st(0\,ld(0)+key*eq(pts\,{key})))+lt(pts\,{key})"
            options += ["-bsf:v", f"noise=drop={drop}"]
            if seeks and (time := key * self._tick - SEEK_MARGIN) > 0:
                options += ["-seek_timestamp", "1", "-noaccurate_seek", "-ss", f"{float(time):f}"]
        filters = f"{trim},{self._format.filters}"
        output = ["-map", "0:V:0", "-vf", filters, "-fps_mode", "passthrough", "-threads", "1"]
        return ["-xerror", *options, *input_of(self.path), *output]

    def _decoded(self, first: int, seeks: bool) -> Generator[_Decoded, None, None]:
        layout, (reading, writing) = self._format.layout, os.pipe()
        report = ["-stats_enc_pre", f"pipe:{writing}", "-stats_enc_pre_fmt", "{ptsi}"]
        arguments = [*self._arguments(first, seeks), *report, "-f", "rawvideo", "pipe:1"]
        with ExitStack() as stack:
            stamps = stack.enter_context(os.fdopen(reading, "rb"))
            with os.fdopen(writing, "wb"):
                ffmpeg = stack.enter_context(Ffmpeg(arguments, reading=True, shared=(writing,)))
            for number, line in zip(count(max(first - 1, 0)), stamps):
                samples = np.empty(layout.spans[-1][1], layout.dtype)
                if ffmpeg.read_into(samples.data) < samples.nbytes:
                    break
                yield _Decoded(number if self._keys is None else int(line), Planes(samples, layout))
            if problem := ffmpeg.wait():
                raise damaged(self.path, problem)
