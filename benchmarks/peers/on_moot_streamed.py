"""moot as a terminal or a chat shows it: the position once it is settled, then the answer."""

from benchmarks.peers.contest import compete, mark
from benchmarks.peers.on_moot import load
from moot import Panel
from moot.guards.request import Request
from moot.runs import Runs


def watch(event: dict) -> None:
    if event["type"] == "position":
        mark("to the position")
    elif event["type"] == "text" and event["phase"] == "write_up":
        mark("to the answer's first word")


async def decide(question: str, options: list[str]) -> str:
    async with Runs.open(live_text=True) as runs:
        run_id = await runs.start(
            Panel.load("council"), Request(question=question, options=options)
        )
        return (await runs.outcome(run_id, watch)).answer or ""


if __name__ == "__main__":
    load()
    compete(decide)
