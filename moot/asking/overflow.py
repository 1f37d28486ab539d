"""What is recorded when the attachments turn out too long for a member's context."""

from moot.asking.member import Fields
from moot.errors import CallError, DocumentsTooLongError
from moot.evidence.parts import split
from moot.protocol.transcript import AbsenceEntry, Entry, OverflowEntry
from moot.state import RunInput


def overflowed(given: RunInput, error: DocumentsTooLongError, common: Fields) -> Entry:
    """The parts that the member is to read in their place, or why it can't."""
    part = common.get("part")
    try:
        parts = split(given["attachments"], part, error.room)
    except CallError as refusal:
        return AbsenceEntry(**common, absent=str(refusal), lasting=not part)
    return OverflowEntry(**common | {"phase": "read"}, room=error.room, parts=parts)
