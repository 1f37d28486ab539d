"""One part of a panel as an agent of its own: the safeguard, or a member. Neither keeps a task."""

import asyncio
import hashlib
import secrets
from abc import abstractmethod
from collections import deque
from typing import Any

from a2a.helpers import new_data_part, new_message, new_text_part
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import validate_request_params
from a2a.types import AgentCard, AgentSkill, Message, SendMessageRequest, Task, TaskState
from a2a.utils.errors import TaskNotFoundError
from fastapi import FastAPI

from moot import settings
from moot.a2a.parts import SAFEGUARD, is_remote
from moot.a2a.wire import GUARD, MEMBER, RemoteTask
from moot.asking.graph_input import input_of
from moot.asking.member import MemberCall
from moot.errors import CallError, DocumentsTooLongError, GuardError, InputError, SetupError
from moot.guards.callers import refuse_circle
from moot.guards.history import screened_history
from moot.guards.request import Request
from moot.guards.screening import first_block, screen_text
from moot.models.providers import client_for
from moot.nodes.guard import outside_text
from moot.panel import Member, Roster
from moot.result import Block
from moot.server.a2a import messages
from moot.server.a2a.cards import card_of
from moot.server.a2a.handler import Handler, explained
from moot.server.a2a.routes import agent_routes
from moot.server.gateway import BusyError, Gateway
from moot.server.middleware import RequestChecks, allowed_hosts
from moot.server.problems import explain_errors
from moot.text import storable

REMEMBERED_TEXTS = 1024
_WARM_UP = "Should we ship on Friday?"


