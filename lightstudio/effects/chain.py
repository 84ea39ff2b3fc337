"""A frame's effects, one after another."""

from lightstudio.effects.backend import FORMATS, Backend, Storage
from lightstudio.effects.gpu import GpuBackend
from lightstudio.effects.host import HostBackend
from lightstudio.effects.launch import FLOAT4, UCHAR4, Dtype, Layout
from lightstudio.effects.node import Node
from lightstudio.errors import InputError, suggest
from lightstudio.native import abi
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Buffer, Device
from lightstudio.score.description import Effect, EffectCode, Frame, Stage
from lightstudio.score.units import Size

FRAME = "Image"
STAGES: dict[Stage, tuple[str, Dtype]] = {"hdr": ("HdrColor", FLOAT4), "ldr": ("LdrColor", UCHAR4)}


def is_toned(storage: Storage) -> bool:
    return storage.layout.dtype.lane == "u1"


def _is_frame(layout: Layout, size: Size) -> bool:
    """A buffer may spell its four lanes out as a third side."""
    shape, dtype, _ = layout
    lanes = (4,) if dtype.lanes == 1 else () if dtype.lanes == 4 else None
    return dtype.lane in FORMATS and lanes is not None and shape == (size[1], size[0], *lanes)


def _chosen(code: EffectCode, outputs: dict[str, Storage], given: Storage, size: Size) -> Storage:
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


class Chain:
    def __init__(self, device: Device) -> None:
        self._backend: Backend = (
            GpuBackend(device) if isinstance(device, CudaDevice) else HostBackend(device)
        )
        self._nodes: dict[EffectCode, Node] = {}
        self._frames: dict[tuple[Layout, Buffer | None], Storage] = {}
        self._published: dict[str, Storage] = {}
        self._size: Size = 0, 0

    def begin(self, frame: Frame) -> None:
        """The nodes of effects that have ended go, with their memory."""
        self._backend.enter()
        if frame.size != self._size:
            self._size, self._frames = frame.size, {}
        self._nodes = {
            effect.code: self._nodes.get(effect.code) or Node(self._backend, effect.code)
            for effect in frame.effects
        }
        self._published = {}

    def forget(self) -> None:
        for node in self._nodes.values():
            node.forget()

    def drop_nodes(self) -> None:
        self._nodes = {}

    def _frame(self, stage: Stage, rows: Buffer | None = None) -> Storage:
        key = Layout(self._size[::-1], STAGES[stage][1], True), rows
        if key not in self._frames:
            self._frames[key] = self._backend.storage(*key)
        self._frames[key].rewritten()
        return self._frames[key]

    def _as_input(self, stage: Stage, source: abi.Image) -> Storage:
        storage = self._frame(stage)
        self._backend.device.run("convert", abi.ConvertArgs(source, storage.image(), *self._size))
        return storage

    def take(self, stage: Stage, rows: Buffer) -> Storage:
        """A canvas's buffer, whose rows are padded to an even width."""
        if (width := self._size[0]) % 2 == 0:
            return self._frame(stage, rows)
        format = FORMATS[STAGES[stage][1].lane]
        return self._as_input(stage, abi.Image(rows.address, 0, width + 1, format))

    def apply(self, effect: Effect, frame: Storage) -> Storage:
        """Later effects also get this one's outputs, by their names."""
        code, name = effect.code, STAGES[effect.code.stage][0]
        if code.stage == "hdr" and is_toned(frame):
            raise InputError(
                f"{code.script}: the hdr effect before it gave 8 bits, which are past tone: "
                "put that one last"
            )
        frame = self.as_stage(code.stage, frame)
        outputs = self._nodes[code].run(effect, self._published | {FRAME: frame, name: frame})
        self._published |= outputs
        return _chosen(code, outputs, frame, self._size)

    def as_stage(self, stage: Stage, frame: Storage) -> Storage:
        """As an image of the stage's own dtype."""
        if frame.layout[1:] == (STAGES[stage][1], True):
            return frame
        return self._as_input(stage, frame.image())
