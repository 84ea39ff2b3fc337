"""Copies of an effect's input images, for a script that reads them as they were frames ago."""

from collections import deque
from collections.abc import Mapping

from lightstudio.effects.backend import Backend, Storage
from lightstudio.score.description import Connection


class EarlierFrames:
    def __init__(self, backend: Backend, connections: tuple[Connection, ...]) -> None:
        self._backend = backend
        self._depths: dict[str, int] = {}
        for _, image, frames_back in connections:
            if frames_back:
                self._depths[image] = max(frames_back, self._depths.get(image, 0))
        self._copies: dict[str, deque[Storage]] = {}  # the newest first

    def clear(self) -> None:
        self._copies.clear()

    def get(self, image: str, frames_back: int, now: Storage) -> Storage:
        """Frames from before the first, or from before a change of shape, are zeros."""
        copies = self._copies.get(image)
        if not copies or copies[0].layout != now.layout:
            copies = deque(self._backend.storage(now.layout) for _ in range(self._depths[image]))
            for copy in copies:
                copy.clear()
            self._copies[image] = copies
        return copies[frames_back - 1]

    def record(self, images: Mapping[str, Storage]) -> None:
        """Call it once the effect has run."""
        for image, copies in self._copies.items():
            copies.rotate()
            copies[0].copy_from(images[image])
