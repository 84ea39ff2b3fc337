"""Opening image files: upright, decoded in full, and with errors that name the file."""

import io
import re
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from lightstudio.core.errors import InputError, reason
from lightstudio.core.extras import add_extra
from lightstudio.core.files import head_of
from lightstudio.formats.pictures.exr import EXR_START, Exr
from lightstudio.formats.pictures.jpeg import JPEG_START, with_end_marker
from lightstudio.formats.pictures.samples import (
    MOST_PIXELS,
    Samples,
    check_size,
    image_of,
    too_large,
)
from lightstudio.formats.pictures.tiff import (
    TIFF_STARTS,
    from_main_page,
    raw_refusal,
    read_deep_tiff,
)

# Raw files of Canon (three kinds), Fujifilm, Olympus, Panasonic, Minolta and Sigma.
RAW_START = re.compile(
    rb"II\*\0....CR|....ftypcrx |II....HEAPCCDR|FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb", re.DOTALL
)
COMMON_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)
HEIC_BRANDS = b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"
DECODE_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    RuntimeError,
    EOFError,
    LookupError,
    TypeError,
    struct.error,
)

# Pillow's default limit is below real cameras' sizes. It refuses at twice this setting.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS // 2)
# Editors leave megabytes of history in a PNG's text.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 << 20)


class _IgnoredWarnings:
    """The warning filters belong to the whole process. So the first thread to enter changes them,
    and the last to leave restores them."""

    def __init__(self) -> None:
        self._lock, self._entered, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                self._restore.enter_context(warnings.catch_warnings(action="ignore"))
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                self._restore.close()


_IGNORED_WARNINGS = _IgnoredWarnings()


def starts_as_picture(path: Path) -> bool:
    """Whether it is a PNG, a JPEG, a GIF or a WebP, whatever its name. It does not raise."""
    try:
        return bool(COMMON_START.match(head_of(path)))
    except (InputError, ValueError):
        return False


def is_heic(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and any(brand in head[8:64] for brand in HEIC_BRANDS)


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    try:
        # Pillow warns of large pictures and odd metadata, neither of which stops it.
        with _IGNORED_WARNINGS:
            yield
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: this is not a picture that can be read: "
            "use PNG, JPEG, WebP, AVIF, TIFF or OpenEXR"
        ) from None
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except (*DECODE_ERRORS, ArithmeticError) as error:
        raise InputError(f"{path}: the file is damaged ({reason(error)}): save it again") from None


@contextmanager
def open_header(path: Path) -> Iterator[Image.Image]:
    """Opens an image without decoding it. Errors in the block become InputErrors."""
    head = head_of(path)
    if RAW_START.match(head):
        raise raw_refusal(path)
    if is_heic(head):
        try:
            import pillow_heif
        except ImportError:
            raise InputError(f"{path}: HEIC needs a decoder: {add_extra('heic')}") from None
        pillow_heif.register_heif_opener()
    # Given a path, Pillow would memory-map the file, which scrambles a rotated TIFF.
    with decoding(path), path.open("rb") as file:
        image = Image.open(from_main_page(file, path) if head.startswith(TIFF_STARTS) else file)
        if image.format == "EPS":  # decoding it would run it as a program
            raise UnidentifiedImageError
        check_size(path, image.width * image.height)
        yield image


def read_samples(path: Path, floats_only: bool = False) -> Samples | None:
    """An OpenEXR file or a deep TIFF, with all its precision. None for any other file."""
    head = head_of(path)
    with decoding(path):
        if head.startswith(EXR_START):
            return Exr(path).colour()
        is_tiff = head.startswith(TIFF_STARTS) and not RAW_START.match(head)
        return read_deep_tiff(path, floats_only) if is_tiff else None


def open_oriented(path: Path, enough: int | None = None) -> tuple[Image.Image, int]:
    """The upright image, and the EXIF orientation that was applied to it.

    With `enough`, a JPEG may come reduced, to no fewer pixels than that on its longer side.
    """
    if samples := read_samples(path, floats_only=True):
        with decoding(path):
            return image_of(samples), samples.orientation
    with open_header(path) as image:
        # Decoders of TIFF and HEIC turn a picture themselves, and then drop its tag.
        orientation = orientation_of(image, image.getexif())
        image = _loaded(image, path, enough)
        ImageOps.exif_transpose(image, in_place=True)
        return image, orientation


def orientation_of(image: Image.Image, exif: Image.Exif) -> int:
    """The EXIF orientation, or 1 for a tag that is missing or not valid."""
    tagged = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
    return next((n for n in range(2, 9) if n == tagged), 1)


def _loaded(image: Image.Image, path: Path, enough: int | None) -> Image.Image:
    try:
        _draft(image, enough)
        image.load()
    except OSError:
        if not (
            head_of(path).startswith(JPEG_START) and (whole := with_end_marker(path.read_bytes()))
        ):
            raise
        image = Image.open(io.BytesIO(whole))
        _draft(image, enough)
        image.load()
    return image


def _draft(image: Image.Image, enough: int | None) -> None:
    if enough is None or image.format not in ("JPEG", "MPO"):
        return
    width, height = image.size
    for factor in 8, 4, 2:
        # With a remainder, the last row or column would reach beyond the picture.
        if width % factor == height % factor == 0 and max(width, height) >= enough * factor:
            image.draft(None, (width // factor, height // factor))
            return


def is_deep_grey(image: Image.Image) -> bool:
    """Whether it is grey of more than 8 bits, which Pillow's conversions would clip to white."""
    return image.mode.startswith("I") or image.mode == "F"


def has_deep_colour(image: Image.Image, path: Path) -> bool:
    """Whether it is a 16-bit PNG or PPM, of which Pillow keeps only the high bytes."""
    head = head_of(path)
    if image.format == "PPM":
        return bool(re.match(rb"P6\s+\d+\s+\d+\s+65535", head))
    return image.format == "PNG" and head[24:25] == b"\x10" and not is_deep_grey(image)


def eight_bit(image: Image.Image) -> Image.Image:
    if not is_deep_grey(image):
        return image
    if image.mode != "F":
        levels = np.clip(np.asarray(image), 0, 65535).astype(np.uint32)
        return Image.fromarray(((levels + 128) // 257).astype(np.uint8))
    return image_of(Samples(np.asarray(image)[..., None]))


def alpha_of(image: Image.Image) -> NDArray[np.uint8] | None:
    """None where the image is opaque throughout."""
    if not image.has_transparency_data:
        return None
    if is_deep_grey(image):
        alpha = np.where(np.asarray(image) == image.info["transparency"], 0, 255).astype(np.uint8)
    else:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return None if alpha.min() == 255 else alpha
