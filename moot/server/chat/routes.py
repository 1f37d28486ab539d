"""`/v1/models` and `/v1/chat/completions`."""

import json
import secrets
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, format_sse_event

from moot.errors import CallError, InputError, MootError
from moot.result import Result, Usage
from moot.runs import Plan
from moot.server.chat.body import ChatRequest
from moot.server.chat.reply import Completion, Narrator, finish_reason
from moot.server.chat.side import is_side_request, side_reply
from moot.server.chat.starting import ChatTurn
from moot.server.following import unless_closing
from moot.server.gateway import Gateway
from moot.server.problems import openai_error, public_message
from moot.server.routes import KEYED, IdempotencyKey, Owner, TheGateway
from moot.server.streams import kept_alive

_DONE = format_sse_event(data_str="[DONE]")
_STOPPING = "The server is stopping. Send the request again, and the same run will answer it."
# Each call has been tried again already, so the SDK's own retries would only repeat the failure.
_NO_RETRY = {"x-should-retry": "false"}

router = APIRouter(prefix="/v1", dependencies=KEYED)


@router.get("/models")
async def list_models(gateway: TheGateway) -> dict[str, Any]:
    """The served panels and workflows as OpenAI's models, the default first."""
    names = dict.fromkeys([gateway.default, *gateway.plans])
    return {"object": "list", "data": [await get_model(it, gateway) for it in names]}


@router.get("/models/{name}")
async def get_model(name: str, gateway: TheGateway) -> dict[str, Any]:
    try:
        about = gateway.plan(name).description
    except InputError as error:
        raise HTTPException(404, str(error)) from None
    return {"id": name, "object": "model", "created": 0, "owned_by": "moot", "description": about}


@router.post("/chat/completions")
async def complete_chat(
    body: ChatRequest,
    gateway: TheGateway,
    owner: Owner,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Put the last user message to a panel. Replies and errors have OpenAI's shapes."""
    await get_model(body.model, gateway)
    question = body.question()
    plan = gateway.plan_for(question)
    if is_side_request(body):
        return await _side_response(gateway, plan, body)
    turn = ChatTurn(gateway, owner, body, question, plan, idempotency_key)
    run_id, after = await turn.run(request.headers.get("x-stainless-retry-count", "0") != "0")
    if body.stream:
        stopping = _frame(openai_error(503, _STOPPING))
        return kept_alive(gateway, run_id, _chunks(turn, run_id, after), stopping)

    narrator, reasoning = Narrator(bool(body.answer_type)), []

    def note(event: Any) -> None:
        if event["type"] != "text":
            reasoning.append(narrator.delta(event).get("reasoning_content", ""))

    if not (result := await unless_closing(gateway, gateway.runs.outcome(run_id, note, after))):
        raise HTTPException(503, _STOPPING)
    if failure := _failure(result):
        raise HTTPException(502, failure, _NO_RETRY)
    if not await request.is_disconnected():
        await turn.delivered(run_id)
    message = narrator.rest(result) | {"reasoning_content": "".join(reasoning).strip()}
    whole = Completion(run_id, body.model).whole(message, finish_reason(result), result.usage)
    return JSONResponse(whole | _about(result), headers={"Location": f"/runs/{run_id}"})


async def _chunks(turn: ChatTurn, run_id: str, after: int) -> AsyncGenerator[bytes]:
    completion, narrator = (
        Completion(run_id, turn.body.model),
        Narrator(bool(turn.body.answer_type)),
    )
    yield _frame(completion.chunk({"role": "assistant", "content": ""}))
    try:
        async for stored in turn.gateway.runs.events(run_id, after):
            if stored.type != "result":
                if delta := narrator.delta(stored.data):
                    yield _frame(completion.chunk(delta))
            elif failure := _failure(result := Result(**stored.data["result"])):
                yield _frame(openai_error(502, failure))
            else:
                await turn.delivered(run_id)
                yield _frame(completion.chunk(narrator.rest(result)))
                last = completion.chunk({}, finish_reason(result)) | _about(result)
                yield _ending(turn.body, completion, last, result.usage)
    except MootError as error:
        yield _frame(openai_error(503, public_message(error)))


async def _side_response(gateway: Gateway, plan: Plan, body: ChatRequest) -> Response:
    try:
        async with gateway.place():
            text, usage = await side_reply(plan, body)
    except CallError as error:
        raise HTTPException(502, str(error), _NO_RETRY) from None
    completion = Completion(secrets.token_hex(6), body.model)
    if not body.stream:
        return JSONResponse(completion.whole({"content": text}, "stop", usage))
    first = _frame(completion.chunk({"role": "assistant", "content": text}))
    ending = _ending(body, completion, completion.chunk({}, "stop"), usage)
    return EventSourceResponse(iter([first + ending]))


def _ending(body: ChatRequest, completion: Completion, last: Any, usage: Usage) -> bytes:
    wants_usage = (body.stream_options or {}).get("include_usage")
    return _frame(last) + (_frame(completion.usage_chunk(usage)) if wants_usage else b"") + _DONE


def _failure(result: Result) -> str | None:
    if result.status not in ("failed", "cancelled"):
        return None
    return f"The run `{result.run_id}` has no answer. {result.as_text()}"


def _about(result: Result) -> dict[str, Any]:
    return {"moot": result.model_dump(mode="json", exclude={"transcript"})}


def _frame(data: dict[str, Any]) -> bytes:
    return format_sse_event(data_str=json.dumps(data))
