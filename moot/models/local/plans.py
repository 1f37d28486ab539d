"""A question that asks for a plan. A small model would restate it and list factors to consider.

Told what to do for each kind of question, such a model does all of it, so code tells the kind.
"""

import re
from typing import Any

from moot.models.local.measures import MOST_MEASURES
from moot.prompts.forms import Form

_ASKS = re.compile(
    r"(?:please )?(?:design|plan|devise|draw up) "
    r"|(?:please )?(?:propose|suggest|recommend|outline|create|develop) .{0,30}"
    r"\b(?:plan|strategy|ways|steps|measures)\b"
    r"|how (?:should|(?:can|could|do|might) we) |what should .{0,60}\bdo\b",
    re.IGNORECASE,
)
_EXACT_WORK = re.compile(
    r"```|\b(?:function|class|schema|regex|query|algorithm|calculate|compute|prove)\b",
    re.IGNORECASE,
)
# Left free, it fills every field with the same numbered list.
_SENTENCE = {"type": "string", "pattern": "^[A-Z].*$"}

# One sentence. A full stop may always be a decimal point, so it is the model that ends its reply.
_MEASURE = r"\. [A-Z](?:[^.\n]|\.[0-9])+\."

OPENING = "1."
LEFT_OUT = ("title", "points", "questions_for_others", "next_action", "next_steps")
FIELDS: dict[str, dict[str, Any]] = {
    "position": {
        "title": "names of the measures",
        "description": "two or three words each",
        "pattern": "^[A-Z][^,.]*, [^,.]*, [^,.]*$",
    },
    "rationale": _SENTENCE | {"title": "why these measures", "description": "one short sentence"},
    "key_insights": {
        "title": "measures",
        "description": "a short sentence each",
        "items": {"type": "string", "pattern": "^[A-Z][^,]*$"},
        "minItems": 3,
        "maxItems": 3,
    },
    "would_change_if": _SENTENCE | {"description": "a few words"},
}
# Only here is an echo discouraged: in a sum or a choice, that would change a fact or the answer.
UNECHOED = ("main_response", "position", "rationale", "key_insights")
PADDING = ("comprehensive", "robust", "measure")


def steps(is_final: bool) -> str:
    """The pattern of a draft's three measures, or of the final plan."""
    further = f"(?:\\n[4-{MOST_MEASURES}]{_MEASURE}){{0,{MOST_MEASURES - 3}}}" if is_final else ""
    return rf"^1{_MEASURE}\n2{_MEASURE}\n3{_MEASURE}{further}$"


def words(is_final: bool) -> dict[str, tuple[int, int]]:
    return {
        "main_response.line": (0, 16 if is_final else 10),
        "key_insights.line": (0, 6),
        "rationale.line": (0, 6),
        "would_change_if.line": (0, 8),
    }


def asks_for_plan(question: str) -> bool:
    """Whether its first or last sentence plainly does, in English."""
    sentences = re.split(r"(?<=[.!?])\s+", question.strip())
    asking = (sentences[0], sentences[-1])
    return any(map(_ASKS.match, asking)) and not any(map(_EXACT_WORK.search, asking))


def is_plan(form: Form) -> bool:
    """Whether the reply is to be a plan. A shape that the asker has set comes first."""
    shapes = form.choices.get("position"), form.answer_type, form.required_text, form.answer_words
    return not any(shapes) and asks_for_plan(form.question)
