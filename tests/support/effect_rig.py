"""Runs effects on a picture of the test's own, and reads what they wrote."""

from pathlib import Path

import numpy as np

from lightstudio.effects.chain import Chain
from lightstudio.effects.launch import UCHAR4, Layout
from lightstudio.effects.script import Script
from lightstudio.effects.shipped import ShippedEffects, hdr_pass_over
from lightstudio.loading import load_timeline
from lightstudio.native import abi
from lightstudio.score.overrides import Overrides
from support.helpers import noise_picture, write_score

PIXEL = """
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
"""
COPY = f"""
extern "C" __global__ void node(int width, int height, cudaTextureObject_t image,
                                cudaSurfaceObject_t out) {{{PIXEL}
  surf2Dwrite(tex2D<uchar4>(image, x, y), out, x * sizeof(uchar4), y);
}}
"""
COPYING = """outputs.Out = cuda.image(width, height, cuda.uchar4)
return cuda.kernel({ args = {
  cuda.int(width), cuda.int(height),
  cuda.TextureObject(inputs.Image), cuda.SurfaceObject(outputs.Out) } })"""


def script_of(body, entry="node"):
    """The body starts at line 3."""
    sides = "local height, width = table.unpack(inputs.Image.shape)"
    return f"function {entry}(inputs, outputs)\n{sides}\n{body}\nend\n"


def write_effect(kernel=COPY, body=COPYING, keys="", name="node.cu", entry="node"):
    """Gives its table, for a score."""
    Path(name).write_bytes(kernel.encode() if isinstance(kernel, str) else kernel)
    Path(f"{name}.lua").write_text(script_of(body, entry))
    return f"[[effect]]\nkernel = '{name}'\nentry = '{entry}'\n{keys}\n"


def score_with(effects, size=(48, 32), film="fps = 10", shot="duration = 2"):
    noise_picture()
    return write_score(
        f"[film]\nsize = {list(size)}\n{film}\n"
        f"[[shot]]\nsource = 'noise.png'\npoints = 300\n{shot}\n{effects}"
    )


def timeline_with(*arguments, **options):
    return load_timeline(score_with(*arguments, **options), Overrides(allow_code=True))


def noise(dtype=np.uint8, size=(48, 32), seed=0):
    levels = np.random.default_rng(seed).integers(0, 256, (*size[::-1], 4))
    return (levels if dtype is np.uint8 else levels / 64).astype(dtype)


class Rig:
    """Pictures have an even width, and the dtype of the effects' stage."""

    def __init__(self, device, effects, size=(48, 32), **options):
        self.device, self._chain = device, Chain(device)
        self.timeline = timeline_with(effects, size, **options)

    def run(self, picture=None, number=0):
        """Every output by its name, and under "Image" the frame."""
        frame = self.timeline.describe(number)
        stage = frame.effects[0].code.stage
        if picture is None:
            picture = noise(np.float32 if stage == "hdr" else np.uint8, frame.size)
        self._chain.begin(frame)
        image = self._chain.wrap(stage, self.device.upload(np.ascontiguousarray(picture)))
        for effect in frame.effects:
            image = self._chain.apply(effect, image)
        found = self._chain._published | {"Image": image}
        return {name: self._read(storage) for name, storage in found.items()}

    def _read(self, storage):
        shape, dtype, _ = storage.layout
        data = self.device.download(storage.rows()).tobytes()
        return np.frombuffer(data, dtype.lane).reshape(shape + (dtype.lanes,) * (dtype.lanes > 1))


class ShippedRig:
    """Runs shipped effects of one stage. Pictures may have any width."""

    def __init__(self, device, effects, size=(48, 32), **options):
        self.device, self._shipped = device, ShippedEffects(device, size)
        self.timeline = timeline_with(effects, size, **options)

    def run(self, picture, number=0):
        frame, (height, width, _) = self.timeline.describe(number), picture.shape
        is_hdr, stride = picture.dtype == np.float32, width + width % 2
        format = abi.Format.FLOATS if is_hdr else abi.Format.BYTES
        source = abi.Image(rows=self.device.upload(picture), stride=width, format=format)
        self._shipped.begin(frame, clear_memory=False)
        if not is_hdr:
            pixels = self.device.empty((height, stride), np.uint32)
            self._shipped.grain(*frame.effects, source, pixels)
            return self.device.download(pixels)[..., None].view(np.uint8)[:, :width]
        pending = hdr_pass_over(source, frame.size)
        for effect in frame.effects:
            pending = self._shipped.add(effect.code.name, effect, pending)
        floats = self.device.empty((height, stride, 4), np.float32)
        pending.target = abi.Image(rows=floats, stride=stride, format=format)
        self.device.run("hdr_pass", pending)
        return self.device.download(floats)[:, :width]


def outputs_of(device, kernel, body, keys="", picture=None, **options):
    """Of an effect that leaves the frame alone."""
    effect = write_effect(kernel, body, f"output = 'Image'\n{keys}")
    return Rig(device, effect, **options).run(picture)


def launcher_of(body, before=""):
    """For a script alone. Each call gives a launch, its arguments' bytes and its new data."""
    Path("node.cu.lua").write_text(before + script_of(body))
    script = Script(Path("node.cu.lua"), "node")
    script.set_resources({"Image": Layout((32, 48), UCHAR4, True)})
    return lambda number=0, seed=0, **values: script.run(number, seed, values.items())
