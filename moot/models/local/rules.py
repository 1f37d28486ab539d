"""What a schema and its word limits ask of each top-level field, and how the model is shown it."""

import json
from collections.abc import Mapping
from typing import Any

from moot.errors import InputError

NULL = "null"


class Rules:
    def __init__(self, schema: Mapping[str, Any], words: Mapping[str, tuple[int, int]]) -> None:
        fields = schema.get("properties", {})
        specs = {key: spec for key, spec in fields.items() if isinstance(spec, Mapping)}
        choices = {key: found for key, spec in specs.items() if (found := _choices(spec))}
        self.labels = {
            key: frozenset(json.dumps(it, ensure_ascii=False)[1:-1].encode() for it in found)
            for key, found in choices.items()
        }
        self.rankings = {key for key in choices if specs[key].get("minItems") == len(choices[key])}
        """The lists that must hold every label."""
        self.words = {key: limits for key, limits in words.items() if key not in choices}
        # Offered bare, null would have to be chosen before the labels are weighed, at the quote.
        self.nullable = {
            key
            for key, found in choices.items()
            if _is_label_or_null(specs[key]) and NULL not in found
        }
        # A description inside its key is read just when it matters.
        shown = {
            key: f"{specs[key].get('title', key)} ({specs[key]['description']})"
            if "description" in specs.get(key, ())
            else key
            for key in fields
        }
        self.names = {long: key for key, long in shown.items()}
        self.schema = dict(schema)
        """The schema that the model writes to."""
        if fields:
            self.schema["properties"] = {
                shown[key]: {"enum": [*choices[key], NULL]} if key in self.nullable else spec
                for key, spec in fields.items()
            }
            self.schema["required"] = [shown.get(key, key) for key in schema.get("required", ())]
        keys = list(fields)
        self.later_headings = {
            key: [it.replace("_", " ").lower().encode() for it in keys[place + 1 :] if "_" in it]
            for place, key in enumerate(keys)
            if key in self.words
        }
        """For each field of prose, the names of several words of the fields that follow it."""

    def opening(self) -> str:
        """The reply up to the text of its first field."""
        key = next(iter(self.names), "")
        spec = self.schema["properties"][key] if key in self.schema.get("required", ()) else {}
        if spec.get("type") != "string" or _choices(spec):
            raise InputError("`follow_up` needs a schema whose first field is required free text.")
        return f'{{{json.dumps(key, ensure_ascii=False)}: "'


def _choices(spec: Any) -> list[str]:
    if not isinstance(spec, Mapping):
        return []
    own = [it for it in (*spec.get("enum", ()), spec.get("const")) if isinstance(it, str)]
    nested = [spec.get("items"), *spec.get("anyOf", ())]
    return own + [choice for inner in nested for choice in _choices(inner)]


def _is_label_or_null(spec: Mapping[str, Any]) -> bool:
    match spec.get("anyOf"):
        case [{"type": "string", "enum": _}, {"type": "null"}]:
            return True
    return False
