"""Tells a clip from other files, and opens it as its kind needs."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of, version_of
from lightstudio.formats.footage.animation import Animation, is_animation
from lightstudio.formats.footage.clip import LONGEST_SIDE, Clip
from lightstudio.formats.footage.planes import Planes
from lightstudio.formats.footage.sequence import Sequence, numbered_files, read_colours
from lightstudio.formats.footage.video import Video
from lightstudio.formats.pictures.images import COMMON_START

# MP4 and QuickTime, Matroska, AVI, two packings of MPEG-TS, MPEG-PS, Theora, and five more.
_VIDEO_START = re.compile(
    rb"....(ftyp|moov|mdat|wide|free|skip)|\x1aE\xdf\xa3|RIFF....AVI |(G.{187}){4}|(....G.{187}){4}"
    rb"|\0\0\x01\xba|OggS.{24,}\x80theora|FLV\x01|0&\xb2u|\x06\x0e\+4|YUV4MPEG2|DKIF",
    re.DOTALL,
)
_PICTURE_BRAND = re.compile(rb"....ftyp(avi[fs]|hei.|hev[cx]|m[is]f1|crx )", re.DOTALL)
# With one of these, a damaged file gets a video's error. They also name formats with no signature.
SUFFIXES = ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".nut", ".dv"


def is_video(path: Path) -> bool:
    try:
        head = head_of(path)
    except (InputError, ValueError):  # such as a null in its name
        head = b""
    if _PICTURE_BRAND.match(head) or COMMON_START.match(head):
        return False
    return bool(_VIDEO_START.match(head)) or path.suffix.lower() in SUFFIXES


def is_clip(path: Path) -> bool:
    """It may be a sequence's pattern."""
    return is_video(path) or is_animation(path) or bool(numbered_files(path))


def open_clip(files: tuple[Path, ...], read: Callable[[Path], Planes] = read_colours) -> Clip:
    """One video or animation, or else pictures, each of which `read` decodes."""
    clip = _opened(files, read, version_of(files[0]))
    if max(clip.size) > LONGEST_SIDE:
        raise InputError(f"{clip.path}: it is over {LONGEST_SIDE} pixels wide or high: shrink it")
    return clip


@lru_cache(maxsize=256)
def _opened(files: tuple[Path, ...], read: Callable[[Path], Planes], version: object) -> Clip:
    head_of(files[0])
    if len(files) == 1 and is_video(files[0]):
        return Video(files[0])
    if len(files) == 1 and is_animation(files[0]):
        return Animation(files[0])
    return Sequence(files, read)
