"""Screens the conversation so far.

A message that the guard refuses is withheld, and the run goes on: a chat client sends the whole
conversation every time, so to block the run would be to block every later one too.
"""

import asyncio
import re
from collections.abc import Sequence

from moot.guards.screening import first_block
from moot.panel import Roster
from moot.protocol.conversation import HistoryMessage, texts_of

MOST_SENTENCES = 200
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)(?=\S)|(?<=[。\n])(?=\S)")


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


async def screened_system_text(text: str, roster: Roster) -> tuple[str, list[str]]:
    """A chat's system messages, less the sentences that the guard refuses, and a note of that.

    They often warn against an attack in the attack's own words. What is left is screened as usual.
    """

    async def is_refused(part: str) -> bool:
        return bool(await first_block([("background", part)], roster.guard, roster.limits))

    if not await is_refused(text):
        return text, []
    sentences = _SENTENCE_END.split(text, MOST_SENTENCES)
    kept = [it for it in sentences if not await is_refused(it)]
    withheld = f"{len(sentences) - len(kept)} of the system message's {len(sentences)} sentences"
    return "".join(kept).strip(), [f"The guard withheld {withheld}."] * (kept != sentences)
