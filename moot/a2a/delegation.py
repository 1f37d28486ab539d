"""A whole panel in one seat: each phase is a question for it, and its result is the reply."""

from typing import Any, TypeVar

from moot.a2a.wire import RemoteTask
from moot.errors import CallError
from moot.guards import roles
from moot.guards.request import Request
from moot.panel import Member, Roster
from moot.protocol.transcript import ProposalEntry, read
from moot.result import Result

R = TypeVar("R", bound=Roster)

_RATINGS = {
    "1: wrong": 1,
    "2: mostly wrong": 2,
    "3: something important is wrong or missing": 3,
    "4: correct": 4,
    "5: complete and correct": 5,
}
_MET, _MISSED = "It meets the requirement", "It does not meet the requirement"
_BEST = "Which of the proposals best answers this question?"
# Plain questions, since the far panel's guard screens them like any other.
_QUESTIONS = {
    "critique": "Which proposal best answers this question, and what are the flaws of each?",
    "review": "How complete and how valid is the answer that was given to this question?",
    "vote": _BEST,
    "decide": _BEST,
    "gate": "Does the deliverable for this task meet the requirement?",
}
_OPEN_QUESTIONS = {
    "read": "The attachment is one part of a long text. What in it bears on this question?",
    "write_up": "What is the best case for the panel's conclusion on this?",
}


def as_request(remote_task: RemoteTask) -> Request:
    """On the far side: the run that answers this assignment."""
    # In the question, the notes' labels are also ones that the far panel won't use for its own.
    asked = "\n\n".join([remote_task.question, *remote_task.notes])
    quotes = [f"{it.title}:\n{it.text}" for it in (*remote_task.shared, *remote_task.own)]
    quotes += [f"{it.text}\n{it.surroundings}" for it in remote_task.passages]
    # They reach the members through `seated_for`, and are here so that the guard sees them.
    if actions := [*remote_task.actions, *remote_task.forbidden_actions]:
        quotes.append(f"kinds of action that the role names: {', '.join(actions)}")
    background = "\n\n".join(filter(None, [remote_task.background, *quotes]))
    if remote_task.phase in _OPEN_QUESTIONS:
        question = f"{_OPEN_QUESTIONS[remote_task.phase]}\n\n{asked}"
        return remote_task.request(
            question=question, options=[], require=None, background=background
        )
    if remote_task.phase not in _QUESTIONS:
        return remote_task.request(question=asked, background=background)
    proposals = [f"Proposal {label}" for label in remote_task.labels]
    options = {"review": list(_RATINGS), "gate": [_MET, _MISSED]}
    return remote_task.request(
        question=f"{_QUESTIONS[remote_task.phase]}\n\n{asked}",
        options=options.get(remote_task.phase, proposals if len(proposals) > 1 else []),
        require=None,
        background=background,
    )


def seated_for(remote_task: RemoteTask, roster: R) -> R:
    """On the far side: the panel, held to the length and the role of the seat that it fills."""
    if not remote_task.asks_for_answer:
        return roster

    def bound(member: Member) -> Member:
        # A caller may narrow a member's role, and never widen it.
        allowed = [it for it in remote_task.actions if roles.may(member, it)]
        changes = {
            "allowed_actions": tuple(allowed) or member.allowed_actions,
            "forbidden_actions": (*member.forbidden_actions, *remote_task.forbidden_actions),
        }
        # A write-up speaks for the caller's whole panel, so no seat's role binds it.
        is_free = member.reviewer or member.advisor or remote_task.phase == "write_up"
        return member if is_free else member.model_copy(update=changes)

    words = remote_task.answer_words or roster.limits.answer_words
    limits = roster.limits.model_copy(update={"answer_words": words})
    return roster.model_copy(
        update={"members": tuple(map(bound, roster.members)), "limits": limits}
    )


def as_reply(remote_task: RemoteTask, result: Result) -> dict[str, Any]:
    """On the near side: the fields that the far panel's result fills."""
    if remote_task.phase not in _QUESTIONS:
        return _proposal(result)
    if result.status != "decided":
        raise CallError(f"The remote panel reached no decision. {' '.join(result.missing)}".strip())
    position, answer = result.position or "", result.answer
    match remote_task.phase:
        case "review":
            return {"explanation": answer, "rating": _RATINGS.get(position)}
        case "gate":
            return {"reasons": [answer], "approved": {_MET: True, _MISSED: False}.get(position)}
    # Proposals that nobody on the far panel held stay unranked.
    held = dict.fromkeys([position, *(standing.position for standing in result.tally)])
    ranking = [it.removeprefix("Proposal ") for it in held]
    if len(remote_task.labels) == 1:
        ranking = remote_task.labels
    said = dict.fromkeys(("critique", "reasoning", "reason"), answer)
    return said | {"ranking": ranking, "choice": ranking[0]}


def _findings(result: Result) -> list[dict[str, Any]]:
    """One for each quote of each point. The near side checks the quotes again."""
    quotes = {it.id: {"quote": it.text, "source": it.source} for it in result.evidence}
    blocking = result.requirement.blocking if result.requirement else []
    return [
        {"text": point.text, "blocking": points is blocking} | quotes.get(id, {})
        for points in (blocking, result.points)
        for point in points
        for id in point.quotes or [""]
    ]


def _proposal(result: Result) -> dict[str, Any]:
    proposals = (it for it in read(result.transcript) if isinstance(it, ProposalEntry))
    actions = {it.position: it.action for it in proposals if it.action}
    return {
        "action": actions.get(result.position or "") or next(iter(actions.values()), None),
        "main_response": result.answer or result.as_text(),
        "position": result.position or "",
        "key_insights": [it.text for it in result.points] or result.insights,
        "summary": result.answer or "",
        "findings": _findings(result),
        "questions_for_others": result.open_questions or result.missing,
        "next_steps": result.next_steps,
        "next_action": next(iter(result.next_steps), ""),
        "would_change_if": result.would_change_if or "",
        "confidence": result.confidence or 0,
        "cannot_decide": result.status != "decided",
    }
