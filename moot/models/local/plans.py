"""A question that asks for a plan. A small model would restate it and list factors to consider.

Told what to do for each kind of question, such a model does all of it, so code tells the kind.
"""

import re
from typing import Any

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

OPENING = "1."
FIELDS: dict[str, dict[str, Any]] = {
    "position": _SENTENCE | {"title": "plan", "description": "the three measures, in a few words"},
    "rationale": _SENTENCE | {"title": "why it works", "description": "one short sentence"},
    "key_insights": {
        "title": "steps",
        "description": "a short sentence for each measure",
        "items": {"type": "string", "pattern": "^[A-Z][^,]*$"},
        "minItems": 3,
        "maxItems": 3,
    },
    "points": {"description": "each step, in a few words", "minItems": 4, "maxItems": 5},
    "would_change_if": _SENTENCE | {"description": "what could go wrong"},
    "next_action": _SENTENCE | {"description": "the first step to take"},
    "next_steps": {
        "title": "preparations",
        "description": "what to find out or arrange before starting",
        "items": _SENTENCE,
        "minItems": 1,
    },
}
WORDS = {
    "main_response.line": (0, 20),
    "key_insights": (3, 8),
    "rationale": (4, 10),
    "points.text": (2, 5),
}
# Only here is an echo discouraged: in a sum or a choice, that would change a fact or the answer.
UNECHOED = ("main_response", "position", "rationale", "key_insights", "title", "points.text")


def asks_for_plan(question: str) -> bool:
    """Whether its first or last sentence plainly does, in English."""
    sentences = re.split(r"(?<=[.!?])\s+", question.strip())
    asking = (sentences[0], sentences[-1])
    return any(map(_ASKS.match, asking)) and not any(map(_EXACT_WORK.search, asking))


def is_plan(form: Form) -> bool:
    """Whether the reply is to be a plan. A shape that the asker has set comes first."""
    shapes = form.choices.get("position"), form.answer_type, form.required_text, form.answer_words
    return not any(shapes) and asks_for_plan(form.question)
