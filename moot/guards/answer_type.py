"""Reads an answer's type as this machine's user gives it: a name, a file or a Python type."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from moot.errors import InputError
from moot.panel import Panel
from moot.panel.definition import read_file
from moot.text import decode, one_line


def _adapter_for(given: Any) -> TypeAdapter[Any] | None:
    """For a Python type, such as a Pydantic model."""
    if given is None or isinstance(given, str | dict | os.PathLike):
        return None
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(given)
        adapter.json_schema()
    except (PydanticUserError, TypeError, KeyError):
        raise InputError(
            "`answer_type` takes `number`, a JSON Schema or its file, or a type such as a Pydantic "
            f"model that has a JSON Schema. `{one_line(repr(given), 60)}` is none of them."
        ) from None
    return adapter


def checking(panel: Panel, given: Any) -> Panel:
    """The panel, with a Python type's own validation of each answer."""
    adapter = _adapter_for(given)
    return panel.model_copy(update={"answer_check": adapter.validate_json}) if adapter else panel


def schema_from(given: Any) -> Any:
    """What a `Request` takes as its `answer_type`. A request itself never names a file."""
    if adapter := _adapter_for(given):
        return adapter.json_schema()
    if not isinstance(given, str | os.PathLike) or given == "number":
        return given
    if not (path := Path(given).expanduser()).is_file():
        raise InputError(f"There is no file `{given}`. Give `number`, or a JSON Schema's file.")
    text = decode(read_file(path, "schema"), str(given))
    try:
        return json.loads(text) or {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{given} is not valid JSON: {error}.") from None
