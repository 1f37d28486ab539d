"""Finds or starts the run that answers a chat request, so that a retry never buys a second one.

A retry and a press of "regenerate" send the same body. They differ in whether the first answer
got through, so a run is kept under the body's digest, which is marked once it has.
"""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass

from moot.errors import InputError, RunConflictError, RunNotFoundError
from moot.guards.request import Request
from moot.prompts import instruction
from moot.result import Result
from moot.runs import Plan
from moot.runs.plans import dump_plan
from moot.server.chat.body import SIGNATURE, ChatRequest
from moot.server.chat.reply import content_of
from moot.server.gateway import Gateway
from moot.server.question import Question

RETRY_WINDOW_SECONDS = 3600


@dataclass
class ChatTurn:
    gateway: Gateway
    owner: str
    body: ChatRequest
    question: Question
    plan: Plan
    idempotency_key: str | None
    """The client's own, which takes the place of the digest."""

    def __post_init__(self) -> None:
        asked = [
            dump_plan(self.plan),
            self.question.model_dump(),
            self.body.conversation["background"],
        ]
        digest = hashlib.sha256(json.dumps(asked).encode()).hexdigest()
        self._key, self._delivered_key = (
            self.idempotency_key or f"chat:{digest}",
            f"chat-delivered:{digest}",
        )

    async def run(self, is_retry: bool) -> tuple[str, int]:
        """The run's id, and the event id to follow it from. `is_retry` is what the client says."""
        _refuse_members(self.body)
        run_id = None if self.idempotency_key else await self._earlier_attempt(is_retry)
        if not run_id:
            before = await self._run_before()
            if before and before.pause:
                return before.run_id, await self._answer(before.run_id, before.pause.id)
            run_id = await self.gateway.admit(
                self.plan, lambda: self._request(before), self.owner, self._key
            )
            if not self.idempotency_key:
                return run_id, 0
        if (await self.gateway.runs.store.run(run_id))["status"] == "failed":
            with suppress(RunConflictError):  # Another retry may have resumed it just now.
                return run_id, await self.gateway.resume(run_id, self.owner)
        return run_id, 0

    async def delivered(self, run_id: str) -> None:
        if not self.idempotency_key:
            await self.gateway.runs.store.move_key(self.owner, self._delivered_key, run_id)

    async def _earlier_attempt(self, is_retry: bool) -> str | None:
        store = self.gateway.runs.store
        for key in [self._key, *[self._delivered_key] * is_retry]:
            if run_id := await store.id_for_key(self.owner, key):
                run = await store.run(run_id)
                is_recent = time.time() - run["updated_at"] < RETRY_WINDOW_SECONDS
                if run["status"] == "running" or (is_recent and run["status"] != "cancelled"):
                    return run_id
                await store.move_key(self.owner, key, None)
        return None

    async def _run_before(self) -> Result | None:
        with suppress(RunNotFoundError):
            if run_id := self.body.last_run():
                return await self.gateway.runs.get(run_id, self.owner)
        return None

    async def _answer(self, run_id: str, pause_id: str) -> int:
        after = await self.gateway.resume(run_id, self.owner, self.question.question, pause_id)
        await self.gateway.runs.store.move_key(self.owner, self._key, run_id)
        return after

    async def _request(self, before: Result | None) -> Request:
        request = await self.question.request()
        handover = request.moot_handover | {"has_system_text": True}
        if before and before.status in ("decided", "undecided"):
            said = [before.question, SIGNATURE.sub("", content_of(before)).strip()]
            is_unedited = [it["content"] for it in request.history[-2:]] == said
            handover["follows"] = before.run_id
            handover["screened"] = len(said) if is_unedited and not before.trusted_input else 0
        background = self.body.conversation["background"]
        return Request.checked(
            **dict(request) | {"background": background, "moot_handover": handover}
        )


def _refuse_members(body: ChatRequest) -> None:
    """This format has no place for who is waiting, so a panel could sit on itself without end."""
    member_prompt = max(instruction("system", date="\0").split("\0"), key=len)
    if member_prompt in body.conversation["background"]:
        raise InputError(
            "To seat a served panel as a member, give its `a2a:` address as the model."
        )
