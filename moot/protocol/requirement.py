"""Whether the panel really chose the option that was required of it."""

from collections.abc import Iterable, Iterator, Sequence

from moot.protocol.transcript import CallEntry, CritiqueEntry, Entry, Finding
from moot.result import Point, Requirement, Result


def blocking_findings(entries: Iterable[Entry]) -> list[tuple[str, Finding]]:
    """Those that are still held, each with its holder. Only the holder can withdraw one."""
    held: list[tuple[str, Finding]] = []
    for entry in (it for it in entries if isinstance(it, CallEntry)):
        raised = [it for it in entry.findings if it.blocking and it.quote]
        restated = {it.quote for it in raised}
        withdrawn = entry.withdrawn if isinstance(entry, CritiqueEntry) else []
        if raised or withdrawn:
            held = [
                (member, it)
                for member, it in held
                if member != entry.sender or not (it.quote in restated or it in withdrawn)
            ]
            held += [(entry.sender, it) for it in raised]
    return held


def judged(option: str, result: Result, entries: Sequence[Entry]) -> Requirement:
    holders: dict[tuple[str, str], dict[str, None]] = {}
    wordings: dict[tuple[str, str], str] = {}
    for member, it in blocking_findings(entries):
        # Those that one point joins are one fault. It keeps a holder's words, never the writer's.
        quote = it.quote or ""
        within = [p.text for p in result.points if member in p.members and quote in p.quotes]
        text = wordings.setdefault((within[0] if len(within) == 1 else it.text, quote), it.text)
        holders.setdefault((text, quote), {})[member] = None
    blocking = [
        Point(text=text, kind="agreed" if len(who) > 1 else "minority", members=[*who], quotes=[id])
        for (text, id), who in holders.items()
    ]
    reasons = list(_faults(option, result, blocking))
    return Requirement(option=option, met=not reasons, reasons=reasons, blocking=blocking)


def _faults(option: str, result: Result, blocking: Sequence[Point]) -> Iterator[str]:
    if result.status != "decided":
        yield f"The run is {result.status}."
    elif result.position != option:
        yield f'The panel chose "{result.position}".'
    elif result.decided_by not in ("consensus", "vote"):
        yield "It won neither a consensus nor a vote."
    if holders := dict.fromkeys(member for it in blocking for member in it.members):
        yield f"A blocking finding is still held by {', '.join(holders)}."
    if result.absent:
        yield f"Absent: {', '.join(it.member for it in result.absent)}."
    if result.attachments and result.status == "decided" and result.coverage != 1:
        yield "Not all of the attachments were read."
