"""The validated-answer API: one query in, one rated answer out. Clients rely on its wording."""

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, Field

from moot.guards.request import MAX_QUESTION_CHARACTERS, checked_text
from moot.server.following import unless_closing
from moot.server.problems import documented
from moot.server.question import Question
from moot.server.routes import KEYED, IdempotencyKey, Owner, TheGateway

PANEL = "validated"
REFUSAL = (
    "I apologize, but your query contains content that cannot be processed as it may violate "
    "our safety guidelines."
)

router = APIRouter(dependencies=KEYED)


class Query(BaseModel):
    query: str = Field(json_schema_extra={"minLength": 1, "maxLength": MAX_QUESTION_CHARACTERS})


class Answer(BaseModel):
    response: str


@router.post("/api/query", responses=documented(400, 401, 403, 409, 413, 422, 429, 502, 503))
async def query(
    body: Query,
    gateway: TheGateway,
    owner: Owner,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Answer:
    """Answer a query, and add a reviewer's rating of the answer."""
    question = Question(question=checked_text(body.query, "query"), panel=PANEL)
    run_id = await gateway.start(question, owner, idempotency_key)
    if idempotency_key and (await gateway.runs.get(run_id)).status == "failed":
        await gateway.resume(run_id, owner)  # A retry after a 502 buys only what is missing.
    if not (result := await unless_closing(gateway, gateway.runs.outcome(run_id))):
        raise HTTPException(503, f"The server is stopping. It will go on with /runs/{run_id}.")
    response.headers["Location"] = f"/runs/{run_id}"
    if result.blocked:
        return Answer(response=REFUSAL)
    if not result.review:
        raise HTTPException(502, f"The run `{run_id}` has no rated answer. {result.as_text()}")
    return Answer(
        response=f"{result.answer}\n\n---\nResponse Evaluation: Rating: {result.review.rating}/5"
        f"\n\nExplanation: {result.review.explanation}"
    )
