"""Errors over HTTP: one readable line, with no traceback or secret."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from moot.errors import InputError, MootError, RunConflictError, RunNotFoundError, StoreError
from moot.server.gateway import BusyError
from moot.text import one_line, printable

RETRY_SECONDS = 5
_STATUSES = {RunNotFoundError: 404, RunConflictError: 409, InputError: 422, BusyError: 429}
_MEANINGS = {
    400: "The request can't be read.",
    401: "No valid key.",
    403: "The Host or Origin is not allowed.",
    404: "No such run, for this key.",
    409: "The run's state does not allow this.",
    413: "The body is past the limit.",
    422: "The input is not valid.",
    429: "Too many unfinished runs. See `Retry-After`.",
    502: "The run failed.",
    503: "The store is out of reach, or the server is stopping.",
}
_OPENAI_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}

log = logging.getLogger("moot")


class Problem(BaseModel):
    detail: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def problem(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    retry = {"Retry-After": str(RETRY_SECONDS)} if status in (429, 503) else {}
    body: dict[str, Any] = {"detail": printable(one_line(detail, 1000))}
    if path.startswith("/v1/"):
        # OpenAI has no 422, and its SDK would send the request again after a 409.
        status = 400 if status in (409, 422) else status
        body = openai_error(status, detail)
    return JSONResponse(body, status, {**retry, **(headers or {})})


def openai_error(status: int, detail: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    message = printable(one_line(detail, 1000))
    return {
        "error": {
            "message": message,
            "type": kind,
            "param": None,
            "code": _OPENAI_CODES.get(status),
        }
    }


def public_message(error: MootError) -> str:
    """What a caller may be told. Input errors repeat only what the caller sent."""
    if isinstance(error, InputError | BusyError):
        return str(error)
    log.error("%s", error)  # It may name the server's files or its database.
    what = "reach its store of runs" if isinstance(error, StoreError) else "do this now"
    return f"The server can't {what}. Its log says why."


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(MootError)
    async def _explained(request: Request, error: MootError) -> JSONResponse:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        return problem(request.scope["path"], status, public_message(error))

    @app.exception_handler(HTTPException)
    async def _refused(request: Request, error: HTTPException) -> JSONResponse:
        # Starlette would name only the first route's methods.
        template = getattr(request.scope.get("route"), "path", None)
        if error.status_code == 405 and (methods := app.openapi()["paths"].get(template)):
            allowed = ", ".join(methods).upper()
            return problem(
                request.scope["path"], 405, f"This address takes {allowed}.", {"Allow": allowed}
            )
        return problem(request.scope["path"], error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(request.scope["path"], 422, _first_fault(error.errors()[0]))

    @app.exception_handler(Exception)
    async def _unexpected(request: Request, error: Exception) -> JSONResponse:
        return problem(request.scope["path"], 500, "The server failed. Its log says why.")


def _first_fault(fault: Mapping[str, Any]) -> str:
    steps = (f"#{step + 1}" if isinstance(step, int) else step for step in fault["loc"][1:])
    place = one_line(" ".join(steps), 80)
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if not place:
        return "Send a JSON object, with `Content-Type: application/json`."
    if fault["type"] == "missing":
        return f"`{place}` is required."
    if fault["type"] == "extra_forbidden":
        return f"`{place}` is not a field of this request. /openapi.json lists them."
    return f"`{place}`: {fault['msg']}."
