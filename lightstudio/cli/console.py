"""Messages and progress on standard error, and reports on standard output."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Protocol

import click

LINE_EVERY = 10.0  # seconds between progress lines, where there is no terminal
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")

log = logging.getLogger("lightstudio")  # `info` is printed unless quiet, and `warning` always


def _printable(text: str) -> str:
    """Escapes control characters and non-UTF-8 bytes, so that a name from a user's file cannot send
    commands to the terminal."""
    return _UNPRINTABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)


def say(message: str) -> None:
    # sys.stderr is looked up on each call, because a live progress bar replaces it.
    print(_printable(message), file=sys.stderr, flush=True)


def report(line: str) -> None:
    """Prints a line of a command's result to standard output."""
    click.echo(_printable(line))


class _WarningPrinter(logging.Handler):
    """Prints each distinct message in the library's log once."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._printed:
            self._printed.add(message)
            say(f"note: {message}" if record.levelno >= logging.WARNING else message)


def show_notes() -> None:
    log.handlers = [_WarningPrinter()]


def set_quiet(quiet: bool) -> None:
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Advance(Protocol):
    def __call__(self, count: int = 1) -> None: ...


class _ProgressMeter:
    """Speed is measured from the end of the first step, which includes the time for tracing."""

    def __init__(
        self,
        total: int,
        noun: str | None,
        status: Callable[[], str],
        done: int,
        costs: Sequence[float],
    ) -> None:
        self.total, self.done, self._noun, self._status = total, done, noun, status
        self._first_at, self._first_count = 0.0, 0
        # By the number of steps that are left.
        self._costs_left = list(accumulate(reversed(costs), initial=0.0)) if costs else None

    def _work_left(self, done: int) -> float:
        return self._costs_left[self.total - done] if self._costs_left else self.total - done

    def advance(self, count: int = 1) -> None:
        self.done += count
        if not self._first_count:
            self._first_at, self._first_count = time.monotonic(), self.done

    def __str__(self) -> str:
        parts = [f"{self.done}/{self.total}{f' {self._noun}' if self._noun else ''}"]
        if self.done > self._first_count > 0 and (self._costs_left or not self._noun):
            left, seconds = self._work_left(self.done), time.monotonic() - self._first_at
            pace = (self._work_left(self._first_count) - left) / max(seconds, 1e-6)
            minutes, seconds = divmod(round(left / pace), 60)
            parts += "" if self._noun else f"{pace:.1f} fps", f"{minutes}:{seconds:02} left"
        return "  ".join(filter(None, [*parts, self._status()]))


@contextmanager
def progress(
    device: str,
    total: int,
    noun: str | None = None,
    status: Callable[[], str] = str,
    *,
    done: int = 0,
    costs: Sequence[float] = (),
) -> Iterator[Advance]:
    """Yields a function to call as steps finish. A step is a frame, unless `noun` names another.
    The time left is shown for frames, and for other steps if each that is to come has a cost."""
    meter = _ProgressMeter(total, noun, status, done, costs)
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        yield from _progress_bar(device, meter)
        return
    last = time.monotonic()

    def advance(count: int = 1) -> None:
        nonlocal last
        meter.advance(count)
        if time.monotonic() - last >= LINE_EVERY and log.isEnabledFor(logging.INFO):
            last = time.monotonic()
            say(f"{device}  {meter}")

    yield advance


def _progress_bar(device: str, meter: _ProgressMeter) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn(device, markup=False), BarColumn(None), TextColumn("{task.fields[meter]}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=meter.total, completed=meter.done, meter=meter)

        def advance(count: int = 1) -> None:
            meter.advance(count)
            bar.advance(task, count)

        yield advance
