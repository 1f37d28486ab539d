"""The routes for runs and panels."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from moot.events import Event
from moot.panel import Panel, model_name
from moot.record import to_markdown
from moot.result import Estimate, Result, Status
from moot.runs import RunSummary
from moot.runs.followups import follow_ups
from moot.runs.series import fingerprint
from moot.server.destinations import destinations
from moot.server.gateway import Gateway
from moot.server.problems import documented
from moot.server.question import Question, Reply
from moot.server.streams import event_stream
from moot.workflow.definition import Workflow

MOST_LISTED = 1000
_EVENT = {
    "type": "object",
    "properties": {
        "event": {
            "type": "string",
            "enum": [
                *(name for it in get_args(Event) for name in get_args(it.__annotations__["type"])),
                "error",
            ],
        },
        "data": {"type": "string", "contentMediaType": "application/json"},
        "id": {"type": "string"},
    },
}
_STREAM: dict[str, Any] = {
    "description": "The run's events, ending with `result`.",
    "content": {"text/event-stream": {"schema": _EVENT}},
}


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _owner(request: Request) -> str:
    owner: str = request.state.owner
    return owner


TheGateway = Annotated[Gateway, Depends(_gateway)]
Owner = Annotated[str, Depends(_owner)]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="Repeating it starts no second run."),
]

# `RequestChecks` checks the key. This only puts the scheme in the OpenAPI document.
KEYED = [Depends(HTTPBearer(auto_error=False))]
router = APIRouter(dependencies=KEYED, responses=documented(401, 403, 422, 503))


class Accepted(BaseModel):
    run_id: str
    status: Status


class Resumed(Accepted):
    last_event_id: int = Field(description="Send it as `Last-Event-ID` to follow from here.")


class Seat(BaseModel):
    name: str
    role: str
    model: str


class ServedPanel(BaseModel):
    name: str
    kind: str = Field(json_schema_extra={"enum": ["panel", "workflow"]})
    description: str
    default: bool
    jury: bool
    members: list[Seat]
    stages: list[str]
    calibrated: bool
    max_cost: float
    sent_to: list[str] = Field(description="Where a question goes beyond the server's machine.")
    fingerprint: str = Field(description="It changes with anything that could change an answer.")


class MarkdownResponse(PlainTextResponse):
    media_type = "text/markdown"


@router.post(
    "/runs",
    status_code=202,
    response_model=Accepted,
    responses={200: _STREAM, **documented(400, 404, 409, 413, 429)},
)
async def start_run(
    question: Question,
    gateway: TheGateway,
    owner: Owner,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Accepted | Response:
    """Start a run. With `Accept: text/event-stream`, the response is its events."""
    run_id = await gateway.start(question, owner, idempotency_key)
    if "text/event-stream" in request.headers.get("accept", "").lower():
        return event_stream(gateway, run_id)
    response.headers["Location"] = f"/runs/{run_id}"
    return Accepted(run_id=run_id, status=(await gateway.runs.store.run(run_id))["status"])


@router.post("/estimate", responses=documented(400, 404, 409, 413))
async def estimate_run(question: Question, gateway: TheGateway, owner: Owner) -> Estimate:
    """The calls, tokens and cost to expect of `POST /runs` with this body. No model is called."""
    return await gateway.estimate(question, owner)


@router.get("/runs", responses=documented(404))
async def list_runs(
    gateway: TheGateway,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 20,
    before: Annotated[str | None, Query(description="List runs older than this one.")] = None,
    idempotency_key: Annotated[str | None, Query(description="List only the run with it.")] = None,
    before_time: Annotated[
        float | None,
        Query(
            allow_inf_nan=False, description="The `created_at` of `before`, which may be erased."
        ),
    ] = None,
    search: Annotated[
        str, Query(max_length=200, description="Words that a summary must all hold.")
    ] = "",
) -> list[RunSummary]:
    """The caller's runs, newest first."""
    return await gateway.runs.list(
        owner, limit, before, idempotency_key, before_time=before_time, search=search
    )


@router.get("/runs/{run_id}", responses=documented(404))
async def get_run(run_id: str, gateway: TheGateway, owner: Owner) -> Result:
    """The result, or as much of it as there is so far."""
    return await gateway.runs.get(run_id, owner)


@router.get("/runs/{run_id}/follow-ups", responses=documented(404))
async def list_follow_ups(run_id: str, gateway: TheGateway, owner: Owner) -> list[RunSummary]:
    """Every run that follows this one, directly or not, oldest first."""
    return await follow_ups(gateway.runs.store, run_id, owner)


@router.get("/runs/{run_id}/markdown", response_class=Response, responses=documented(404))
async def get_record(run_id: str, gateway: TheGateway, owner: Owner) -> MarkdownResponse:
    """The decision record, in Markdown."""
    return MarkdownResponse(to_markdown(await gateway.runs.get(run_id, owner)))


@router.get(
    "/runs/{run_id}/events", response_class=Response, responses={200: _STREAM, **documented(404)}
)
async def follow_run(
    run_id: str,
    gateway: TheGateway,
    owner: Owner,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> EventSourceResponse:
    """Every event after `Last-Event-ID`, as it comes, until the run ends or pauses."""
    await gateway.runs.store.run(run_id, owner)
    return event_stream(gateway, run_id, last_event_id)


@router.post(
    "/runs/{run_id}/resume", status_code=202, responses=documented(400, 404, 409, 413, 429)
)
async def resume_run(
    run_id: str, gateway: TheGateway, owner: Owner, body: Reply | None = None
) -> Resumed:
    """Answer a pause, or try a failed run again."""
    body = body or Reply()
    last = await gateway.resume(run_id, owner, **dict(body))
    status = (await gateway.runs.store.run(run_id))["status"]
    return Resumed(run_id=run_id, status=status, last_event_id=last)


@router.post("/runs/{run_id}/cancel", responses=documented(404))
async def cancel_run(run_id: str, gateway: TheGateway, owner: Owner) -> Result:
    """Stop a running or paused run for good. A finished one is left as it is."""
    return await gateway.cancel(run_id, owner)


@router.delete("/runs/{run_id}", status_code=204, responses=documented(404))
async def erase_run(
    run_id: str,
    gateway: TheGateway,
    owner: Owner,
    with_follow_ups: Annotated[bool, Query(description="They hold copies of its text.")] = False,
) -> None:
    """Stop the run, and erase it with its documents, events and checkpoints."""
    later = await follow_ups(gateway.runs.store, run_id, owner) if with_follow_ups else []
    for erased in [*(it.run_id for it in reversed(later)), run_id]:
        await gateway.cancel(erased, owner)
        await gateway.runs.delete(erased, owner)


@router.get("/panels")
async def list_panels(gateway: TheGateway) -> list[ServedPanel]:
    """The panels and workflows that a request can name."""
    return [
        ServedPanel(
            name=name,
            kind=plan.kind,
            description=plan.description,
            default=name == gateway.default,
            members=[
                Seat(name=it.name, role=it.role, model=model_name(it.model)) for it in plan.members
            ],
            stages=[it.name for it in plan.in_order()] if isinstance(plan, Workflow) else [],
            fingerprint=fingerprint(plan),
            jury=isinstance(plan, Panel) and plan.jury,
            calibrated=isinstance(plan, Panel) and plan.calibration is not None,
            max_cost=plan.limits.max_cost,
            sent_to=destinations(plan),
        )
        for name, plan in gateway.plans.items()
    ]
