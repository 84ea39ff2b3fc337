"""The few shapes that a key's type can have, for the validator and the JSON Schema to follow."""

from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

from lightstudio.score.fields import Entries, Parsed
from lightstudio.score.keys import Table


class ListOf(NamedTuple):
    entry: "Shape"
    rule: Entries


class NamesOf(NamedTuple):
    """A table whose keys the score's author chooses."""

    entry: "Shape"


class TableOf(NamedTuple):
    table: type[Table]
    value: "Shape | None" = None  # what stands for its type variable, if it is generic

    def shape_of(self, name: str) -> "Shape":
        return _shape(self.table.model_fields[name].annotation, self.value)


Shape = Parsed | ListOf | NamesOf | TableOf


def _shape(annotation: Any, variable: Shape | None, rule: Entries | None = None) -> Shape:
    origin, inner = get_origin(annotation), get_args(annotation)
    if variable and isinstance(annotation, TypeVar):
        return variable
    if origin is Annotated:
        note = inner[-1]
        return note if isinstance(note, Parsed) else _shape(inner[0], variable, note)
    if origin in (Union, UnionType):
        (written,) = (one for one in inner if one is not NoneType)
        return _shape(written, variable)
    if origin is list:
        return ListOf(_shape(inner[0], variable), rule or Entries())
    if origin is dict:
        return NamesOf(_shape(inner[1], variable))
    if not (isinstance(table := origin or annotation, type) and issubclass(table, Table)):
        raise TypeError(f"a key cannot be a bare {annotation}: use a type from score/fields.py")
    return TableOf(table, _shape(inner[0], variable) if inner else None)
