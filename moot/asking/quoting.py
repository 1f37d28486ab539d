"""A member's call as the graph makes it: shown its evidence, and with its quotes checked."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from moot.asking.member import Fields, MemberCall
from moot.asking.node_context import NodeContext
from moot.documents import select_passages
from moot.errors import CallError
from moot.evidence.fitting import View
from moot.evidence.parts import share_with_text
from moot.evidence.views import known_to, view_for
from moot.models.providers import estimate_tokens
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.protocol.parts import outcomes, share_read
from moot.protocol.replies import Correction
from moot.protocol.transcript import AbsenceEntry, Excerpt, Finding, evidence_in
from moot.result import Usage

# A correction is shown the passages most like the quotes, and not a large document again.
CORRECTION_TOKENS = 4000


def with_evidence(context: NodeContext, assignment: Assignment, turn: int) -> Assignment:
    """The assignment with its view, and asking for quotes if there is anything to quote."""
    given, name, phase = context.given, assignment.member.name, assignment.phase
    view = assignment.view or view_for(
        given["attachments"], given["skim"], context.run.at(turn), name, phase
    )
    quotes = bool(view.documents or view.passages)
    form = replace(assignment.form, asks_quotes=quotes, asks_blocking=bool(given["require"]))
    return replace(assignment, view=view, form=form)


@dataclass(kw_only=True)
class CheckedCall(MemberCall):
    """Its `account` also holds the reply's findings and evidence."""

    context: NodeContext
    turn: int
    _correction: MemberCall | None = None
    _checked: Fields = field(default_factory=dict)

    @property
    def account(self) -> Fields:
        account = super().account | {"coverage": None, "part": self.assignment.part}
        if self._correction:
            account["usage"] += self._correction.account["usage"]
        return account | self._checked

    async def reply(self) -> Fields:
        self.assignment = with_evidence(self.context, self.assignment, self.turn)
        reply = await super().reply()
        if self.assignment.form.asks_quotes:
            run, name = self.context.run.at(self.turn), self.assignment.member.name
            known = list(evidence_in(known_to(run, name, self.assignment.phase)).values())
            if findings := reply.pop("findings", None):
                await self._check(findings, known)
                reply["key_insights"] = [it["text"] for it in findings]
            if prose := reply.get("main_response"):
                unsourced = await asyncio.to_thread(self.context.checker.unsourced, prose, known)
                self._checked["unsourced"] = unsourced
        if self.given["attachments"] and self.assignment.phase in ("read", "analyze"):
            self._note_coverage()
        return reply

    async def _check(self, findings: Sequence[Fields], known: Sequence[Excerpt]) -> None:
        async def found_in(quotes: dict[int, str]) -> dict[int, Excerpt]:
            find, part = self.context.checker.find, self.assignment.part
            found = await asyncio.to_thread(
                lambda: {
                    n: find(it, findings[n]["source"], part, known) for n, it in quotes.items()
                }
            )
            return {n: it for n, it in found.items() if it}

        quoted = {n: it["quote"] for n, it in enumerate(findings) if it["quote"]}
        found = await found_in(quoted)
        if wrong := {n: findings[n] for n in quoted if n not in found}:
            found |= await found_in(await self._corrected(wrong))
        may_block = self.assignment.form.asks_blocking
        self._checked = {
            "findings": [
                Finding(text=it["text"], quote=found[n].id, blocking=may_block and it["blocking"])
                if n in found
                else Finding(text=it["text"], dropped_quote=it["quote"] or None)
                for n, it in enumerate(findings)
            ],
            "evidence": list({found[n].id: found[n] for n in sorted(found)}.values()),
        }

    async def _corrected(self, wrong: dict[int, Fields]) -> dict[int, str]:
        """New quotes for these findings, from one short call that can change nothing else."""
        if not self.allowance.take():
            return {}
        view, spent = self.assignment.view or View(), self.account["usage"]
        listed = "\n\n".join(
            f"{n + 1}. {it['text']}\nQuote: {it['quote']}" for n, it in wrong.items()
        )
        query = " ".join(f"{it['quote']} {it['text']}" for it in wrong.values())
        nearest, _ = await asyncio.to_thread(
            select_passages, view.documents, query, CORRECTION_TOKENS, estimate_tokens
        )
        assignment = Assignment(
            self.assignment.member,
            "requote",
            Form(Correction),
            own=[Quote("your findings", listed)],
            view=replace(view, documents=nearest, if_too_long="skim"),
        )
        options = self.options | {"on_text": None}
        options["max_cost"] = self.options["max_cost"] - spent.cost
        options["on_usage"] = lambda usage: self.options["on_usage"](Usage.total([spent, usage]))
        self._correction = MemberCall(self.given, self.roster, assignment, self.allowance, options)
        with suppress(CallError):
            quotes = (await self._correction.reply())["quotes"]
            return {it["number"] - 1: it["quote"] for it in quotes if it["number"] - 1 in wrong}
        return {}

    def _note_coverage(self) -> None:
        share, omitted = super().account["coverage"], super().account["omitted"]
        if self.assignment.phase == "analyze":
            share *= share_with_text(self.given["attachments"])
            if parts := outcomes(self.context.run, self.assignment.member.name):
                share *= share_read(parts)
                if lost := [it for it in parts.values() if isinstance(it, AbsenceEntry)]:
                    note = f"{len(lost):,} of {len(parts):,} parts could not be read."
                    omitted = [*omitted, f"{note} {lost[0].absent}"]
        # Never 0, which would be left off the wire and so taken for unknown.
        self._checked |= {"coverage": max(share, 1e-9), "omitted": omitted}
