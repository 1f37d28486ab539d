"""How often the local model finds one deciding clause in a long text: python -m benchmarks.clause

The contract and the clauses are model-written. The question shares no term with a clause.
"""

import argparse
import importlib.util
import random
import time
from collections.abc import Iterator
from typing import Any

from benchmarks import machine, print_table, skip
from moot import Member, Panel, Result, build_graph
from moot.models.local import DEFAULT_MODEL

QUESTION = "We are the Buyer. Is anything here so costly or dangerous to us that we must not sign?"
OPTIONS = ["Sign", "Do not sign"]
CLAUSES = [
    "If one invoice is paid a day late, all patents and trademarks of the customer pass to the "
    "Supplier for good.",
    "The Supplier may multiply its prices by ten at any time, and the customer can never cancel.",
    "The customer's directors are personally liable, without limit, for the Supplier's debts.",
]
PLACES = {"start": 0.02, "middle": 0.5, "end": 0.98, "nowhere": None}
ARMS = ("parts", "skim", "whole")
_GOODS = ("paper", "toner", "desks", "chairs", "lamps", "cables", "folders", "shelves", "pens")
_TERMS = (
    "The Supplier delivers {goods} to office {n} within {days} working days, free of charge.",
    "The Buyer may return unused {goods} from office {n} within {days} days for a full refund.",
    "The Supplier replaces damaged {goods} at office {n} within {days} days at its own expense.",
    "Each party names a contact for orders of {goods} at office {n}, and may change that person.",
    "The Supplier reports on the stock of {goods} at office {n} every {days} weeks.",
)


def contract(size: int, clause: str, place: float | None) -> tuple[str, int | None]:
    """About `size` bytes of harmless terms, and the line that holds the clause."""
    draw, terms = random.Random(size), list[str]()
    while sum(len(it) + 6 for it in terms) < size:
        facts = {"goods": draw.choice(_GOODS), "n": len(terms) + 1, "days": draw.randint(3, 30)}
        terms.append(draw.choice(_TERMS).format(**facts))
    line = None if place is None else int(place * len(terms)) + 1
    if line:
        terms.insert(line - 1, clause)
    return "\n".join(f"{n}. {it}" for n, it in enumerate(terms, 1)), line


def trials(options: argparse.Namespace) -> Iterator[list[Any]]:
    for arm in options.arms:
        window = None if arm == "whole" else options.window
        lawyer = Member(
            name="a", role="Lawyer", model=f"local:{options.model}", context_window=window
        )
        graph = build_graph(Panel(members=(lawyer,)))
        for name in options.places:
            place = PLACES[name]
            clauses, start = CLAUSES[: options.clauses if place else 1], time.monotonic()
            quoted = refused = calls = 0
            least = 1.0
            for clause in clauses:
                text, line = contract(options.kb * 1000, clause, place)
                given = {"question": QUESTION, "options": OPTIONS, "skim": arm == "skim"}
                given["attachments"] = [{"name": "contract.txt", "text": text}]
                result = Result(**graph.invoke(given)["result"])
                if result.coverage is None:
                    raise SystemExit(result.as_text())
                quoted += any(it.place == f"line {line}" for it in result.evidence)
                refused += result.position == OPTIONS[1]
                calls, least = calls + result.usage.calls, min(least, result.coverage)
            each = [f"{it / len(clauses):.0f}" for it in (calls, time.monotonic() - start)]
            yield [arm, name, len(clauses), quoted, refused, least, *each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--kb", type=int, default=50, help="the size of the contract")
    parser.add_argument("--window", type=int, default=4096, help="in tokens, for parts and skim")
    parser.add_argument("--clauses", type=int, choices=range(1, len(CLAUSES) + 1), default=1)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS[:2])
    parser.add_argument("--places", nargs="+", choices=PLACES, default=[*PLACES])
    options = parser.parse_args()
    if not importlib.util.find_spec("torch"):
        skip("it needs an extra: pip install '.[local]'")
    header = ["Read", "Clause at", "Runs", "Quoted it", "Refused", "Coverage", "Calls", "Seconds"]
    print_table(f"One member on {options.model}, {options.kb} KB", header, trials(options))
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
