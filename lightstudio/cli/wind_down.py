"""Ends a GPU's context while ffmpeg encodes its last frames, or the exit would wait for that."""

import gc
import threading
from typing import TYPE_CHECKING

from lightstudio.native.driver import end_context

if TYPE_CHECKING:
    from lightstudio.render.renderer import Renderer

_may_end = False
_kept: list["Renderer"] = []


def own_the_process() -> None:
    """Says that the command is all that this process runs, so nothing else needs the GPU."""
    global _may_end
    _may_end = True


def let_gpu_go(renderer: "Renderer") -> None:
    """Neither the renderer nor any frame that it gave may be used afterwards."""
    from lightstudio.native.cuda import CudaDevice

    if _may_end and isinstance(renderer.device, CudaDevice):
        # Nothing may be finalised from here on, since its handles end with the context.
        _kept.append(renderer)
        gc.disable()
        threading.Thread(target=end_context, args=[renderer.device.ordinal]).start()
