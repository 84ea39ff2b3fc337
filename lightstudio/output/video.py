"""A video, written by an ffmpeg that takes frames through a pipe."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from lightstudio.errors import OutputError
from lightstudio.media.ffmpeg import Ffmpeg
from lightstudio.output.encoders import (
    choose_encoder,
    frame_arguments,
    packing_for,
    require_encoder,
)
from lightstudio.output.encoding import Encoding, Recipe
from lightstudio.output.sinks import Pixels, Sink
from lightstudio.output.soundtrack import Soundtrack
from lightstudio.output.staging import StagedFile, writing

REPEATABLE = "-flags +bitexact -fflags +bitexact -xerror"


class Video(Sink):
    def __init__(self, recipe: Recipe, path: Path, encoding: Encoding) -> None:
        super().__init__(path, packing_for(recipe, encoding))
        self._recipe, self._encoding = recipe, encoding
        self._encoder = choose_encoder(path, recipe, encoding)
        self._soundtrack: Soundtrack | None = None

    def take_sound(self, cut: Callable[[], Soundtrack | None]) -> bool:
        if codec := self._recipe.container.sound:
            require_encoder(self.path, codec.name)
            self._soundtrack = cut()
        return codec is not None

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFile(self.path))
        with writing(self.path):
            # The stack removes this folder before the staged files move into place.
            self._scratch = Path(
                stack.enter_context(tempfile.TemporaryDirectory(dir=self._staged.path))
            )
        self._ffmpeg = stack.enter_context(Ffmpeg(self._arguments()))

    def picture_arguments(self) -> tuple[list[str], list[str]]:
        """ffmpeg's arguments for reading the frames, and for writing them."""
        source, conversion = frame_arguments(self._recipe, self._encoding)
        encoder = self._encoder.arguments(self._encoding)
        output = f"{conversion} {encoder} {REPEATABLE} {self._recipe.container.options}"
        return source.split(), output.split()

    def _arguments(self) -> list[str]:
        source, output = self.picture_arguments()
        return [*source, *self._stage_sound(), *output, f"file:{self._staged.file}"]

    def _stage_sound(self) -> list[str]:
        """Writes the samples where ffmpeg can read them, and gives the arguments that mux them."""
        if not (soundtrack := self._soundtrack) or not (codec := self._recipe.container.sound):
            return []
        samples = self._scratch / "samples"
        with writing(self.path), samples.open("wb") as file:
            file.writelines(block.astype("<i2").tobytes() for block in soundtrack.blocks())
        source = f"-f s16le -ar {soundtrack.sound.rate} -ac {soundtrack.sound.samples.shape[1]} -i"
        # The file would change with the frames' pace if the muxer gave up waiting for them.
        encoder = f"{codec.arguments(soundtrack)} -max_interleave_delta 0"
        return [*source.split(), f"file:{samples}", *encoder.split()]

    def write(self, number: int, pixels: Pixels) -> None:
        try:
            self._ffmpeg.pipe.write(pixels.data)
        except OSError:
            raise self._failure(self._ffmpeg.wait() or "ffmpeg stopped early") from None

    def finish(self) -> None:
        self._await(self._ffmpeg, self._staged.file)

    def abandon(self) -> None:
        self._ffmpeg.kill()

    def _await(self, ffmpeg: Ffmpeg, file: Path) -> None:
        if problem := ffmpeg.wait():
            raise self._failure(problem)
        if not file.is_file():
            raise self._failure("ffmpeg wrote nothing")

    def _failure(self, problem: str) -> OutputError:
        full = "No space left" in problem or "size limit" in problem or "too large" in problem
        fix = "free some space, or write to another disk" if full else "run `lightstudio doctor`"
        return OutputError(f"{self.path}: not written ({fix}): {problem}")
