"""Puts one phase's assignments to the members, each as a checkpointed task of its own."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial
from typing import Any

from langgraph.config import get_config, get_stream_writer

from moot.bridge import checkpointed
from moot.guards import budget
from moot.minutes import Minutes
from moot.models.call import Allowance
from moot.nodes.errand import Errand, hear
from moot.nodes.head_start import HeadStart, take_over
from moot.state import Brief, Message, stage_of


def emit(brief: Brief, type: str, **fields: Any) -> None:
    # The runs service takes events directly: a nested graph's stream can lag its checkpoints.
    write = get_config()["configurable"].get("moot_record") or get_stream_writer()
    write({"type": type, **stage_of(brief), **fields})


def announce(brief: Brief, *messages: Message) -> list[Message]:
    for entry in messages:
        emit(brief, "message", message=entry)
    return list(messages)


async def consult(
    minutes: Minutes, errands: Sequence[Errand], turn: int, ahead: HeadStart | None = None
) -> list[Message]:
    """Every member's reply or absence, in the order of `errands`, however they arrive."""
    heard = {
        entry["sender"]
        for phase in {errand.assignment.phase for errand in errands}
        for entry in minutes.replies(phase, turn)
    }
    # A run that failed in this phase and was resumed already holds some of its replies.
    if not (errands := [errand for errand in errands if errand.sender not in heard]):
        return []
    brief, phase = minutes.state["brief"], errands[0].assignment.phase
    emit(brief, "phase", phase=phase, turn=turn, members=[errand.sender for errand in errands])
    allowance = Allowance(budget.spare_calls(minutes, phase) - len(errands))

    async def reply(errand: Errand) -> Message:
        def on_text(offset: int, text: str) -> None:
            place = {"member": errand.sender, "phase": phase, "turn": turn}
            emit(brief, "text", **place, offset=offset, text=text)

        early = await begun.reply(errand.sender, on_text)
        return early or await hear(minutes, errand, turn, allowance, on_text, {})

    async def announced(started: Awaitable[Message]) -> Message:
        return announce(brief, await started)[0]

    with take_over(minutes.state.get("head_start")) as begun:
        tasks = [checkpointed(f"{phase}:{it.sender}", partial(reply, it)) for it in errands]
        replies = [asyncio.create_task(announced(task)) for task in tasks]
        try:
            withdrawn = await ahead.alongside(minutes, replies) if ahead else []
            return [*await asyncio.gather(*replies), *announce(brief, *withdrawn)]
        finally:
            for waiting in replies:
                waiting.cancel()
