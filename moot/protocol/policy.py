"""From a transcript to who is asked next, or how the run ends. Every stopping rule is here."""

from collections.abc import Mapping, Sequence
from typing import Any

from moot.panel import Member
from moot.protocol import jury, values
from moot.protocol.deliberation import Deliberation
from moot.protocol.equality import fold
from moot.protocol.parts import unheard_parts
from moot.protocol.phases import PhaseName
from moot.protocol.planned_calls import reserved
from moot.protocol.requirement import blocking_findings
from moot.protocol.steps import Ask, Calls, End, Funds, Step
from moot.protocol.transcript import (
    AbsenceEntry,
    CallEntry,
    DraftEntry,
    GuidanceEntry,
    PickEntry,
    RatingEntry,
)
from moot.result import DecidedBy, Review, StopReason

PASSING_RATING = 4


def first_step(run: Deliberation, funds: Funds, resume_at: Mapping[str, Any]) -> Step:
    if resume_at.get("phase") == "decide":  # A person has been asked, and must find it so.
        return _decide(run, resume_at["stop_reason"], funds)
    return next_step(run, funds)


def next_step(run: Deliberation, funds: Funds) -> Step:
    step = _discussion(run, funds)
    if isinstance(step, Ask) and step.phase == "analyze":
        return _reading(run, step.members, funds) or step
    if isinstance(step, Ask) or step.status == "failed":
        return step
    return _doubt(run, step, funds) or _write_up(run, step, funds) or _review(run, step, funds)


def _doubt(run: Deliberation, end: End, funds: Funds) -> Step | None:
    """A position that the drafts don't bear out well enough is left to a person."""
    if not end.position or end.decided_by == "human":
        return None
    doubts: dict[StopReason, bool] = {
        "unsure": run.chances.get(end.position, 0) < (run.panel.sure or 0),
        "far_apart": end.decided_by != "decider" and values.are_far_apart(run.typed_answers),
    }
    if not (why := next((it for it in doubts if doubts[it]), None)):
        return None
    if run.has_person:
        return _decide(run, why, funds)
    return End(status="undecided", position=end.position, stop_reason=why)


def _discussion(run: Deliberation, funds: Funds) -> Step:
    for pick in run.said(PickEntry):
        chosen: DecidedBy = "decider" if run.panel.authority == "decider" else "forced"
        others: dict[str, DecidedBy] = {"person": "human", "moot": "rule"}
        details = pick.model_dump(include={"stop_reason", "reason", "tied"})
        position = run.position_of(pick.position)
        by = others.get(pick.sender, chosen)
        return End(status="decided", position=position, decided_by=by, **details)
    if run.said(GuidanceEntry):
        return _turn(run.at(run.turn + 1), funds)
    return _turn(run, funds) if run.turn else _drafts(run, funds)


def _reading(run: Deliberation, drafters: Sequence[str], funds: Funds) -> Step | None:
    """Whoever can't take the attachments whole reads every part before anyone drafts."""
    members = list(map(run.panel.member, drafters))
    calls: Calls = [("read", it) for it in members for _ in unheard_parts(run, it.name)]
    if not calls:
        return None
    if limit := funds.shortfall([*calls, *(("analyze", it) for it in members)]):
        error = f"Reading all of the attachments would pass {limit} Or ask again with --skim."
        return End(
            status="failed", stop_reason="budget", error=error, resume_at=_at(run, "analyze")
        )
    return Ask(phase="read", turn=0, members=list(dict.fromkeys(it.name for _, it in calls)))


def _drafts(run: Deliberation, funds: Funds) -> Step:
    panel = run.panel
    wave = jury.next_wave(run) if panel.jury else panel.drafters
    calls: Calls = [("analyze", it) for it in wave]
    if not run.said(CallEntry) and (limit := funds.shortfall(calls)):
        error = f"The drafts alone would pass {limit}"
        return End(
            status="failed", stop_reason="budget", error=error, resume_at=_at(run, "analyze")
        )
    if step := (
        _ask(run, "analyze", _affordable(run, calls, funds) if panel.jury else wave)
        or no_quorum(run, "analyze", len(run.every(DraftEntry)), run.quorum)
        or _cannot_decide(run)
    ):
        return step
    if panel.jury:
        return _verdict(run, bool(wave), funds)
    winner, all_agree = (
        run.tally.winner(),
        run.proposals == run.history[0] and len(run.holders) == 1,
    )
    may_end = not panel.advisors and (panel.limits.early_exit or len(panel.drafters) == 1)
    may_end = may_end and not blocking_findings(run.entries)  # Its holder must hear the others.
    is_agreed = all_agree and (panel.authority == "tally" or run.is_unanimous)
    # No ballot could change which typed answer wins.
    if winner and may_end and (is_agreed or run.answer_type):
        return _won(run, winner, funds)
    if _affords_turn(run, funds):
        return _turn(run.at(1), funds)
    return _won(run, winner, funds) if winner else _decide(run, "budget", funds)


