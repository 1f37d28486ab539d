"""The reviewer's part of the critique node: rates the answer that would be shown."""

from moot.guards import budget
from moot.minutes import Minutes
from moot.nodes.consult import consult
from moot.nodes.errand import Errand
from moot.nodes.quorum import too_few_replied
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form, Rating
from moot.result import StopReason
from moot.state import Ending, Update
from moot.voting import fold

PASSING_RATING = 4


async def review(minutes: Minutes, ending: Ending) -> Update:
    panel, position = minutes.panel, ending.get("position", "")
    text = minutes.write_up(position)["main_response"] if position else ending["answer"]
    author = minutes.holders[position][0] if position else panel.drafters[0].name
    answer = Quote("the answer", text)
    errands = [
        Errand(Assignment(reviewer, "review", Form(Rating), own=[answer]), author)
        for reviewer in minutes.present([panel.reviewer])
    ]
    messages = await consult(minutes, errands, minutes.turn)
    minutes = minutes.after(messages)
    if failure := too_few_replied(minutes, "review", minutes.turn, 1):
        return {"transcript": messages, "ending": failure}
    verdict = {key: messages[-1]["payload"][key] for key in ("rating", "explanation")}
    ending = {**ending, "review": verdict}
    if not position:
        return {"transcript": messages, "ending": ending}
    if verdict["rating"] >= PASSING_RATING:
        if len(panel.drafters) == 1:
            ending["decided_by"] = "review"
    elif stop := _last_chance(minutes, text):
        ending = {
            "status": "undecided",
            "position": position,
            "stop_reason": stop,
            "review": verdict,
        }
    else:
        return {"transcript": messages, "ending": None, "turn": minutes.turn + 1}
    return {"transcript": messages, "ending": ending}


def _last_chance(minutes: Minutes, answer: str) -> StopReason | None:
    """Why a rejected answer can't be sent back, if it can't."""
    limits = minutes.panel.limits
    # Holding a position while improving the write-up is the point here, so compare write-ups.
    seen = sum(
        any(fold(it["main_response"]) == fold(answer) for it in proposals.values())
        for proposals in minutes.history
    )
    if not budget.affords_revisions(minutes):
        return "budget"
    if seen >= limits.loop_threshold:
        return "loop"
    return "max_turns" if minutes.turn >= limits.max_turns else None
