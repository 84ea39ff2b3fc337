"""Reading outputs back. A frame is RGB, or RGBA where some of it is transparent."""

import re
from collections.abc import Generator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from lightstudio.errors import InputError, reason
from lightstudio.media.ffmpeg import Ffmpeg, list_encoders
from lightstudio.media.images import alpha_of, eight_bit, open_image
from lightstudio.output.sinks import Pixels

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif"}


def read_still(path: Path) -> Pixels:
    return _pixels_of(open_image(path))


def read_film(path: Path) -> Generator[Pixels, None, None]:
    """The frames of a video, an animated WebP or a single picture."""
    if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file():
        yield from _decode_video(path)
        return
    yield read_still(path)
    if path.suffix.lower() == ".webp":
        try:
            with Image.open(path) as image:
                yield from map(_pixels_of, islice(ImageSequence.Iterator(image), 1, None))
        except (OSError, EOFError) as error:
            raise InputError(f"{path}: it is damaged ({reason(error)}): write it again") from None


def _pixels_of(image: Image.Image) -> Pixels:
    rgb, alpha = np.asarray(eight_bit(image).convert("RGBA"))[..., :3], alpha_of(image)
    return rgb if alpha is None else np.dstack([rgb, alpha])


def _decode_video(path: Path) -> Generator[Pixels, None, None]:
    source = ["-protocol_whitelist", "file", "-i", f"file:{path.absolute()}", "-map", "0:v:0"]
    # ffmpeg's own VP9 decoder drops the alpha. A build with libvpx's encoder has its decoder too.
    decoder = ["-c:v", "libvpx-vp9"] if _is_vp9(source) and "libvpx-vp9" in list_encoders() else []
    # PAM frames carry their own size. The flags ask for accurate, repeatable conversion to RGB.
    frames = (
        "-fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int+bitexact "
        "-pix_fmt rgba -c:v pam -f image2pipe pipe:1"
    )
    with Ffmpeg([*decoder, *source, *frames.split()], reading=True) as ffmpeg:
        while header := b"".join(takewhile(lambda line: line != b"ENDHDR\n", ffmpeg.pipe)):
            width, height = map(int, re.findall(rb"(?:WIDTH|HEIGHT) (\d+)", header))
            data = ffmpeg.pipe.read(4 * width * height)
            if len(data) == 4 * width * height:
                rgba = np.frombuffer(data, np.uint8).reshape(height, width, 4)
                yield rgba if rgba[..., 3].min() < 255 else np.ascontiguousarray(rgba[..., :3])
        if problem := ffmpeg.wait():
            raise InputError(f"{path}: this video cannot be decoded: {problem}")


def _is_vp9(source: list[str]) -> bool:
    listing = ["-c", "copy", "-frames:v", "1", "-f", "framecrc", "pipe:1"]
    with Ffmpeg([*source, *listing], reading=True) as ffmpeg:
        return b"#codec_id 0: vp9" in ffmpeg.pipe.read()
