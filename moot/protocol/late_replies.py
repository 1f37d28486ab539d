"""When a reply that is late need not be awaited."""

from collections.abc import Sequence

from moot.panel import Member
from moot.protocol import positions
from moot.protocol.deliberation import Deliberation
from moot.protocol.phases import PhaseName
from moot.protocol.transcript import AbsenceEntry, CallEntry, CritiqueEntry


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
