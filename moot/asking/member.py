"""One member's reply in one phase: its prompt, its call, and the check of its role."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage

from moot.errors import PromptTooLongError, UnusableReplyError
from moot.guards import roles
from moot.models.call import Allowance, Call, with_note
from moot.models.providers import Client, client_for
from moot.panel import Roster
from moot.prompts.composing import Assignment, Prompt, compose, standard_layout
from moot.result import Usage
from moot.state import RunInput

Fields = dict[str, Any]


@dataclass
class MemberCall:
    """Its `account` holds what the call took, whether or not a reply came of it."""

    given: RunInput
    roster: Roster
    assignment: Assignment
    allowance: Allowance = field(default_factory=Allowance)
    options: Fields = field(default_factory=dict)
    """Further arguments of `Call`."""
    _notes: Fields = field(default_factory=dict)
    _call: Call | None = None

    @property
    def account(self) -> Fields:
        return self._notes | {"usage": self._call.usage if self._call else Usage()}

    async def reply(self) -> Fields:
        member, detectors = self.assignment.member, self.roster.detectors
        # A write-up speaks for the panel, so it may carry what its writer's role forbids.
        is_bound = roles.is_restricted(member) and self.assignment.phase != "write_up"
        bounds = [f"You {roles.bounds(member)}."] if is_bound else []
        self.assignment = replace(self.assignment, notes=[*self.assignment.notes, *bounds])
        call = self._call = await self._connect()
        messages, reply = await self._first_reply(call)
        if is_bound and (fault := roles.violation(member, reply, detectors)):
            self._notes["violations"] = [{"reason": fault, "outcome": "dropped"}]
            if not self.allowance.take():
                raise UnusableReplyError(f"Its reply {fault}, with no budget to correct it.")
            note = f"Your last reply {fault}. {bounds[0]} Reply again, in role."
            reply = await call.reply(with_note(messages, note))
            self._notes["violations"] = [{"reason": fault, "outcome": "corrected"}]
            if fault := roles.violation(member, reply, detectors):
                self._notes["violations"].append({"reason": fault, "outcome": "dropped"})
                raise UnusableReplyError(f"Dropped: even after a correction, its reply {fault}.")
        self._notes["model"] = call.served_by or call.client.name
        if call.client.provider == "local":
            from moot.models.local.abridging import worked_out

            reply |= worked_out(self.assignment)
        return reply

    async def _connect(self) -> Call:
        task, limits = self.assignment, self.roster.limits
        client = await client_for(task.member)
        terms = {"member": task.member, "phase": task.phase, "form": task.form, "limits": limits}
        options: Fields = terms | {"allowance": self.allowance} | self.options
        if client.provider != "a2a":
            return Call(client, **options)
        from moot.a2a.call import RemoteCall

        options |= {"given": self.given, "roster": self.roster, "record": self._notes}
        options["on_text"] = None
        return RemoteCall(client, assignment=task, **options)

    async def prompt(self, client: Client | None = None) -> Prompt:
        member, layout = self.assignment.member, standard_layout
        client = client or await client_for(member)
        if is_local := client.provider == "local":
            from moot.models.local.prompting import local_layout as layout
        room = client.window_for(member) - client.reply_tokens(member)
        build = partial(compose, self.given, self.assignment, room, client.count_tokens, layout)
        return await asyncio.to_thread(build) if self.given["attachments"] or is_local else build()

    async def _first_reply(self, call: Call) -> tuple[list[BaseMessage], Fields]:
        while True:
            prompt = await self.prompt(call.client)
            self._notes |= {"omitted": prompt.omitted, "coverage": prompt.coverage}
            call.shared_prefix = prompt.shared_prefix
            try:
                return prompt.messages, await call.reply(prompt.messages)
            except PromptTooLongError:  # The client has learned its true window.
                continue
