"""The checks that every request passes, whatever its protocol: Host, Origin, key and size."""

import asyncio
import ipaddress
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moot import settings
from moot.errors import InputError
from moot.server.keys import Keys
from moot.server.problems import problem

# 20 MB of attachments in base64, and a question and options with every character escaped.
MAX_BODY_BYTES = 30 * 2**20
MAX_PLAIN_BODY_BYTES = 2 * 2**20
# Parsed, a body of tiny values would take thirty times its size.
MAX_JSON_ITEMS = 100_000
# A body may pause for so long, and beyond that must keep up this pace.
STALL_SECONDS = 30
LEAST_BYTES_A_SECOND = 10_000
_JSON_ITEM = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)
_TAKES_ATTACHMENTS = re.compile(
    r"/(runs|estimate)/?|/page/read/\w+|/v1/chat/completions|/(a2a|mcp)(/.*)?"
)
_PUBLIC = re.compile(
    r"/|/status|/healthz|/openapi\.json|/static/.*|(/a2a(/[^/]+)*)?/\.well-known/agent-card\.json"
)
# A platform sends these under a name of its own choosing.
_HEALTH_CHECKS = ("/status", "/healthz")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "object-src 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def allowed_hosts(keys: Keys) -> list[str]:
    """The public names in MOOT_ALLOWED_HOSTS, where `*` stands for any characters."""
    listed = settings.allowed_hosts()
    for name in listed:
        if not re.fullmatch(r"[a-z0-9_.*-]+", name):
            raise InputError(
                f"MOOT_ALLOWED_HOSTS holds `{name}`. List names with no scheme or port, "
                "such as moot.example.com or *.run.app."
            )
        if not (keys or is_loopback(name)):
            raise InputError("MOOT_ALLOWED_HOSTS opens the server to others. Set MOOT_API_KEYS.")
    return listed


class RequestChecks:
    """ASGI middleware. It leaves the caller's identity in `request.state.owner`."""

    def __init__(self, app: ASGIApp, keys: Keys, hosts: Sequence[str] = ()) -> None:
        self._app, self._keys, self._hosts = app, keys, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                # Only the page's own files have an ETag; a run is nothing for a cache to keep.
                headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
            await send(message)

        try:
            headers = Headers(scope=scope)
            if not (self._keys and scope["path"] in _HEALTH_CHECKS):
                self._check_source(headers)
            scope["state"] = {**scope.get("state", {}), "owner": self._owner(scope, headers)}
            receive = await _bounded(scope["path"], headers, receive)
        except HTTPException as refusal:
            response = problem(scope["path"], refusal.status_code, refusal.detail, refusal.headers)
            return await response(scope, receive, send_guarded)
        await self._app(scope, receive, send_guarded)

    def _check_source(self, headers: Headers) -> None:
        """Keep out other sites' pages, which a browser lets call a server on loopback."""
        host = headers.get("host", "").lower()
        found = _HOST.fullmatch(host)
        if not found or not self._answers_to(found[1] or found[2]):
            raise HTTPException(
                403, "The server does not answer to this host name. Add it to MOOT_ALLOWED_HOSTS."
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Requests from another site's pages are refused.")

    def _answers_to(self, name: str) -> bool:
        # Only a name can be rebound to this server, so a bare address needs no listing.
        by_address = self._keys and _address(name)
        listed = any(fnmatchcase(name, pattern) for pattern in self._hosts)
        return bool(is_loopback(name) or by_address or listed)

    def _owner(self, scope: Scope, headers: Headers) -> str | None:
        owner = self._keys.owner(headers.get("authorization"))
        is_public = scope.get("method") in ("GET", "HEAD") and _PUBLIC.fullmatch(scope["path"])
        if owner is None and not is_public:
            raise HTTPException(
                401,
                "This server needs a valid key, sent as `Authorization: Bearer KEY`.",
                {"WWW-Authenticate": "Bearer"},
            )
        return owner


async def _bounded(path: str, headers: Headers, receive: Receive) -> Receive:
    """Refuse a body past the limit: by its stated length, or else as soon as it gets there."""
    limit = MAX_BODY_BYTES if _TAKES_ATTACHMENTS.fullmatch(path) else MAX_PLAIN_BODY_BYTES
    too_large = HTTPException(
        413,
        f"The body is past the limit of {limit >> 20} MB. A question takes up to 100,000 "
        "characters, and attachments 20 MB in all.",
    )
    if (length := int(headers.get("content-length", 0))) > limit:
        raise too_large
    if not length and "transfer-encoding" not in headers:
        return receive
    # Read here, since a protocol's library might report an error from `receive` as its own.
    body, now = bytearray(), asyncio.get_running_loop().time
    began = now()

    async def next_message() -> Message:
        due = min(now(), began + len(body) / LEAST_BYTES_A_SECOND) + STALL_SECONDS
        try:
            async with asyncio.timeout_at(due):
                return await receive()
        except TimeoutError:
            said = "The body stopped arriving, or came too slowly. Send the request again."
            raise HTTPException(408, said, {"Connection": "close"}) from None

    while (message := await next_message())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            raise too_large
        if not message.get("more_body"):
            if len(body) > MAX_JSON_ITEMS and any(
                islice(_JSON_ITEM.finditer(body), MAX_JSON_ITEMS, None)
            ):
                raise HTTPException(
                    413,
                    f"The body is past the limit of {MAX_JSON_ITEMS:,} JSON items. "
                    "Send data as the text of an attachment.",
                )
            message = {"type": "http.request", "body": bytes(body)}
            break
    held = [message]

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay
