"""What every kind of tool looks like to a member."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from moot.models.call import Call
from moot.panel import Limits, Member
from moot.protocol.transcript import Excerpt
from moot.text import one_line

MOST_RESULT_CHARACTERS = 6000
MOST_DESCRIPTION_CHARACTERS = 1500
MOST_PLACE_CHARACTERS = 200


class ToolError(Exception):
    """A tool gave no result. The member is shown the message."""


class ToolInputError(ToolError):
    """moot's own word on what a member gave a tool. It is the member's to mend."""


@dataclass
class ToolUse:
    """One call of a tool."""

    input: str
    member: Member
    limits: Limits
    options: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `Call`, for a tool that asks a model."""
    call: Call | None = None
    """Set by such a tool, so that it is paid for however it ends."""


@dataclass(frozen=True)
class OfferedTool:
    name: str
    description: str
    run: Callable[[ToolUse], Awaitable[list[Excerpt]]]
    brings_outside_text: bool = True
    asks_a_model: bool = False


def with_parameters(
    name: str, about: str, schema: dict[str, Any], call: Callable[[dict[str, Any]], Awaitable[str]]
) -> OfferedTool:
    """A tool that takes the arguments that a JSON Schema describes, and gives text."""

    async def run(use: ToolUse) -> list[Excerpt]:
        arguments = _arguments(use.input, schema)
        text = await call(arguments)
        place = one_line(json.dumps(arguments, ensure_ascii=False), MOST_PLACE_CHARACTERS)
        return [Excerpt.of(name, place if arguments else "", text.strip() or "(no output)")]

    shown = {key: it for key, it in schema.items() if key not in ("title", "description")}
    parameters = json.dumps(shown, ensure_ascii=False, separators=(",", ":"), default=str)
    about = one_line(about, MOST_DESCRIPTION_CHARACTERS)
    return OfferedTool(name, f"{about} Input: a JSON object of this schema: {parameters}", run)


def _arguments(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Where only one argument is needed, it may be given bare."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        value = text
    if isinstance(value, dict):
        return value
    properties = schema.get("properties") or {}
    if len(needed := schema.get("required") or list(properties)) != 1:
        raise ToolInputError("The input must be one JSON object that follows the tool's schema.")
    is_text = properties.get(needed[0], {}).get("type") == "string"
    return {needed[0]: text if is_text and not isinstance(value, str) else value}
