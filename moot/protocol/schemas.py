"""The JSON Schema of a typed answer: its check, and the check of a value against it."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NoReturn

from moot.errors import InputError
from moot.text import one_line, storable

MAX_SCHEMA_CHARACTERS = 20_000
MAX_DEPTH = 32

Schema = dict[str, Any]


def checked_schema(given: Any) -> Schema:
    """The schema with every reference written out, so that nothing is ever fetched for it."""
    if given == "number":
        return {"type": "number"}
    if not (isinstance(given, dict) and given):
        raise InputError("An answer's type is `number`, or a JSON Schema.")
    try:
        body = {key: it for key, it in given.items() if key not in ("$defs", "definitions", "$id")}
        schema: Schema = _inlined(body, given, iter(range(MAX_SCHEMA_CHARACTERS // 2)))
        if len(text := _as_text(schema)) > MAX_SCHEMA_CHARACTERS:
            _too_large()
        _validator(text)
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        fault = one_line(getattr(error, "message", str(error)), 200)
        place = ".".join(map(str, getattr(error, "instance_path", ()))) or "its top"
        raise InputError(
            f"The answer's type is not a valid JSON Schema, at {place}: {fault}"
        ) from None
    # Any object is a valid schema, so an example of an answer would pass as one that allows all.
    if not schema.keys() & {"type", "properties", "enum", "const", "anyOf", "oneOf", "allOf"}:
        raise InputError('The answer\'s schema allows anything. Give it a "type".')
    return json.loads(text)  # type: ignore[no-any-return]


def _inlined(part: Any, root: Schema, room: Iterator[int], depth: int = 0) -> Any:
    if next(room, None) is None:
        _too_large()
    if depth > MAX_DEPTH:
        raise InputError("The answer's schema refers to itself or nests too deeply. Flatten it.")
    if isinstance(part, list | tuple):
        return [_inlined(it, root, room, depth + 1) for it in part]
    if not isinstance(part, dict):
        return part
    for name in ("$ref", "$dynamicRef", "$recursiveRef"):
        if isinstance(pointer := part.get(name), str):
            rest = {key: it for key, it in part.items() if key != name}
            return _inlined(_target(pointer, root) | rest, root, room, depth + 1)
    return {key: _inlined(it, root, room, depth + 1) for key, it in part.items()}


def _target(pointer: str, root: Schema) -> Schema:
    start, *steps = pointer.split("/")
    found: Any = root if start == "#" else None
    for step in steps:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    if not isinstance(found, dict):
        raise InputError(
            f"The answer's schema refers to `{one_line(pointer, 80)}`, which is not in it. "
            "Put that under `$defs`."
        )
    return found


def _too_large() -> NoReturn:
    raise InputError(
        f"Written out, the answer's schema is past the limit of {MAX_SCHEMA_CHARACTERS:,} "
        "characters. Shorten it."
    )


def texts_in(schema: Any) -> Iterator[str]:
    """All that a schema says in words, for the guard: as JSON, escapes would hide some of it."""
    if isinstance(schema, dict | list):
        for part in [*schema, *schema.values()] if isinstance(schema, dict) else schema:
            yield from texts_in(part)
    elif isinstance(schema, str):
        yield schema


@lru_cache(maxsize=32)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    def fetch(uri: str) -> NoReturn:
        raise ValueError("moot fetches no schema")

    return jsonschema_rs.validator_for(json.loads(schema), validate_formats=True, retriever=fetch)


def as_position(value: Any, schema: Schema) -> str:
    """A valid value as JSON text, or a `ValueError` that says what is wrong with it."""
    try:
        text = _as_text(value)
    except (ValueError, OverflowError):
        raise ValueError("a number in it is not finite") from None
    if fault := next(_validator(_as_text(schema)).iter_errors(json.loads(text)), None):
        place = ".".join(map(str, fault.instance_path))
        raise ValueError(one_line(f"at {place}, {fault.message}" if place else fault.message, 300))
    return text


def _as_text(value: Any) -> str:
    return storable(json.dumps(_tidied(value), ensure_ascii=False, allow_nan=False))


def _tidied(value: Any) -> Any:
    """JSON has one kind of number, so 5.0 is 5."""
    if isinstance(value, dict):
        return {key: _tidied(it) for key, it in value.items()}
    if isinstance(value, list):
        return [_tidied(it) for it in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return int(value) if float(value).is_integer() and abs(value) < 2**53 else value
