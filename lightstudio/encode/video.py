"""A video or a looping GIF, written by an ffmpeg that takes frames through a pipe."""

import logging
import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

from lightstudio.core.atomic_writes import writing
from lightstudio.core.errors import OutputError
from lightstudio.encode.encoders import Encoder, choose_encoder, require_encoder
from lightstudio.encode.encoding import Container, Encoding
from lightstudio.encode.marks import sign_mp4
from lightstudio.encode.sinks import Pixels, Sink
from lightstudio.encode.soundtrack import Soundtrack
from lightstudio.formats.ffmpeg import Ffmpeg

REPEATABLE = "-flags +bitexact -fflags +bitexact -xerror"
TICKS_PER_SECOND = 100  # of a GIF's clock
PALETTE_SAMPLES = 1 << 22  # pixels sampled from the film, which bounds the histogram's size
# An ordered dither is the same in every frame, so only the moving parts need to be stored.
GIF = Encoder("gif", "", "-lavfi paletteuse=bayer:bayer_scale=4", "-lavfi paletteuse=none", "pal8")

log = logging.getLogger(__name__)


def encoding_failure(path: Path, problem: str) -> OutputError:
    full = "No space left" in problem or "size limit" in problem or "too large" in problem
    fix = "free some space, or write to another disk" if full else "run `lightstudio doctor`"
    return OutputError(f"{path}: not written ({fix}): {problem}")


def send_frame(ffmpeg: Ffmpeg, data: memoryview, path: Path) -> None:
    try:
        ffmpeg.pipe.write(data)
    except OSError:
        raise encoding_failure(path, ffmpeg.wait() or "ffmpeg stopped early") from None


def write_listing(parts: Sequence[tuple[Path, int]], fps: Fraction) -> list[str]:
    """Writes a concat list of (video, frame count) pairs, and returns the arguments that read it.
    ffmpeg must run in the videos' folder, because it would misread a # or a ? in a longer path."""
    listing = parts[0][0].with_name("listing")
    ends = [round(end / fps * 10**6) for end in accumulate((n for _, n in parts), initial=0)]
    lines = (
        f"file {file.name}\nduration {stop - start}us\n"
        for (file, _), (start, stop) in zip(parts, pairwise(ends), strict=True)
    )
    with writing(listing):
        listing.write_text("".join(lines))
    return ["-f", "concat", "-auto_convert", "0", "-i", listing.name]


class Video(Sink):
    joinable = True  # from segments, without encoding them again

    def __init__(
        self, container: Container, encoders: Sequence[Encoder], path: Path, encoding: Encoding
    ) -> None:
        self._container, self._encoding = container, encoding
        self._encoder = choose_encoder(path, encoders, encoding)
        self.feed = self._encoder.feed(encoding)
        super().__init__(path, self.feed.packing)
        self.bits, self.hashed = encoding.bits or 8, encoding.packing
        self._make_soundtrack: Callable[[], Soundtrack | None] = lambda: None

    def attach_sound(self, make_soundtrack: Callable[[], Soundtrack | None]) -> bool:
        if codec := self._container.sound:
            require_encoder(self.path, codec.name)
            self._make_soundtrack = make_soundtrack
        return codec is not None

    def open(self, stack: ExitStack) -> None:
        self._open_staging(stack)
        self._ffmpeg = stack.enter_context(Ffmpeg(self._arguments()))

    def join(self, stack: ExitStack, parts: Sequence[tuple[Path, int]]) -> None:
        """Joins segments encoded with `picture_arguments`, instead of open, write and finish."""
        self._open_staging(stack)
        fps, lag = self._encoding.fps, self._encoder.reordering
        # Recompute each timestamp from the frame's number. The segments' own have been rounded
        # twice, and a very short segment has a smaller decoding delay than the others.
        ticks = f"{fps.denominator}/({fps.numerator}*TB)"
        number = f"round(PTS/({ticks}))" if lag else "N"
        times = f"pts=round({number}*{ticks}):dts=round((N-{lag})*{ticks}):duration=round({ticks})"
        output = f"-c:v copy -bsf:v setts={times} {REPEATABLE} {self._container.options}"
        source = [*write_listing(parts, fps), *self._write_sound()]
        arguments = [*source, *output.split(), f"file:{self._staged.file}"]
        with Ffmpeg(arguments, folder=parts[0][0].parent) as ffmpeg:
            self._wait_for(ffmpeg, self._staged.file)

    def _open_staging(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(self._staged_file())
        with writing(self.path):
            # Only the staged file moves into place, so this goes with the rest of its folder.
            self._scratch = Path(tempfile.mkdtemp(dir=self._staged.path))

    def picture_arguments(self) -> tuple[list[str], list[str]]:
        """ffmpeg's arguments for reading the frames, and for writing them."""
        source, conversion = self._encoder.frame_arguments(self._encoding)
        encoder = self._encoder.arguments(self._encoding)
        output = f"{conversion} {encoder} {REPEATABLE} {self._container.options}"
        return source.split(), output.split()

    def _arguments(self) -> list[str]:
        source, output = self.picture_arguments()
        return [*source, *self._write_sound(), *output, f"file:{self._staged.file}"]

    def _write_sound(self) -> list[str]:
        """Writes the samples where ffmpeg can read them, and gives the arguments that mux them."""
        if not (codec := self._container.sound) or not (soundtrack := self._make_soundtrack()):
            return []
        samples = self._scratch / "samples"
        with writing(self.path), samples.open("wb") as file:
            file.writelines(block.astype("<i2").tobytes() for block in soundtrack.blocks())
        source = f"-f s16le -ar {soundtrack.sound.rate} -ac {soundtrack.sound.samples.shape[1]} -i"
        # Make the muxer wait for frames, or the bytes would depend on how fast they arrive.
        encoder = f"{codec.arguments(soundtrack)} -max_interleave_delta 0"
        return [*source.split(), f"file:{samples}", *encoder.split()]

    def write(self, number: int, pixels: Pixels) -> None:
        send_frame(self._ffmpeg, self.feed.data(pixels), self.path)

    def finish(self) -> None:
        self._wait_for(self._ffmpeg, self._staged.file)

    def abandon(self) -> None:
        self._ffmpeg.kill()

    def _wait_for(self, ffmpeg: Ffmpeg, file: Path) -> None:
        if problem := ffmpeg.wait():
            raise encoding_failure(self.path, problem)
        if not file.is_file():
            raise encoding_failure(self.path, "ffmpeg wrote nothing")
        if self.path.suffix.lower() == ".mp4":  # only .mp4 files get default names
            with writing(self.path):
                sign_mp4(file)


class Gif(Video):
    """Its palette depends on every frame, so frames are kept on disk until the end."""

    joinable = False

    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(Container("-loop 0 -f gif"), [GIF], path, encoding)
        if (delay := TICKS_PER_SECOND / encoding.fps).denominator > 1:
            log.warning(
                f"{path}: a GIF counts in hundredths of a second, so frames will last {int(delay)} "
                f"or {int(delay) + 1} of them: for even motion, use --fps 20, 25 or 50"
            )

    def _arguments(self) -> list[str]:
        (width, height), frames = self._encoding.size, len(self._encoding.numbers)
        step = math.ceil(math.sqrt(width * height * frames / PALETTE_SAMPLES))
        # Use nearest-neighbour scaling, because averaging would dim the points.
        sampled = f"scale={max(width // step, 1)}:{max(height // step, 1)}:flags=neighbor"
        palette = f"-vf {sampled},palettegen -c:v rawvideo -f nut"
        return [
            *self._encoder.frame_arguments(self._encoding)[0].split(),
            *palette.split(),
            f"file:{self._scratch / 'palette'}",
            *["-c:v", "utvideo", "-pix_fmt", "gbrp", "-xerror", "-f", "nut"],
            f"file:{self._scratch / 'frames'}",
        ]

    def finish(self) -> None:
        frames, palette = self._scratch / "frames", self._scratch / "palette"
        self._wait_for(self._ffmpeg, palette)
        count, delay = len(self._encoding.numbers), TICKS_PER_SECOND / self._encoding.fps
        last_delay = math.floor(count * delay + 0.5) - math.floor((count - 1) * delay + 0.5)
        output = (
            f"{self._encoder.arguments(self._encoding)} -fps_mode passthrough "
            f"-final_delay {last_delay} {REPEATABLE} {self._container.options}"
        )
        inputs = "-i", f"file:{frames}", "-i", f"file:{palette}"
        with Ffmpeg([*inputs, *output.split(), f"file:{self._staged.file}"]) as ffmpeg:
            self._wait_for(ffmpeg, self._staged.file)
