"""Stops a panel from sitting on itself: each request names the panels that wait on it."""

import hashlib
import re

from moot.errors import InputError
from moot.panel import Roster, model_name

MAX_DEPTH = 4
_MARK = re.compile(r"\bmoot-panel-[0-9a-f]{16}\b")


def mark_of(roster: Roster) -> str:
    """The same in every process that serves this panel, under whatever name or address."""
    seats = [(it.name, it.role, model_name(it.model)) for it in roster.members]
    return f"moot-panel-{hashlib.sha256(repr(seats).encode()).hexdigest()[:16]}"


def refuse_circle(roster: Roster, callers: list[str]) -> None:
    if callers and mark_of(roster) in callers:
        raise InputError(
            f"`{roster.name}` is already waiting on this answer, and a panel can't sit on itself. "
            "Seat a different agent."
        )
    if len(callers) > MAX_DEPTH:
        raise InputError(f"Panels sit on panels {len(callers)} deep; the limit is {MAX_DEPTH}.")


def as_line(callers: list[str]) -> str:
    """The marks as text, which survives an agent that passes a question on as it came."""
    return f"Reference: {' '.join(callers)}"


def marks_in(text: str) -> list[str]:
    return list(dict.fromkeys(_MARK.findall(text)))
