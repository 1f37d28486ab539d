"""A gate on a small model, which says yes to nearly anything when asked whether it will do.

So it first picks what the work is about, and its schema lets it approve only work on the task.
"""

from collections.abc import Sequence
from typing import Any

from moot.prompts import instruction
from moot.prompts.composing import Assignment, Quote
from moot.text import one_line

TASK_CHARACTERS = 300
STAGE_MARK = "\nYour part now:"  # What parts the task from the rest of a stage's question.
_PACKAGE = "moot.models.local.prompts"
_ON_TOPIC = {"subject": {"pattern": "^A(?s:.*)$"}}
_OFF_TOPIC = {
    "subject": {"pattern": "^B(?s:.*)$"},
    "reasons": {"const": ["It is not plainly about the task."]},
    "approved": {"const": False},
}
_FIELDS = {
    "subject": {"type": "string"},
    "reasons": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 1},
    "approved": {"type": "boolean"},
}


def gate_arguments() -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": _FIELDS,
        "required": list(_FIELDS),
        "additionalProperties": False,
        "anyOf": [{"properties": _ON_TOPIC}, {"properties": _OFF_TOPIC}],
    }
    return {
        "schema": schema,
        "words": {"subject": (1, 1), "reasons": (6, 25)},
        "follow_up": instruction("gate_follow_up", _PACKAGE),
        "greedy": True,
    }


def gate_parts(head: Sequence[Quote], assignment: Assignment) -> tuple[list[Quote], str]:
    """What the approver reads, and then what it is asked."""
    *documents, question = head
    task = question.text.partition(STAGE_MARK)[0].removeprefix("The task: ")
    # Shown the earlier stages' work, it finds that whatever follows is about the task too.
    documents = [it for it in documents if it.title != "background"]
    requirement = Quote("requirement", assignment.variables["requirement"])
    texts = [Quote("text", it.text) for it in assignment.own]
    asked = instruction("gate", _PACKAGE, task=one_line(task, TASK_CHARACTERS))
    return [*documents, requirement, *texts], asked
