"""A score that is loaded again whenever it or one of its files is saved.

It polls `stat` on the few files that matter, and does not use watchfiles. Network shares send no
events, and that library's polling compares whole seconds, so it misses a second save within one.
"""

import os
import threading
import time
from collections.abc import Callable, Set
from dataclasses import replace
from pathlib import Path

from lightstudio.core.errors import LightstudioError
from lightstudio.core.files import version_of
from lightstudio.core.notes import WarningCollector
from lightstudio.core.records import record
from lightstudio.score.timeline import Timeline

POLL_INTERVAL = 0.04  # seconds. A saved file must also stay unchanged for this long
RETRY_INTERVAL = 1.0  # seconds between reloads, while a file that is not yet known could matter

Versions = dict[Path, tuple[int, ...] | None]


@record
class Snapshot:
    load: str = ""  # the timeline's id, which no other run of the preview repeats
    timeline: Timeline | None = None  # the last that loaded
    mistakes: str = ""  # these and the notes are from the latest save, even if it did not load
    notes: tuple[str, ...] = ()


class Watcher:
    """It polls only while a page is asking, so an idle preview costs nothing."""

    def __init__(
        self, path: Path, load: Callable[[], Timeline], forget: Callable[[Set[Path]], None]
    ) -> None:
        """`forget` is told which files have changed, before a snapshot that reads them appears."""
        self._path, self._load, self._forget = path, load, forget
        self.snapshot, self._lock, self._loaded_at = Snapshot(), threading.Lock(), 0.0
        self._seen: Versions = {}  # when the score was last loaded
        self._used: Versions = {}  # by any snapshot so far, since the renderer may still hold them

    def refresh(self) -> Snapshot:
        with self._lock:
            if (found := self._versions()) != self._seen:
                time.sleep(POLL_INTERVAL)
                # An editor may write a file in several steps.
                if self._versions() == found or not self._seen:
                    self._reload(found, saved=True)
            elif self._expects_new_files() and time.monotonic() > self._loaded_at + RETRY_INTERVAL:
                self._reload(found, saved=False)
            return self.snapshot

    def _expects_new_files(self) -> bool:
        """A missing file may yet appear, as may a depth map beside a bare picture."""
        timeline = self.snapshot.timeline
        return bool(self.snapshot.mistakes) or not (timeline and timeline.text)

    def _versions(self) -> Versions:
        timeline = self.snapshot.timeline
        return {path: version_of(path) for path in (timeline.files if timeline else [self._path])}

    def _reload(self, found: Versions, saved: bool) -> None:
        old, self._seen = self.snapshot, found
        try:
            with WarningCollector() as notes:
                timeline = self._load()
        except LightstudioError as error:
            self.snapshot = replace(old, mistakes=str(error), notes=tuple(notes.messages))
            return
        finally:
            self._loaded_at = time.monotonic()
        if not saved and not old.mistakes and old.timeline and old.timeline.files == timeline.files:
            return
        # A file that was saved during the load keeps its older version, and so loads again.
        self._seen = {path: found.get(path) or version_of(path) for path in timeline.files}
        self._forget({path for path, now in self._seen.items() if self._used.get(path, now) != now})
        self._used |= self._seen
        self.snapshot = Snapshot(os.urandom(8).hex(), timeline, notes=tuple(notes.messages))
