"""Calls that need no screening: to a remote guard, and to see whether an agent is there."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from moot.a2a.agent import RemoteAgent
from moot.a2a.parts import guard_member
from moot.a2a.wire import GUARD, RemoteTask, Verdict
from moot.errors import (
    GuardError,
    MootError,
    SetupError,
    UnusableReplyError,
)
from moot.guards.injection import PASSAGE_CHARS, Screening
from moot.models.call import Call
from moot.models.failures import diagnose, key_source
from moot.models.providers import Client, client_for
from moot.panel import Limits, Member
from moot.prompts.forms import Form, InvalidReplyError
from moot.text import one_line

PROBE_SECONDS = 5


@dataclass
class SingleCall(Call):
    """A call whose reply is not repaired."""

    async def reply(self, messages: list[BaseMessage]) -> dict[str, Any]:
        try:
            return self._read(await self._with_retries(messages))
        except InvalidReplyError as fault:
            raise UnusableReplyError(f"Invalid reply: {fault}") from None


async def screen_remotely(text: str, guard: str, limits: Limits) -> Screening:
    """A remote guard's verdict. Anything short of one is a `GuardError`."""
    try:
        member = guard_member(guard)
        client = asking(await client_for(member), None)
        call = SingleCall(client, member, "guard", Form(Verdict), limits)
        # The text is not for the traces of a model call: it may be a whole document.
        call.config = {"callbacks": []}
        verdict = await call.reply([HumanMessage(text)])
    except MootError as error:
        raise GuardError(f"The remote guard gave no verdict. {error}") from None
    return Screening(verdict["blocked"], verdict["score"], verdict["passage"][:PASSAGE_CHARS])


async def probe(member: Member, as_guard: bool = False) -> None:
    """Raises `SetupError` unless the agent answers and takes the key. No model is called."""
    client = await client_for(member)
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            dialect = await agent_of(client).connection.probe()
    except TimeoutError:
        raise SetupError(f"No answer within {PROBE_SECONDS} s.") from None
    except Exception as error:
        key = key_source("a2a", member.api_key_env, None)
        raise SetupError(one_line(diagnose(error, key, client.secrets()).reason)) from None
    if as_guard != (dialect == GUARD):
        raise SetupError(f"The agent at {member.model} is {'not ' * as_guard}a guard.")


def agent_of(client: Client) -> RemoteAgent:
    assert isinstance(client.model, RemoteAgent)
    return client.model


def asking(client: Client, remote_task: RemoteTask | None) -> Client:
    return replace(client, model=agent_of(client).asking(remote_task))
