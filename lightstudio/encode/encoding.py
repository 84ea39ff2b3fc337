"""An output's settings, and the types that describe its container and sound to ffmpeg."""

from fractions import Fraction

from lightstudio.core.records import record
from lightstudio.core.vectors import Size
from lightstudio.encode.soundtrack import Soundtrack
from lightstudio.native.abi import Packing
from lightstudio.render.packings import picture_packing
from lightstudio.score.timeline import Timeline
from lightstudio.sources.picture import PictureSource


def _is_mostly_footage(timeline: Timeline) -> bool:
    """Whether most of it is clips as points, in which the picture moves and its grain does not."""
    playing = (shot for shot in timeline.shots if shot.playback and shot.playback.speed)
    frames = sum(len(shot.span.frames) for shot in playing if shot.style != "photo")
    return 2 * frames > timeline.frame_count


def _is_picture_in_flight(timeline: Timeline) -> bool:
    """Whether it is one picture whose light gathers or disperses for most of the film, as a bare
    picture's does. Each point then goes its own way."""
    shot, *others = timeline.shots_and_layers
    if others or shot.style != "light" or not isinstance(shot.source, PictureSource):
        return False
    ends = filter(None, (shot.span.transition, shot.span.exit))
    frames = sum(len(end.frames) for end in ends if end.name in ("gather", "disperse"))
    return 2 * frames > timeline.frame_count


def is_unpredictable(timeline: Timeline) -> bool:
    """Whether an encoder's search for motion would find little in the film."""
    return _is_mostly_footage(timeline) or _is_picture_in_flight(timeline)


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
    is_unpredictable: bool = False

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
