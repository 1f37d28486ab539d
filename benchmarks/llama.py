"""llama.cpp's server as a peer of the local engine."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import httpx

SLOTS = 5
Call = tuple[list[dict[str, str]], int]
"""A chat, and the tokens to write."""


def timed(command: str, phases: list[list[Call]]) -> list[dict[str, Any]]:
    """Figures for each phase, whose calls go out together. No grammar is asked of it."""
    started = time.perf_counter()
    with _serving(command) as client, ThreadPoolExecutor(SLOTS) as pool:

        def write(call: Call) -> int:
            body = {"messages": call[0], "max_tokens": call[1], "ignore_eos": True}
            reply = client.post("/v1/chat/completions", json=body | {"temperature": 0})
            return reply.raise_for_status().json()["usage"]["completion_tokens"]

        write(([{"role": "user", "content": "Hello"}], 2))
        load, figures = time.perf_counter() - started, []
        for calls in phases:
            started = time.perf_counter()
            tokens = sum(pool.map(write, calls))
            figures += [{"seconds": time.perf_counter() - started, "tokens": tokens, "load": load}]
    return figures


@contextmanager
def _serving(command: str) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = ["--parallel", SLOTS, "--threads", os.cpu_count(), "--port", port]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([*shlex.split(command), *map(str, settings)], **quiet) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        try:
            while not _is_up(client):
                if server.poll() is not None:
                    raise SystemExit(f"`{shlex.join(server.args)}` ended. Run it to see why.")
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def _is_up(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/health").is_success
    return False
