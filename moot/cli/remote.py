"""The runs of a server, for commands given `--server`."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Self, TypeVar

import httpx2
from pydantic import TypeAdapter, ValidationError

from moot import settings
from moot.cli.terminal import note
from moot.errors import InputError, MootError, RunConflictError, RunNotFoundError
from moot.guards.request import Request
from moot.panel import Overrides
from moot.result import Estimate, Record, Result
from moot.runs import OnEvent, RunSummary
from moot.runs.service import RUN_ID
from moot.server.keys import checked_key
from moot.text import one_line, redact, storable

T = TypeVar("T")

PATIENCE_SECONDS = 60
PAUSE_SECONDS = 0.5
QUEUED_SECONDS = 3
PAGE = 1000
# A stream carries a keep-alive every 10 s, so this much silence is a dead connection.
STREAM_TIMEOUT = httpx2.Timeout(35, connect=10)
TIMEOUT = httpx2.Timeout(120, connect=10)
_ERRORS = {404: RunNotFoundError, 409: RunConflictError, 413: InputError, 422: InputError}


class OutageError(MootError):
    """The server is out of reach or overloaded, and may be back soon."""

    def __init__(self, message: str, wait: float = PAUSE_SECONDS) -> None:
        super().__init__(message)
        self.wait = wait


class _Accepted(Record):
    run_id: str
    last_event_id: int = 0


class _Served(Record):
    name: str
    kind: str
    default: bool = False
    jury: bool = False
    fingerprint: str = ""


class _Patience:
    """Waits through one outage, for so long."""

    def __init__(self) -> None:
        self.deadline: float | None = None

    async def wait(self, outage: OutageError) -> None:
        if self.deadline is None:
            self.deadline = time.monotonic() + PATIENCE_SECONDS
            note(f"{outage} Trying again for up to {PATIENCE_SECONDS} s.")
        if time.monotonic() + outage.wait > self.deadline:
            raise outage
        await asyncio.sleep(outage.wait)


class RemoteRuns:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http, self._url = http, str(http.base_url).rstrip("/")

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        address, key = _address(url), settings.api_key()
        headers = {"Authorization": f"Bearer {checked_key(key, 'MOOT_API_KEY')}"} if key else {}
        # A proxy named in the environment has another loopback, and would see the key.
        is_here = address.host in ("localhost", "127.0.0.1", "::1")
        async with httpx2.AsyncClient(
            base_url=address, headers=headers, timeout=TIMEOUT, trust_env=not is_here
        ) as http:
            yield cls(http)

    async def start_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        run_id: str | None = None,
        follow_up: str | None = None,
    ) -> str:
        _body(name, request, overrides)  # Wrong usage is named even if the server is down.
        await self.served(kind, name)
        ids = {"run_id": run_id, "follow_up": follow_up}
        return await self.start(name, request, overrides, secrets.token_hex(16), **ids)

    async def estimate_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        follow_up: str | None = None,
    ) -> Estimate:
        await self.served(kind, name)
        return await self.estimate(name, request, overrides, follow_up=follow_up)

    async def served(self, kind: str, name: str | None) -> _Served:
        served = [it for it in await self._call(list[_Served], "GET", "/panels") if it.kind == kind]
        for it in served:
            if it.name == name or (name is None and it.default):
                return it
        raise InputError(
            f"The server has no {kind} `{name}`. Choose from: "
            f"{', '.join(it.name for it in served)}. "
            f"To use a file, start the server with `moot serve --{kind} FILE`."
        )

    async def start(
        self, name: str | None, request: Request, overrides: Overrides, key: str, **ids: str | None
    ) -> str:
        """Under one idempotency `key`, sending it again can't start a second run."""
        sent = {"json": _body(name, request, overrides, **ids), "headers": {"Idempotency-Key": key}}
        return (await self._patiently(_Accepted, "POST", "/runs", **sent)).run_id

    async def estimate(
        self, name: str | None, request: Request, overrides: Overrides, **ids: str | None
    ) -> Estimate:
        body = _body(name, request, overrides, **ids)
        return await self._patiently(Estimate, "POST", "/estimate", json=body)

    async def find(self, key: str) -> Result | None:
        """The run that was started under this idempotency key."""
        query = {"idempotency_key": key}
        for run in await self._patiently(list[RunSummary], "GET", "/runs", params=query):
            return await self._patiently(Result, "GET", _path(run.run_id))
        return None

    async def resume(
        self,
        run_id: str,
        *,
        reply: str | None = None,
        pause_id: str | None = None,
        overrides: Overrides | None = None,
        plan: str | None = None,
    ) -> int:
        if plan is not None:
            raise InputError("A server reads no file of yours. Run this on its machine instead.")
        body = _request_fields(overrides or Overrides())
        body |= {"reply": reply and storable(reply), "pause_id": pause_id and storable(pause_id)}
        accepted = await self._call(_Accepted, "POST", f"{_path(run_id)}/resume", json=body)
        return accepted.last_event_id

    async def outcome(self, run_id: str, on_event: OnEvent | None = None, after: int = 0) -> Result:
        said = f"Run {run_id} is waiting for the server, or one of its workers, to take it up."
        untaken = asyncio.get_running_loop().call_later(QUEUED_SECONDS, note, said)
        if after:
            untaken.cancel()  # A resumed run may be silent for as long as a reply takes.

        def seen(event: Any) -> None:
            if event["type"] != "started":
                untaken.cancel()
            if on_event:
                on_event(event)

        try:
            return await self._follow(run_id, seen, after)
        finally:
            untaken.cancel()

    async def _follow(self, run_id: str, on_event: OnEvent, after: int) -> Result:
        """Follow the run to its end or pause, reconnecting from the last event seen."""
        patience = _Patience()
        while True:
            try:
                async with self._stream(run_id, after) as events:
                    async for event in events:
                        if event.event == "error":
                            raise OutageError(json.loads(event.data)["detail"])
                        after, data, patience = int(event.id), json.loads(event.data), _Patience()
                        on_event(data)
                        if event.event == "result":
                            return Result(**data["result"])
                if (result := await self.get(run_id)).status != "running":
                    return result
                await asyncio.sleep(PAUSE_SECONDS)  # A proxy may end a long response.
            except OutageError as outage:
                try:
                    await patience.wait(outage)
                except OutageError:
                    later = f"moot resume {run_id} --server {self._url}"
                    raise MootError(f"{outage} The run is kept there: {later}") from None

    async def get(self, run_id: str) -> Result:
        return await self._call(Result, "GET", _path(run_id))

    async def cancel(self, run_id: str) -> Result:
        return await self._call(Result, "POST", f"{_path(run_id)}/cancel")

    async def status(self) -> dict[str, Any]:
        with self._reaching():
            response = await self._http.get("/status")
        if b'"agents"' not in response.content:  # A report of ill health comes as a 503.
            self._check(response)
        return self._read(_Report, response).model_dump()

    @asynccontextmanager
    async def _stream(self, run_id: str, after: int) -> AsyncIterator[httpx2.EventSource]:
        path, headers = f"{_path(run_id)}/events", {"Last-Event-ID": str(after)}
        with self._reaching():
            async with self._http.stream(
                "GET", path, headers=headers, timeout=STREAM_TIMEOUT
            ) as response:
                if not response.is_success:
                    await response.aread()
                    self._check(response)
                yield httpx2.EventSource(response, max_event_size=None)

    async def _patiently(self, shape: type[T], method: str, path: str, **arguments: Any) -> T:
        patience = _Patience()
        while True:
            try:
                return await self._call(shape, method, path, **arguments)
            except OutageError as outage:
                await patience.wait(outage)

    async def _call(self, shape: type[T], method: str, path: str, **arguments: Any) -> T:
        with self._reaching():
            response = await self._http.request(method, path, **arguments)
        self._check(response)
        return self._read(shape, response)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.RequestError as error:
            cause = one_line(redact(str(error)), 120).rstrip(".") or type(error).__name__
            raise OutageError(
                f"Can't reach {self._url} ({cause}). Check that `moot serve` is running there."
            ) from None

    def _check(self, response: httpx2.Response) -> None:
        status = response.status_code
        if response.is_success:
            return
        if status == 401:
            raise InputError(f"{self._url} needs a valid key. Put yours in MOOT_API_KEY.")
        try:
            detail = one_line(str(response.json()["detail"]), 1000)
        except (ValueError, LookupError, TypeError):
            detail = f"{self._url} answered HTTP {status}. Check the address given to --server."
        if status in (429, 502, 503, 504):
            wait = response.headers.get("Retry-After", "")
            raise OutageError(detail, int(wait) if wait.isdecimal() else PAUSE_SECONDS)
        raise _ERRORS.get(status, MootError)(detail)

    def _read(self, shape: type[T], response: httpx2.Response) -> T:
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise MootError(f"{self._url} is not a moot server. Check --server.") from None

    async def list(self, *, limit: int = 20) -> list[RunSummary]:
        found: list[RunSummary] = []
        while wanted := min(limit - len(found), PAGE):
            page = {"limit": wanted, **({"before": found[-1].run_id} if found else {})}
            found += (more := await self._call(list[RunSummary], "GET", "/runs", params=page))
            if len(more) != wanted:
                break
        return found


