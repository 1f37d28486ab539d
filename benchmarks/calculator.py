"""Whether a calculator helps one local member: python -m benchmarks.calculator FOLDER

FOLDER holds gsm8k.jsonl, with a `question` and an `answer` in each row.
"""

import argparse
import asyncio
import importlib.util
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import machine, print_table, skip
from moot import Member, Panel, Result, build_graph
from moot.evaluation.questions import read_questions
from moot.evaluation.scoring import LabelledQuestion
from moot.models.local import DEFAULT_MODEL
from moot.protocol.transcript import ToolEntry, read

COLUMNS = ["Questions", "Right without", "Right with", "Won", "Lost", "Sums", "Refused sums"]
COLUMNS += ["Calls without", "Calls with"]


async def both_arms(model: str, question: LabelledQuestion) -> Counter[str]:
    async def answer(*tools: str) -> Result:
        member = Member(name="a", role="Expert", model=f"local:{model}", tools=tools)
        graph = build_graph(Panel(members=(member,)))
        result = Result(
            **(await graph.ainvoke({"question": question.request().question}))["result"]
        )
        if result.status == "failed":
            raise SystemExit(result.as_text())
        return result

    plain, helped = await asyncio.gather(answer(), answer("calculator"))
    before, after = (question.is_right(it.position) for it in (plain, helped))
    sums = [it for it in read(helped.transcript) if isinstance(it, ToolEntry)]
    counts = [1, before, after, after > before, after < before, len(sums)]
    counts += [sum(bool(it.error) for it in sums), plain.usage.calls, helped.usage.calls]
    return Counter(dict(zip(COLUMNS, counts, strict=True)))


def totals(model: str, questions: Sequence[LabelledQuestion], at_once: int) -> Iterator[list[Any]]:
    """Only whole groups count, so stopping early doesn't favour the questions that end soonest."""

    async def group(first: int) -> list[Counter[str]]:
        chosen = questions[first : first + at_once]
        return await asyncio.gather(*(both_arms(model, it) for it in chosen))

    total, start = Counter[str](), time.monotonic()
    for first in range(0, len(questions), at_once):
        total = sum(asyncio.run(group(first)), total)
        yield [*(total[it] for it in COLUMNS), round(time.monotonic() - start)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--skip", type=int, default=0, help="how many questions to pass over")
    parser.add_argument("--limit", type=int, default=48, help="how many to ask")
    parser.add_argument("--at-once", type=int, default=16)
    options = parser.parse_args()
    if not importlib.util.find_spec("torch"):
        skip("it needs an extra: pip install '.[local]'")
    if not (options.folder and (file := options.folder / "gsm8k.jsonl").exists()):
        skip("it needs a folder that holds gsm8k.jsonl: make bench DATA=folder")
    questions = read_questions(str(file))[0][options.skip :][: options.limit]
    rows = totals(options.model, questions, options.at_once)
    print_table(f"One member on {options.model}, running totals", [*COLUMNS, "Seconds"], rows)
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
