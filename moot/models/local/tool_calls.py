"""Research on a small model. Left free, it calls no tool, or gives a calculator words."""

from typing import Any

from moot.prompts.forms import Form
from moot.protocol.research import MOST_CALLS_A_STEP

_NUMBER = r"\(*[0-9]+(?:\.[0-9]+)?\)*"
_SUM = rf"^{_NUMBER}(?: ?[-+*/] ?{_NUMBER}){{1,8}}$"


def research_fields(form: Form) -> dict[str, Any]:
    """One step, with at least one call: in further steps it only repeats itself."""
    kinds = []
    for tool in form.tools:
        text = {"type": "string"} | ({"pattern": _SUM} if tool == "calculator" else {})
        fields = {"tool": {"const": tool}, "input": text}
        closed = {"required": [*fields], "additionalProperties": False}
        kinds.append({"type": "object", "properties": fields, **closed})
    calls = {
        "type": "array",
        "description": "each tool to call, with the sum or the words for it",
        "items": {"anyOf": kinds},
        "minItems": 1,
        "maxItems": MOST_CALLS_A_STEP,
    }
    return {"calls": calls, "is_last": {"const": True}}
