"""When a reply that is late need not be awaited."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from moot.panel import Member
from moot.protocol import positions
from moot.protocol.deliberation import Deliberation
from moot.protocol.phases import PhaseName
from moot.protocol.transcript import AbsenceEntry, CallEntry, CritiqueEntry, DraftEntry, Entry

# A reply is late at this multiple of the others' median time, and never before so many seconds.
LATE = 1.3
EARLIEST_LATE_SECONDS = 1.0


def late_after(run: Deliberation, heard: Sequence[Entry], unheard: Sequence[Member]) -> float:
    """The seconds into a phase at which all of `unheard` are late.

    A model that took longer over its drafts gets that much longer, or a mixed panel would never
    hear its most thorough critic.
    """
    calls = [it for it in heard if isinstance(it, CallEntry) and it.usage]
    drafts = [it for it in run.every(DraftEntry) if it.usage and it.usage.seconds]
    paces = {it.sender: _seconds(one for one in drafts if one.model == it.model) for it in drafts}
    usual = median([paces[it.sender] for it in calls if it.sender in paces] or [math.inf])
    slower = max([1, *(paces.get(it.name, 0) / usual for it in unheard)])
    return max(LATE * slower * _seconds(calls), EARLIEST_LATE_SECONDS)


def _seconds(calls: Iterable[CallEntry]) -> float:
    return median([it.usage.seconds for it in calls if it.usage] or [0])


def is_settled(run: Deliberation, phase: PhaseName, unheard: Sequence[Member]) -> bool:
    """Whether the run's winner is the same whatever these members reply in `phase`, if anything."""
    panel = run.panel
    # Under a requirement, any critique may raise or withdraw a blocking finding.
    is_final = panel.authority == "tally" and not (panel.reviewer or run.require)
    if phase not in ("critique", "vote") or not is_final or any(it.advisor for it in unheard):
        return False
    absent = {it.sender for it in run.said(AbsenceEntry, phase)}
    heard = {it.sender for it in run.said(CallEntry, phase)} - absent
    if sum(it.name in heard for it in run.seats) < run.quorum:
        return False
    groups, critiques = run.before(phase).groups, run.said(CritiqueEntry)
    may_merge = phase == "critique" and run.is_in_prose
    if may_merge and not positions.is_settled(groups, critiques, len(unheard)):
        return False
    # A new ballot would replace the one that came with the member's critique.
    return run.without_ballots_of(unheard).tally.winner(len(unheard)) is not None
