"""Dask runs this as each worker of a local cluster starts."""

import signal
from typing import Any


def dask_setup(worker: Any) -> None:
    # Ctrl-C reaches every process of the terminal, but it is for the render to stop its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
