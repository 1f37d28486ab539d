"""What a hop over A2A adds, against a provider that answers at once: python -m benchmarks.a2a"""

import asyncio
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from benchmarks import cases, machine, print_table
from benchmarks.provider import Provider
from benchmarks.server import Served, serving
from moot import Member, Panel
from moot.asking.member import MemberCall
from moot.guards.request import Request
from moot.guards.screening import screen_text
from moot.nodes.guard import input_of
from moot.prompts.composing import Assignment
from moot.prompts.forms import Form
from moot.protocol.replies import Draft

MOST_HOP_MS = 20
CALLS, RUNS, WARM_UP = 100, 20, 3
DOCUMENTS = {"no document": 0, "20 KB document": 20_000, "200 KB document": 200_000}
_numbers = itertools.count()
Work = Callable[[], Awaitable[object]]


def question(characters: int) -> dict[str, Any]:
    """It differs each time, so that nothing about it is remembered."""
    text = "\n\n".join(cases.prose(40 + n % 50) for n in range(characters // 300))[:characters]
    number = 3 * next(_numbers)  # Every third case is one that the members agree on.
    attachments = [{"name": "notes.txt", "text": f"{text} {number}"}]
    return cases.case(number) | {"attachments": attachments if characters else []}


async def medians(repeats: int, *works: Callable[[], Work]) -> list[float]:
    """In milliseconds. The works take turns, so that they share whatever else the machine does."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(WARM_UP + repeats):
        for taken, prepare in zip(times, works, strict=True):
            work, began = prepare(), time.perf_counter()
            await work()
            taken.append(1000 * (time.perf_counter() - began))
    return [statistics.median(taken[WARM_UP:]) for taken in times]


def draft(member: Member, characters: int) -> Work:
    asked: Any = question(characters)
    assignment = Assignment(member, "analyze", Form(Draft, without=frozenset({"action"})))
    panel = Panel(members=[member])
    return lambda: MemberCall(input_of(Request(**asked)), panel, assignment).reply()


async def hops(provider: Provider) -> float:
    def address(served: Served) -> str:
        return f"a2a:{served.http.base_url}"

    async with (
        serving(provider, "--only", "processor") as processor,
        serving(provider, "--only", "safeguard") as safeguard,
    ):
        here = Panel.load("validated").seated().member("processor")
        there = here.model_copy(update={"model": address(processor)})
        rows = {}
        for size, characters in DOCUMENTS.items():
            works = (partial(draft, member, characters) for member in (here, there))
            rows[f"A member's draft, {size}"] = await medians(RUNS if characters else CALLS, *works)
        screen = partial(partial, screen_text, question(0)["question"])
        rows["Screening a question"] = await medians(
            CALLS, partial(screen, None), partial(screen, address(safeguard))
        )
    print_table(
        "One call, median ms",
        ("Call", "In process", "Over A2A", "The hop"),
        [(name, *(f"{it:.1f}" for it in (a, b, b - a))) for name, (a, b) in rows.items()],
    )
    direct, remote = rows["A member's draft, no document"]
    return remote - direct


async def main() -> int:
    with Provider() as provider, tempfile.TemporaryDirectory() as home:
        environment = provider.environment(home)
        os.environ.clear()
        os.environ.update(environment)
        hop = await hops(provider)
    print(f"\nA hop adds {hop:.1f} ms; the target is under {MOST_HOP_MS}. {machine()}")
    return int(hop >= MOST_HOP_MS)


if __name__ == "__main__":
    raise SystemExit(asyncio.run(main()))
