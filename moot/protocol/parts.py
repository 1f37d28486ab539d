"""How far a member has got with attachments that it has to read in parts."""

from moot.protocol.deliberation import Deliberation
from moot.protocol.transcript import AbsenceEntry, Extent, OverflowEntry, ReadingEntry

Outcome = ReadingEntry | AbsenceEntry | None


def splits_of(run: Deliberation, member: str) -> list[OverflowEntry]:
    return [it for it in run.every(OverflowEntry) if it.sender == member]


def outcomes(run: Deliberation, member: str) -> dict[Extent, Outcome]:
    """What came of each of its parts, in their order. Empty if it takes the attachments whole."""
    splits = splits_of(run, member)
    parts = {part for it in splits for part in it.parts} - {it.part for it in splits}
    failures = (it for it in run.every(AbsenceEntry) if not it.retried)
    replies: list[ReadingEntry | AbsenceEntry] = [*failures, *run.every(ReadingEntry)]
    heard = {it.part: it for it in replies if it.sender == member}
    return {part: heard.get(part) for part in sorted(parts, key=lambda it: it.start)}


def unheard_parts(run: Deliberation, member: str) -> list[Extent]:
    return [part for part, outcome in outcomes(run, member).items() if not outcome]


def share_read(parts: dict[Extent, Outcome]) -> float:
    read = (
        (part.end - part.start) * (it.coverage or 0)
        for part, it in parts.items()
        if isinstance(it, ReadingEntry)
    )
    return sum(read) / sum(part.end - part.start for part in parts)
