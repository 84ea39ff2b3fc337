"""An animated GIF, PNG, WebP or AVIF, whose frames Pillow puts together."""

from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.formats.footage.clip import Clip, Frames
from lightstudio.formats.footage.planes import of_colours
from lightstudio.formats.footage.times import FrameTimes
from lightstudio.formats.pictures.colour import to_srgb
from lightstudio.formats.pictures.images import alpha_of, decoding, open_header

FORMATS = "GIF", "PNG", "WEBP", "AVIF"  # the further pictures of a JPEG or a TIFF are no frames
# Browsers show a frame that asks for up to the first of these, in ms, for the second.
TOO_QUICK, IN_ITS_PLACE = 10, 100
TICKS = 1000  # in a ms, since a PNG's durations are fractions


def is_animation(path: Path) -> bool:
    with suppress(InputError, ValueError), open_header(path) as image:
        return image.format in FORMATS and bool(getattr(image, "is_animated", False))
    return False


def _numbers(image: Image.Image) -> range:
    """A PNG may start with a picture for programs that cannot animate it."""
    return range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1))


class Animation(Clip):
    def __init__(self, path: Path) -> None:
        self.path, durations = path, [0]
        with open_header(path) as image:
            self._numbers = _numbers(image)
            for number in self._numbers:
                image.seek(number)
                image.load()
                duration = image.info.get("duration", 0)
                durations.append(
                    round(TICKS * (duration if duration > TOO_QUICK else IN_ITS_PLACE))
                )
            self.count, self.size = len(self._numbers), image.size
        self.times = FrameTimes.of(np.cumsum(durations), Fraction(1, 1000 * TICKS))

    def entry_to(self, number: int) -> int:
        return 0

    def frames(self, first: int) -> Frames:
        with ExitStack() as stack:
            # The header's own block would silence every warning for as long as this is read.
            with decoding(self.path):
                image = Image.open(stack.enter_context(self.path.open("rb")))
            for number in self._numbers[first:]:
                with decoding(self.path):
                    image.seek(number)
                    planes = of_colours(to_srgb(image, self.path), alpha_of(image))
                yield planes
