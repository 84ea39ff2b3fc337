"""Renders a tiny generated film, to show whether a device and ffmpeg work."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from lightstudio.core.cache import uncached
from lightstudio.core.errors import OutputError
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import Format, sink_for
from lightstudio.encode.hashes import HashList
from lightstudio.encode.pipeline import render_into
from lightstudio.encode.sinks import empty_frame, encode_png
from lightstudio.loading import load_timeline
from lightstudio.native.device import Device
from lightstudio.render.renderer import Renderer
from lightstudio.score.overrides import Overrides

TRIAL = Encoding((320, 180), Fraction(25), range(1), film_frames=1, draft=True)
KERNEL = 'extern "C" __global__ void mark(int* out) { *out = 1; }'
SCRIPT = """function mark(inputs, outputs)
  outputs.Mark = cuda.empty(1, cuda.int)
  return cuda.kernel({ args = { cuda.array(outputs.Mark) }, block = { 1 } })
end"""
SCORE = "shot = [{ source = 'pattern.png' }]\neffect = [{ kernel = 'mark.cu', output = 'Image' }]"


@uncached()
def render_test_film(device: Device, with_effect: bool = False) -> str:
    """Returns the hashes of its frames. The effect is a kernel, which needs Lua and a compiler."""
    rows, columns = np.mgrid[:64, :96]
    pattern = np.dstack([rows * 4, columns * 2, (rows ^ columns) * 2]).astype(np.uint8)
    with tempfile.TemporaryDirectory() as name:
        picture, hashes = Path(name, "pattern.png"), HashList(Path(name, "hashes"))
        picture.write_bytes(encode_png(pattern))
        score = Path(name, "test.toml")
        for file, text in (score.name, SCORE), ("mark.cu", KERNEL), ("mark.cu.lua", SCRIPT):
            Path(name, file).write_text(text)
        overrides = Overrides(size=(640, 360), draft=True, allow_code=True)
        timeline = load_timeline(score if with_effect else picture, overrides)
        render_into(timeline, Renderer(device), range(3), [hashes])
        return hashes.path.read_text()


def try_format(chosen: Format, bits: int | None = None) -> None:
    """Writes one blank frame, and raises an OutputError if that fails."""
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, f"%d{chosen.suffix}")
        try:
            with ExitStack() as stack:
                sink = sink_for(path, replace(TRIAL, bits=bits), chosen.codec)
                sink.open(stack)
                sink.write(0, empty_frame(sink.packing, TRIAL.size))
                sink.finish()
        except OutputError as error:
            raise OutputError(str(error).removeprefix(f"{path}: ")) from None
