"""A follow-up question carries the earlier decisions and documents with it."""

from moot.errors import RunConflictError
from moot.guards.request import Request
from moot.result import Result


def following(request: Request, earlier: Request, result: Result) -> Request:
    if result.status not in ("decided", "undecided"):
        raise RunConflictError(
            f"The run `{result.run_id}` is {result.status}, so it has no decision to follow up."
        )
    exchange = f"Earlier question: {earlier.question}\nThe panel's answer: {result.as_text()}"
    replaced = {attachment["name"] for attachment in request.attachments}
    kept = [it for it in earlier.attachments if it["name"] not in replaced]
    # What was screened once, or written by the panel, isn't held against the person again.
    history, background = earlier.moot_handover.get("history", ""), earlier.background
    if earlier.trust_input:
        background = f"{background}\n\n{exchange}".strip()
    else:
        history = f"{history}\n\n{exchange}".strip()
    carried = {
        "background": background,
        "attachments": [*kept, *request.attachments],
        "moot_handover": request.moot_handover | {"history": history},
    }
    return Request.checked(**dict(request) | carried)
