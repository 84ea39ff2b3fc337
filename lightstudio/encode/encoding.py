"""An output's settings, and the types that describe its container and sound to ffmpeg."""

from fractions import Fraction

from lightstudio.core.records import record
from lightstudio.core.vectors import Size
from lightstudio.encode.soundtrack import Soundtrack
from lightstudio.native.abi import Packing
from lightstudio.render.packings import picture_packing


@record
class Encoding:
    size: Size
    fps: Fraction
    numbers: range  # of the frames in this output
    film_frames: int
    crf: int | None = None
    draft: bool = False
    transparent: bool = False
    bits: int | None = None  # for each channel. None leaves it to the format

    @property
    def is_deep(self) -> bool:
        return (self.bits or 8) > 8

    @property
    def packing(self) -> Packing:
        """The RGB or RGBA that a picture or a video of this depth is made from."""
        return picture_packing(self.transparent, self.is_deep)


@record
class SoundCodec:
    name: str  # ffmpeg's
    kilobits: int | None = None  # per second and channel
    rates: tuple[int, ...] = ()  # the allowed sample rates, if limited; others become the first
    options: str = ""

    def arguments(self, soundtrack: Soundtrack) -> str:
        rate, channels = soundtrack.sound.rate, soundtrack.sound.samples.shape[1]
        rate = self.rates[0] if self.rates and rate not in self.rates else rate
        bits = f"-b:a {self.kilobits * channels}k" if self.kilobits else ""
        return f"-c:a {self.name} {bits} -ar {rate} {self.options}"


@record
class Container:
    options: str
    sound: SoundCodec | None = None
