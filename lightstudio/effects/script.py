"""Runs an effect's launch script in its own sandboxed Lua runtime."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lightstudio.core.errors import DeviceError, InputError, unreadable
from lightstudio.core.extras import add_extra
from lightstudio.core.text_files import read_text
from lightstudio.effects.launch import Launch, Layout, parse_launch
from lightstudio.score.description import EffectValue
from lightstudio.score.effects import LARGEST_CODE

MOST_STEPS, MOST_SECONDS, MOST_MEMORY = 20_000_000, 10, 64 << 20
MOST_FILE = 256 << 20
NAME = b"script"  # in Lua's error messages

# A launch, its packed arguments, and each upload's data by index. Unchanged data is not copied.
Request = tuple[Launch, bytes, Mapping[int, bytes]]
Values = Collection[tuple[str, EffectValue]]

log = logging.getLogger(__name__)


def read_code(path: Path) -> bytes:
    """A kernel's or a script's source, as UTF-8."""
    return read_text(path, LARGEST_CODE).encode()


def read_binary(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_FILE:
            raise InputError(f"{path}: an effect's file may have at most 256 MB: make it smaller")
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def _refuse_python(*_: object) -> None:
    raise AttributeError


class Script:
    """Only numbers and text cross into Lua, so a script can reach no Python object."""

    def __init__(self, path: Path, entry: str) -> None:
        try:
            from lupa import lua54
        except ImportError:
            raise DeviceError(f"your own effects need Lua: {add_extra('effects')}") from None
        self.path, self._source = path, read_code(path)
        self._lua = lua54.LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            attribute_filter=_refuse_python,
            max_memory=0,
        )
        self._out_of_memory, self._memory = lua54.LuaMemoryError, MOST_MEMORY

        def load(name: str, *arguments: object) -> Any:
            code = Path(__file__).with_name(f"{name}.lua").read_bytes()
            return self._lua.execute(code, *arguments, name="=lightstudio")

        sandbox = load("sandbox", NAME, MOST_STEPS, MOST_SECONDS)
        dtypes = load("dtypes", sandbox)
        cuda = load("cuda", sandbox, dtypes)
        self._running = load("running", sandbox, dtypes, cuda, self._source, NAME, entry.encode())
        self._run = self._running[b"run"]
        self._lua.set_max_memory(self._memory)
        self._values: dict[str, EffectValue] = {}
        self._data: dict[int, bytes] = {}

    def set_resources(self, resources: Mapping[str, Layout]) -> None:
        """Replaces the images and buffers among the script's inputs."""
        self._running[b"forget_resources"]()
        for name, (shape, dtype, is_image) in resources.items():
            self._running[b"set_resource"](name.encode(), dtype.name.encode(), is_image, *shape)

    def prime(self, number: int, seed: int, values: Values) -> None:
        """Runs the effect's first frame, so that `cuda.static` caches the same result whichever
        frame is rendered first."""
        if b"static" in self._source:
            with suppress(InputError):
                self.run(number, seed, values)

    def run(self, number: int, seed: int, values: Values) -> Request:
        try:
            messages, plan, packed, changed = self._run(seed, number, *self._send_changes(values))
        except self._out_of_memory:
            raise InputError(
                f"{self.path}: it ran out of memory: make its tables smaller"
            ) from None
        for line in messages.decode(errors="replace").split("\n")[:-1] if messages else ():
            log.log(logging.WARNING if line[0] == "W" else logging.INFO, f"{self.path}: {line[1:]}")
        if plan is None:
            raise self._input_error(packed, changed.decode(errors="replace"))
        if changed:
            self._data = self._data | {index - 1: data for index, data in changed.items()}
        try:
            return parse_launch(plan), packed, self._data
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from None

    def _send_changes(self, values: Values) -> list[object]:
        """Sends changed lists and files to Lua. Returns other changes as name, value, name..."""
        changes: list[object] = []
        for name, value in values:
            if (old := self._values.get(name)) is value:
                continue
            if isinstance(value, (float, int, str)):
                changes += name.encode(), value.encode() if isinstance(value, str) else value
            elif isinstance(value, tuple):
                self._running[b"set_list"](name.encode(), *value)
            elif value != old:
                self._memory += len(data := read_binary(value))
                self._lua.set_max_memory(self._memory)
                self._running[b"set_file"](name.encode(), data)
        self._values.update(values)  # only now, since a file may have failed to read
        return changes

    def _input_error(self, line: int | None, message: str) -> InputError:
        lines, message = self._source.decode().split("\n"), message[:500]
        if not line or not 0 < line <= len(lines):
            return InputError(f"{self.path}: {message}")
        return InputError(f"{self.path}:{line}: {message}\n    {lines[line - 1].strip()[:200]}")
