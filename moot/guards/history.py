"""Screens the conversation so far.

A message that the guard refuses is withheld, and the run goes on: a chat client sends the whole
conversation every time, so to block the run would be to block every later one too.
"""

import asyncio
from collections.abc import Sequence

from moot.guards.screening import first_block
from moot.panel import Roster
from moot.protocol.conversation import HistoryMessage, texts_of


async def screened_history(
    history: Sequence[HistoryMessage], roster: Roster, exempt: int = 0
) -> tuple[list[HistoryMessage], list[str]]:
    """What may be shown, and a note on each of the others. The newest `exempt` pass unscreened."""
    unscreened = history[: max(len(history) - exempt, 0)]
    blocks = await asyncio.gather(
        *(
            first_block([("history", it)], roster.guard, roster.limits)
            for it in texts_of(unscreened)
        )
    )
    passed = [it for it, block in zip(unscreened, blocks, strict=True) if not block]
    # No passage is quoted: a chat shows the note, and would send it back as history.
    notes = [
        f"The guard withheld the message {len(history) - place} before the question."
        for place, block in enumerate(blocks)
        if block
    ]
    return [*passed, *history[len(unscreened) :]], notes
