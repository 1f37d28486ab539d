"""How well equal answers are grouped, and how fast: `python -m benchmarks.answers [DATA]`.

DATA holds `replay/worded.jsonl`: rows with a numeric `answer` and `said`, a count for each way
that models worded their answer. The rules were written from the even rows alone.
"""

import argparse
import json
import re
import timeit
from collections.abc import Sequence
from pathlib import Path

from benchmarks import machine, print_table
from moot.protocol.equality import group_answers


def last_number(text: str) -> float | None:
    """The judge of what an answer says. It shares no code with the rules that it measures."""
    numbers = re.findall(r"-?\d*\.?\d+", re.sub(r"\$|(?<=\d)[, ](?=\d{3})", "", text))
    return float(numbers[-1]) if numbers else None


def measure(rows: Sequence[dict]) -> tuple[int, str, int]:
    """The right answers, the share outside their largest group, and the groups of two values."""
    right = split = mixed = 0
    for row in rows:
        said, key = list(row["said"]), last_number(row["answer"])
        groups = [[said[index] for index in group] for group in group_answers(said)]
        sizes = [sum(row["said"][it] for it in group if last_number(it) == key) for group in groups]
        right += sum(sizes)
        split += sum(sizes) - max(sizes)
        mixed += sum(len(set(map(last_number, group))) > 1 for group in groups)
    return right, f"{split / right:.2%}", mixed


def milliseconds(chars: int) -> str:
    sentence = "Spend **$1,200.50** on 3 GB, at 10.0% a year. "
    answers = [f"{n} {sentence * (chars // len(sentence))}eggs" for n in range(32)]
    return f"{min(timeit.repeat(lambda: group_answers(answers), number=1, repeat=3)) * 1000:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    if data := parser.parse_args().data:
        lines = (data / "replay/worded.jsonl").read_text(encoding="utf-8").splitlines()
        rows = [json.loads(line) for line in lines]
        parts = {"even": rows[::2], "odd (held out)": rows[1::2], "all": rows}
        print_table(
            "Recorded answers",
            ("Rows", "Right answers", "Split from the others", "Groups of two values"),
            ((name, *measure(part)) for name, part in parts.items()),
        )
    else:
        print("No data folder given, so recorded answers are not measured.")
    print_table(
        f"Grouping 32 answers ({machine()})",
        ("Characters each", "ms"),
        ((chars, milliseconds(chars)) for chars in (8, 200, 2_000, 20_000, 200_000)),
    )


if __name__ == "__main__":
    main()
