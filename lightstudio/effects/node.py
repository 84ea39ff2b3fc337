"""One effect at work: its script, its kernel, and the memory that it keeps."""

import ctypes
from collections.abc import Mapping
from itertools import accumulate

from lightstudio.effects.backend import Backend, Parameter, Storage
from lightstudio.effects.launch import (
    UCHAR,
    Argument,
    Binding,
    Launch,
    Layout,
    Upload,
    Value,
    size_of,
)
from lightstudio.effects.script import Script
from lightstudio.errors import InputError
from lightstudio.score.description import Effect, EffectCode

Resources = Mapping[str, Storage]
# A surface moves an image into the card's array, and a texture reads it where it then is.
BINDING_ORDER = "SurfaceObject", "array", "TextureObject"


def _spelled(argument: Argument) -> str:
    if isinstance(argument, Value):
        return f"cuda.{argument.dtype.name}"
    return f"cuda.{argument.how}" if isinstance(argument, Binding) else "an array"


def _mismatch(argument: Argument, parameter: Parameter) -> str | None:
    """What the kernel takes, if that is not what it is given."""
    if size_of(argument) != parameter.size:
        return f"{parameter.size} bytes, not {size_of(argument)}"
    is_pointer = isinstance(argument, Upload) or _spelled(argument) == "cuda.array"
    if parameter.is_pointer not in (None, is_pointer):
        return "a pointer" if parameter.is_pointer else "no pointer"
    if isinstance(argument, Binding):
        return "a float" if parameter.is_real and not is_pointer else None
    if not argument.dtype or parameter.is_real in (None, argument.dtype.is_real):
        return None
    if parameter.is_real:
        return f"floats, not {argument.dtype.name}"
    # A kernel may well read any array as bytes or words.
    return None if is_pointer else f"whole numbers, not {argument.dtype.name}"


class _Arguments:
    """Room for a launch's arguments, and a pointer to each."""

    def __init__(self, launch: Launch) -> None:
        *offsets, size = accumulate(map(size_of, launch.arguments), initial=0)
        self.bytes = ctypes.create_string_buffer(size + 1)
        start = ctypes.addressof(self.bytes)
        self.pointers = (ctypes.c_void_p * len(offsets))(*(start + at for at in offsets))
        slots = [
            (index, argument, ctypes.c_uint64.from_buffer(self.bytes, offsets[index]))
            for index, argument in enumerate(launch.arguments)
            if not isinstance(argument, Value)
        ]
        self.uploads = [(index, one, slot) for index, one, slot in slots if isinstance(one, Upload)]
        self.bindings = sorted(
            ((one, slot) for _, one, slot in slots if isinstance(one, Binding)),
            key=lambda pair: BINDING_ORDER.index(pair[0].how),
        )


class Node:
    def __init__(self, backend: Backend, code: EffectCode) -> None:
        self._backend, self.code = backend, code
        self._script = Script(code.script, code.entry)
        self._program = backend.program(code.kernel, code.entry)
        self._launch: Launch | None = None
        self._storage: dict[tuple[str, str], Storage] = {}
        self._data: dict[int, bytes] = {}
        self._uploaded: dict[int, tuple[Upload, Storage]] = {}
        self._remembered: set[Storage] = set()

    def forget(self) -> None:
        """Its memory is zero when it next runs."""
        self._remembered.clear()

    def run(self, effect: Effect, inputs: Resources) -> dict[str, Storage]:
        """Gives its outputs."""
        layouts = {name: storage.layout for name, storage in inputs.items()}
        launch, packed, changed = self._script.run(
            effect.number, effect.seed, effect.values, layouts
        )
        if launch is not self._launch:
            self._prepare(launch)
        for stated, storage in self._stated:
            if not stated.stateful or storage not in self._remembered:
                storage.clear()
                self._remembered.add(storage)
        arguments, bound = self._arguments, []
        ctypes.memmove(arguments.bytes, packed, len(packed))
        for (how, group, name), slot in arguments.bindings:
            bound.append(
                storage := inputs[name] if group == "inputs" else self._storage[group, name]
            )
            if how == "array":
                slot.value = storage.address() if storage.layout.size else 0
            else:
                slot.value = storage.texture() if how == "TextureObject" else storage.surface()
        self._data |= changed
        for index, upload, slot in arguments.uploads:
            if upload.length * upload.times:
                bound.append(storage := self._upload(index, upload, index in changed))
                slot.value = storage.address()
        try:
            self._program.launch(launch, arguments.pointers, bound)
        except ValueError as fault:
            raise InputError(f"{self.code.kernel}: {self.code.entry}: {fault}") from None
        return self._outputs

    def _upload(self, index: int, upload: Upload, changed: bool) -> Storage:
        """What a kernel may write to is filled anew, so that it carries nothing between frames."""
        last, storage = self._uploaded.get(index, (None, None))
        if storage is None or last != upload:
            storage = self._backend.storage(Layout((upload.length * upload.times,), UCHAR, False))
            self._uploaded[index], changed = (upload, storage), True
        if changed or not self._program.parameters[index].is_constant:
            data = self._data[index]
            if upload.times > 1 and not any(data):
                storage.clear()
            else:
                storage.fill(data * upload.times)
        return storage

    def _prepare(self, launch: Launch) -> None:
        self._check(launch)
        for group, name, layout, _ in (stated := (*launch.outputs, *launch.memories)):
            if not (old := self._storage.get((group, name))) or old.layout != layout:
                self._remembered -= {old}
                self._storage[group, name] = self._backend.storage(layout)
        self._stated = [(one, self._storage[one.group, one.name]) for one in stated]
        self._outputs = {one.name: self._storage[one.group, one.name] for one in launch.outputs}
        self._arguments, self._launch = _Arguments(launch), launch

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
                    f"argument {number} is {_spelled(argument)}, and there the kernel {code.entry} "
                    f"takes {wanted}: make the two agree"
                )
        for argument in arguments:
            if (
                isinstance(argument, Binding)
                and argument.how == "array"
                and argument._replace(how="SurfaceObject") in arguments
            ):
                raise refuse(
                    f'"{argument.name}" is passed as a surface and as an array: choose one'
                )
        if not code.remembers and any(one.stateful for one in (*launch.outputs, *launch.memories)):
            raise refuse("spell self.memory and cuda.stateful out, so that its frames are replayed")
