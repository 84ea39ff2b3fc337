"""Turns what a score has written into tables, and finds every value that is wrong."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from lightstudio.score.fields import Parsed
from lightstudio.score.keys import Table
from lightstudio.score.lines import KeyPath
from lightstudio.score.shapes import ListOf, NamesOf, Shape, TableOf

Made = TypeVar("Made", bound=Table)


class Mistake(NamedTuple):
    key: KeyPath
    kind: Literal["wrong value", "unknown", "missing", "no table", "no list", "empty", "too long"]
    written: object = None
    detail: str = ""  # what a parser said, or the most entries


class InvalidTableError(Exception):
    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__(mistakes)
        self.mistakes = mistakes


class _Keys(NamedTuple):
    shapes: dict[str, tuple[str, Shape]]  # by the name in a score, each with the name in Python
    required: list[str]
    unwritten: dict[str, object]


@cache
def _keys_of(shape: TableOf) -> _Keys:
    keys = _Keys({}, [], {})
    for name, key in shape.table.model_fields.items():
        keys.shapes[key.alias or name] = name, (own := shape.shape_of(name))
        keys.unwritten[name] = None if key.unwritten is None else _valid(own, key.unwritten)
        if not key.default:
            keys.required.append(name)
    return keys


class _Validator:
    """Each method gives a value that is of use only if it has added no mistake."""

    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []

    def value(self, shape: Shape, written: object, here: KeyPath) -> Any:
        try:
            if isinstance(shape, Parsed):
                return shape.parse(written)
            if isinstance(shape, TableOf):
                return self._table(shape, written, here)
        except ValueError as error:
            return self.mistakes.append(Mistake(here, "wrong value", written, str(error)))
        if isinstance(shape, NamesOf):
            return self._names(shape, written, here)
        return self._list(shape, written, here)

    def _table(self, shape: TableOf, short: object, here: KeyPath) -> Table | None:
        if not isinstance(written := shape.table.long_form(short), dict):
            self.mistakes.append(Mistake(here, "no table", written))
            return None
        keys, before, values = _keys_of(shape), len(self.mistakes), {}
        for alias, value in written.items():
            if alias in keys.shapes:
                name, own = keys.shapes[alias]
                values[name] = self.value(own, value, (*here, alias))
            else:
                self.mistakes.append(Mistake((*here, alias), "unknown"))
        self.mistakes += (Mistake((*here, n), "missing") for n in keys.required if n not in values)
        table = shape.table(keys.unwritten | values, frozenset(values))
        if len(self.mistakes) == before:
            table.check()
        return table

    def _names(self, shape: NamesOf, written: object, here: KeyPath) -> object:
        if not isinstance(written, dict):
            self.mistakes.append(Mistake(here, "no table", written))
            return None
        return {name: self.value(shape.entry, one, (*here, name)) for name, one in written.items()}

    def _list(self, shape: ListOf, written: object, here: KeyPath) -> object:
        rule = shape.rule
        if rule.may_be_bare and not isinstance(written, list):
            written = [written]
        if not isinstance(written, list):
            self.mistakes.append(Mistake(here, "no list", written))
        elif rule.most is not None and len(written) > rule.most:
            self.mistakes.append(Mistake(here, "too long", written, str(rule.most)))
        elif not (written or rule.may_be_empty):
            self.mistakes.append(Mistake(here, "empty", written))
        else:
            return [self.value(shape.entry, one, (*here, n)) for n, one in enumerate(written)]
        return None


def _valid(shape: Shape, written: object) -> Any:
    value = (validator := _Validator()).value(shape, written, ())
    if validator.mistakes:
        raise InvalidTableError(validator.mistakes)
    return value


def validate(table: type[Made], written: object) -> Made:
    made: Made = _valid(TableOf(table), written)
    return made


def _written_defaults(table: type[Table], cases: Collection[str]) -> dict[str, object]:
    written: dict[str, object] = {}
    for name, key in table.model_fields.items():
        if isinstance(key.annotation, type) and issubclass(key.annotation, Table):
            written[name] = _written_defaults(key.annotation, cases)
        elif key.default:
            written[name] = key.default.given(cases)
    return {name: value for name, value in written.items() if value is not None}


@cache
def defaults_of(table: type[Table], *cases: str) -> Any:
    """That table as if every default were written out, so no key that has one is None."""
    return validate(table, _written_defaults(table, cases))
