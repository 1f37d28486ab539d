"""The calls that a run has yet to make, for its budget and its estimate."""

from collections.abc import Sequence

from moot.panel import Member, Panel
from moot.protocol import jury
from moot.protocol.deliberation import Deliberation
from moot.protocol.phases import PhaseName
from moot.protocol.steps import Calls


def reserved(run: Deliberation, phase: PhaseName) -> Calls:
    """The calls that ending the run may need after `phase`: the decider's and the reviewer's."""
    panel, calls = run.panel, Calls()
    if phase == "read":
        return [*(("analyze", it) for it in jury.expected_seats(panel)), *reserved(run, "analyze")]
    may_deadlock = len(panel.drafters) > 1 and not run.has_person
    if panel.decider and may_deadlock and phase in ("analyze", "critique", "synthesize", "vote"):
        calls.append(("decide", panel.decider))
    if panel.reviewer and phase != "review":
        calls.append(("review", panel.reviewer))
    return calls


def expected_calls(panel: Panel, is_typed: bool = False) -> Calls:
    """The calls of a run in which the members differ and a leader emerges."""
    seats, calls = jury.expected_seats(panel), Calls()
    critics = [*seats, *panel.advisors] if len(seats) > 1 else panel.advisors
    skips_debate = is_typed and panel.limits.early_exit and not panel.advisors
    if not panel.debate and (panel.jury or skips_debate):
        critics = []
    phases: dict[PhaseName, Sequence[Member | None]] = {
        "analyze": seats,
        "critique": critics,
        "synthesize": seats if critics and len(seats) == 1 else (),
        "decide": [panel.decider] if panel.authority == "decider" else (),
        "write_up": seats[:1] if len(seats) > 1 and not panel.brief else (),
        "review": [panel.reviewer],
    }
    for phase, members in phases.items():
        calls += [(phase, it) for it in members if it]
    return calls
