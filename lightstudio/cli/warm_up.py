"""Starts the GPU and asks ffmpeg for its encoders while a command that draws is imported.

It only glances at the arguments. A wrong guess wastes a little work, and a failure happens again
where the command needs the same thing, and is reported there.
"""

import gc
import os
import threading
from contextlib import suppress
from itertools import pairwise

from lightstudio.core.errors import LightstudioError
from lightstudio.native.driver import wake_gpu

DRAWING = "render", "still", "sheet"


def device_in(arguments: list[str]) -> str:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    return ["auto", *(value for option, value in pairwise(words) if option == "--device")][-1]


def _ask_ffmpeg() -> None:
    # Not on the thread, since two threads that import one package can deadlock.
    from lightstudio.formats.ffmpeg import list_encoders

    def ask() -> None:
        with suppress(LightstudioError, OSError):
            list_encoders()

    threading.Thread(target=ask, daemon=True).start()


def warm_up(arguments: list[str]) -> None:
    if len(arguments) < 2 or arguments[0] not in DRAWING or {"-h", "--help"} & set(arguments):
        return
    wake_gpu(device_in(arguments))
    gc.disable()  # imports leave no garbage to find
    # Importing NumPy would start a thread for each core, for products that no frame needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments[0] == "render":
        _ask_ffmpeg()


def resume_collecting() -> None:
    """Once the score is loaded. What exists by then stays to the end, so it is never searched."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
