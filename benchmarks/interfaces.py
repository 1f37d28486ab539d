"""Each feature through each interface, small and ten times larger: python -m benchmarks.interfaces

The provider answers at once, so the times are moot's own and its clients'.
"""

import argparse
import asyncio
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from mcp import Client

from benchmarks import cases, machine, print_table
from benchmarks.documents import paragraphs
from benchmarks.provider import Provider
from benchmarks.server import STREAM, Served, serving
from moot import aask

REPEATS, WARM_UP = 5, 1
RESEARCHERS = 'tools = ["calculator", "documents"]\n' + "".join(
    f'[[members]]\nname = "m{n}"\nrole = "Expert {n}"\n' for n in range(5)
)
Fields = dict[str, Any]
_numbers = itertools.count()


def attached(name: str, kilobytes: int, line: str = "{}\n") -> Fields:
    """It differs each time, so that nothing about it is remembered."""
    texts = paragraphs(1000 * kilobytes + next(_numbers))
    return {"attachments": [{"name": name, "text": "".join(map(line.format, texts))}]}


def options(count: int) -> Fields:
    return {"options": [f"Team {n}" for n in range(count)]}


def typed(count: int) -> Fields:
    fields = {f"field_{n}": {"type": "string"} for n in range(count)}
    return {"answer_type": {"type": "object", "properties": fields, "required": [*fields]}}


def review(kilobytes: int) -> Fields:
    hunk = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+# {}\n"
    gate = {"options": ["Merge", "Request changes"], "require": "Merge"}
    return attached("change.diff", kilobytes, hunk) | gate


def history(count: int) -> Fields:
    roles = itertools.cycle(["user", "assistant"])
    said = (cases.prose(120, next(_numbers)) for _ in range(count))
    return {"history": [{"role": next(roles), "content": it} for it in said]}


@dataclass(frozen=True)
class Feature:
    panel: str
    size: int
    fields: Callable[[int], Fields]


FEATURES = {
    "Write-up, {} options": Feature("council", 5, options),
    "Jury, {} options": Feature("jury", 5, options),
    "Typed answer, {} fields": Feature("jury", 10, typed),
    "Checked quotes, {} KB": Feature("council", 100, lambda n: attached("notes.txt", n)),
    "Review gate, {} KB": Feature("review", 30, review),
    "Tools, {} KB": Feature("researchers", 30, lambda n: attached("notes.txt", n)),
    "History, {} messages": Feature("council", 10, history),
}


@dataclass
class Callers:
    """Each public method asks through one interface, and returns the result."""

    server: Served
    client: Client
    folder: Path

    async def python(self, asked: Fields) -> Fields:
        return (await aask(**asked | {"panel": self._local(asked["panel"])})).model_dump()

    async def command_line(self, asked: Fields) -> Fields:
        flags = ["--json", "--panel", self._local(asked["panel"])]
        flags += [f"--option={it}" for it in asked.get("options", ())]
        for it in asked.get("attachments", ()):
            flags += ["--attach", self._file(it["name"], it["text"])]
        if "answer_type" in asked:
            flags += ["--type", self._file("type.json", json.dumps(asked["answer_type"]))]
        if "require" in asked:
            flags += ["--require", asked["require"]]
        command = [sys.executable, "-m", "moot", "ask", asked["question"], *flags]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
        )
        return json.loads((await process.communicate())[0])

    async def http(self, asked: Fields) -> Fields:
        reply = await self.server.http.post("/runs", json=asked, headers=STREAM)
        last = reply.raise_for_status().text.rpartition("\ndata: ")[2]
        return json.loads(last.partition("\n")[0])["result"]

    async def chat(self, asked: Fields) -> Fields:
        body = dict(asked)
        messages = [*body.pop("history", ()), {"role": "user", "content": body.pop("question")}]
        body |= {"model": body.pop("panel"), "messages": messages}
        reply = await self.server.http.post("/v1/chat/completions", json=body)
        return reply.raise_for_status().json()["moot"]

    async def a2a(self, asked: Fields) -> Fields:
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"data": asked}]}
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
        reply = await self.server.http.post("/a2a", json=call, headers={"A2A-Version": "1.0"})
        artifacts = reply.json()["result"]["task"]["artifacts"]
        return next(it["parts"][0]["data"] for it in artifacts if it["name"] == "result")

    async def mcp(self, asked: Fields) -> Fields:
        return (await self.client.call_tool("ask_panel", asked)).structured_content

    def _local(self, panel: str) -> str:
        return str(file) if (file := self.folder / f"{panel}.toml").exists() else panel

    def _file(self, name: str, text: str) -> str:
        (path := self.folder / name).write_text(text)
        return str(path)


INTERFACES: dict[str, Callable[[Callers, Fields], Awaitable[Fields]]] = {
    "Python": Callers.python,
    "Command line": Callers.command_line,
    "HTTP": Callers.http,
    "Chat": Callers.chat,
    "A2A": Callers.a2a,
    "MCP": Callers.mcp,
}


async def milliseconds(callers: Callers, interface: str, feature: Feature, size: int) -> str:
    is_fresh, times = interface == "Command line", []
    for _ in range(WARM_UP + (1 if is_fresh else REPEATS)):
        question = cases.case(next(_numbers), "split")["question"]
        asked = {"question": question, "panel": feature.panel, **feature.fields(size)}
        if is_fresh and "history" in asked:
            return ""  # It has no flag for that.
        began = time.perf_counter()
        result = await INTERFACES[interface](callers, asked)
        times.append(1000 * (time.perf_counter() - began))
        if result["status"] != "decided" or result["absent"]:
            raise SystemExit(
                f"{interface}: {result['status']}. {result['error'] or result['absent']}"
            )
    return f"{statistics.median(times[WARM_UP:]):,.0f}"


async def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--only", default="", help="the start of a feature's name")
    only, rows = parser.parse_args().only, []
    with Provider() as provider, tempfile.TemporaryDirectory() as home:
        environment = provider.environment(home)
        os.environ.clear()
        os.environ.update(environment)
        (panel := Path(home, "researchers.toml")).write_text(RESEARCHERS)
        async with (
            serving(provider, "--panel", str(panel)) as server,
            Client(f"{server.http.base_url}/mcp") as client,
        ):
            callers = Callers(server, client, Path(home))
            for name, feature in FEATURES.items():
                for size in (feature.size, 10 * feature.size) if name.startswith(only) else ():
                    cells = [await milliseconds(callers, it, feature, size) for it in INTERFACES]
                    rows.append([name.format(f"{size:,}"), *cells])
    print_table(f"A whole run, median ms ({machine()})", ["", *INTERFACES], rows)


if __name__ == "__main__":
    asyncio.run(main())
