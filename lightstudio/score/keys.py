"""How a key of the score is declared: once, with its type, its default and one sentence.

The parser, the defaults, the JSON Schema and the manual's tables all follow from that declaration.
"""

from collections.abc import Collection
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field

from lightstudio.core.records import identity_record
from lightstudio.score.fields import Limits, Parsed, Schema


class Table(BaseModel):
    """A table of the score, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


@identity_record
class Default:
    """Values are written as a score would write them."""

    value: object
    cases: dict[str, object]  # such as photo=0. Of the cases that apply, the last one wins
    described: str = ""  # for the manual, where the default is worked out and is no single value

    def __call__(self, schema: Schema) -> None:
        schema["default"] = self.value

    def given(self, cases: Collection[str]) -> object:
        return [self.value, *(self.cases[case] for case in self.cases if case in cases)][-1]


def key(meaning: str, default: object = None, *, otherwise: str = "", **cases: object) -> Any:
    """A key that is None where it is not written. `defaults_of` supplies its default."""
    return Field(None, description=meaning, json_schema_extra=Default(default, cases, otherwise))


def setting(meaning: str, default: object) -> Any:
    """A key that holds its default where it is not written."""
    extra = Default(default, {})
    return Field(default, description=meaning, json_schema_extra=extra, validate_default=True)


def subtable(meaning: str, table: type[Table]) -> Any:
    empty, extra = table(), Default(None, {})
    return Field(default_factory=lambda: empty, description=meaning, json_schema_extra=extra)


def _written_defaults(table: type[Table], cases: Collection[str]) -> dict[str, object]:
    written: dict[str, object] = {}
    for name, field in table.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Table):
            written[name] = _written_defaults(field.annotation, cases)
        elif isinstance(default := field.json_schema_extra, Default):
            written[name] = default.given(cases)
    return {name: value for name, value in written.items() if value is not None}


@cache
def defaults_of(table: type[Table], *cases: str) -> Any:
    """That table as if every default were written out, so no key that has one is None."""
    return table.model_validate(_written_defaults(table, cases))


def parser_in(annotation: object) -> Parsed | None:
    """Looks through `Animated`, `Annotated`, lists and unions."""
    if isinstance(annotation, Parsed):
        return annotation
    generic = getattr(annotation, "__pydantic_generic_metadata__", None)
    inner = generic["args"] if generic else get_args(annotation)
    return next(filter(None, map(parser_in, inner)), None)


@cache
def limits_of(table: type[Table], name: str) -> Limits:
    parser = parser_in(table.model_fields[name].rebuild_annotation())
    return parser.limits if parser else None
