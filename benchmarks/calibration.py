"""The calibrated tally and the jury, on replayed answers: `python -m benchmarks.calibration DATA`.

DATA holds `replay/NAME.jsonl`, with rows of `options`, `answer` and `answers`, which maps each
model, the most accurate first, to its letter or null; and `replay/worded.jsonl`.

The splits are scored by the jury's rules alone, which is quick. Questions of the first split also
go through the graph, and the benchmark fails if any of them ends otherwise there.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from benchmarks import print_table, skip
from moot import Limits, Member, Panel, Result, build_graph
from moot.evaluation.fitting import fit
from moot.evaluation.replaying import AnsweredQuestion, Replayed, calibration_error, replay
from moot.panel.calibration import Calibration
from moot.protocol.equality import group_answers
from moot.protocol.jury import more_drafts

# Each panel's file, and how many of its most accurate models are left out.
PANELS = {
    "crux": ("crux", 0),
    "crux without o1": ("crux", 2),
    "math": ("math", 0),
    "math without o1": ("math", 2),
    "mmlu_pro": ("mmlu_pro", 0),
    "medical": ("medical", 0),
}
MEMBERS, LABELLED, SPLITS = 5, 200, 10
LEVELS = (None, 0.9, 0.95)
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

Rows = list[AnsweredQuestion]


class RecordedModel(BaseChatModel):
    """Gives the answer that it is set to. If that is none, it cannot decide."""

    answer: str | None = None

    @property
    def _llm_type(self) -> str:
        return "recorded"

    def _generate(self, *_: object, **__: object) -> ChatResult:
        reply = {"main_response": "As recorded.", "position": self.answer or "", "confidence": 0.5}
        text = json.dumps(reply | {"cannot_decide": self.answer is None})
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


def read_lines(data: Path, name: str) -> list[dict]:
    lines = (data / f"replay/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def read_panel(data: Path, panel: str, size: int = MEMBERS) -> tuple[list[Member], Rows]:
    name, left_out = PANELS[panel]
    records = read_lines(data, name)
    models = list(records[0]["answers"])[left_out : left_out + size]
    return [Member(name=it, role="Expert", model=RecordedModel()) for it in models], [
        AnsweredQuestion({m: it["answers"][m] for m in models}, it["answer"], len(it["options"]))
        for it in records
    ]


def splits(rows: Rows, seed: int) -> Iterator[tuple[Rows, Rows]]:
    rng = random.Random(seed)
    for _ in range(SPLITS):
        mixed = rng.sample(rows, len(rows))
        yield mixed[:LABELLED], mixed[LABELLED:]


def best_with_fallback(row: AnsweredQuestion) -> bool:
    """The model that is best on the whole set, and the next wherever one gave no answer."""
    return next(filter(None, row.held.values()), None) == row.answer


async def through_graph(calibration: Calibration, rows: Rows, sure: float | None) -> None:
    graph = build_graph(Panel(calibration=calibration, sure=sure))
    for row in rows:
        for member in calibration.members:
            member.model.answer = row.held[member.name]
        state = await graph.ainvoke({"question": "Which?", "options": [*LETTERS[: row.options]]})
        result, expected = Result(**state["result"]), replay(calibration, row, sure)
        asked = tuple(it.sender for it in result.transcript if it.type == "analysis")
        found = Replayed(result.position == row.answer, result.chance or 0, asked)
        is_decided = expected.chance > 0 and expected.chance >= (sure or 0)
        if found != expected or (result.status == "decided") != is_decided:
            raise SystemExit(f"On {row}, the graph is {result.status}: {found}, not {expected}.")


def decided(runs: Sequence[Sequence[Replayed]], sure: float) -> str:
    every = [run for split in runs for run in split]
    right = [run.is_right for run in every if run.chance >= sure]
    accuracy = f"{fmean(right) * 100:.1f}" if right else "-"
    return f"{len(right) / len(every):.0%}, {accuracy} ({fmean(len(it.asked) for it in every):.1f})"


def measure(members: list[Member], rows: Rows, seed: int, in_graph: int) -> list[str]:
    tests = [(fit(known, members), unseen) for known, unseen in splits(rows, seed)]
    for sure in (None, 0.9):
        asyncio.run(through_graph(tests[0][0], tests[0][1][:in_graph], sure))
    tested = [row for _, unseen in tests for row in unseen]
    runs = {
        sure: [[replay(calibration, row, sure) for row in unseen] for calibration, unseen in tests]
        for sure in LEVELS
    }
    every = [it for split in runs[None] for it in split]
    calls = fmean(len(it.asked) for it in every)
    return [
        f"{fmean(map(best_with_fallback, tested)) * 100:.1f}",
        f"{fmean(row.plain_vote for row in tested) * 100:.1f}",
        f"{fmean(it.is_right for it in every) * 100:.1f} ({calls:.1f})",
        f"{fmean(map(calibration_error, runs[None])) * 100:.1f}",
        *(decided(runs[sure], sure) for sure in LEVELS if sure),
    ]


def sampled(records: Sequence[dict], seats: int, seed: int) -> list[str]:
    """A jury beside a full vote. A question's recorded answers stand for one model's samples."""
    rng, limits, scores = random.Random(seed), Limits(), []
    for record in records:
        wordings = [record["answer"], *record["said"]]
        groups = {n: group[0] for group in group_answers(wordings) for n in group}
        positions = [groups[n] for n in range(1, len(wordings))]
        for _ in range(50):
            drafts, asked = rng.choices(positions, record["said"].values(), k=seats), 0
            while more := more_drafts(
                Counter(drafts[:asked]).values(), asked, seats - asked, limits
            ):
                asked += more
            heard = (dict(enumerate(drafts[:n])) for n in (1, seats, asked))
            scores.append([*(AnsweredQuestion(it, 0).plain_vote * 100 for it in heard), asked])
    return [str(len(records)), *(f"{fmean(column):.1f}" for column in zip(*scores, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graph", type=int, default=100, metavar="N", help="questions a panel")
    parser.add_argument("--models", type=int, default=MEMBERS, metavar="N")
    options = parser.parse_args()
    data, seed = options.data or skip("it needs a data folder."), options.seed
    levels = [f"Sure {sure}: share, right (calls)" for sure in LEVELS if sure]
    print_table(
        f"{options.models} models, fitted on {LABELLED} questions, {SPLITS} random splits",
        ("Panel", "Best with fallback", "Vote", "Fitted (calls)", "Calibration error", *levels),
        (
            (panel, *measure(*read_panel(data, panel, options.models), seed, options.graph))
            for panel in PANELS
        ),
    )
    print(
        f"\nThe graph agreed on up to {options.graph} questions a panel, with and without `sure`."
    )
    records, seats = read_lines(data, "worded"), len(Panel.load("jury").members)
    split = [it for it in records if max(it["said"].values()) < sum(it["said"].values()) / 2]
    print_table(
        f"A jury of up to {seats} samples, with no calibration",
        ("Questions", "Count", "One call", f"Vote of {seats}", "Jury", "Calls"),
        [
            ("all", *sampled(records, seats, seed)),
            ("no wording has half", *sampled(split, seats, seed)),
        ],
    )


if __name__ == "__main__":
    main()
