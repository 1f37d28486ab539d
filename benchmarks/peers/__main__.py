"""Time moot beside its peers on a loopback provider: python -m benchmarks.peers"""

import argparse
import json
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import machine, print_table
from benchmarks.cases import KINDS, case
from benchmarks.peers.environments import NO_TELEMETRY, ROOT, python_for
from benchmarks.provider import Provider, by_length, stalling

# By module: the name shown, and the environment.
CONTESTANTS = {
    "on_moot": ("moot", None),
    "on_moot_brief": ("moot, brief", None),
    "on_moot_streamed": ("moot, streamed", None),
    "council": ("Bare council", "bare"),
    "on_agent_framework": ("Agent Framework", "agent_framework"),
    "on_autogen": ("AutoGen", "autogen"),
    "on_crewai": ("CrewAI", "crewai"),
    "in_a_row": ("15 calls in a row", "bare"),
}
LEAD_IN = 9  # Questions that are not counted, as they pay for imports and connections.
_started: list[subprocess.Popen[str]] = []
_stopping = threading.Event()


@dataclass(frozen=True)
class Round:
    title: str
    questions: int
    gap: float
    """The seconds from one question to the next."""


ROUNDS = {
    "stalling": Round("Stalling provider", 360, 1),
    "length": Round("No stalls; time grows with the reply", 45, 1.2),
    "cold": Round("Stalling provider, each question in a fresh process", 36, 3),
}


def start(module: str, provider: Provider, home: str) -> subprocess.Popen[str]:
    process = subprocess.Popen(
        [python_for(CONTESTANTS[module][1]), "-m", f"benchmarks.peers.{module}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        start_new_session=True,  # Linux shares out CPU by session, so each gets its own share.
        env=provider.environment(home, module) | NO_TELEMETRY | {"CREWAI_STORAGE_DIR": home},
    )
    _started.append(process)
    if process.stdout.readline() != "ready\n":
        raise SystemExit(f"The contestant `{module}` did not start.")
    return process


def stop(signal_number: int, _: object) -> None:
    """Ctrl-C does not reach other sessions by itself."""
    _stopping.set()
    for process in _started:
        process.kill()
    raise SystemExit(128 + signal_number)


def ask(process: subprocess.Popen[str], numbers: range, gap: float, delay: float = 0) -> list:
    timetable = [case(it) | {"at": delay + place * gap} for place, it in enumerate(numbers)]
    output, _ = process.communicate(json.dumps(timetable))
    if process.returncode:
        raise SystemExit(f"The contestant `{process.args[-1]}` failed.")
    return json.loads(output)


def warm(modules: list[str], provider: Provider, home: str, count: int, gap: float) -> dict:
    """Each contestant's marks by case. All run at once, so all bear the machine's load alike."""
    processes = [start(module, provider, home) for module in modules]
    numbers = range(LEAD_IN + count)

    def run(place: int) -> dict[int, dict[str, float]]:
        seconds = ask(processes[place], numbers, gap, delay=place * gap / len(modules))
        return dict(list(enumerate(seconds))[LEAD_IN:])

    with ThreadPoolExecutor(len(modules)) as pool:
        return dict(zip(modules, pool.map(run, range(len(modules))), strict=True))


def cold(modules: list[str], provider: Provider, home: str, count: int, gap: float) -> dict:
    """The same, from the start of a process to its exit."""
    numbers, began = range(LEAD_IN, LEAD_IN + count), time.monotonic()

    def run(module: str, number: int) -> dict[str, float]:
        turn = number - LEAD_IN + modules.index(module) / len(modules)
        if _stopping.wait(began + turn * gap - time.monotonic()):
            raise SystemExit
        started = time.monotonic()
        (marks,) = ask(start(module, provider, home), range(number, number + 1), 0)
        return marks and {"": time.monotonic() - started}

    with ThreadPoolExecutor(len(modules) * count) as pool:
        runs = {it: {number: pool.submit(run, it, number) for number in numbers} for it in modules}
    return {it: {number: run.result() for number, run in runs[it].items()} for it in modules}


def mean_and_p95(seconds: list[float]) -> tuple[float, float]:
    return statistics.fmean(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def report(title: str, times: dict[str, dict[int, dict[str, float]]], provider: Provider) -> None:
    def seconds(module: str, numbers: list[int], mark: str = "") -> tuple[float, float]:
        # A reply that a second copy brings is not streamed, so its first word comes with its last.
        answered = filter(None, map(times[module].get, numbers))
        return mean_and_p95([it.get(mark, it[""]) for it in answered])

    def row(module: str, mark: str) -> list[str]:
        cells = ["{:.1f} / {:.1f}".format(*seconds(module, group, mark)) for group in groups]
        ours, council = seconds(module, mix, mark), seconds("council", mix)
        lead = f"{council[0] / ours[0]:.2f}x / {council[1] / ours[1]:.2f}x"
        failed = sum(not it for it in times[module].values())
        name = [CONTESTANTS[module][0], mark, f"({failed} failed, left out)" if failed else ""]
        return [" ".join(filter(None, name)), *cells, lead]

    def spent(module: str, numbers: list[int]) -> str:
        accounts = [provider.accounts[module, it] for it in numbers]
        calls = statistics.fmean(it.calls for it in accounts)
        return f"{calls:.1f} / {statistics.fmean(it.prompt_tokens for it in accounts):,.0f}"

    mix = list(times["on_moot"])
    groups = [*([it for it in mix if it % len(KINDS) == n] for n in range(len(KINDS))), mix]
    header = ["", *map(str.capitalize, KINDS), "Mix"]
    print_table(
        f"{title}, {len(mix)} questions. Seconds, mean / p95:",
        [*header, "Lead over the council"],
        (row(it, mark) for it in times for mark in max(times[it].values(), key=len)),
    )
    print_table(
        "Calls / prompt tokens, for each question:",
        header,
        ([CONTESTANTS[it][0], *(spent(it, group) for group in groups)] for it in times),
    )
    print(f"\n{machine()}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--rounds", nargs="+", choices=ROUNDS, default=list(ROUNDS))
    parser.add_argument("--peers", nargs="+", choices=list(CONTESTANTS)[1:])
    parser.add_argument("--questions", type=int, help="in each round, at least 6")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, stop)
    for name in options.rounds:
        plan, run = ROUNDS[name], cold if name == "cold" else warm
        # Starting every framework afresh for each question would swamp a small machine.
        peers = options.peers or (["council"] if name == "cold" else list(CONTESTANTS)[1:])
        peers = list(dict.fromkeys([*peers, "council"]))
        for module in peers:
            python_for(CONTESTANTS[module][1])
        count = max(options.questions or plan.questions, 2 * len(KINDS))
        latency = by_length if name == "length" else stalling
        with Provider(latency, options.seed) as provider, tempfile.TemporaryDirectory() as home:
            report(plan.title, run(["on_moot", *peers], provider, home, count, plan.gap), provider)


if __name__ == "__main__":
    main()
