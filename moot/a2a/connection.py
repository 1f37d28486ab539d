"""One remote agent, reached through the A2A SDK and only ever at the origin that was named."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts, get_text_parts
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskState,
)
from a2a.utils.errors import TaskNotFoundError

from moot.a2a.wire import GUARD, MEMBER, PANEL
from moot.errors import CallError
from moot.text import one_line

MAX_REPLY_BYTES = 32_000_000
LONGEST_POLL_SECONDS = 2
CANCEL_SECONDS = 1
_UNDER_WAY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_WAITING = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)


class AgentHTTPError(Exception):
    """Carries the response, from which `diagnose` tells whether and when to try again."""

    def __init__(self, message: str, response: httpx.Response) -> None:
        super().__init__(message)
        self.response = response


@dataclass(frozen=True)
class AgentAnswer:
    text: str
    data: dict[str, Any]


class Connection:
    def __init__(self, url: str, key: str | None) -> None:
        self.url = url
        headers = {"Accept-Encoding": "identity"}  # Compression would defeat the limit on size.
        self._http = httpx.AsyncClient(
            headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=None,  # The caller holds the deadline.
            limits=httpx.Limits(
                max_connections=None, max_keepalive_connections=32, keepalive_expiry=4
            ),
            # A proxy can't reach this machine's loopback, and should not see its keys.
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost"),
            follow_redirects=False,
            event_hooks={"response": [self._check]},
        )
        self._known: tuple[Client, str | None] | None = None

    async def dialect(self) -> str | None:
        """Which of moot's data parts the agent takes, if any."""
        return (self._known or await self._read_card())[1]

    async def probe(self) -> str | None:
        """`dialect`, after checking that the agent answers now and takes the key."""
        client, dialect = await self._read_card()
        with suppress(TaskNotFoundError):
            await client.get_task(GetTaskRequest(id="probe"))
        return dialect

    async def ask(self, message_id: str, part: Part) -> AgentAnswer:
        """The agent's finished answer. A task that nobody waits for any more is cancelled."""
        client, _ = self._known or await self._read_card()
        message = Message(message_id=message_id, role=Role.ROLE_USER, parts=[part])
        task, pause = Task(), 0.05
        try:
            events = client.send_message(SendMessageRequest(message=message))
            async with aclosing(events):  # type: ignore[type-var]
                async for event in events:
                    if event.HasField("message") and not task.id:
                        return _answer(list(event.message.parts))
                    _apply(task, event)
            while task.status.state in _UNDER_WAY:
                await asyncio.sleep(pause := min(2 * pause, LONGEST_POLL_SECONDS))
                task = await client.get_task(GetTaskRequest(id=task.id))
        except asyncio.CancelledError:
            await _cancel(client, task)
            raise
        except Exception:
            self._known = None  # Another agent may be there by the next try.
            raise
        if task.status.state in _WAITING:
            await _cancel(client, task)
        return _outcome(task)

    async def _read_card(self) -> tuple[Client, str | None]:
        named = urlsplit(self.url)
        if named.path.endswith(".json"):
            resolver = A2ACardResolver(self._http, *self.url.rsplit("/", 1))
        else:
            resolver = A2ACardResolver(self._http, self.url)
        card = await resolver.get_agent_card()
        for interface in card.supported_interfaces:
            # The card chooses the path, but not who gets the key and the question.
            offered = urlsplit(interface.url)
            interface.url = offered._replace(scheme=named.scheme, netloc=named.netloc).geturl()
        uris = {extension.uri for extension in card.capabilities.extensions}
        dialect = next((uri for uri in (PANEL, MEMBER, GUARD) if uri in uris), None)
        config = ClientConfig(
            httpx_client=self._http,
            streaming=dialect not in (MEMBER, GUARD),  # A stream names its task at once.
            supported_protocol_bindings=["JSONRPC", "HTTP+JSON"],
        )
        try:
            self._known = ClientFactory(config).create(card), dialect
        except ValueError:
            reason = f"The agent at {self.url} offers neither JSON-RPC nor HTTP+JSON."
            raise CallError(reason, lasting=True) from None
        return self._known

    async def _check(self, response: httpx.Response) -> None:
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise CallError(f"{self.url} compressed its reply though asked not to.", lasting=True)
        response.stream = _Bounded(response.stream)
        is_card = response.request.method == "GET" and response.url.path.endswith(".json")
        if response.is_redirect or (response.status_code == 404 and is_card):
            raise CallError(
                f"There is no A2A agent at {self.url} (HTTP {response.status_code}). "
                "Check the address; redirects are not followed.",
                lasting=True,
            )
        if response.is_error and response.status_code != 404:
            said = one_line((await response.aread())[:2000].decode(errors="replace"), 160)
            raise AgentHTTPError(f"HTTP {response.status_code} from {self.url}: {said}", response)


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise CallError("The agent's reply is past the limit of 32 MB.", lasting=True)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _apply(task: Task, event: StreamResponse) -> None:
    if event.HasField("task"):
        task.CopyFrom(event.task)
    elif event.HasField("status_update"):
        task.id = event.status_update.task_id
        if task.status.HasField("message"):
            task.history.append(task.status.message)
        task.status.CopyFrom(event.status_update.status)
    elif event.HasField("artifact_update"):
        new = event.artifact_update.artifact
        old = next((it for it in task.artifacts if it.artifact_id == new.artifact_id), None)
        if old is None:
            task.artifacts.append(new)
        elif event.artifact_update.append:
            old.parts.extend(new.parts)
        else:
            old.CopyFrom(new)


def _outcome(task: Task) -> AgentAnswer:
    closing = _answer(list(task.status.message.parts))
    if task.status.state != TaskState.TASK_STATE_COMPLETED:
        state = TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower()
        reason = f"The agent's task ended as {state.replace('_', '-')}. {closing.text}"
        raise CallError(reason.strip(), lasting=closing.data.get("lasting") is True)
    if answers := [_answer(list(artifact.parts)) for artifact in task.artifacts]:
        data = {key: value for answer in answers for key, value in answer.data.items()}
        return AgentAnswer("\n\n".join(filter(None, (answer.text for answer in answers))), data)
    said = [it for it in task.history if it.role == Role.ROLE_AGENT]
    return closing if task.status.message.parts or not said else _answer(list(said[-1].parts))


def _answer(parts: list[Part]) -> AgentAnswer:
    # Google's ADK sends a model's private reasoning as parts with this mark.
    parts = [part for part in parts if not dict(part.metadata.items()).get("adk_thought")]
    objects = [data for data in get_data_parts(parts) if isinstance(data, dict)]
    return AgentAnswer("".join(get_text_parts(parts)), objects[-1] if objects else {})


async def _cancel(client: Client, task: Task) -> None:
    if task.id:
        with suppress(Exception):
            async with asyncio.timeout(CANCEL_SECONDS):
                await client.cancel_task(CancelTaskRequest(id=task.id))
