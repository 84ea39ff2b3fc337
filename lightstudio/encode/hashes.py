"""A list of the frames' hashes, in a file or on a stream such as standard output."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from PIL import Image

from lightstudio.core.atomic_writes import descriptor_named, writing
from lightstudio.core.errors import InputError
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.encode.sinks import Pixels, Sink, frame_hash
from lightstudio.formats.playback import VIDEO_SUFFIXES
from lightstudio.native.abi import Packing

# A user who takes --hashes for a flag passes an input or a video as its value. Refuse those.
_NOT_TEXT = {
    ".toml",
    ".ply",
    ".spz",
    ".sog",
    ".glb",
    ".gltf",
    ".splat",
    ".npy",
    ".npz",
    ".exr",
    ".svg",
    *VIDEO_SUFFIXES,
}


def hash_sink(path: Path, packing: Packing) -> "HashList":
    path = Path("/dev/stdout") if path == Path("-") else path
    is_stream = descriptor_named(path) is not None or path.is_fifo() or path.is_char_device()
    return (HashStream if is_stream else HashList)(path, packing)


class HashList(Sink):
    kind = "hashes"

    def __init__(self, path: Path, packing: Packing = Packing.RGB) -> None:
        super().__init__(path, packing)
        if path.suffix.lower() in {*_NOT_TEXT, *Image.registered_extensions()}:
            raise InputError(f"{path}: hashes are text: give --hashes a name such as hashes.txt")

    def open(self, stack: ExitStack) -> None:
        self._file = stack.enter_context(self._staged_file()).file
        self.add([])

    def write(self, number: int, pixels: Pixels) -> None:
        self.add([(number, frame_hash(pixels))])

    def add(self, hashes: Iterable[tuple[int, str]]) -> None:
        with writing(self.path), self._file.open("a") as file:
            file.writelines(f"{number} {digest}\n" for number, digest in hashes)


class HashStream(HashList):
    """Collects the list in a temporary file, and appends it to the stream at the end."""

    def __init__(self, path: Path, packing: Packing) -> None:
        super().__init__(path, packing)
        self.folder = Path(tempfile.gettempdir())

    def check_output(self, rule: OverwriteRule, named: Path | None) -> None:
        rule.check_named(self.path)

    def open(self, stack: ExitStack) -> None:
        self._file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "hashes")

    def finish(self) -> None:
        descriptor = descriptor_named(self.path)
        with writing(self.path), self._file.open("rb") as file:
            # Reopening the path would lose the shell's position in a redirected file.
            copy = os.open(self.path, os.O_WRONLY) if descriptor is None else os.dup(descriptor)
            with os.fdopen(copy, "wb") as stream:
                shutil.copyfileobj(file, stream)
