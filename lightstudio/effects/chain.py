"""A frame's own kernels, one after another."""

from functools import cached_property, lru_cache

from lightstudio.core.errors import DeviceError, InputError, suggest
from lightstudio.core.extras import add_extra
from lightstudio.core.vectors import Size
from lightstudio.effects.backend import FORMATS, Backend, Storage
from lightstudio.effects.host import HostBackend
from lightstudio.effects.launch import FLOAT4, UCHAR4, Dtype, Layout
from lightstudio.effects.node import Node
from lightstudio.native import abi
from lightstudio.native.cards import find_cards
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Buffer, Device
from lightstudio.score.description import Effect, EffectCode, EffectStage, Frame

FRAME = "Image"
STAGES: dict[EffectStage, tuple[str, Dtype]] = {
    "hdr": ("HdrColor", FLOAT4),
    "ldr": ("LdrColor", UCHAR4),
}


@lru_cache
def _is_frame(layout: Layout, size: Size) -> bool:
    """A frame has four channels, either in its dtype or as a third axis."""
    shape, dtype, _ = layout
    lanes = (4,) if dtype.lanes == 1 else () if dtype.lanes == 4 else None
    return dtype.lane in FORMATS and lanes is not None and shape == (size[1], size[0], *lanes)


def _output_frame(
    code: EffectCode, outputs: dict[str, Storage], given: Storage, size: Size
) -> Storage:
    if code.output is None and len(outputs) > 1:
        raise InputError(
            f"{code.script}: it has several outputs ({', '.join(outputs)}): "
            f'in the score, say which is the frame, as output = "{list(outputs)[-1]}"'
        )
    name = next(iter(outputs)) if code.output is None else code.output
    if name not in outputs:
        if name == FRAME:
            return given
        raise InputError(f'{code.script}: it has no output "{name}": {suggest(name, outputs)}')
    if not _is_frame(layout := outputs[name].layout, size):
        raise InputError(
            f'{code.script}: "{name}" is {layout}, and a frame is {size[0]}x{size[1]} of uchar4, '
            f'half4 or float4: make it so, or to leave the frame as it is, set output = "{FRAME}"'
        )
    return outputs[name]


def _kernels_of(frame: Frame) -> list[EffectCode]:
    return [effect.code for effect in frame.effects if isinstance(effect.code, EffectCode)]


def _backend_for(device: Device) -> Backend:
    if not isinstance(device, CudaDevice):
        return HostBackend(device)
    try:
        from lightstudio.effects.gpu import GpuBackend
    except ImportError as error:
        raise DeviceError(
            f"on a GPU, your own effects need NVIDIA's CUDA bindings ({error}): "
            f"{add_extra(find_cards().effects_extra())}, or use --device cpu"
        ) from None
    return GpuBackend(device)


class Chain:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._codes: list[EffectCode] = []
        self._nodes: list[Node] = []
        self._frames: dict[tuple[EffectStage, Buffer | None], Storage] = {}
        self._published: dict[str, Storage] = {}
        self._size: Size = 0, 0

    @cached_property
    def _backend(self) -> Backend:
        """Only a kernel needs it, so shipped effects run without its packages."""
        return _backend_for(self._device)

    def begin(self, frame: Frame, clear_memory: bool = False) -> None:
        """Starts a frame's new effects, and frees those that have ended."""
        if frame.size != self._size:
            self._size, self._frames = frame.size, {}
        if (codes := _kernels_of(frame)) != self._codes:
            self._backend.make_current()
            old = {node.code: node for node in self._nodes}
            self._nodes = [old.get(code) or Node(self._backend, code) for code in codes]
        self._codes, self._next_nodes = codes, iter(self._nodes)
        self._published = {}
        if clear_memory:
            for node in self._nodes:
                node.clear_memory()

    def run_scripts_ahead(self, frames: list[Frame]) -> None:
        """Runs the scripts for frames that are about to be drawn."""
        if not self._nodes:
            return
        alike = [
            [effect for effect in frame.effects if isinstance(effect.code, EffectCode)]
            for frame in frames
            if _kernels_of(frame) == self._codes
        ]
        for index, node in enumerate(self._nodes):
            node.run_script_ahead([effects[index] for effects in alike])

    def reset_nodes(self) -> None:
        self._codes, self._nodes = [], []

    def _frame(self, stage: EffectStage, rows: Buffer | None = None) -> Storage:
        if not (storage := self._frames.get(key := (stage, rows))):
            layout = Layout(self._size[::-1], STAGES[stage][1], True)
            storage = self._frames[key] = self._backend.storage(layout, rows)
        storage.mark_rows_written()
        return storage

    def _as_input(self, stage: EffectStage, source: abi.Image) -> Storage:
        storage = self._frame(stage)
        width, height = self._size
        args = abi.ConvertArgs(source=source, target=storage.image(), width=width, height=height)
        self._backend.device.run("convert", args)
        return storage

    def wrap(self, stage: EffectStage, rows: Buffer) -> Storage:
        """A canvas's buffer as an effect's input. It is copied if its rows are padded."""
        if (width := self._size[0]) % 2 == 0:
            return self._frame(stage, rows)
        format = FORMATS[STAGES[stage][1].lane]
        return self._as_input(stage, abi.Image(rows=rows, stride=width + 1, format=format))

    def apply(self, effect: Effect, frame: Storage) -> Storage:
        """Call it for each kernel in order. Later effects get this one's outputs by name."""
        node = next(self._next_nodes)
        code, name = node.code, STAGES[node.code.stage][0]
        frame = self.as_stage(code.stage, frame)
        images = self._published | {FRAME: frame, name: frame}
        inputs = images.copy()
        for input_name, image, frames_back in code.connections:
            if image not in images:
                fix = suggest(image, images)
                raise InputError(f'{code.script}: there is no image "{image}" to connect: {fix}')
            now = images[image]
            inputs[input_name] = node.earlier.get(image, frames_back, now) if frames_back else now
        outputs = node.run(effect, inputs)
        node.earlier.record(images)
        self._published |= outputs
        return _output_frame(code, outputs, frame, self._size)

    def as_stage(self, stage: EffectStage, frame: Storage) -> Storage:
        """Converts the frame, if need be, to an image of the stage's dtype."""
        if frame.layout[1:] == (STAGES[stage][1], True):
            return frame
        return self._as_input(stage, frame.image())
