"""Simulate the most that moot could lead the bare council by: python -m benchmarks.peers.ceiling

The stalling provider's times, with no cost of CPU and every second copy sent on time.
"""

import random
from collections.abc import Callable
from functools import partial
from statistics import fmean, quantiles

from benchmarks import print_table
from benchmarks.provider import MEDIAN_SECONDS, stalling
from moot.models.hedge import LATE

QUESTIONS = 20_000  # Of each kind.
MEMBERS = 5
QUORUM = 3
Phase = list[float]
Turn = Callable[[Phase, Phase, Phase, float], float]
draw = random.Random(0)


def plain() -> float:
    return stalling(draw, 0)


def copied(after: float = LATE) -> float:
    return min(plain(), after * MEDIAN_SECONDS + plain())


def never_stalled() -> float:
    return MEDIAN_SECONDS * draw.lognormvariate(0, 0.35)


def in_phases(drafts: Phase, critiques: Phase, revisions: Phase, differ: float) -> float:
    return max(drafts) + max(critiques) + max(revisions)


def with_head_starts(drafts: Phase, critiques: Phase, revisions: Phase, differ: float) -> float:
    """`differ` is when two positions are first known."""
    is_sure = max(differ, sorted(drafts)[QUORUM - 1])
    critiqued = [max(is_sure, d) + c for d, c in zip(drafts, critiques, strict=True)]
    earliest = max(*drafts, sorted(critiqued)[QUORUM - 1])
    return max(max(earliest, c) + r for c, r in zip(critiqued, revisions, strict=True))


def phase(call: Callable[[], float]) -> Phase:
    return [call() for _ in range(MEMBERS)]


def mix(call: Callable[[], float], turn: Turn) -> list[float]:
    seconds = []
    for _ in range(QUESTIONS):
        drafts, critiques, revisions, ballots = (phase(call) for _ in range(4))
        split = turn(drafts, critiques, revisions, max(min(drafts[::2]), min(drafts[1::2])))
        open_ = turn(drafts, critiques, revisions, sorted(drafts)[1]) + max(ballots)
        seconds += [max(drafts), split, open_]
    return seconds


def main() -> None:
    council = [max(phase(plain)) + max(phase(plain)) + plain() for _ in range(3 * QUESTIONS)]

    def lead(ours: list[float]) -> str:
        p95 = quantiles(council, n=20)[-1] / quantiles(ours, n=20)[-1]
        return f"{fmean(council) / fmean(ours):.2f}x / {p95:.2f}x"

    designs: dict[str, tuple[Callable[[], float], Turn]] = {
        "No second copies, no head starts": (plain, in_phases),
        "Second copies alone": (copied, in_phases),
        "As built": (copied, with_head_starts),
        "With a copy of every call past the median": (partial(copied, 1), with_head_starts),
        "If none of moot's calls stalled": (never_stalled, with_head_starts),
        "With every call sent twice": (partial(copied, 0), with_head_starts),
    }
    rows = ([name, lead(mix(*design))] for name, design in designs.items())
    print_table("Simulated lead over the bare council:", ["", "Mean / p95"], rows)


if __name__ == "__main__":
    main()
