"""What a small model needs that a strong one doesn't: plainer words, less to fill, and limits."""

import re
from collections.abc import Sequence
from typing import Any

from moot.models.local import plans
from moot.models.local.abridging import for_the_critic, for_the_writer, weighs_plans
from moot.models.local.approving import STAGE_MARK, gate_arguments, gate_parts
from moot.models.local.request import Avoided
from moot.models.local.tool_calls import research_fields
from moot.prompts import instruction
from moot.prompts.composing import Assignment, Page, Quote, identity, standard_layout, task_of
from moot.prompts.forms import Form
from moot.protocol.replies import Approval, Draft, ResearchStep, Revision, WriteUp
from moot.text import one_line

SHORT_QUESTION_CHARACTERS = 2000  # Short enough for each member to read apart.
ANSWER_WORDS = 300
_PACKAGE = "moot.models.local.prompts"
_OWN_WORDING = ("read", "research", "analyze", "critique", "synthesize", "write_up")
# A small model fills these at random, and a wrong merge would fake agreement.
_LEFT_OUT: dict[str, tuple[str, ...]] = {
    "Critique": ("key_insights", "findings", "withdrawn", "same_conclusion", "out_of_role"),
    "WriteUp": ("in_answer", "rejected", "questions_for_others"),
    "Revision": ("in_answer", "rejected", "questions_for_others", "points", "title"),
}
# An answer goes without these when all that counts is its working and its result.
_ASIDES = ("key_insights", "points", "questions_for_others", "next_action", "next_steps")
_ASKS_FIGURE = re.compile(
    r"\b(?:how (?:many|much|long|old|far)|calculate|compute|what(?: is|'s| was) the total)\b",
    re.IGNORECASE,
)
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
    "questions_for_others": {"maxItems": 1},
    "next_steps": {"maxItems": 2},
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
    "points.text": (4, 10),
    "critique": (15, 50),
    "reasoning": (5, 20),
    "reason": (10, 40),
    "explanation": (10, 50),
}


def opens_in_prose(form: Form) -> bool:
    """Whether the model first replies as in a chat. Inside JSON, a small one stops reasoning."""
    return bool(form.schema["properties"][form.text_field].get("type") == "string")


