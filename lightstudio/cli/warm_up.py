"""Starts the GPU, and other work that needs little of Python, while a command is imported.

It only glances at the arguments. A wrong guess wastes a little work, and a failure happens again
where the command needs the same thing, and is reported there.
"""

import gc
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from lightstudio.core.errors import LightstudioError
from lightstudio.native.driver import wake_gpu

DRAWING = "render", "still", "sheet"


def device_in(arguments: list[str]) -> str:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    return ["auto", *(value for option, value in pairwise(words) if option == "--device")][-1]


def prefetch(remembered: Callable[[], object]) -> None:
    """Calls a function that keeps its result, on another thread. It must import none of this
    package, since two threads that import one package can deadlock."""

    def call() -> None:
        with suppress(LightstudioError, OSError, MemoryError):
            remembered()

    threading.Thread(target=call, daemon=True).start()


def warm_up(arguments: list[str]) -> None:
    if len(arguments) < 2 or arguments[0] not in DRAWING or {"-h", "--help"} & set(arguments):
        return
    wake_gpu(device_in(arguments))
    gc.disable()  # imports leave no garbage to find
    # Importing NumPy would start a thread for each core, for products that no frame needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments[0] == "render":
        from lightstudio.formats.ffmpeg import list_encoders

        prefetch(list_encoders)
    from lightstudio.core.revision import imported_revision

    prefetch(imported_revision)


def resume_collecting() -> None:
    """Once the score is loaded. What exists by then stays to the end, so it is never searched."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
