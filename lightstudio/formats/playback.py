"""Reading pictures and films back, with every frame and every bit.

A frame is RGB, or RGBA where some of it is transparent, in bytes, 16-bit words or floats.
"""

import re
from collections.abc import Callable, Generator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.formats.ffmpeg import Ffmpeg, list_encoders
from lightstudio.formats.pictures.alignment import oriented
from lightstudio.formats.pictures.images import (
    alpha_of,
    decoding,
    has_deep_colour,
    is_deep_grey,
    open_oriented,
    read_samples,
)
from lightstudio.formats.pictures.samples import DEEP_WHITE, Samples, check_size
from lightstudio.formats.pictures.tiff import TIFF_STARTS, count_pages, read_deep_tiff

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif"}
# In other formats, any further images are gain maps, previews or layers.
ANIMATED_FORMATS = {"PNG", "WEBP", "AVIF", "GIF"}
_DEEP_AV1 = re.compile(rb"av1C\x81.[\x40-\x7f\xc0-\xff]", re.DOTALL)
# NUT's tag for planar YUV of over 8 bits, or for planar RGB: the layout, and then the depth.
_DEEP_PLANES = re.compile(rb"([YG])[34][\x00\x0a\x0b]([\x09-\x10])")
BT709 = 0.2126, 0.7152, 0.0722  # the shares of red, green and blue in luma

Values = NDArray[Any]


def white_of(frame: Values) -> float:
    return 1 if frame.dtype.kind == "f" else int(np.iinfo(frame.dtype).max)


def read_film(path: Path, deep_video: bool = False) -> Generator[Values, None, None]:
    """The frames of a video, an animation, a TIFF or a single picture. A video comes in bytes
    unless `deep_video` is set."""
    if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file():
        yield from _decode_video(path, deep_video)
    elif head_of(path).startswith(TIFF_STARTS):
        with decoding(path):
            pages = count_pages(path)
        for number in range(max(pages, 1)):
            with decoding(path):
                samples = read_deep_tiff(path, False, number)
                page = _of_samples(samples) if samples else _tiff_page(path, number)
            yield page
    elif samples := read_samples(path):
        yield _of_samples(samples)
    else:
        yield from _picture_frames(path)


def _tiff_page(path: Path, number: int) -> Values:
    with path.open("rb") as file, Image.open(file) as image:
        return _frame_of(image, number, path)


def _picture_frames(path: Path) -> Generator[Values, None, None]:
    image, orientation = open_oriented(path)
    if has_deep_colour(image, path):
        is_animated = getattr(image, "is_animated", False)
        kind = "apng" if is_animated else f"{str(image.format).lower()}_pipe"
        source = ["-noautorotate", "-f", kind, *_input_arguments(path)]
        frames = _decoded(path, source, "format=rgba64be")
        yield from (oriented(frame, orientation) for frame in frames)
        return
    is_deep_avif = image.format == "AVIF" and _DEEP_AV1.search(head_of(path, 1 << 16))
    if is_deep_avif or image.info.get("bit_depth", 8) > 8:
        raise InputError(f"{path}: only 8 of its bits can be read: convert it to a 16-bit PNG")
    yield _of_image(image)
    if image.format in ANIMATED_FORMATS and getattr(image, "is_animated", False):
        with Image.open(path) as animation:
            for number in range(1, getattr(animation, "n_frames", 1)):
                with decoding(path):
                    frame = _frame_of(animation, number, path)
                yield frame


def _frame_of(image: Image.Image, number: int, path: Path) -> Values:
    image.seek(number)
    check_size(path, image.width * image.height)
    image.load()
    return _of_image(ImageOps.exif_transpose(image))


def _of_image(image: Image.Image) -> Values:
    alpha = alpha_of(image)
    if is_deep_grey(image):
        grey = np.asarray(image, np.float32 if image.mode == "F" else np.uint16)[..., None]
        return _of_samples(
            Samples(grey, None if alpha is None else (alpha / 255).astype(np.float32))
        )
    rgb = np.asarray(image.convert("RGBA"))[..., :3]
    return rgb if alpha is None else np.dstack([rgb, alpha])


def _of_samples(samples: Samples) -> Values:
    rgb = np.broadcast_to(samples.values, (*samples.values.shape[:2], 3))
    if samples.alpha is None or (samples.alpha == 1).all():
        return rgb
    alpha = samples.alpha if rgb.dtype.kind == "f" else np.rint(samples.alpha * white_of(rgb))
    return np.dstack([rgb, alpha.astype(rgb.dtype)])