def local_arguments(form: Form) -> dict[str, Any]:
    """The form as the engine takes it. Local models don't heed a length that a prompt asks for."""
    if form.reply is Approval:
        return gate_arguments()
    is_plan, is_final = plans.is_plan(form), form.reply is not Draft
    left_out, changes = _left_out(form), plans.FIELDS if is_plan else {}
    fields = {
        name: spec | _CHANGES.get(name, {}) | changes.get(name, {})
        for name, spec in form.schema["properties"].items()
        if name not in left_out
    }
    if "action" in fields and "action" not in form.choices:
        # With no list to choose from, it names the one action that it has read of: a forbidden one.
        fields["action"] = {"const": "reply"}
    if form.reply is ResearchStep:
        fields |= research_fields(form)
    if fields.pop("points", None):  # Last, or the labels in it turn up in the fields after it.
        fields["points"] = _points(form.labels)
    words = form.answer_words or ANSWER_WORDS
    least = 5 if "position" in form.choices or is_plan else words // 12
    limits = _WORDS | {"main_response": (least, words * 11 // 20)}
    # They ignore a request to start with given text, or to leave out the introduction.
    if is_plan:
        fields["main_response"] |= {"pattern": plans.steps(is_final)}
        limits |= plans.words(is_final)
    elif form.required_text:
        opening = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", form.required_text[0])
        fields["main_response"] |= {"pattern": f"^{opening}(?s:.*)$"}
    if "ranking" in form.choices:  # The ballot is what counts, and more words don't improve it.
        limits["critique"] = (5, 16)
        if "critique" in fields:  # Asked for a label first, it names the first that it was shown.
            fields["critique"] |= {"pattern": "^The best answer is (?s:.*)$"}
    return {
        "schema": form.schema | {"properties": fields, "required": list(fields)},
        "words": limits,
        "follow_up": instruction("follow_up", _PACKAGE) if opens_in_prose(form) else None,
        "avoid": _avoided(form, is_plan),
        "greedy": "ranking" in form.choices,
    }


def _left_out(form: Form) -> set[str]:
    left_out = {*_LEFT_OUT.get(form.schema["title"], ())}
    if STAGE_MARK in form.question and form.reply in (Draft, Revision):
        return left_out | {"would_change_if", "next_action", "next_steps", "key_insights"}
    is_plan = plans.is_plan(form)
    if form.reply in (Draft, WriteUp) and (is_plan or _has_right_answer(form)):
        left_out.update(plans.LEFT_OUT if is_plan else _ASIDES)
        left_out.update(["would_change_if"] if form.reply is Draft else [])
    return left_out


def _has_right_answer(form: Form) -> bool:
    is_sum = _ASKS_FIGURE.search(form.question)
    return bool("position" in form.choices or form.answer_type or is_sum)


def _points(labels: Sequence[str]) -> dict[str, Any]:
    """A small model cites at random, so each point cites every draft, and code keeps what holds."""
    fields = {"text": {"type": "string", "pattern": "^[^X].*$"}, "sources": {"const": [*labels]}}
    point = {"properties": fields, "required": [*fields], "additionalProperties": False}
    return {
        "type": "array",
        "description": "the ideas that came up more than once, a short sentence each",
        "minItems": 1,
        "maxItems": 3,
        "items": {"type": "object", **point},
    }


def _avoided(form: Form, is_plan: bool) -> dict[str, Avoided]:
    is_written_up = issubclass(form.reply, WriteUp) and "propos" not in form.question.lower()
    words = ["proposal"] if is_written_up else []
    if is_plan:
        avoided = Avoided(echo_of=form.question, words=[*words, *plans.PADDING])
        return dict.fromkeys(plans.UNECHOED, avoided)
    return {"main_response": Avoided(words=words)} if words else {}


def local_layout(date: str, head: Sequence[Quote], assignment: Assignment) -> Page:
    """A small model responds to whatever it read last: the question, if it is to answer it."""
    form, phase = assignment.form, assignment.phase
    if form.reply is Approval:
        quotes, task = gate_parts(head, assignment)
        return _page(*map(fenced, quotes), task)
    if not opens_in_prose(form):
        return standard_layout(date, head, assignment)
    *documents, question = head
    is_plan = phase in ("analyze", "write_up") and plans.is_plan(form)
    if phase == "write_up":
        is_plan = is_plan and weighs_plans(assignment)
        assignment = for_the_writer(assignment, as_plan=is_plan)
    elif phase == "critique" and "ranking" in form.choices and not documents:
        of_plans = plans.asks_for_plan(question.text) and weighs_plans(assignment)
        assignment = for_the_critic(assignment, of_plans)
    # Shown the options too soon, it picks one and reads no further.
    asked = [question, *(() if phase in ("read", "research") else assignment.options)]
    material = [*assignment.shared, *assignment.own]
    is_short = len(question.text) <= SHORT_QUESTION_CHARACTERS
    if form.text_field in ("main_response", "summary", "plan") and is_short and not is_plan:
        first, last = [*documents, *material], asked
    else:
        first, last = [*head, *material, *assignment.options], []
    if is_plan:
        task = instruction(f"{phase}_plan", _PACKAGE)
    elif phase == "critique" and "ranking" in form.choices:
        task = instruction("critique_ballot", _PACKAGE)
    else:
        task = task_of(assignment, _PACKAGE if phase in _OWN_WORDING else None)
    return _page(*map(fenced, first), identity(assignment), task, *map(fenced, last))


def _page(*parts: str) -> Page:
    return Page(instruction("system", _PACKAGE), "", "\n\n".join(parts))


def fenced(quote: Quote) -> str:
    """Small models copy tags. The fence is longer than any run of quotes within it."""
    fence = '"' * max([3, *(len(run) + 1 for run in re.findall('"+', quote.text))])
    title = one_line(quote.title).replace('"', "'")
    return f"{title[:1].upper()}{title[1:]}:\n{fence}\n{quote.text}\n{fence}"
