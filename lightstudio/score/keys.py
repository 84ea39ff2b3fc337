"""How a key of the score is declared: once, with its type, its default and one sentence.

The parser, the defaults, the JSON Schema and the manual's tables all follow from that declaration.
"""

from abc import ABC
from collections.abc import Collection, Mapping
from functools import cache
from inspect import get_annotations
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, get_args

from lightstudio.score.fields import Limits, Parsed


class Default(NamedTuple):
    """Values are written as a score would write them."""

    value: object
    cases: dict[str, object]  # such as photo=0. Of the cases that apply, the last one wins
    described: str = ""  # for the manual, where the default is worked out and is no single value

    def given(self, cases: Collection[str]) -> object:
        return [self.value, *(self.cases[case] for case in self.cases if case in cases)][-1]


class Key(NamedTuple):
    meaning: str
    default: Default | None  # with none, it has to be written
    unwritten: object = None  # what stands for it if it is left out, as a score would write that
    alias: str = ""  # its name in a score, where Python reserves that
    annotation: Any = None


def key(meaning: str, default: object = None, *, otherwise: str = "", **cases: object) -> Any:
    """A key that is None where it is not written. `defaults_of` supplies its default."""
    return Key(meaning, Default(default, cases, otherwise))


def setting(meaning: str, default: object) -> Any:
    """A key that holds its default where it is not written."""
    return Key(meaning, Default(default, {}), default)


def subtable(meaning: str) -> Any:
    return Key(meaning, Default(None, {}), {})


def required(meaning: str = "") -> Any:
    return Key(meaning, None)


def optional(alias: str = "") -> Any:
    """A part of a value, which the manual does not list as a key."""
    return Key("", Default(None, {}), alias=alias)


class Table(ABC):
    """A table of the score, which `validate` makes. It never changes.

    These are not pydantic's models, since importing and building those would add half as much
    again to a command's imports."""

    __slots__ = "__dict__", "model_fields_set"

    model_fields: ClassVar[dict[str, Key]] = {}
    model_fields_set: frozenset[str]  # those that are written

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.model_fields = {}
        for base in reversed(cls.__mro__):
            for name, annotation in get_annotations(base).items():
                if isinstance(declared := vars(base).get(name), Key):
                    cls.model_fields[name] = declared._replace(annotation=annotation)

    def __init__(self, values: Mapping[str, object], written: frozenset[str]) -> None:
        vars(self).update(values)
        object.__setattr__(self, "model_fields_set", written)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot change key {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (vars(self), self.model_fields_set)

    @classmethod
    def long_form(cls, written: object) -> object:
        """The table that a value stands for. It may raise a ValueError."""
        return written

    def check(self) -> None:  # noqa: B027
        """Raises a ValueError if keys that are each right do not go together."""

    def model_copy(self, update: Mapping[str, object]) -> Self:
        return type(self)({**vars(self), **update}, self.model_fields_set.union(update))


def extended(name: str, *bases: type[Table], **keys: tuple[Any, Key]) -> Any:
    """A table with all the keys of those, and more, each of which is given with its type."""
    annotations = {name: annotation for name, (annotation, _) in keys.items()}
    declared = {name: one for name, (_, one) in keys.items()}
    return type(name, bases, {"__annotations__": annotations, **declared})


def parser_in(annotation: object) -> Parsed | None:
    """Looks through `Animated`, `Annotated`, lists and unions."""
    if isinstance(annotation, Parsed):
        return annotation
    return next(filter(None, map(parser_in, get_args(annotation))), None)


@cache
def limits_of(table: type[Table], name: str) -> Limits:
    parser = parser_in(table.model_fields[name].annotation)
    return parser.limits if parser else None
