"""A follow-up carries the earlier run's conversation, decision and documents with it."""

from moot.errors import InputError, RunConflictError
from moot.guards.request import Request
from moot.result import Result
from moot.runs.store import RunSummary, Store


def following(request: Request, earlier: Request, result: Result) -> Request:
    if request.history:
        raise InputError("A follow-up takes its history from that run. Leave out one of the two.")
    if result.status not in ("decided", "undecided"):
        raise RunConflictError(
            f"The run `{result.run_id}` is {result.status}, so it has no decision to follow up."
        )
    options = "\n- ".join(["\n\nOptions:", *earlier.options]) if earlier.options else ""
    exchange = [
        {"role": "user", "content": earlier.question + options},
        {"role": "assistant", "content": result.as_text()},
    ]
    replaced = {attachment["name"] for attachment in request.attachments}
    kept = [it for it in earlier.attachments if it["name"] not in replaced]
    # What was screened once, or written by the panel, isn't held against the person again.
    screened = earlier.moot_handover.get("screened", 0) + len(exchange)
    handover = {
        "follows": result.run_id,
        "screened": 0 if earlier.trust_input else screened,
        "has_system_text": not request.background
        and earlier.moot_handover.get("has_system_text", False),
        "dropped": earlier.moot_handover.get("dropped", 0),
    }
    carried = {
        "history": [*earlier.history, *exchange],
        "background": request.background or earlier.background,
        "attachments": [*kept, *request.attachments],
        "moot_handover": dict(request.moot_handover) | handover,
    }
    return Request.checked(**dict(request) | carried)


async def follow_ups(store: Store, run_id: str, owner: str | None = None) -> list[RunSummary]:
    """Every run that follows this one, directly or not, oldest first. They all quote it."""
    await store.run(run_id, owner)
    rows = await store.database.query(
        "WITH RECURSIVE later (id) AS (SELECT id FROM runs WHERE follows = ? "
        "UNION SELECT runs.id FROM runs JOIN later ON runs.follows = later.id) "
        "SELECT id AS run_id, runs.* FROM runs WHERE id IN (SELECT id FROM later) "
        "ORDER BY created_at, id",
        (run_id,),
    )
    return [RunSummary(**it) for it in rows if owner in (None, it["owner"])]
