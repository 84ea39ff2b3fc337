"""One running effect: its script, its kernel, and the memory that it keeps."""

import ctypes
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import accumulate, product

import numpy as np

from lightstudio.core.errors import InputError
from lightstudio.effects.backend import Backend, Parameter, Storage
from lightstudio.effects.earlier_frames import EarlierFrames
from lightstudio.effects.launch import UCHAR, Argument, Binding, Dtype, Launch, Layout, Upload
from lightstudio.effects.script import Request, Script
from lightstudio.score.description import Effect, EffectCode

Resources = Mapping[str, Storage]
# Getting a handle may copy an image between a CUDA array and linear memory. In this order, it
# ends up in the one that the kernel writes to.
HANDLES = {"SurfaceObject": "surface", "TextureObject": "texture", "array": "address"}
HANDLE_SIZE = 8


def _size_of(argument: Argument) -> int:
    return argument.size if isinstance(argument, Dtype) else HANDLE_SIZE


def _lua_name(argument: Argument) -> str:
    if isinstance(argument, Dtype):
        return f"cuda.{argument.name}"
    return f"cuda.{argument.how}" if isinstance(argument, Binding) else "an array"


def _mismatch(argument: Argument, parameter: Parameter) -> str | None:
    """What the kernel takes, if that is not what it is given."""
    if _size_of(argument) != parameter.size:
        return f"{parameter.size} bytes, not {_size_of(argument)}"
    is_pointer = isinstance(argument, Upload) or _lua_name(argument) == "cuda.array"
    if parameter.is_pointer not in (None, is_pointer):
        return "a pointer" if parameter.is_pointer else "no pointer"
    if isinstance(argument, Binding):
        return "a float" if parameter.is_float and not is_pointer else None
    dtype = argument.dtype if isinstance(argument, Upload) else argument
    if not dtype or parameter.is_float in (None, dtype.is_float):
        return None
    if parameter.is_float and isinstance(argument, Upload) and argument.may_be_floats:
        return None
    if parameter.is_float:
        hint = " (cuda.array takes a dtype)" * is_pointer
        return f"floats, not {dtype.name}{hint}"
    # A kernel may well read any array as bytes or words.
    return None if is_pointer else f"whole numbers, not {dtype.name}"


