"""moot's own costs, on a provider that answers at once: python -m benchmarks.overhead"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import machine, print_table
from benchmarks.cases import case, prose
from benchmarks.provider import Provider

REPEATS = 3
CONCURRENT_SECONDS = 5
Row = list[object]


class Bench:
    """Runs moot in fresh processes, against a provider and a store of their own."""

    def __init__(self, provider: Provider, folder: Path) -> None:
        self.provider, self.folder = provider, folder
        self._cases = 0

    def python(self, *arguments: object) -> tuple[str, float]:
        """A process's output and its seconds."""
        command, began = [sys.executable, *map(str, arguments)], time.monotonic()
        environment = self.provider.environment(str(self.folder / "home"))
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"`{' '.join(command[1:4])}` failed:\n{done.stderr[-2000:]}")
        return done.stdout, time.monotonic() - began

    def probe(self, name: str, *arguments: object) -> Any:
        return json.loads(self.python("-m", "benchmarks.probes", name, *arguments)[0])

    def seconds(self, *arguments: object) -> str:
        return f"{statistics.median(self.python(*arguments)[1] for _ in range(REPEATS)):.2f}"

    def asking(self, arguments: Callable[[str], list[object]]) -> list[str]:
        """Median seconds to the first request and to exit, and the seconds of CPU."""
        samples = []
        for _ in range(REPEATS):
            self._cases += 1
            began, cpu = time.monotonic(), _cpu_of_children()
            _, seconds = self.python(*arguments(case(self._cases, "open")["question"]))
            first = self.provider.accounts["moot", self._cases].first_request_at
            samples.append((first - began, seconds, _cpu_of_children() - cpu))
        return [f"{statistics.median(column):.2f}" for column in zip(*samples, strict=True)]

    def panel(self, members: int) -> Path:
        seats = (f'[[members]]\nname = "m{n}"\nrole = "Expert {n}"\n' for n in range(members))
        return self.file(f"panel{members}.toml", "\n".join(seats))

    def workflow(self, stages: int) -> Path:
        stage = (
            '[[stages]]\nname = "s{0}"\ndescription = "Write part {0}."\nrequired = ["m0"]\n'
            'optional = ["m1"]\ngate = {{ requirement = "It is complete.", approver = "m1" }}\n'
        )
        parts = [self.panel(2).read_text(), *map(stage.format, range(stages))]
        return self.file(f"workflow{stages}.toml", "\n".join(parts))

    def file(self, name: str, text: str) -> Path:
        (path := self.folder / name).write_text(text)
        return path


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def start(bench: Bench) -> Iterator[Row]:
    def ask(*flags: object) -> list[str]:
        return bench.asking(lambda question: ["-m", "moot", "ask", question, *flags])

    script = "import sys, moot; moot.ask(sys.argv[1])"
    yield ["`moot --help`", "", bench.seconds("-m", "moot", "--help"), ""]
    floor = "import langgraph.graph, langchain_google_genai, os; os._exit(0)"
    yield ["Importing LangGraph and the Gemini client alone", "", bench.seconds("-c", floor), ""]
    yield ["`moot.ask`, 5 members", *bench.asking(lambda question: ["-c", script, question])]
    for members in (3, 5, 32):
        yield [f"`moot ask`, {members} members", *ask("--panel", bench.panel(members))]
    for size in (100, 1000):
        draw, text = random.Random(size), ""
        while len(text) < size * 1000:
            text += " ".join(prose(draw.randint(8, 400))[:200] for _ in range(3)) + ".\n\n"
        yield [f"`moot ask`, {size:,} KB attached", *ask("--attach", bench.file("notes.txt", text))]
    for stages in (4, 40):
        flow = ["-m", "moot", "flow", "--workflow", bench.workflow(stages)]
        yield [f"`moot flow`, {stages} stages", *bench.asking(lambda it, flow=flow: [*flow, it])]


def panels(bench: Bench) -> Iterator[Row]:
    for members in (3, 5, 32):
        cpu = bench.probe("panel", bench.panel(members))
        shares = [
            cpu["client"],
            cpu["graph"],
            cpu["run"] - cpu["client"] - cpu["graph"],
            cpu["run"],
        ]
        a_call = (f"{1000 * it / cpu['calls']:.1f}" for it in shares)
        yield [members, cpu["calls"], f"{1000 * cpu['run']:.0f}", *a_call]


def workflows(bench: Bench) -> Iterator[Row]:
    for stages in (4, 40):
        run = bench.probe("workflow", bench.workflow(stages))
        sizes = (run["seconds"] * 1000, run["bytes"] / 1000)
        yield [stages, run["calls"], *(f"{it / n:,.0f}" for n in (1, stages) for it in sizes)]


def store(bench: Bench) -> Iterator[Row]:
    for runs in (100, 1000):
        filled = bench.probe("fill", runs)
        commands = (["runs"], ["show", filled["run_id"]], ["show", filled["run_id"], "--markdown"])
        seconds = [bench.seconds("-m", "moot", *command) for command in commands]
        yield [f"{runs:,}", f"{filled['bytes'] / 1e6:.0f}", *seconds]


def concurrent(bench: Bench) -> Iterator[Row]:
    provider = bench.provider
    provider.latency = lambda draw, tokens: CONCURRENT_SECONDS * draw.uniform(0.9, 1.1)
    for runs in (20, 200):
        provider.connections.clear()
        load = bench.probe("concurrent", runs)
        cpu = f"{1000 * load['cpu'] / load['calls']:.1f}"
        sockets = [provider.most_in_flight, len(provider.connections)]
        yield [runs, load["calls"], f"{load['seconds']:.1f}", cpu, *sockets]


PARTS: dict[Callable[[Bench], Iterator[Row]], tuple[str, list[str]]] = {
    start: ("Seconds in a fresh process", ["", "To the first request", "To exit", "CPU"]),
    panels: (
        "Milliseconds of CPU in a warm process: for a run, then for each call",
        ["Members", "Calls", "Run", "Gemini client", "LangGraph", "moot", "All three"],
    ),
    workflows: (
        "Workflows in a warm process",
        ["Stages", "Calls", "ms", "KB stored", "ms a stage", "KB a stage"],
    ),
    store: (
        "Seconds in a fresh process, on a large store",
        ["Runs stored", "MB", "`runs`", "`show`", "`show --markdown`"],
    ),
    concurrent: (
        f"Runs of three phases started at once, with calls of {CONCURRENT_SECONDS} s",
        ["Runs", "Calls", "Seconds", "ms of CPU a call", "Most in flight", "Connections opened"],
    ),
}


def main() -> None:
    names = [part.__name__ for part in PARTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.overhead", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=names, default=names)
    chosen = parser.parse_args().parts
    for part, (title, header) in PARTS.items():
        if part.__name__ in chosen:
            with Provider() as provider, tempfile.TemporaryDirectory() as folder:
                print_table(f"{title}:", header, part(Bench(provider, Path(folder))))
            print(f"\n{machine()}")


if __name__ == "__main__":
    main()
