"""Messages and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LINE_EVERY = 10.0  # seconds between progress lines, where there is no terminal


class Stopped(BaseException):
    """A signal asked us to stop. Like KeyboardInterrupt, no `except Exception` catches it."""


def say(message: str) -> None:
    # Looked up each time, because a live progress bar takes the stream over.
    print(message, file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    """The library's log, with each note said once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(f"note: {message}" if record.levelno >= logging.WARNING else message)


def show_notes() -> None:
    logging.getLogger("lightstudio").handlers = [_Notes()]


def set_quiet(quiet: bool) -> None:
    logging.getLogger("lightstudio").setLevel(logging.WARNING if quiet else logging.INFO)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class _Pace:
    """Speed counts from the first frame, which also pays for tracing."""

    def __init__(self, total: int, noun: str | None) -> None:
        self.total, self.done, self._first, self._noun = total, 0, 0.0, noun

    def advance(self) -> None:
        self.done += 1
        self._first = self._first or time.monotonic()

    def __str__(self) -> str:
        if self._noun:
            return f"{self.done}/{self.total} {self._noun}"
        if self.done < 2:
            return f"{self.done}/{self.total}"
        fps = (self.done - 1) / max(time.monotonic() - self._first, 1e-6)
        minutes, seconds = divmod(round((self.total - self.done) / fps), 60)
        return f"{self.done}/{self.total}  {fps:.1f} fps  {minutes}:{seconds:02} left"


@contextmanager
def progress(
    device: str, total: int, quiet: bool, noun: str | None = None
) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each frame, or each of what `noun` names."""
    pace = _Pace(total, noun)
    if quiet:
        yield pace.advance
    elif sys.stderr.isatty():
        yield from _bar(device, pace)
    else:
        yield from _lines(device, pace)


def _bar(device: str, pace: _Pace) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn(device, markup=False), BarColumn(None), TextColumn("{task.fields[pace]}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=pace.total, pace=pace)

        def advance() -> None:
            pace.advance()
            bar.advance(task)

        yield advance


def _lines(device: str, pace: _Pace) -> Iterator[Callable[[], None]]:
    last = time.monotonic()

    def advance() -> None:
        nonlocal last
        pace.advance()
        if time.monotonic() - last >= LINE_EVERY:
            last = time.monotonic()
            say(f"{device}  {pace}")

    yield advance
