"""Runs ffmpeg so that it can neither block on its own messages nor outlive its caller."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import threading
from collections import deque
from contextlib import suppress
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import IO, Self, cast

import imageio_ffmpeg

from lightstudio.core.errors import OutputError, reason
from lightstudio.core.files import version_of

VARIABLE = "IMAGEIO_FFMPEG_EXE"


def find_ffmpeg() -> str:
    try:
        program = str(imageio_ffmpeg.get_ffmpeg_exe())
    except RuntimeError:
        raise OutputError(f"ffmpeg was not found: install it, or name it in {VARIABLE}") from None
    return str(Path(shutil.which(program) or program).absolute())


class Ffmpeg:
    """A process with pipes to and from it, which is killed when the block ends."""

    def __init__(
        self,
        arguments: list[str],
        *,
        reading: bool = False,
        folder: Path | None = None,
        shared: tuple[int, ...] = (),
        kept: int = 16,
    ) -> None:
        """It inherits the `shared` file descriptors. The last `kept` lines of its log are kept."""
        self._arguments, self._reading, self._folder = arguments, reading, folder
        self._shared = shared
        self._messages: deque[bytes] = deque(maxlen=kept)

    def __enter__(self) -> Self:
        program = find_ffmpeg()
        try:
            self._process = subprocess.Popen(
                [program, "-hide_banner", "-nostdin", "-loglevel", "error", *self._arguments],
                stdin=subprocess.DEVNULL if self._reading else subprocess.PIPE,
                stdout=subprocess.PIPE if self._reading else subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                pass_fds=self._shared,
                # Keeps Ctrl-C from reaching ffmpeg, so that we decide how it ends.
                start_new_session=True,
            )
        except OSError as error:
            raise OutputError(
                f"{program} cannot be run: {reason(error)}: name a working ffmpeg in {VARIABLE}"
            ) from None
        self.pipe = cast(IO[bytes], self._process.stdout or self._process.stdin)
        if hasattr(fcntl, "F_SETPIPE_SZ"):  # Linux's default pipe is so small that it slows frames
            with suppress(OSError):
                fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.wait()

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def wait(self) -> str | None:
        """Closes the pipe and waits for ffmpeg to exit. Returns its error, or None."""
        with suppress(OSError):
            self.pipe.close()
        status = self._process.wait()
        self._stderr_reader.join()
        if status == 0:
            return None
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return "\n    ".join(
            [f"ffmpeg failed ({ending})", *filter(None, map(str.strip, self.messages))]
        )

    @property
    def messages(self) -> list[str]:
        """They are complete once it has been waited for."""
        return [line.decode(errors="replace").rstrip() for line in self._messages]

    def read_into(self, buffer: memoryview) -> int:
        """The number of bytes, which falls short only where the output ends."""
        return cast(BufferedReader, self.pipe).readinto(buffer)

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            self._messages.extend(iter(lambda: stderr.readline(400), b""))


def ffmpeg_version() -> str:
    # The cache is keyed by the file's version, because ffmpeg may be upgraded while a worker runs.
    return _version_of(program := find_ffmpeg(), version_of(Path(program)))


@cache
def _version_of(program: str, file_version: object) -> str:
    with Ffmpeg(["-version"], reading=True) as ffmpeg:
        found = re.match(r"\S+ version (\S+)", ffmpeg.pipe.read().decode(errors="replace"))
    if not found:
        raise OutputError(f"{program} does not work: name another ffmpeg in {VARIABLE}")
    return found[1]


def list_encoders() -> frozenset[str]:
    return _encoders_of(find_ffmpeg())


@cache
def _encoders_of(program: str) -> frozenset[str]:
    with Ffmpeg(["-encoders"], reading=True) as ffmpeg:
        listing = ffmpeg.pipe.read().decode(errors="replace")
        if problem := ffmpeg.wait():
            raise OutputError(f"{program} does not work (name another in {VARIABLE}): {problem}")
    return frozenset(re.findall(r"^ [VA][A-Z.]+ (\w\S*)", listing, re.MULTILINE))
