"""Finds a TIFF's main page, and decodes the deep samples that Pillow would refuse or round."""

import io
import logging
import math
import struct
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from lightstudio.core.errors import InputError
from lightstudio.formats.pictures.alignment import oriented
from lightstudio.formats.pictures.profiles import linear_primaries
from lightstudio.formats.pictures.samples import PIXELS_AT_ONCE, Samples, check_size

Tag = ExifTags.Base

TIFF_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
MOST_PAGES = 16  # that are searched for the picture
GREYS, RGB, RAWS = (0, 1), 2, (32803, 34892)  # photometric interpretations
PREMULTIPLIED, STRAIGHT = 1, 2  # extra samples
DIFFERENCES, FLOAT_DIFFERENCES = 2, 3  # predictors
UNCOMPRESSED = 1
BYTE_CODECS = 5, 8, 32773, 32946, 34925, 50000  # LZW, Deflate, PackBits, Deflate, LZMA, Zstandard

# It logs every odd tag that it can do without.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def raw_refusal(path: Path) -> InputError:
    return InputError(
        f"{path}: a camera's raw file cannot be read: develop it, and save it as a TIFF or a JPEG"
    )


def from_main_page(file: IO[bytes], path: Path) -> IO[bytes]:
    """The file, or a copy whose header points past its thumbnail to the main page."""
    page = _main_page(file, path)
    layout = page.parent.tiff
    pointer, place = struct.pack(layout.offsetformat, page.offset), layout.offsetsize
    file.seek(0)
    if file.read(2 * place)[place:] != pointer:
        file.seek(0)
        file = io.BytesIO(file.read(place) + pointer + file.read()[place:])
    file.seek(0)
    return file


def read_deep_tiff(path: Path, floats_only: bool, number: int | None = None) -> Samples | None:
    """Grey or RGB of 16 bits or more, from the main page or the one of that number. None for any
    other kind."""
    with path.open("rb") as file:
        page = _main_page(file, path) if number is None else _pages(file)[number]
        if page.dtype is None or page.dtype.kind not in ("f" if floats_only else "fiu"):
            return None
        if page.bitspersample not in (16, 32, 64) or page.photometric not in (*GREYS, RGB):
            return None
        orientation = next((n for n in range(2, 9) if n == page.tags.valueof(Tag.Orientation)), 1)
        values = oriented(_decode(file, page, path), orientation)
        profile = page.tags.valueof(Tag.InterColorProfile)
    # Array libraries write colour as grey with extra samples.
    colours = 3 if values.shape[2] >= 3 else 1
    # Some programs leave a fourth channel undeclared, and mean it as alpha.
    extras = page.extrasamples or [STRAIGHT if page.photometric == RGB else None]
    extra = extras[-1] if values.shape[2] == colours + 1 else None
    alpha = None
    if extra in (PREMULTIPLIED, STRAIGHT):
        opaque = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        with np.errstate(all="ignore"):
            alpha = (values[..., colours] / opaque).astype(np.float32)
    linear = linear_primaries(profile, path) if profile and floats_only else None
    profile = None if linear else profile
    return Samples(
        values[..., :colours], alpha, orientation, extra == PREMULTIPLIED, linear, profile
    )


def count_pages(path: Path) -> int:
    with path.open("rb") as file:
        return len(_pages(file))


def _pages(file: IO[bytes]) -> Any:
    import tifffile

    file.seek(0)
    return tifffile.TiffFile(file, name="").pages


def _main_page(file: IO[bytes], path: Path) -> Any:
    pages = list(islice(_pages(file), MOST_PAGES))
    first = pages[0]
    pages += islice(first.pages or (), MOST_PAGES)
    if first.is_dng or any(page.photometric in RAWS for page in pages):
        raise raw_refusal(path)
    originals = [page for page in pages if _is_thumbnail(first, page)]
    return max(originals, key=lambda page: page.imagewidth, default=first)


