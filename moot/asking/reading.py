"""Has members read in parts what is too long for them to take whole."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress

from moot.asking.member import Fields, MemberCall
from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.asking.overflow import overflowed
from moot.asking.quoting import with_evidence
from moot.asking.reporting import announce
from moot.errors import CallError, DocumentsTooLongError, SetupError
from moot.evidence.fitting import View
from moot.evidence.parts import companions
from moot.prompts.composing import Assignment
from moot.prompts.forms import Form
from moot.protocol.parts import outcomes, splits_of, unheard_parts
from moot.protocol.replies import PartNotes
from moot.protocol.transcript import AbsenceEntry, Entry, ReadingEntry
from moot.state import place

# More wait for the next step, which bounds memory and checks the budget again.
MOST_PARTS_AT_ONCE = 512


async def cannot_draft_yet(context: NodeContext, tasks: Sequence[MemberTask]) -> list[Entry]:
    """Finds out, before anything is sent, who must read in parts and who could read none."""
    given = context.given

    async def obstacle(assignment: Assignment) -> Entry | None:
        name = assignment.member.name
        common = place(given, name, "analyze") | {"id": secrets.token_hex(8)}
        if parts := list(outcomes(context.run, name).values()):
            failures = [it for it in parts if isinstance(it, AbsenceEntry)]
            if len(failures) < len(parts):
                return None
            why = f"It could read no part of the attachments. {failures[0].absent}"
            return AbsenceEntry(**common, absent=why, lasting=True)
        call = MemberCall(given, context.run.panel, with_evidence(context, assignment, 0))
        with suppress(CallError, SetupError):  # The call itself will report these.
            try:
                await call.prompt()
            except DocumentsTooLongError as error:
                return await asyncio.to_thread(overflowed, given, error, common)
        return None

    if given["skim"] or not given["attachments"]:
        return []
    found = await asyncio.gather(*(obstacle(it.assignment) for it in tasks))
    return announce(given, filter(None, found))


async def read_parts(context: NodeContext, members: Sequence[str]) -> list[Entry]:
    """Each member reads every part itself, so that its draft is still independent."""
    return await ask_members(context, 0, await asyncio.to_thread(_tasks, context, members))


def _tasks(context: NodeContext, members: Sequence[str]) -> list[MemberTask]:
    run, attachments = context.run, context.given["attachments"]
    # Part by part, so that members on one model share its cache of the prompt's start.
    unheard = [(part, name) for name in members for part in unheard_parts(run, name)]
    unheard = sorted(unheard, key=lambda it: it[0].start)[:MOST_PARTS_AT_ONCE]
    texts = {part: context.checker.documents_in(part) for part in {part for part, _ in unheard}}
    rooms = {name: min(it.room for it in splits_of(run, name)) for name in members}
    along = {name: companions(attachments, room) for name, room in rooms.items()}

    def record(reply: Fields, common: Fields) -> list[Entry]:
        return [ReadingEntry(**common, summary=reply["summary"])]

    tasks = []
    for part, name in unheard:
        view = View([*(it for it in along[name] if it not in texts[part]), *texts[part]], "split")
        assignment = Assignment(
            run.panel.member(name), "read", Form(PartNotes), view=view, part=part
        )
        tasks.append(MemberTask(assignment, record))
    return tasks
