"""A form's schema as it is sent, and a plainer one for a server that refuses its constraints."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_BASIC = {"type", "title", "description", "required", "additionalProperties"}
_NESTING = {"properties", "items", "anyOf"}
_LARGE_ENUM_CHARACTERS = 500


def bare(schema: Schema) -> Schema:
    """Without the fields' descriptions. The prompt has them, and once is enough to pay for."""
    fields = {
        name: {key: value for key, value in spec.items() if key != "description"}
        for name, spec in schema["properties"].items()
    }
    return schema | {"properties": fields}


def plain(schema: Schema) -> Schema:
    """Only types and fields are left. The constraints go into the descriptions."""
    kept = {key: value for key, value in schema.items() if key in _BASIC}
    if "properties" in schema:
        kept["properties"] = {name: plain(it) for name, it in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = plain(schema["items"])
    if "anyOf" in schema:
        kept["anyOf"] = [plain(it) for it in schema["anyOf"]]
    if rest := {key: value for key, value in schema.items() if key not in _BASIC | _NESTING}:
        said = json.dumps(rest, ensure_ascii=False)
        kept["description"] = f"{schema.get('description', '')} {said}".strip()
    return kept


def constraints(schema: Schema) -> Iterator[str]:
    """What `plain` would remove. A refusal holds for each schema that has all of the same."""
    yield from schema.keys() - _BASIC - _NESTING
    values = "".join(map(str, schema.get("enum", ())))
    if len(values) > _LARGE_ENUM_CHARACTERS:
        yield "large-enum"
    if "\\" in json.dumps(values):
        yield "escaped-enum"
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for it in [*inner, schema["items"]] if "items" in schema else inner:
        yield from constraints(it)
