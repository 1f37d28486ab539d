"""What a small model needs that a strong one doesn't: plainer words, less to fill, and limits."""

import re
from collections.abc import Sequence
from typing import Any

from moot.prompts import instruction
from moot.prompts.composing import Assignment, Page, Quote, identity, standard_layout, task_of
from moot.prompts.forms import Form
from moot.text import one_line

SHORT_QUESTION_CHARACTERS = 2000  # Short enough for each member to read apart.
ANSWER_WORDS = 300
_PACKAGE = "moot.models.local.prompts"
_OWN_WORDING = ("read", "research", "analyze", "critique", "synthesize", "write_up")
# A small model fills these at random, and a wrong merge would fake agreement.
_LEFT_OUT = {
    "Critique": ("key_insights", "findings", "withdrawn", "same_conclusion", "out_of_role"),
    "ResearchStep": ("is_last",),
    "WriteUp": ("rejected", "questions_for_others"),
    "Revision": ("rejected", "questions_for_others", "points", "title"),
}
_FINDING_ID = {"type": "string", "pattern": "^F[1-9][0-9]?$"}
# Small models take `position` for their job title, and say "None" to `would_change_if`.
_CHANGES: dict[str, dict[str, Any]] = {
    "position": {
        "title": "final answer",
        "description": "just the value or the choice, or the plan's main measures in a few words",
    },
    "would_change_if": {"title": "main risk"},
    "key_insights": {"maxItems": 2, "description": "the points that matter most, a sentence each"},
    "findings": {
        "maxItems": 2,
        "description": "the points that matter most: the exact words that show each, and the point",
    },
    "quotes": {"maxItems": 2},
    "calls": {"maxItems": 2, "description": "each tool to call, with the sum or the words for it"},
    "questions_for_others": {"maxItems": 1},
    "points": {
        "maxItems": 3,
        "description": "ideas that several findings share, with the ids of those findings",
        "items": {
            "type": "object",
            "properties": {
                "text": {"type": "string"},
                "sources": {"type": "array", "items": _FINDING_ID, "minItems": 2, "maxItems": 4},
            },
            "required": ["text", "sources"],
            "additionalProperties": False,
        },
    },
    "next_steps": {"maxItems": 2},
    "reasons": {
        "maxItems": 2,
        "description": "first quote how the deliverable begins; then say whether it does the job",
    },
}
_WORDS = {
    "position": (1, 14),
    "rationale": (4, 14),
    "key_insights": (4, 14),
    "findings.quote": (3, 40),
    "findings.source": (1, 3),
    "findings.text": (4, 16),
    "quotes.quote": (3, 40),
    "summary": (3, 50),
    "plan": (3, 80),
    "calls.input": (1, 30),
    "questions_for_others": (4, 12),
    "next_action": (3, 12),
    "next_steps": (3, 12),
    "would_change_if": (3, 12),
    "title": (2, 8),
    "points.text": (4, 16),
    "critique": (15, 50),
    "reasoning": (5, 20),
    "reason": (10, 40),
    "explanation": (10, 50),
    "reasons": (5, 25),
}


def opens_in_prose(form: Form) -> bool:
    """Whether the model first replies as in a chat. Inside JSON, a small one stops reasoning."""
    return bool(form.schema["properties"][form.text_field].get("type") == "string")


def local_arguments(form: Form) -> dict[str, Any]:
    """The form as the engine takes it. Local models don't heed a length that a prompt asks for."""
    left_out = _LEFT_OUT.get(form.schema["title"], ())
    fields = {
        name: spec | _CHANGES.get(name, {})
        for name, spec in form.schema["properties"].items()
        if name not in left_out
    }
    if form.required_text:  # They ignore a request to start with given text.
        opening = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", form.required_text[0])
        fields["main_response"] |= {"pattern": f"^{opening}(?s:.*)$"}
    words = form.answer_words or ANSWER_WORDS
    least = 5 if "position" in form.choices else words // 12
    return {
        "schema": form.schema | {"properties": fields, "required": list(fields)},
        "words": _WORDS | {"main_response": (least, words * 11 // 20)},
        "follow_up": instruction("follow_up", _PACKAGE) if opens_in_prose(form) else None,
    }


def local_layout(date: str, head: Sequence[Quote], assignment: Assignment) -> Page:
    """A small model responds to whatever it read last: the question, if it is to answer it."""
    if not opens_in_prose(form := assignment.form):
        return standard_layout(date, head, assignment)
    *documents, question = head
    asked, material = [question, *assignment.options], [*assignment.shared, *assignment.own]
    if form.text_field == "main_response" and len(question.text) <= SHORT_QUESTION_CHARACTERS:
        first, last = [*documents, *material], asked
    else:
        first, last = [*head, *material, *assignment.options], []
    task = task_of(assignment, _PACKAGE if assignment.phase in _OWN_WORDING else None)
    parts = [*map(fenced, first), identity(assignment), task, *map(fenced, last)]
    return Page(instruction("system", _PACKAGE), "", "\n\n".join(parts))


def fenced(quote: Quote) -> str:
    """Small models copy tags. The fence is longer than any run of quotes within it."""
    fence = '"' * max([3, *(len(run) + 1 for run in re.findall('"+', quote.text))])
    title = one_line(quote.title).replace('"', "'")
    return f"{title[:1].upper()}{title[1:]}:\n{fence}\n{quote.text}\n{fence}"
