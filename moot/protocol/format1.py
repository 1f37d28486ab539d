"""Reads the transcripts of store format 1, whose entries had neither a kind nor an id."""

from typing import Any

# The first of these keys that a payload has tells its kind.
_KINDS = {
    "role": "seat",
    "absent": "absence",
    "resume_at": "stop",
    "guidance": "guidance",
    "question": "question",
    "rating": "rating",
    "critique": "critique",
    "ranking": "ballot",
    "approved": "approval",
    "decided_by": "outcome",
}
_KINDS_BY_TYPE = {"analysis": "draft", "synthesis": "synthesis", "vote": "pick"}


def upgraded(message: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of an entry, from those of a message of format 1."""
    kind = next((_KINDS[key] for key in _KINDS if key in fields), None)
    place = (fields.get(it) for it in ("stage", "attempt", "turn", "phase", "sender", "timestamp"))
    added = {"kind": kind or _KINDS_BY_TYPE[message["type"]], "id": "/".join(map(str, place))}
    flagged = {fields["receiver"]: fields["violation"]} if fields.get("violation") else {}
    return fields | added | {"flagged": flagged}


def with_history(request: dict[str, Any]) -> dict[str, Any]:
    """A request's fields. Format 1 kept the history, all of it screened, as one text."""
    handover = request.get("moot_handover")
    if not (isinstance(handover, dict) and handover.get("history")):
        return request
    history = [
        {"role": role, "content": content}
        for exchange in f"\n\n{handover['history']}".split("\n\nEarlier question: ")
        for role, content in zip(
            ("user", "assistant"), exchange.split("\nThe panel's answer: ", 1), strict=False
        )
        if content
    ]
    return request | {"history": history, "moot_handover": handover | {"screened": len(history)}}
