"""The routes that only the web page calls. They change with it, so OpenAPI leaves them out."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi.sse import EventSourceResponse
from pydantic import Field

from moot.documents import MAX_ATTACHMENTS, Attachment
from moot.documents.picked import left_out_of
from moot.documents.reading import read_folder
from moot.guards.request import Request
from moot.protocol.phases import TITLES
from moot.protocol.transcript import from_wire
from moot.record import reasons
from moot.result import Result
from moot.runs import Plan, RunSummary, StoredEvent
from moot.runs.followups import follow_ups
from moot.runs.packing import encode
from moot.server.question import Question, Untrusted, Upload, attachments_of, in_reader
from moot.server.routes import KEYED, Owner, TheGateway
from moot.server.streams import event_stream

FileName = Annotated[str, Field(max_length=1000, pattern=r"^[^/]+(/[^/]+){1,100}$")]

router = APIRouter(prefix="/page", dependencies=KEYED, include_in_schema=False)


class FolderListing(Untrusted):
    names: Annotated[list[FileName], Field(fail_fast=True)]
    gitignores: dict[str, str]


class PickedFolder(Untrusted):
    name: str = Field(max_length=1000)
    files: list[Upload] = Field(max_length=MAX_ATTACHMENTS)
    left_out: dict[str, str]


@router.get("/runs/{run_id}/events")
async def follow(
    run_id: str,
    gateway: TheGateway,
    owner: Owner,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> EventSourceResponse:
    await gateway.runs.store.run(run_id, owner)
    return event_stream(gateway, run_id, last_event_id, _in_current_shape)


def _in_current_shape(event: StoredEvent) -> str:
    """So that the page needs to know only one store format, and no phase."""
    match event.type:
        case "started":
            return encode(event.data | {"titles": TITLES})
        case "message":
            data = event.data
            return encode(data | {"message": from_wire(data["message"]).to_wire()})
        case "result":
            result = Result(**event.data["result"])
            fields = result.model_dump(exclude={"transcript"}) | {"reasons": reasons(result)}
            # Calls made under format 1 have no model or price, even in a run resumed since.
            priced = sum(it.calls for it in result.usage.by_model.values()) >= result.usage.calls
            return encode({"type": "result", "result": fields, "priced": priced})
    return event.json


@router.get("/runs/{run_id}/thread")
async def thread(run_id: str, gateway: TheGateway, owner: Owner) -> dict[str, list[RunSummary]]:
    """The runs that this one follows and those that follow it, oldest first."""
    store, earlier = gateway.runs.store, list[RunSummary]()
    run = await store.run(run_id, owner)
    while run["follows"]:
        run = await store.run(run["follows"], owner)
        earlier.append(RunSummary(**run, run_id=run["id"]))
    return {"earlier": earlier[::-1], "later": await follow_ups(store, run_id, owner)}


@router.get("/runs/{run_id}/request")
async def request_of(run_id: str, gateway: TheGateway, owner: Owner) -> dict[str, Any]:
    """What was asked, to edit and ask again, less what a follow-up will inherit anew."""
    store = gateway.runs.store
    run = await store.run(run_id, owner)
    stored = await store.inputs(run_id)
    request, plan = Request(**stored["request"]), json.loads(stored["plan"])["plan"]
    fields = request.model_dump(include=Question.model_fields.keys() & Request.model_fields.keys())
    if run["follows"] and run["follows"] == request.moot_handover.get("follows"):
        inherited = (await store.inputs(run["follows"]))["request"]["attachments"]
        own = [it for it in request.attachments if it not in inherited]
        fields |= {"follow_up": run["follows"], "history": [], "attachments": own}
    fields |= _settings(plan, gateway.plans.get(run["panel"]) or gateway.plan(None))
    return fields | {"panel": run["panel"], "blocked": (await gateway.runs.get(run_id)).blocked}


def _settings(stored: dict[str, Any], served: Plan) -> dict[str, Any]:
    """Only those that are not the served panel's own, which must not pass to another panel."""
    names, cap = ("brief", "debate", "sure"), stored["limits"].get("max_cost")
    changed = {it: stored.get(it) for it in names if stored.get(it) != getattr(served, it, None)}
    return changed | ({"max_cost": cap} if cap and cap < served.limits.max_cost else {})


@router.post("/read/file")
async def read_file(upload: Upload) -> Attachment:
    """A file is read as it is attached, so that a fault shows at once. Nothing is stored."""
    return (await in_reader(lambda: attachments_of([upload])))[0]


@router.post("/read/listing")
async def read_listing(listing: FolderListing) -> dict[str, str]:
    return await in_reader(lambda: left_out_of(listing.names, listing.gitignores))


@router.post("/read/folder")
async def read_picked_folder(folder: PickedFolder) -> dict[str, Any]:
    attachment, reading = await in_reader(
        lambda: read_folder(
            folder.name, {it.name: it.content() for it in folder.files}, folder.left_out
        )
    )
    return {**attachment, "files": len(reading.attachments), "left_out": reading.left_out}