def _input_arguments(path: Path) -> list[str]:
    return ["-protocol_whitelist", "file", "-i", f"file:{path.absolute()}", "-map", "0:v:0"]


def _source_arguments(path: Path) -> list[str]:
    source = _input_arguments(path)
    # ffmpeg's own VP9 decoder drops the alpha. A build with libvpx's encoder has its decoder too.
    decoder = ["-c:v", "libvpx-vp9"] if _is_vp9(source) and "libvpx-vp9" in list_encoders() else []
    return [*decoder, *source]


def _deep_planes(source: list[str]) -> tuple[bool, int]:
    """Whether a video is YUV of over 8 bits, and its depth. That is 16 if it has no such planes."""
    first_frame = "-frames:v 1 -c:v rawvideo -map_metadata -1 -f nut pipe:1"
    with Ffmpeg([*source, *first_frame.split()], reading=True) as ffmpeg:
        tag = _DEEP_PLANES.search(ffmpeg.pipe.read(160))
    return (tag[1] == b"Y", tag[2][0]) if tag else (False, 16)


def deep_bits(path: Path) -> int:
    """How many bits a file stores for each 16-bit word that is read from it."""
    is_video = path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
    return _deep_planes(_source_arguments(path))[1] if is_video else 16


def _decode_video(path: Path, deep: bool) -> Generator[Values, None, None]:
    source = _source_arguments(path)
    is_yuv, bits = _deep_planes(source) if deep else (False, 8)
    if not is_yuv:
        yield from _decoded(path, source, f"format=rgba{'|rgba64be' * deep}")
        return
    # ffmpeg's own conversion gives 65280 for white, so the planes come as they are.
    planes = (
        "scale=out_color_matrix=bt709:out_range=tv,format=yuva444p16le,"
        "mergeplanes=format=gbrap16le:map0p=1:map1p=2:map2p=0:map3p=3,"
        "setparams=range=pc:colorspace=gbr,format=rgba64be"
    )
    yield from _decoded(path, source, planes, partial(_rgba_of_yuva, bits=bits))


def _rgba_of_yuva(words: Values, bits: int) -> Values:
    (kr, kg, kb), (luma, cb, cr, alpha) = BT709, words.transpose(2, 0, 1).astype(np.float32, "C")
    luma = (luma - 16 * 256) / (219 * 256)
    red = luma + (cr - 128 * 256) * ((1 - kr) / (112 * 256))
    blue = luma + (cb - 128 * 256) * ((1 - kb) / (112 * 256))
    alpha = np.floor(alpha / (1 << 16 - bits)) / ((1 << bits) - 1)
    rgba = np.dstack([red, (luma - kr * red - kb * blue) / kg, blue, alpha])
    return np.asarray(np.rint(rgba.clip(0, 1) * DEEP_WHITE), np.uint16)


def _decoded(
    path: Path, source: list[str], filters: str, as_rgba: Callable[[Values], Values] = np.asarray
) -> Generator[Values, None, None]:
    # PAM frames carry their size and depth. The flags ask for accurate, repeatable RGB.
    frames = (
        "-fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int+bitexact "
        f"-vf {filters} -c:v pam -f image2pipe pipe:1"
    )
    with Ffmpeg([*source, *frames.split()], reading=True) as ffmpeg:
        while header := b"".join(takewhile(lambda line: line != b"ENDHDR\n", ffmpeg.pipe)):
            width, height, white = map(int, re.findall(rb"(?:WIDTH|HEIGHT|MAXVAL) (\d+)", header))
            kind = np.dtype(">u2" if white > 255 else "u1")
            if len(data := ffmpeg.pipe.read(size := 4 * width * height * kind.itemsize)) == size:
                rgba = as_rgba(np.frombuffer(data, kind).reshape(height, width, 4))
                channels = 4 if rgba[..., 3].min() < white else 3
                yield np.ascontiguousarray(rgba[..., :channels], kind.newbyteorder("="))
        if problem := ffmpeg.wait():
            raise InputError(f"{path}: this video cannot be decoded: {problem}")


def _is_vp9(source: list[str]) -> bool:
    listing = ["-c", "copy", "-frames:v", "1", "-f", "framecrc", "pipe:1"]
    with Ffmpeg([*source, *listing], reading=True) as ffmpeg:
        return b"#codec_id 0: vp9" in ffmpeg.pipe.read()
