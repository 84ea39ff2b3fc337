"""Frozen dataclasses that are quick to declare, to make and to hash.

`dataclass` compiles six methods for each class as its module is imported, which would be a sixth of
a command's start-up. Its guard against changes slows every value that a frame makes, so here it is
the type checker that refuses them. A record is hashed only once.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


def values_of(instance: Any) -> dict[str, Any]:
    """Its fields by name. `vars` would give what it has cached too."""
    return {one.name: getattr(instance, one.name) for one in fields(instance)}


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _state(self: object) -> dict[str, Any]:
    """For pickle and copy. Another process hashes text differently."""
    return {name: value for name, value in vars(self).items() if name != "_hash"}


def _compile_init(cls: type) -> Callable[..., None]:
    parameters, body = ["self"], []
    names: dict[str, Any] = {"MISSING": MISSING}
    for one in fields(cls):
        name, value = one.name, one.name
        is_required = one.default is MISSING and one.default_factory is MISSING
        parameters.append(name if is_required else f"{name}=default_{name}")
        names[f"default_{name}"], names[f"make_{name}"] = one.default, one.default_factory
        if one.default_factory is not MISSING:
            value = f"make_{name}() if {name} is MISSING else {name}"
        body.append(f"self.{name} = {value}")
    if hasattr(cls, "__post_init__"):
        body.append("self.__post_init__()")
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(body)}", names)
    init: Callable[..., None] = names["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    return init


def _declare(cls: Any) -> None:
    def first_init(self: object, /, *values: object, **named: object) -> None:
        cls.__init__ = init = _compile_init(cls)
        init(self, *values, **named)

    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would inspect it for a signature
    dataclass(cls, init=False, repr=False, eq=False)
    cls.__init__, cls.__repr__ = first_init, _repr


@dataclass_transform(frozen_default=True, field_specifiers=(field, Field))
def record(cls: Class) -> Class:
    """As `dataclass(frozen=True)`."""
    _declare(cls)
    compared = [one for one in fields(cls) if one.compare]
    to_compare = attrgetter("__class__", *(one.name for one in compared))
    to_hash = attrgetter("__class__", *(one.name for one in compared if one.hash is not False))

    def equals(self: object, other: object) -> Any:
        if other.__class__ is not self.__class__:
            return NotImplemented
        return self is other or to_compare(self) == to_compare(other)

    def hashed(self: Any) -> int:
        known: int | None = self._hash
        if known is None:
            known = self._hash = hash(to_hash(self))
        return known

    for name, value in ("__eq__", equals), ("__hash__", hashed), ("__getstate__", _state):
        setattr(cls, name, value)
    cls._hash = None  # type: ignore[attr-defined]
    return cls


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field, Field))
def identity_record(cls: Class) -> Class:
    """As `dataclass(frozen=True, eq=False)`: it equals only itself."""
    _declare(cls)
    return cls
