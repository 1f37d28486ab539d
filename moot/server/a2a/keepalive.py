"""Keeps a slow answer's connection busy, as the official client gives up after 5 s of silence."""

import asyncio
from collections.abc import Awaitable

from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.utils.errors import InternalError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

KEEP_ALIVE_SECONDS = 2
_STREAMING_METHODS = (
    "SendStreamingMessage",
    "SubscribeToTask",
    "message/stream",
    "tasks/resubscribe",
)


async def in_time(request: Request, answering: Awaitable[Response]) -> Response:
    """The SDK's response, or if that is slow to begin, one that pads until it does."""
    answer = asyncio.ensure_future(answering)
    await asyncio.wait([answer], timeout=KEEP_ALIVE_SECONDS)
    if answer.done():
        return _pinging(answer.result())
    return _Padded(answer, (await request.json())["method"] in _STREAMING_METHODS)


def _pinging(response: Response) -> Response:
    if hasattr(response, "ping_interval"):  # The SDK's event stream.
        response.ping_interval = KEEP_ALIVE_SECONDS
    return response


class _Padded(Response):
    """An event stream may begin with comments, and JSON with white space."""

    def __init__(self, answer: asyncio.Future[Response], is_stream: bool) -> None:
        kind = "text/event-stream" if is_stream else "application/json"
        super().__init__(headers={"X-Accel-Buffering": "no"}, media_type=kind)
        del self.headers["content-length"]
        self._answer, self._is_stream = answer, is_stream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_body(message: Message) -> None:
            if message["type"] != "http.response.start":
                await send(message)

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        padding = b":\n\n" if self._is_stream else b" "
        while not self._answer.done():
            await send({"type": "http.response.body", "body": padding, "more_body": True})
            await asyncio.wait([self._answer], timeout=KEEP_ALIVE_SECONDS)
        try:
            response = _pinging(self._answer.result())
        except HTTPException as refusal:  # It is too late for its status.
            response = JSONResponse(build_error_response(None, InternalError(refusal.detail)))
        if self._is_stream and isinstance(response, JSONResponse):
            response = Response(b"data: %b\n\n" % bytes(response.body))
        await response(scope, receive, send_body)
