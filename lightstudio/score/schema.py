"""The score's JSON Schema, for completion in editors."""

import json
from typing import Any

from lightstudio.score.animated import Animated, Keyframe
from lightstudio.score.fields import Parsed, Schema
from lightstudio.score.shapes import ListOf, NamesOf, Shape, TableOf
from lightstudio.score.tables import Score, ShortTable

FILE_NAME = "lightstudio.schema.json"


def _sorted(node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _sorted(node[name]) for name in sorted(node)}
    return list(map(_sorted, node)) if isinstance(node, list) else node


class _Writer:
    """In each method, `key` names the key that a value belongs to."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def _define(self, name: str, schema: Schema) -> Schema:
        while self.definitions.setdefault(name, schema) != schema:
            name += "_"
        return {"$ref": f"#/definitions/{name}"}

    def _value(self, shape: Shape, key: str) -> Schema:
        if isinstance(shape, Parsed):
            schema: Schema = _sorted(shape.schema)
            return self._define(schema.pop("shared"), schema) if "shared" in schema else schema
        if isinstance(shape, NamesOf):
            return {"additionalProperties": self._value(shape.entry, key), "type": "object"}
        return self._list(shape, key) if isinstance(shape, ListOf) else self._table(shape, key)

    def _list(self, shape: ListOf, key: str) -> Schema:
        entry, rule = self._value(shape.entry, key), shape.rule
        bounds = {"maxItems": rule.most, "minItems": None if rule.may_be_empty else 1}
        several = {"items": entry, **{n: v for n, v in bounds.items() if v}, "type": "array"}
        return {"anyOf": [entry, several]} if rule.may_be_bare else several

    def _table(self, shape: TableOf, key: str) -> Schema:
        table, schema = shape.table, self.keys(shape, key)
        if table is Keyframe:
            return schema
        if table is Animated:
            schema["oneOf"] = [{"required": ["from", "to"]}, {"required": ["keys"]}]
            return self._define(f"animated_{key}", {"anyOf": [schema["properties"]["to"], schema]})
        if issubclass(table, ShortTable):
            schema = {"anyOf": [next(iter(schema["properties"].values())), schema]}
        return self._define(table.__name__, schema)

    def keys(self, shape: TableOf, key: str = "") -> Schema:
        properties, declared = {}, shape.table.model_fields
        for name, one in declared.items():
            # The parts of an animated value are named after the key that it animates.
            schema = dict(self._value(shape.shape_of(name), key if shape.value else name))
            if one.default and one.default.value is not None:
                schema["default"] = one.default.value
            if one.meaning:
                schema["description"] = one.meaning
            is_optional = one.default and one.unwritten is None
            properties[one.alias or name] = schema if is_optional else dict(sorted(schema.items()))
        needed = [name for name, one in declared.items() if not one.default]
        head = {"additionalProperties": False, "properties": properties}
        return {**head, **({"required": needed} if needed else {}), "type": "object"}


def schema_text(score: type[Score]) -> str:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A lightstudio score"}
    keys = (writer := _Writer()).keys(TableOf(score))
    return json.dumps(head | keys | {"definitions": writer.definitions}) + "\n"
