"""A picture file's upright colours and alpha, with all the precision that can be read."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.formats.pictures.coding_tags import coding_of
from lightstudio.formats.pictures.colour import png_exponent, to_srgb
from lightstudio.formats.pictures.deep import deep_samples, read_deep_ppm
from lightstudio.formats.pictures.images import alpha_of, decoding, open_oriented, read_samples
from lightstudio.formats.pictures.linear import linear_light
from lightstudio.formats.pictures.samples import alpha_levels
from lightstudio.formats.points import rounded_levels


class Pixels(NamedTuple):
    rgb: NDArray[np.uint8]
    alpha: NDArray[np.uint8] | None
    linear: NDArray[np.float32] | None  # for a picture of over 8 bits
    image: Image.Image  # for what else the file holds
    orientation: int  # the EXIF tag that has been applied


def read_pixels(path: Path, enough: int | None = None) -> Pixels:
    """`enough` is as in `open_oriented`."""
    if samples := read_samples(path) or read_deep_ppm(path):
        with decoding(path):
            linear = linear_light(samples, path)
        if linear is not None:
            rgb, alpha = rounded_levels(linear), alpha_levels(samples)
            return Pixels(rgb, alpha, linear, Image.fromarray(rgb), samples.orientation)
    image, orientation = open_oriented(path, enough)
    with decoding(path):
        linear = None
        if samples := deep_samples(image, orientation, path):
            coding = coding_of(path, image.format)
            linear = linear_light(samples, path, coding, png_exponent(image))
        rgb = to_srgb(image, path) if linear is None else rounded_levels(linear)
        return Pixels(rgb, alpha_of(image), linear, image, orientation)
