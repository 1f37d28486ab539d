"""A loopback provider with Gemini's two wire formats and seeded latency, for real clients."""

import asyncio
import json
import os
import random
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import uvicorn

from benchmarks import cases
from tests.standin import gemini_reply

MEDIAN_SECONDS = 2.0
CHARACTERS_A_TOKEN = 4
_OUTSIDE = ("MOOT_", "GOOGLE_", "GEMINI_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")

Latency = Callable[[random.Random, int], float]
"""The seconds that a reply of so many tokens takes."""


def instant(draw: random.Random, tokens: int) -> float:
    return 0


def stalling(draw: random.Random, tokens: int) -> float:
    """Lognormal, whatever the length, and 3% of calls stall for 8 more medians."""
    return MEDIAN_SECONDS * (draw.lognormvariate(0, 0.35) + 8 * (draw.random() < 0.03))


def by_length(draw: random.Random, tokens: int) -> float:
    """No stalls: half a second to the first token, then 150 tokens a second."""
    return (0.5 + tokens / 150) * draw.lognormvariate(0, 0.1)


@dataclass
class Account:
    """What one caller has asked about one case."""

    calls: int = 0
    prompt_tokens: int = 0
    first_request_at: float = field(default_factory=time.monotonic)
    seats: dict[str, int] = field(default_factory=dict)


class Provider:
    """Serves from a thread while used as a context manager.

    The nth call about a case gets the same draw whoever sends it, so all callers have equal luck.
    """

    def __init__(self, latency: Latency = instant, seed: int = 0) -> None:
        self.latency, self.seed = latency, seed
        self.accounts: defaultdict[tuple[str, int], Account] = defaultdict(Account)
        self.connections: set[int] = set()
        self.most_in_flight = self._in_flight = 0
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        quiet: dict[str, Any] = {"log_level": "error", "lifespan": "off", "interface": "asgi3"}
        self._server = uvicorn.Server(uvicorn.Config(self._serve, timeout_keep_alive=300, **quiet))

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.run, args=([self._socket],), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True

    def environment(self, home: str, caller: str = "moot") -> dict[str, str]:
        """A whole environment for a process that calls only this provider and stores in `home`."""
        return {name: it for name, it in os.environ.items() if not name.startswith(_OUTSIDE)} | {
            "GOOGLE_API_KEY": "loopback",
            "GOOGLE_GEMINI_BASE_URL": f"{self.url}/{caller}",
            "MOOT_HOME": home,
            "PYTHON_DOTENV_DISABLED": "true",
        }

    async def _serve(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        body, more = b"", True
        while more:
            part = await receive()
            if part["type"] == "http.disconnect":
                return
            body, more = body + part["body"], part.get("more_body", False)
        self.connections.add(scope["client"][1])
        path, request = scope["path"], json.loads(body)
        text, first, seconds = self._answer(path.split("/")[1], request)
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        if streams := "streamGenerateContent" in path:
            parts = [
                (first, gemini_reply(text[:40], None)),
                (seconds - first, gemini_reply(text[40:])),
            ]
        else:
            parts = [(seconds, _completion(text) if "messages" in request else gemini_reply(text))]
        bodies = [
            (f"data: {json.dumps(it)}\n\n" if streams else json.dumps(it)).encode()
            for _, it in parts
        ]
        kind = b"text/event-stream" if streams else b"application/json"
        headers = [(b"content-type", kind), (b"content-length", b"%d" % sum(map(len, bodies)))]
        for (wait, _), body in zip(parts, bodies, strict=True):
            await asyncio.sleep(wait)
            if body is bodies[0]:
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send(
                {"type": "http.response.body", "body": body, "more_body": body is not bodies[-1]}
            )
        self._in_flight -= 1

    def _answer(self, caller: str, request: dict[str, Any]) -> tuple[str, float, float]:
        """The reply, and the seconds to its first token and to its last."""
        prompt = _prompt(request)
        schema = request.get("generationConfig", {}).get("responseJsonSchema")
        number, _ = cases.identify(prompt)
        account = self.accounts[caller, number]
        account.calls += 1
        size = len(prompt) + (len(json.dumps(schema)) if schema else 0)
        account.prompt_tokens += size // CHARACTERS_A_TOKEN
        text = cases.reply(prompt, schema, account.seats)
        seed, tokens = f"{self.seed} {number} {account.calls}", len(text) // CHARACTERS_A_TOKEN
        return text, self.latency(random.Random(seed), 0), self.latency(random.Random(seed), tokens)


def _prompt(request: dict[str, Any]) -> str:
    if "messages" in request:
        return "\n".join(message["content"] for message in request["messages"])
    contents = [request.get("systemInstruction", {"parts": []}), *request["contents"]]
    return "\n".join(part["text"] for content in contents for part in content["parts"])


def _completion(text: str) -> dict[str, Any]:
    message = {"role": "assistant", "content": text}
    return {
        "id": "loopback",
        "object": "chat.completion",
        "created": 0,
        "model": "gemini-flash-latest",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }
