"""Where frames go: a video, numbered stills or a list of hashes."""

import hashlib
import io
import logging
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.errors import InputError, OutputError
from lightstudio.media.ffmpeg import Ffmpeg
from lightstudio.native.abi import Packing
from lightstudio.output.soundtrack import Soundtrack
from lightstudio.output.staging import StagedFile, StagedFolder, writing
from lightstudio.score.units import Size

Pixels = NDArray[np.uint8]

log = logging.getLogger(__name__)


def frame_hash(pixels: Pixels) -> str:
    return hashlib.sha256(pixels.data).hexdigest()


def encode_png(pixels: Pixels, effort: int = 6) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG", compress_level=effort)
    return encoded.getvalue()


class Sink(ABC):
    packing = Packing.RGB
    writers = 1  # with more than one, frames may be written in any order

    def __init__(self, path: Path) -> None:
        self.path = path

    def files(self, numbers: range) -> Iterable[Path]:
        return [self.path]

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """The output appears when the stack closes with no error."""

    @abstractmethod
    def write(self, number: int, pixels: Pixels) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Called after the last frame, and before any sink's output appears."""

    def abandon(self) -> None:  # noqa: B027
        """Frees a `write` that is blocked on another thread."""


class HashList(Sink):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # Taking --hashes for a flag would put the next argument, often a score, here.
        if path.suffix.lower() in {".toml", ".ply", ".npy", ".npz", *Image.registered_extensions()}:
            raise InputError(f"{path}: hashes are text: give --hashes a name such as hashes.txt")

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFile(self.path))
        self._lines: list[str] = []

    def write(self, number: int, pixels: Pixels) -> None:
        self._lines.append(f"{number} {frame_hash(pixels)}\n")

    def finish(self) -> None:
        self._staged.write_bytes("".join(self._lines).encode())


class Stills(Sink):
    writers = 8

    def __init__(self, path: Path, film_frames: int) -> None:
        super().__init__(path)
        self._film_frames = film_frames
        if not re.fullmatch(r"[^%]*%(0\d)?d[^%]*", path.name):
            raise InputError(
                f"{path}: stills need a place for their number, as in frames/%05d.png; "
                "for one frame, use `lightstudio still`"
            )

    def files(self, numbers: range) -> Iterable[Path]:
        return map(self._still, numbers)

    def _still(self, number: int) -> Path:
        return self.path.with_name(self.path.name % number)

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFolder(self.path.parent, self.path))

    def write(self, number: int, pixels: Pixels) -> None:
        self._staged.write(self._still(number).name, encode_png(pixels, effort=1))

    def finish(self) -> None:
        next_still = self._still(self._film_frames)
        if next_still.exists():
            log.warning(f"{next_still} and any after it are left from a longer film: delete them")


@dataclass(frozen=True)
class Encoding:
    size: Size
    fps: Fraction
    crf: float | None = None
    draft: bool = False
    soundtrack: Soundtrack | None = None


class Mp4(Sink):
    packing = Packing.YUV420
    DEFAULT_CRF, DRAFT_CRF = 18, 23

    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(path)
        self._encoding = encoding
        width, height = encoding.size
        if width % 2 or height % 2:
            raise InputError(
                f"{path}: H.264 needs even sides, and the film is {width}x{height}: "
                f"use {width + width % 2}x{height + height % 2}, or write stills"
            )

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFile(self.path))
        soundtrack = self._encoding.soundtrack
        sound = self._stage_sound(stack, soundtrack) if soundtrack else []
        self._ffmpeg = stack.enter_context(Ffmpeg(self._arguments(sound)))

    def _stage_sound(self, stack: ExitStack, soundtrack: Soundtrack) -> list[str]:
        """Writes the samples where ffmpeg can read them, and gives the arguments that mux them."""
        with writing(self.path):
            # The stack removes this folder before the staged files move into place.
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=self._staged.path))
            samples = Path(folder) / "samples"
            with samples.open("wb") as file:
                file.writelines(block.astype("<i2").tobytes() for block in soundtrack.blocks())
        rate, channels = soundtrack.sound.rate, soundtrack.sound.samples.shape[1]
        source = f"-f s16le -ar {rate} -ac {channels} -i"
        # Every player takes these two rates. The file would change with the CPU's vector code
        # (x264 keeps its own), and with the frames' pace if the muxer gave up waiting for them.
        encoder = (
            f"-c:a aac -b:a {128 * channels}k -ar {rate if rate == 44100 else 48000} "
            "-cpuflags 0 -max_interleave_delta 0"
        )
        return [*source.split(), f"file:{samples}", *encoder.split()]

    def _arguments(self, sound: list[str]) -> list[str]:
        encoding = self._encoding
        default_crf = self.DRAFT_CRF if encoding.draft else self.DEFAULT_CRF
        # Tags on the input reach the file, and tell ffmpeg that there is nothing to convert.
        frames = (
            f"-f rawvideo -pixel_format yuv420p -video_size {encoding.size[0]}x{encoding.size[1]} "
            f"-framerate {encoding.fps} -color_range tv -colorspace bt709 -color_primaries bt709 "
            "-color_trc iec61966-2-1 -chroma_sample_location center -i pipe:0"
        )
        # x264's output changes with its thread count and the CPU, unless both are pinned.
        encoder = (
            f"-c:v libx264 -preset {'ultrafast' if encoding.draft else 'veryfast'} "
            f"-crf {default_crf if encoding.crf is None else encoding.crf} "
            "-threads 16 -x264-params cpu-independent=1 -flags +bitexact -fflags +bitexact"
        )
        container = "-xerror -movflags +faststart+write_colr -f mp4"
        output = [*f"{encoder} {container}".split(), f"file:{self._staged.file}"]
        return [*frames.split(), *sound, *output]

    def write(self, number: int, pixels: Pixels) -> None:
        try:
            self._ffmpeg.pipe.write(pixels.data)
        except OSError:
            raise self._failure(self._ffmpeg.wait() or "ffmpeg stopped early") from None

    def finish(self) -> None:
        if problem := self._ffmpeg.wait():
            raise self._failure(problem)
        if not self._staged.file.is_file():
            raise self._failure("ffmpeg wrote nothing")

    def abandon(self) -> None:
        self._ffmpeg.kill()

    def _failure(self, problem: str) -> OutputError:
        full = "No space left" in problem or "size limit" in problem or "too large" in problem
        fix = "free some space, or write to another disk" if full else "run `lightstudio doctor`"
        return OutputError(f"{self.path}: not written ({fix}): {problem}")


def sink_for(path: Path, encoding: Encoding, film_frames: int) -> Sink:
    match path.suffix.lower():
        case ".mp4":
            return Mp4(path, encoding)
        case ".png":
            return Stills(path, film_frames)
    raise InputError(f"{path}: this kind of file cannot be written: use .mp4 or frames/%05d.png")
