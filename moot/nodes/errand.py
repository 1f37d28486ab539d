"""One member's part in one phase: from its assignment to its entry in the transcript."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from moot.errors import CallError, SetupError, UnusableReplyError
from moot.guards import roles
from moot.minutes import Minutes
from moot.models.call import Allowance, Call, with_note
from moot.models.providers import client_for
from moot.models.request import OnText
from moot.panel import Roster
from moot.prompts.composing import Assignment, compose
from moot.result import MessageType
from moot.state import Brief, Message, message

MESSAGE_TYPES: dict[str, MessageType] = {
    "analyze": "analysis",
    "critique": "critique",
    "review": "critique",
    "synthesize": "synthesis",
    "vote": "vote",
    "decide": "vote",
    "gate": "vote",
}
Fields = dict[str, Any]


@dataclass(frozen=True)
class Errand:
    assignment: Assignment
    receiver: str = "panel"
    resolve: Callable[[Fields], Fields] = dict
    """Turns the reply into its record, such as by replacing labels with what they stood for."""

    @property
    def sender(self) -> str:
        return self.assignment.member.name


async def hear(
    minutes: Minutes,
    errand: Errand,
    turn: int,
    allowance: Allowance,
    on_text: OnText,
    record: Fields,
) -> Message:
    """The member's reply or absence. `record` is the payload, filled in as the call goes on."""
    brief, panel, assignment = minutes.state["brief"], minutes.panel, errand.assignment
    place = {"member": errand.sender, "phase": assignment.phase, "turn": turn}
    config = _trace_config(place | {"moot_run_id": brief["run_id"], "panel": panel.name})
    watcher = on_text if get_config()["configurable"].get("live_text") else None
    kind, receiver = MESSAGE_TYPES[assignment.phase], errand.receiver
    try:
        reply = await reply_in_role(brief, panel, assignment, allowance, record, config, watcher)
        record |= errand.resolve(reply)
    except (CallError, SetupError) as error:
        kind, receiver = "handshake", "panel"
        record |= {"absent": str(error), "lasting": getattr(error, "lasting", True)}
        record["answered"] = isinstance(error, UnusableReplyError)
    return message(
        brief, kind, errand.sender, receiver, phase=assignment.phase, turn=turn, **record
    )


async def reply_in_role(
    brief: Brief,
    panel: Roster,
    assignment: Assignment,
    allowance: Allowance,
    record: Fields,
    config: RunnableConfig,
    on_text: OnText | None = None,
) -> Fields:
    """The member's reply, in role. What it took goes into `record` even if there is none."""
    member = assignment.member
    client = await client_for(member)
    room = client.window_for(member) - client.reply_tokens(member)
    assignment = replace(assignment, is_plain=client.is_plain(assignment.form))
    build = partial(compose, brief, assignment, room, client.count_tokens)
    is_slow = brief["attachments"] or client.provider == "local"
    prompt = await asyncio.to_thread(build) if is_slow else build()
    if prompt.omitted:
        record["omitted"] = prompt.omitted
    terms = (client, member, assignment.phase, assignment.form, panel.limits, allowance, config)
    if client.provider == "a2a":
        from moot.a2a.call import RemoteCall

        call: Call = RemoteCall(
            *terms, brief=brief, roster=panel, assignment=assignment, record=record
        )
    else:
        call = Call(*terms, on_text)
    call.on_usage = lambda usage: record.update(usage=usage.model_dump())

    async def ask(messages: list[BaseMessage]) -> Fields:
        try:
            return await call.reply(messages)
        finally:
            record["usage"] = call.usage.model_dump()

    reply = await ask(prompt.messages)
    if fault := roles.violation(member, reply, panel.detectors):
        record["violations"] = [{"reason": fault, "outcome": "dropped"}]
        if not allowance.take():
            raise UnusableReplyError(f"Its reply {fault}, and there was no budget to correct it.")
        note = f"Your last reply {fault}. You {roles.bounds(member)}. Reply again, in role."
        reply = await ask(with_note(prompt.messages, note))
        record["violations"] = [{"reason": fault, "outcome": "corrected"}]
        if fault := roles.violation(member, reply, panel.detectors):
            record["violations"].append({"reason": fault, "outcome": "dropped"})
            raise UnusableReplyError(f"Dropped: even after a correction, its reply {fault}.")
    record["model"] = call.served_by or client.name
    return reply


def _trace_config(labels: Fields) -> RunnableConfig:
    tags = [f"{name}:{value}" for name, value in labels.items()]
    # Raw JSON is of no use in LangGraph's `messages` stream; text goes out as `text` events.
    return {"run_name": labels["member"], "metadata": labels, "tags": [*tags, "nostream"]}
