"""How a form asks for a typed answer as its `position`, and reads the one that comes."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from moot.panel.definition import explain
from moot.protocol.schemas import Schema, as_position

_NULL = {"type": "null"}
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class _NoStrictShapeError(Exception):
    """Providers' strict modes can't express the schema, as with an object of free keys."""


@dataclass(frozen=True)
class AnswerType:
    schema: Schema
    check: Callable[[str], object] | None = None
    """A Pydantic type's own validation, which may ask more than its schema says."""

    @property
    def text(self) -> str:
        return json.dumps(self.schema, ensure_ascii=False)

    @cached_property
    def _strict_shape(self) -> Schema | None:
        with suppress(_NoStrictShapeError):
            return _shape(self.schema)
        return None

    @property
    def spec(self) -> Schema:
        """Only its shape, which every provider can enforce. The prompt quotes the whole."""
        how = "a value" if self._strict_shape else "JSON text"
        asked = f"your answer, as {how} that fits the quoted answer type"
        return {"description": asked} | (self._strict_shape or {"type": "string"})

    def position(self, given: Any) -> str:
        """The value as JSON text, or a `ValueError` that is fit to show to the model."""
        if isinstance(given, str):  # JSON text, from another moot or for want of a strict shape.
            try:
                return self._valid(from_json(given))
            except ValueError:
                if not self._strict_shape:
                    raise
        return self._valid(given)

    def _valid(self, value: Any) -> str:
        if value is None:
            raise ValueError("it is null, though `cannot_decide` is false")
        text = as_position(_without_gaps(value, [self.schema]), self.schema)
        try:
            if self.check:
                self.check(text)
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        return text


def _shape(schema: Any) -> Schema:
    if not isinstance(schema, dict) or schema.keys() & {
        "allOf",
        "patternProperties",
        "prefixItems",
    }:
        raise _NoStrictShapeError
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        if not all(type(it) in _KINDS for it in choices):
            raise _NoStrictShapeError
        words = [it for it in choices if isinstance(it, str)]
        others = [{"type": _KINDS[type(it)]} for it in choices if not isinstance(it, str)]
        return _any_of([{"type": "string", "enum": words}, *others] if words else others)
    if "properties" not in schema and (branches := schema.get("anyOf") or schema.get("oneOf")):
        return _any_of([*map(_shape, branches)])
    kind = schema.get("type", "object")
    if isinstance(kind, list):
        return _any_of([_shape(schema | {"type": it}) for it in kind])
    if kind == "array":
        return {"type": kind, "items": _shape(schema.get("items"))}
    if kind != "object":
        return {"type": kind}
    fields, required = schema.get("properties", {}), {*schema.get("required", ())}
    if (
        not fields
        or required - fields.keys()
        or isinstance(schema.get("additionalProperties"), dict)
    ):
        raise _NoStrictShapeError
    # Strict modes want every field, so null stands for one that is left out.
    shapes = {
        name: _shape(it) if name in required else _any_of([_shape(it), _NULL])
        for name, it in fields.items()
    }
    return {
        "type": kind,
        "properties": shapes,
        "required": [*shapes],
        "additionalProperties": False,
    }


def _any_of(shapes: list[Schema]) -> Schema:
    flat = [it for shape in shapes for it in shape.get("anyOf", [shape])]
    distinct = [it for n, it in enumerate(flat) if it not in flat[:n]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]


def _without_gaps(value: Any, schemas: list[Any]) -> Any:
    """The value without the nulls that stand for optional fields, unless they may be null."""
    branches = [*_branches(schemas)]
    if isinstance(value, list):
        return [_without_gaps(item, [it.get("items") for it in branches]) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, inner in value.items():
        specs = [it["properties"][name] for it in branches if name in it.get("properties", ())]
        is_optional = specs and not all(name in it.get("required", ()) for it in branches)
        if inner is not None or not is_optional or any(map(_takes_null, _branches(specs))):
            kept[name] = _without_gaps(inner, specs)
    return kept


def _branches(schemas: list[Any]) -> Iterator[Schema]:
    for schema in schemas:
        if isinstance(schema, dict):
            yield schema
            yield from _branches([*schema.get("anyOf", ()), *schema.get("oneOf", ())])


def _takes_null(schema: Schema) -> bool:
    return "null" in schema.get("type", ()) or None in schema.get("enum", ())
