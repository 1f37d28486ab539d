"""What every contestant shares: the members, the peers' prompts, and the stopwatch."""

import asyncio
import json
import sys
import time
import tomllib
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

MODEL = "gemini-flash-latest"
_COUNCIL = Path(__file__).parents[2] / "moot/panel/presets/panels/council.toml"
MEMBERS: list[dict[str, Any]] = tomllib.loads(_COUNCIL.read_text(encoding="utf-8"))["members"]
# So that no peer waits for a connection, or opens one twice.
OPEN_POOL = {"max_connections": None, "max_keepalive_connections": None, "keepalive_expiry": 60}

Phase = Callable[[str], Awaitable[list[str]]]
"""Puts one prompt to every member."""


def persona(member: dict[str, Any]) -> str:
    return f"Your role: {member['role']}. {member['persona']}"


def answering(question: str) -> str:
    return f"{question}\n\nAnswer in at most 300 words."


def reviewing(question: str, answers: list[str]) -> str:
    return "\n\n".join([question, *answers, "Critique and rank these in at most 120 words."])


def concluding(question: str, answers: list[str], reviews: list[str]) -> str:
    return "\n\n".join([question, *answers, *reviews, "Give a final answer in at most 300 words."])


async def three_phases(question: str, phase: Phase) -> str:
    """Answer, critique, revise. The first revision is taken, with no call spent on choosing."""
    answers = await phase(answering(question))
    reviews = await phase(reviewing(question, answers))
    return (await phase(concluding(question, answers, reviews)))[0]


def worded(question: str, options: list[str]) -> str:
    return f"{question} Options: {', '.join(options)}." if options else question


_marks: ContextVar[dict[str, float]] = ContextVar("marks")


def mark(name: str) -> None:
    """Note when the question in hand first came this far."""
    _marks.get().setdefault(name, time.monotonic())


def compete(decide: Callable[[str, list[str]], Awaitable[str]]) -> None:
    """Say so when ready, read a timetable of cases, ask each on time, and print the seconds."""

    async def timed(start: float, case: dict[str, Any]) -> dict[str, float]:
        _marks.set(marks := {})
        await asyncio.sleep(start - time.monotonic())
        try:
            if not await decide(case["question"], case["options"]):
                raise RuntimeError("No answer.")
        except Exception as error:  # The report counts it, and the others' figures aren't lost.
            print(f"{sys.argv[0]}: {error!r}")
            return {}
        mark("")
        # From when it was due, so a busy process can't hide.
        return {name: moment - start for name, moment in marks.items()}

    async def run(cases: list[dict[str, Any]]) -> list[dict[str, float]]:
        now = time.monotonic()
        return await asyncio.gather(*(timed(now + case["at"], case) for case in cases))

    report, sys.stdout = sys.stdout, sys.stderr
    print("ready", file=report, flush=True)
    print(json.dumps(asyncio.run(run(json.load(sys.stdin)))), file=report, flush=True)
