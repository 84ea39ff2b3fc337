"""Reduced copies of the photos. They are made from bare pixels, so no tag reaches them."""

import io
import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from lightstudio.core.atomic_writes import writing
from lightstudio.formats.datasets.headers import read_header, turned_size
from lightstudio.formats.datasets.pixels import read_turned
from lightstudio.train.posing.job import Copy
from lightstudio.train.posing.photos import BarePhoto


def copy_name(number: int, photo: BarePhoto) -> str:
    """Unique, in order, and without the spaces that COLMAP's lists cannot hold."""
    stem = re.sub(r"[^\w.-]", "_", photo.path.stem, flags=re.ASCII)
    return f"{number:04}-{stem:.100}.jpg"


def save_copies(photos: Sequence[BarePhoto], side: int, folder: Path, threads: int) -> list[Copy]:
    def save(number: int, photo: BarePhoto) -> Copy:
        rgb, alpha, _, _ = read_turned(photo.path, photo.orientation, side)
        image = Image.fromarray(rgb)
        if alpha is not None:
            image = Image.composite(image, Image.new("RGB", image.size), Image.fromarray(alpha))
        full = turned_size(read_header(photo.path).size, photo.orientation)
        width, height = (max(round(n * min(side / max(full), 1)), 1) for n in full)
        image, data = image.resize((width, height), Image.Resampling.LANCZOS), io.BytesIO()
        image.save(data, "JPEG", quality=95, subsampling=0)
        with writing(path := folder / copy_name(number, photo)):
            path.write_bytes(data.getvalue())
        focal = (photo.focal_length or 0) * math.sqrt(width * width + height * height)
        return Copy(path.name, photo.camera, f"{focal},{width / 2},{height / 2},0" if focal else "")

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(save, range(len(photos)), photos))
