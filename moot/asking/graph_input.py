"""Reads a run's input from the graph's state, which may be a chat's or a parent graph's."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.config import get_config

from moot.errors import InputError
from moot.guards.request import Request
from moot.protocol.conversation import from_chat
from moot.state import Handover, RunInput

_ROLES = {"human": "user", "ai": "assistant", "system": "system"}


def is_embedded() -> bool:
    return "|" in get_config()["configurable"].get("checkpoint_ns", "")


def handover_of(state: Mapping[str, Any]) -> Handover:
    return state.get("moot_handover") or Handover()


def request_in(state: Mapping[str, Any]) -> Request:
    fields: dict[str, Any] = {name: state.get(name) for name in Request.model_fields}
    history = fields.pop("history")
    if not fields["question"]:
        chat = _from_messages(state.get("messages", []))
        if chat["background"] and not fields["background"]:
            fields["moot_handover"] = handover_of(state) | {"has_system_text": True}
        backgrounds = filter(None, [chat["background"], fields["background"]])
        fields |= chat | {"background": "\n\n".join(map(str, backgrounds))}
    if history:
        # A parent may keep something of another kind under so common a name.
        with suppress(*[InputError] if is_embedded() else []):
            return Request.checked(**fields | {"history": history})
    return Request.checked(**fields)


def _from_messages(messages: Sequence[BaseMessage]) -> dict[str, Any]:
    return from_chat([(_ROLES.get(it.type, "tool"), it.content) for it in messages])


def input_of(request: Request, run_id: object = None, handover: Handover | None = None) -> RunInput:
    stage = handover.get("stage") if handover else None
    return {
        "run_id": str(run_id or uuid.uuid4().hex[:12]),
        "date": date.today().isoformat(),
        "question": request.question,
        "options": request.options,
        "answer_type": request.answer_type,
        "attachments": request.attachments,
        "background": request.background,
        "history": request.history,
        "skim": request.skim,
        "require": request.require,
        "ask_me": request.ask_me,
        "trust_input": request.trust_input,
        "callers": request.moot_handover.get("callers", []),
        "required_text": (stage or request.moot_handover).get("required_text", []),
        "stage": stage,
    }