def _is_thumbnail(small: Any, large: Any) -> bool:
    """Whether `small` is marked as reduced, or has `large`'s shape at half its size or less."""
    if small.is_reduced:
        return bool(large.imagewidth > small.imagewidth and not large.is_mask)
    skew = abs(small.imagewidth * large.imagelength - small.imagelength * large.imagewidth)
    fits = skew <= max(large.imagewidth, large.imagelength)
    return bool(fits and 2 * small.imagewidth <= large.imagewidth)


def _decode(file: IO[bytes], page: Any, path: Path) -> NDArray[Any]:
    """Rows, columns and channels.

    tifffile would need a 26 MB package for LZW and the float predictor, and inflates without bound.
    """
    planes, _, height, width, channels = page.shaped
    rows, columns = (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    )
    down, across = math.ceil(height / rows), math.ceil(width / columns)
    tall = down * rows if page.is_tiled else height
    check_size(path, height * width, planes * tall * across * columns * channels)
    if page.compression not in (UNCOMPRESSED, *BYTE_CODECS) or page.predictor > FLOAT_DIFFERENCES:
        raise InputError(f"{path}: its compression cannot be read: save it with LZW or Deflate")
    end, claimed = path.stat().st_size, zip(page.dataoffsets, page.databytecounts, strict=True)
    blocks = [(offset, max(min(size, end - offset), 0)) for offset, size in claimed]
    if not 0 < planes * down * across <= len(blocks) or sum(size for _, size in blocks) > end:
        raise ValueError("some of its pixels are missing")
    decoded, step = [], max(PIXELS_AT_ONCE // (rows * columns), 1)
    for plane in range(planes):
        own = blocks[plane * down * across : (plane + 1) * down * across]
        values = np.empty((tall * across, columns, channels), page.dtype.char)
        for first in range(0, len(own), step):
            band = values[first * rows : (first + step) * rows]
            packed = [_read(file, *block) for block in own[first : first + step]]
            data = _inflate(packed, page.compression, rows, (len(band), band[0].nbytes))
            band[:] = _unpredicted(
                np.frombuffer(data, np.uint8).reshape(len(band), -1), page, channels
            )
        if page.is_tiled:
            values = values.reshape(down, across, rows, columns, channels).swapaxes(1, 2)
        decoded.append(values.reshape(tall, -1, channels)[:height, :width])
    return decoded[0] if planes == 1 else np.dstack(decoded)


def _read(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _inflate(blocks: list[bytes], codec: int, rows: int, shape: tuple[int, int]) -> bytes:
    """Decompresses blocks of `rows` rows each into `shape` bytes.

    They are passed to Pillow's libtiff as the strips of a 16-bit grey image, which bounds the size.
    """
    if codec == UNCOMPRESSED:
        return b"".join(block[: rows * shape[1]] for block in blocks)[: math.prod(shape)]
    sizes = tuple(map(len, blocks))
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update(
        {
            Tag.ImageWidth: shape[1] // 2,
            Tag.ImageLength: shape[0],
            Tag.BitsPerSample: 16,
            Tag.Compression: int(codec),
            Tag.PhotometricInterpretation: 1,
            Tag.RowsPerStrip: rows,
            Tag.StripByteCounts: sizes,
            Tag.StripOffsets: tuple(accumulate(sizes[:-1], initial=0)),  # from the tags' end
        }
    )
    grey = b"".join([b"II*\0\x08\0\0\0", tags.tobytes(8), *blocks])
    return Image.open(io.BytesIO(grey), formats=["TIFF"]).tobytes()


def _unpredicted(data: NDArray[np.uint8], page: Any, channels: int) -> NDArray[Any]:
    size, order = page.dtype.itemsize, page.parent.byteorder
    if page.predictor == FLOAT_DIFFERENCES:
        # A row holds every sample's highest byte, then every next byte, all delta-coded.
        summed = np.cumsum(data.reshape(len(data), -1, channels), axis=1, dtype=np.uint8)
        data, order = summed.reshape(len(data), size, -1).swapaxes(1, 2).copy(), ">"
    words = data.view(f"{order}u{size}").reshape(len(data), -1, channels)
    if page.predictor == DIFFERENCES:
        words = np.cumsum(words, axis=1, dtype=f"u{size}")
    return np.asarray(words.astype(f"u{size}", copy=False).view(page.dtype.char))
