"""Asks a person, and reads the reply. Only an exact choice or a named form counts."""

import re
from collections.abc import Sequence
from typing import Any

from langgraph.types import interrupt

from moot.errors import InputError
from moot.guards.request import checked_text
from moot.guards.screening import first_block
from moot.protocol.equality import fold, same_answer
from moot.result import Pause
from moot.state import RunInput
from moot.text import one_line

_KEYWORD = re.compile(r"^(again|approve|reject)\s*:", re.IGNORECASE)


class UnfitAnswerError(InputError):
    """A person's reply can't be taken, so the question stands."""


async def ask_person(pause: Pause, given: RunInput, guard: str | None) -> str:
    """Pause the graph for a screened reply."""
    answer: Any = interrupt(pause.model_dump(exclude={"id"}))
    try:
        reply = checked_text(str(answer), "reply")
    except InputError as fault:
        raise UnfitAnswerError(fault) from None
    said = _KEYWORD.sub("", reply)  # moot's own word would read as an order.
    if not given["trust_input"] and (block := await first_block([("reply", said)], guard)):
        raise UnfitAnswerError(f'The guard refused the reply, at: "{block.passage}"')
    return reply


def after_keyword(reply: str, keyword: str) -> str | None:
    """The text of a reply in the form `keyword` or `keyword: text`; None for any other."""
    word, _, rest = reply.partition(":")
    return rest.strip() if fold(word).rstrip(".!") == keyword else None


def chosen(reply: str, positions: Sequence[str]) -> str:
    """The position that a reply names, by its text or its number."""
    by_number = {f"{mark}{n}": it for n, it in enumerate(positions, 1) for mark in ("", "#")}
    if reply.startswith("#") and reply in by_number:
        return by_number[reply]
    by_text = [it for it in positions if it == reply] or [
        it for it in positions if same_answer(it, reply)
    ]
    named = {*by_text, *filter(None, [by_number.get(reply)])}
    if len(named) > 1:
        raise UnfitAnswerError(
            f"`{reply}` could mean two proposals. Give the number with #, as in #1."
        )
    if not named:
        raise unfit(reply)
    return named.pop()


def unfit(reply: str) -> UnfitAnswerError:
    return UnfitAnswerError(f"`{one_line(reply, 60)}` is not one of the possible answers.")