def _affordable(run: Deliberation, wave: Calls, funds: Funds) -> list[Member]:
    """As much of a jury's wave as the budget allows, unless it has moved on without it."""
    if any(it.phase not in ("read", "research", "analyze") for it in run.said(CallEntry)):
        return []
    later = reserved(run, "analyze") if run.seats else []
    return [it for n, (_, it) in enumerate(wave, 1) if not funds.shortfall(wave[:n] + later)]


def _verdict(run: Deliberation, is_cut_short: bool, funds: Funds) -> Step:
    """What follows a jury's last wave."""
    if (run.panel.debate and jury.is_split(run)) or blocking_findings(run.entries):
        if _affords_turn(run, funds):
            return _turn(run.at(1), funds)
        is_cut_short = True
    if winner := run.tally.winner():
        return _won(run, winner, funds, "budget" if is_cut_short else "agreement")
    return _decide(run, "budget" if is_cut_short else "decision_required", funds)


def _turn(run: Deliberation, funds: Funds) -> Step:
    critics = _critics(run.before("critique"))
    if step := _ask(run, "critique", critics) or _unreachable(run, "critique"):
        return step
    heard = run.before("synthesize")
    winner = heard.tally.winner()
    if winner and not (_must_revise(run) or run.said(CallEntry, "synthesize")):
        return _won(run, winner, funds)
    contenders = [winner] if winner else heard.tally.contenders(run.seed)
    writers = [writer for it in contenders for writer in heard.writer_for(it)]
    if not _affords(run, "synthesize", writers, funds):
        return _won(run, winner, funds) if winner else _decide(run, "budget", funds)
    if step := (
        _ask(run, "synthesize", writers) or _unreachable(run, "synthesize") or _cannot_decide(run)
    ):
        return step
    revised = run.before("vote")
    voters = revised.present(run.seats) if len(revised.finalists) > 1 else []
    if _affords(run, "vote", voters, funds) and (step := _ask(run, "vote", voters)):
        return step
    if winner := run.tally.winner():
        return _won(run, winner, funds)
    if failure := _unreachable(run, "vote"):
        return failure
    stop = _stop_reason(run, funds)
    return _decide(run, stop, funds) if stop else _turn(run.at(run.turn + 1), funds)


def _stop_reason(run: Deliberation, funds: Funds) -> StopReason | None:
    limits = run.panel.limits
    if not _affords_turn(run, funds):
        return "budget"
    if run.is_looping:
        return "loop"
    if (run.panel.decider or run.has_person) and run.turn >= limits.decision_required_after:
        return "decision_required"
    return "max_turns" if run.turn >= limits.max_turns else None


def _critics(run: Deliberation) -> list[Member]:
    panel = run.panel
    is_split = len(run.holders) > 1 or len(run.proposals) < len(run.history[-1])
    seats_argue = len(panel.drafters) > 1 and (
        is_split
        or not (panel.limits.early_exit and run.tally.winner())
        or blocking_findings(run.entries)
    )
    # Advisors have had their say on an answer that only the reviewer still wants changed.
    advisors = [] if _was_returned(run) else panel.advisors
    return run.present([*(run.seats if seats_argue else ()), *advisors])


def _was_returned(run: Deliberation) -> bool:
    return any(it.turn == run.turn - 1 for it in run.every(RatingEntry))


def _must_revise(run: Deliberation) -> bool:
    """Whether even a clear winner is revised, and may move."""
    return len(run.panel.drafters) == 1 or _was_returned(run)


def _won(run: Deliberation, position: str, funds: Funds, why: StopReason = "agreement") -> Step:
    if run.panel.authority == "decider" and not run.is_unanimous:
        return _decide(run, "decision_required", funds)
    among_several: DecidedBy = "consensus" if run.is_unanimous else "vote"
    by: DecidedBy = among_several if len(run.panel.drafters) > 1 else "single"
    position = run.position_of(position) or position
    return End(status="decided", position=position, decided_by=by, stop_reason=why)


def _decide(run: Deliberation, why: StopReason, funds: Funds) -> Ask:
    """With no member to ask, a person decides, or else the tally's leader is taken."""
    deciders = [] if run.has_person else run.present([run.panel.decider])
    calls: Calls = [("decide", it) for it in deciders]
    can_pay = not funds.shortfall([*calls, *reserved(run, "decide")], is_closing=True)
    members = [it.name for it in deciders if can_pay]
    return Ask(phase="decide", turn=run.turn, members=members, stop_reason=why)


