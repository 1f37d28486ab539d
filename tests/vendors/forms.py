"""Answers any JSON schema, however it was asked for."""

import json
import re

_CONSTRAINTS = re.compile(r'\{"\w+": .*\}$')


def schema_in(prompt):
    """The schema that a prompt spells out, if it does."""
    found = re.search(r"JSON Schema:\n(\{.*\})", prompt)
    return json.loads(found[1]) if found else None


def as_read(schema):
    """With the constraints that a plainer schema states in its descriptions, as a model reads."""
    stated = _CONSTRAINTS.search(schema.get("description", ""))
    read = schema | (json.loads(stated[0]) if stated else {})
    if "properties" in read:
        read["properties"] = {name: as_read(it) for name, it in read["properties"].items()}
    if "items" in read:
        read["items"] = as_read(read["items"])
    if "anyOf" in read:
        read["anyOf"] = list(map(as_read, read["anyOf"]))
    return read


def parts(schema):
    """The schema and all of those within it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for it in [*inner, schema["items"]] if "items" in schema else inner:
        yield from parts(it)


def filled(schema, index=0):
    """A value that is valid under `schema`. Items of a list differ by their `index`."""
    if "enum" in schema:
        return schema["enum"][index % len(schema["enum"])]
    if "anyOf" in schema:
        return filled(schema["anyOf"][-1], index)
    match schema.get("type"):
        case "object":
            return {name: filled(it, index) for name, it in schema["properties"].items()}
        case "array":
            return [filled(schema["items"], n) for n in range(schema.get("minItems", 0))]
        case "integer" | "number":
            return schema.get("maximum", schema.get("minimum", 1))
        case "boolean":
            return False
        case "null":
            return None
    return "Something to say."


def reply_to(asked, **fields):
    """What the scripted model would say, and a valid value in each field that it doesn't know."""
    reply, properties = asked.reply(**fields), asked.schema["properties"]
    unknown = [name for name in properties if reply[name] is None and name not in fields]
    return reply | {name: filled(properties[name]) for name in unknown}