class Node:
    def __init__(self, backend: Backend, code: EffectCode) -> None:
        self._backend, self.code = backend, code
        self._script = Script(code.script, code.entry)
        self._program = backend.program(code.kernel, code.entry)
        self._launch: Launch | None = None
        self._inputs: Resources = {}
        self._storage: dict[tuple[str, str], Storage] = {}
        self._prepared: deque[tuple[Effect, Request]] = deque()
        self._uploaded: dict[int, tuple[Upload, Storage, bytes]] = {}
        self._initialised: set[Storage] = set()  # the others are zeroed before it next runs
        self.earlier = EarlierFrames(backend, code.connections)

    def clear_memory(self) -> None:
        self._initialised.clear()
        self.earlier.clear()

    def run_script_ahead(self, effects: list[Effect]) -> None:
        """Errors are left for the frame itself to raise, since its images may differ."""
        self._prepared.clear()
        with suppress(InputError):
            for one in effects:
                self._prepared.append((one, self._script.run(one.number, one.seed, one.values)))

    def run(self, effect: Effect, inputs: Resources) -> dict[str, Storage]:
        """Returns its outputs by name."""
        if inputs != self._inputs:
            self._set_inputs(inputs, effect.number)
        if self._prepared and self._prepared[0][0] is effect:
            launch, packed, data = self._prepared.popleft()[1]
        else:
            launch, packed, data = self._script.run(effect.number, effect.seed, effect.values)
        if launch is not self._launch:
            self._prepare(launch)
        for storage in self._resources:
            needs_zeroing = storage.is_transient or storage not in self._initialised
            if needs_zeroing and not storage.is_cleared:
                storage.clear()
            storage.is_cleared = False
            self._initialised.add(storage)
        self._packed.raw, bound = packed, self._bound
        for slot, handle in self._handles:
            slot.value = handle()
        for index, upload, slot in self._uploads:
            bound = [*bound, storage := self._upload(index, upload, data[index])]
            slot.value = storage.address()
        try:
            self._program.launch(launch, self._pointers, bound)
        except ValueError as fault:
            raise InputError(f"{self.code.kernel}: {self.code.entry}: {fault}") from None
        return self._outputs

    def _set_inputs(self, inputs: Resources, number: int) -> None:
        old, new = ({name: one.layout for name, one in of.items()} for of in (self._inputs, inputs))
        self._inputs, self._launch = inputs, None
        if new != old:
            self._script.set_resources(new)
            self._prepared.clear()
            if self.code.opening and self.code.opening[0] != number:
                self._script.prime(*self.code.opening)

    def _upload(self, index: int, upload: Upload, data: bytes) -> Storage:
        """A writable array is uploaded every frame, so that it carries no state between them."""
        last, storage, sent = self._uploaded.get(index, (None, None, None))
        if storage is None or last != upload:
            storage = self._backend.storage(Layout((upload.length * upload.times,), UCHAR, False))
        self._uploaded[index] = upload, storage, data
        if last != upload or sent is not data or not self._program.parameters[index].is_constant:
            if upload.times > 1 and not any(data):
                storage.clear()
            elif upload.may_be_floats and self._program.parameters[index].is_float:
                storage.fill(np.frombuffer(data, np.int32).astype(np.float32).tobytes())
            else:
                storage.fill(data * upload.times)
        return storage

    def _prepare(self, launch: Launch) -> None:
        self._check(launch)
        for group, name, layout, stateful in (declared := (*launch.outputs, *launch.memories)):
            if not (old := self._storage.get((group, name))) or old.layout != layout:
                self._initialised -= {old}
                self._storage[group, name] = self._backend.storage(layout)
            elif old.is_transient:
                self._initialised.discard(old)
            self._storage[group, name].is_transient = not stateful
        self._resources = [self._storage[one.group, one.name] for one in declared]
        self._outputs = {one.name: self._storage[one.group, one.name] for one in launch.outputs}
        self._lay_out(launch.arguments)
        self._launch = launch

    def _lay_out(self, arguments: tuple[Argument, ...]) -> None:
        """Makes room for the packed arguments, and notes the slots that take a handle."""
        *offsets, size = accumulate(map(_size_of, arguments), initial=0)
        self._packed = ctypes.create_string_buffer(size + 1)
        start = ctypes.addressof(self._packed)
        self._pointers = (ctypes.c_void_p * len(offsets))(*(start + at for at in offsets))
        slots = [ctypes.c_uint64.from_address(start + at) for at in offsets]
        self._uploads = [
            (index, one, slots[index])
            for index, one in enumerate(arguments)
            if isinstance(one, Upload) and one.length * one.times
        ]
        self._bound: list[Storage] = []
        self._handles: list[tuple[ctypes.c_uint64, Callable[[], int]]] = []
        for how, (one, slot) in product(HANDLES, zip(arguments, slots, strict=True)):
            if isinstance(one, Binding) and one.how == how:
                is_input = one.group == "inputs"
                storage = self._inputs[one.name] if is_input else self._storage[one.group, one.name]
                self._bound.append(storage)
                if storage.layout.size:
                    self._handles.append((slot, getattr(storage, HANDLES[how])))

    def _check(self, launch: Launch) -> None:
        code, parameters, arguments = self.code, self._program.parameters, launch.arguments

        def refuse(why: str) -> InputError:
            return InputError(f"{code.script}: {why}")

        if len(arguments) != len(parameters):
            raise refuse(
                f"args has {len(arguments)}, and the kernel {code.entry} takes {len(parameters)}: "
                "list one argument for each of its parameters, in order"
            )
        for number, (argument, parameter) in enumerate(zip(arguments, parameters, strict=True), 1):
            if wanted := _mismatch(argument, parameter):
                raise refuse(
                    f"argument {number} is {_lua_name(argument)}, and there the kernel "
                    f"{code.entry} takes {wanted}: make the two agree"
                )
        arrays = (one for one in arguments if isinstance(one, Binding) and one.how == "array")
        for array in arrays:
            if array._replace(how="SurfaceObject") in arguments:
                raise refuse(f'"{array.name}" is passed as a surface and as an array: choose one')
        declared = *launch.outputs, *launch.memories
        if not code.has_memory and any(one.stateful for one in declared):
            raise refuse("spell self.memory and cuda.stateful out, so that its frames are replayed")