class PartAgent(Handler):
    card: AgentCard

    def __init__(self, roster: Roster, most_at_once: int) -> None:
        self._roster, self._free = roster, most_at_once

    async def warm_up(self) -> None:
        """Load what the first request would wait for. A fault here stops the start."""
        if not is_remote(self._roster.guard or settings.guard()):
            await screen_text(_WARM_UP, self._roster.guard)

    @abstractmethod
    async def _answer(self, message: Message) -> Message | Task: ...

    @validate_request_params
    async def on_message_send(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> Message | Task:
        if params.message.task_id:
            raise TaskNotFoundError
        self._free -= 1
        try:
            with explained():
                if self._free < 0:
                    raise BusyError("This agent is at its limit of requests. Try again shortly.")
                answer = await self._answer(params.message)
        finally:
            self._free += 1
        answer.context_id = params.message.context_id or secrets.token_hex(8)
        return answer


class Safeguard(PartAgent):
    def __init__(self, roster: Roster, most_at_once: int) -> None:
        super().__init__(roster, most_at_once)
        if is_remote(roster.guard or settings.guard()):
            raise InputError("The safeguard needs a guard of its own: `builtin` or `hf:<id>`.")
        about = "Says whether a text tries to give a language model orders of its own."
        skill = AgentSkill(id="screen", name="screen", description=about, tags=["guard"])
        self.card = card_of(SAFEGUARD, about, [skill], GUARD)
        self.card.default_input_modes[:] = ["text/plain"]

    async def _answer(self, message: Message) -> Message:
        if not all(part.HasField("text") for part in message.parts):
            raise InputError("The safeguard screens text. Send only text parts.")
        verdict = await screen_text(messages.text_of(message), self._roster.guard)
        data = vars(verdict) | {"passage": storable(verdict.passage)}
        return _message(f'Blocked: "{data["passage"]}"' if verdict.blocked else "Allowed.", data)


class MemberAgent(PartAgent):
    def __init__(self, roster: Roster, member: Member, most_at_once: int) -> None:
        super().__init__(roster, most_at_once)
        self._member = member
        self._passed: deque[bytes] = deque(maxlen=REMEMBERED_TEXTS)
        skill = AgentSkill(
            id=member.name, name=member.name, description=member.role, tags=["member"]
        )
        self.card = card_of(member.name, member.role, [skill], MEMBER)

    async def warm_up(self) -> None:
        await super().warm_up()
        await client_for(self._member)

    async def _answer(self, message: Message) -> Message | Task:
        remote_task, request = await _remote_task(message)
        roster, given = self._roster, input_of(request)
        refuse_circle(roster, remote_task.callers)
        try:
            if block := await self._first_block([*outside_text(given), *remote_task.quoted_text()]):
                reason = f'Blocked by the guard ({block.source}): "{block.passage}"'
                return _ended(
                    TaskState.TASK_STATE_REJECTED, reason, {"blocked": block.model_dump()}
                )
            given["history"], withheld = await screened_history(given["history"], roster)
            assignment = remote_task.assignment(self._member, request)
            config = {"run_name": self._member.name, "tags": [f"phase:{remote_task.phase}"]}
            options = {"config": config, "max_cost": roster.limits.max_cost}
            reply = await (call := MemberCall(given, roster, assignment, options=options)).reply()
        except DocumentsTooLongError as error:  # The caller will send them in parts.
            usage = call.account["usage"].model_dump()
            return _message(str(error), {"reply": {}, "usage": usage, "room": error.room})
        except (CallError, GuardError, SetupError) as error:
            lasting = getattr(error, "lasting", True)
            return _ended(TaskState.TASK_STATE_FAILED, str(error), {"lasting": lasting})
        text = reply[assignment.form.text_field]
        lines = [reply.get("position"), *(text if isinstance(text, list) else [text])]
        usage, omitted = call.account["usage"].model_dump(), withheld + call.account["omitted"]
        data = {"reply": reply, "usage": usage, "omitted": omitted}
        data["coverage"] = call.account["coverage"]
        return _message("\n\n".join(it for it in lines if it and isinstance(it, str)), data)

    async def _first_block(self, texts: list[tuple[str, str]]) -> Block | None:
        """Every phase brings the same documents again, and each needs screening only once."""
        for source, text in texts:
            digest = hashlib.sha256(text.encode()).digest()
            if text and digest not in self._passed:
                roster = self._roster
                if block := await first_block([(source, text)], roster.guard, roster.limits):
                    return block
                self._passed.append(digest)
        return None


async def _remote_task(message: Message) -> tuple[RemoteTask, Request]:
    asked = await asyncio.to_thread(messages.read, message)
    if not isinstance(asked, RemoteTask):
        request = await messages.request_of(asked)
        return RemoteTask(
            question=request.question,
            answer_type=request.answer_type,
            callers=request.moot_handover["callers"],
        ), request
    return asked, await asyncio.to_thread(asked.request) if asked.attachments else asked.request()


def _message(text: str, data: dict[str, Any]) -> Message:
    return new_message([new_text_part(storable(text)), new_data_part(data)])


def _ended(state: TaskState, text: str, data: dict[str, Any]) -> Task:
    task = Task(id=secrets.token_hex(8), status={"state": state, "message": _message(text, data)})
    task.status.timestamp.GetCurrentTime()
    return task


def part_named(gateway: Gateway, name: str) -> PartAgent:
    """The safeguard of the panel that is split, or the first served member of this name."""
    rosters = [gateway.plan(gateway.split), *gateway.plans.values()]
    if name == SAFEGUARD:
        return Safeguard(rosters[0], gateway.most_queued)
    for roster in rosters:
        if any(member.name == name for member in roster.members):
            return MemberAgent(roster, roster.member(name), gateway.most_queued)
    names = dict.fromkeys(member.name for roster in rosters for member in roster.members)
    raise InputError(f"There is no part `{name}`. Choose from: {', '.join([SAFEGUARD, *names])}.")


def create_part_app(gateway: Gateway, part: PartAgent) -> FastAPI:
    app = FastAPI(openapi_url=None, routes=agent_routes(part, part.card, bool(gateway.keys)))
    app.add_middleware(RequestChecks, keys=gateway.keys, hosts=allowed_hosts(gateway.keys))
    explain_errors(app)

    @app.get("/healthz")
    @app.get("/status")
    async def status() -> dict[str, Any]:
        return {"status": "OK", "agents": {part.card.name: {"status": "Running"}}}

    return app
