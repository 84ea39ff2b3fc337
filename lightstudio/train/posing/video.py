"""Takes the sharpest frame of each stretch of a video."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from lightstudio.core.errors import InputError, OutputError
from lightstudio.formats.ffmpeg import Ffmpeg

FEWEST_FRAMES, MOST_FRAMES = 60, 200
STRETCH = 10  # frames, while their count stays between those two
_JUDGED_SIDE = 640  # large enough to show blur, and small enough to average noise away
_SCALING = "flags=area+accurate_rnd+bitexact+full_chroma_int"


def sharp_frames(video: Path) -> list[int]:
    """Frame numbers, from 0."""
    sharpness, side = [], _JUDGED_SIDE
    filters = f"scale={side}:{side}:{_SCALING},format=gray"
    with Ffmpeg([*_decoding(video, filters), "-f", "rawvideo", "pipe:1"], reading=True) as ffmpeg:
        while len(data := ffmpeg.pipe.read(side * side)) == side * side:
            grey = np.frombuffer(data, np.uint8).reshape(side, side).astype(np.int32)
            around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
            sharpness.append(int(np.square(4 * grey[1:-1, 1:-1] - around).sum(dtype=np.int64)))
        if problem := ffmpeg.wait():
            raise InputError(
                f"{video}: this is not a video that can be read: name a video, a folder of "
                f"photos, a COLMAP project or a transforms.json\n    {problem}"
            )
    total = len(sharpness)
    count = min(max(total // STRETCH, FEWEST_FRAMES), MOST_FRAMES, total)
    ends = [0, *(n * total // count for n in range(1, count + 1))]
    return [max(range(start, end), key=sharpness.__getitem__) for start, end in pairwise(ends)]


def save_frames(video: Path, numbers: Sequence[int], side: int, folder: Path) -> list[Path]:
    """Upright PNGs with square pixels, of at most `side`. They keep the video's colour tags, by
    which they are then read as any other picture."""
    share = f"min(1,{side}/max(iw*sar,ih))"
    scale = f"scale='round(iw*sar*{share})':'round(ih*{share})':{_SCALING}"
    filters = f"select='{_any_of(numbers)}',{scale},setsar=1,format=rgb24"
    output = ["-compression_level", "1", "-start_number", "0", "%d.png"]
    with Ffmpeg([*_decoding(video, filters), *output], reading=True, folder=folder) as ffmpeg:
        problem = ffmpeg.wait()
    saved = [folder / f"{n}.png" for n in range(len(numbers))]
    if problem or not saved[-1].exists():
        raise OutputError(
            f"{video}: its frames cannot be saved: free some space\n    {problem or ''}"
        )
    named = zip(saved, numbers, strict=True)
    return [path.rename(folder / f"frame_{number:06}.png") for path, number in named]


def _decoding(video: Path, filters: str) -> list[str]:
    source = ["-protocol_whitelist", "file", "-i", f"file:{video.absolute()}", "-map", "0:V:0"]
    return [*source, "-map_metadata", "-1", "-vf", filters, "-fps_mode", "passthrough"]


def _any_of(numbers: Sequence[int]) -> str:
    """A balanced sum, since ffmpeg limits how deep an expression may be."""
    if len(numbers) == 1:
        return f"eq(n,{numbers[0]})"
    half = len(numbers) // 2
    return f"({_any_of(numbers[:half])}+{_any_of(numbers[half:])})"
