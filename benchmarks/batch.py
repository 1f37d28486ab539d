"""CPU, memory and storage of `moot batch`: python -m benchmarks.batch [ROWS ...]"""

import argparse
import asyncio
import csv
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from benchmarks import machine, print_table
from benchmarks.provider import Provider

TEAMS = ["Billing", "Platform", "Security"]
REPLY_SECONDS = 0.1
WORDS = re.findall("[a-z]+", (Path(__file__).parents[1] / "docs/deliberation.md").read_text())


def _prose(draw: random.Random, words: int) -> str:
    """Words drawn from a real page, in an order that compresses worse than real text."""
    return " ".join(draw.choices(WORDS, k=words))


def measure(rows: int, dissent: float, folder: Path) -> dict[str, float]:
    """In this process, with each request answered where it would enter the provider's client."""
    from langchain_core.messages import AIMessage

    from benchmarks.probes import stored_bytes
    from moot.cli import main
    from moot.models import call
    from moot.models.request import Response

    draw, calls = random.Random(0), 0

    async def answer(*_: Any) -> Response:
        nonlocal calls
        calls += 1
        await asyncio.sleep(REPLY_SECONDS * draw.uniform(0.5, 1.5))
        position = draw.choice(TEAMS[1:]) if draw.random() < dissent else TEAMS[0]
        fields = {"position": position, "confidence": 0.8, "cannot_decide": False}
        text = json.dumps({"main_response": _prose(draw, 100), **fields})
        usage = {"input_tokens": 400, "output_tokens": 150, "total_tokens": 550}
        return Response(AIMessage(text, usage_metadata=usage), text)

    def batch(count: int) -> float:
        with (folder / "in.csv").open("w", newline="") as file:
            tickets = ([number, _prose(draw, 60)] for number in range(count))
            csv.writer(file).writerows([["id", "text"], *tickets])
        flags = [f"--output={folder}/out.xlsx", "--max-cost=10000", "--concurrency=64"]
        flags += ["--question=Which team owns this? {text}", *(f"--option={it}" for it in TEAMS)]
        began = time.process_time()
        with redirect_stdout(said := StringIO()), redirect_stderr(said):
            if main(["batch", str(folder / "in.csv"), *flags]):
                raise SystemExit(said.getvalue())
        return time.process_time() - began

    call.request = answer
    batch(2)  # Loads what a first run needs.
    calls, before = 0, stored_bytes()
    cpu = batch(rows)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"calls": calls, "cpu": cpu, "bytes": stored_bytes() - before, "kb": memory}


def row(rows: int, dissent: float) -> list[str]:
    with Provider() as provider, tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "benchmarks.batch",
            str(rows),
            "--in",
            folder,
            str(dissent),
        ]
        output = subprocess.check_output(command, env=provider.environment(f"{folder}/home"))
    it = json.loads(output)
    figures = it["calls"] / rows, 1000 * it["cpu"] / it["calls"], it["bytes"] / rows / 1000
    return [f"{rows:,}", *(f"{figure:.1f}" for figure in figures), f"{it['kb'] / 1000:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.batch", description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[500, 10_000])
    parser.add_argument("--in", dest="child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        folder, dissent = options.child
        return print(json.dumps(measure(options.rows[0], float(dissent), Path(folder))))
    cases = [*((rows, 0) for rows in options.rows), (options.rows[0], 0.35)]
    header = ["Rows", "Calls a row", "ms of CPU a call", "KB stored a row", "Peak MB"]
    print_table(
        "A jury on a table, without the provider's client:", header, (row(*it) for it in cases)
    )
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
