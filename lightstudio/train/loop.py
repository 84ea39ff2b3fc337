"""Runs a trainer to its last step, with checkpoints, and stops only between two steps."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lightstudio.core.signals import STOP_SIGNALS
from lightstudio.train.checkpoints import Checkpoint
from lightstudio.train.trainer import Trainer

CHECKPOINT_EVERY = 30.0  # seconds


@contextmanager
def _deferred_signals() -> Iterator[Callable[[], None]]:
    """Yields a function that handles the stop signals that have come since it was last called."""
    is_main, pending = threading.current_thread() is threading.main_thread(), list[int]()
    handlers = {
        int(n): old for n in STOP_SIGNALS if is_main and callable(old := signal.getsignal(n))
    }

    def handle() -> None:
        while pending:
            number = pending.pop()
            handlers[number](number, None)

    for number in handlers:
        signal.signal(number, lambda number, _: pending.append(number))
    try:
        yield handle
    finally:
        for number, old in handlers.items():
            signal.signal(number, old)
    handle()


def run_steps(
    trainer: Trainer,
    steps: int,
    checkpoint: Checkpoint,
    after_step: Callable[[Callable[[], None]], None],
) -> float:
    """Gives the steps' seconds. `after_step` is given a function to call while it pauses."""
    saved_at = started = time.monotonic()
    with _deferred_signals() as handle_signals:
        while trainer.step < steps:
            trainer.advance()
            try:
                handle_signals()
                after_step(handle_signals)
            except BaseException:
                checkpoint.save(trainer.state())
                raise
            if time.monotonic() > saved_at + CHECKPOINT_EVERY:
                checkpoint.save(trainer.state())
                saved_at = time.monotonic()
        trainer.take_mean_squared_error()  # waits for the device
        seconds = time.monotonic() - started
        checkpoint.save(trainer.state())
    return seconds