def _cannot_decide(run: Deliberation) -> End | None:
    declined = len(run.history[-1]) - len(run.proposals)
    if 2 * declined <= len(run.seats) and run.proposals:
        return None
    return End(status="undecided", stop_reason="cannot_decide")


def _write_up(run: Deliberation, end: End, funds: Funds) -> Ask | None:
    is_wanted = not run.panel.brief and len(run.panel.drafters) > 1
    if not (end.position and is_wanted) or run.write_up_of(end.position):
        return None
    if run.said(CallEntry, "write_up") or run.said(CallEntry, "review"):
        return None  # It failed or was passed over, so the winning draft is the answer.
    writers = run.writer_for(end.position)
    can_pay = _affords(run, "write_up", writers, funds)
    return _ask(run, "write_up", writers, end.position) if can_pay else None


def _review(run: Deliberation, end: End, funds: Funds) -> Step:
    panel = run.panel
    # "I would need to know where you are", from a lone member, is still an answer to rate.
    if not (panel.reviewer and (end.position or len(panel.drafters) == 1)):
        return end
    if step := _ask(run, "review", [panel.reviewer], end.position) or no_quorum(
        run, "review", len(run.said(RatingEntry)), 1
    ):
        return step
    review = Review(**dict(run.said(RatingEntry)[0]))
    if not end.position or review.rating >= PASSING_RATING:
        by = "review" if end.decided_by == "single" else end.decided_by
        return end.model_copy(update={"review": review, "decided_by": by})
    # Holding a position while improving the answer is the point here, so compare answers.
    answer = fold(run.case_for(end.position).main_response)
    seen = sum(any(fold(it.main_response) == answer for it in t.values()) for t in run.history)
    stops: dict[StopReason, bool] = {
        "budget": not _affords_turn(run, funds),
        "loop": seen >= panel.limits.loop_threshold,
        "max_turns": run.turn >= panel.limits.max_turns,
    }
    if stop := next((it for it in stops if stops[it]), None):
        return End(status="undecided", position=end.position, stop_reason=stop, review=review)
    return next_step(run.at(run.turn + 1), funds)


def _ask(
    run: Deliberation, phase: PhaseName, members: Sequence[Member], position: str | None = None
) -> Ask | None:
    unheard = run.unheard(phase, members)
    return Ask(phase=phase, turn=run.turn, members=unheard, position=position) if unheard else None


def _unreachable(run: Deliberation, phase: str) -> End | None:
    """Past the drafts, an unusable reply is only an abstention."""
    lost = {it.sender for it in run.said(AbsenceEntry, phase) if not (it.answered or it.retried)}
    there = sum(it.name not in lost for it in run.before(phase).present(run.seats))
    return no_quorum(run, phase, there, run.quorum) if lost else None


def no_quorum(run: Deliberation, phase: str, count: int, needed: int) -> End | None:
    if count >= needed:
        return None
    by_reason: dict[str, list[str]] = {}
    latest = {it.sender: it.absent for it in run.every(AbsenceEntry) if not (it.retried or it.part)}
    for member, why in latest.items():
        by_reason.setdefault(why, []).append(member)
    reasons = " ".join(f"{', '.join(names)}: {why}" for why, names in by_reason.items())
    error = f"No quorum ({count} present, {needed} needed). {reasons}".strip()
    return End(status="failed", stop_reason="no_quorum", error=error, resume_at=_at(run, phase))


def _at(run: Deliberation, phase: str) -> dict[str, Any]:
    return {"phase": phase, "turn": run.turn}


def _affords(run: Deliberation, phase: PhaseName, members: Sequence[Member], funds: Funds) -> bool:
    """A phase that has begun is finished, whatever has been spent since."""
    calls: Calls = [(phase, it) for it in members]
    return bool(run.said(CallEntry, phase)) or not funds.shortfall(calls + reserved(run, phase))


def _affords_turn(run: Deliberation, funds: Funds) -> bool:
    """A turn is worth starting for its ballots, or for the revision that it must have."""
    run = run.at(run.turn + 1)
    calls: Calls = [("critique", it) for it in _critics(run)]
    if _must_revise(run):
        calls.append(("synthesize", run.panel.drafters[0]))
    return not funds.shortfall(calls + reserved(run, "critique"))


def may_go_on(run: Deliberation, funds: Funds) -> bool:
    """Whether a person may ask for another turn."""
    return run.turn < run.panel.limits.max_turns and _affords_turn(run, funds)
