"""Gives any frame of a clip, and decodes the next few on a thread of its own."""

import weakref
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from lightstudio.formats.footage.clip import Clip, Frames
from lightstudio.formats.footage.planes import Planes

AHEAD = 4  # frames
WORTH_SEEKING = 16  # frames that a seek has to save, since it starts the decoder again


def _stop(thread: ThreadPoolExecutor, frames: Frames, coming: deque[Future[Planes]]) -> None:
    for frame in coming:
        frame.cancel()
    thread.submit(frames.close)
    thread.shutdown(wait=False)


class _Run:
    """Frames in order. Its decoder ends when it is dropped."""

    def __init__(self, clip: Clip, first: int) -> None:
        self.number, self._count = first, clip.count
        self._thread, self._frames = ThreadPoolExecutor(1), clip.frames(first)
        self._coming: deque[Future[Planes]] = deque()
        # At exit the pipe closes, which ends ffmpeg too.
        weakref.finalize(self, _stop, self._thread, self._frames, self._coming).atexit = False

    def frame(self, number: int, ahead: int) -> Planes:
        while True:
            while len(self._coming) < min(1 + ahead, self._count - self.number):
                self._coming.append(self._thread.submit(copy_context().run, next, self._frames))
            planes = self._coming[0].result()
            if self.number == number:
                return planes
            self._coming.popleft()
            self.number += 1


class ClipReader:
    def __init__(self, clip: Clip, ahead: int = AHEAD) -> None:
        self.clip, self._ahead = clip, ahead
        self._run: _Run | None = None

    def close(self) -> None:
        self._run = None

    def frame(self, number: int) -> Planes:
        run, entry = self._run, self.clip.entry_to(number)
        if not run or number < run.number or entry > run.number + WORTH_SEEKING:
            run = _Run(self.clip, number)
        self._run = None  # one that has failed is not used again
        planes = run.frame(number, self._ahead)
        self._run = run
        return planes