class _Part(Record):
    status: str


class _Report(Record):
    status: str
    agents: dict[str, _Part]


def _address(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url.strip())
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            if address.userinfo or address.query:
                raise InputError("--server takes no password or query. Use MOOT_API_KEY.")
            return address.copy_with(fragment=None)
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise InputError("--server takes a full address, such as http://127.0.0.1:9001.")


def _path(run_id: str) -> str:
    if not RUN_ID.fullmatch(run_id):  # Such as `..`, which would name another route.
        raise RunNotFoundError(f"There is no run `{one_line(run_id, 80)}`. `moot runs` lists them.")
    return f"/runs/{run_id}"


def _body(
    name: str | None, request: Request, overrides: Overrides, **ids: str | None
) -> dict[str, Any]:
    wanted = _request_fields(overrides) | {key: it and storable(it) for key, it in ids.items()}
    if request.trust_input:
        raise InputError("A server screens every input. Leave out --trust-input or --server.")
    asked = request.model_dump(
        include={"question", "options", "attachments", "ask_me", "answer_type"}, exclude_none=True
    )
    asked |= request.model_dump(include={"skim", "require"}, exclude_defaults=True)
    return asked | wanted | {"panel": name}


def _request_fields(overrides: Overrides) -> dict[str, Any]:
    fields = overrides.model_dump(exclude_defaults=True)
    if "model" in fields:
        raise InputError("A server chooses its own models. Give --model to `moot serve` instead.")
    if refused := sorted(
        fields.keys() - {"max_cost", "stop_at_max_cost", "brief", "sure", "debate"}
    ):
        raise InputError(
            f"A server sets its own `{refused[0]}`. Put it in the server's panel file."
        )
    return fields
