"""The benchmarks' questions, and what the loopback provider's model says to them."""

import json
import random
import re
from typing import Any

from tests.scripted import Asked

KINDS = ("agreed", "split", "open")
OPTIONS = ["Postgres", "MongoDB"]
ANSWER_WORDS = 200
CRITIQUE_WORDS = 80
QUOTES = 3
_VOCABULARY = re.findall(
    r"\w+",
    "the team should keep its orders in one store and measure cost before any move since growth "
    "is steady while reports need joins backups matter and a rollback plan lowers risk for users",
)


def case(number: int, kind: str | None = None) -> dict[str, Any]:
    """A question and its options. Unless `kind` is given, the kinds take turns."""
    kind = kind or KINDS[number % len(KINDS)]
    asked = "How should we store orders?" if kind == "open" else "Postgres or MongoDB for orders?"
    question = f"Case {number} ({kind}). Our shop has 40,000 customers and six engineers. {asked}"
    return {"question": question, "options": [] if kind == "open" else OPTIONS}


def identify(prompt: str) -> tuple[int, str]:
    """The number and kind of the case that a prompt is about. Any other is an open one."""
    found = re.search(rf"Case (\d+) \(({'|'.join(KINDS)})\)", prompt)
    return (int(found[1]), found[2]) if found else (-1, "open")


def prose(words: int, seed: object = "") -> str:
    chosen = random.Random(f"{words}{seed}").choices(_VOCABULARY, k=words)
    return " ".join(chosen).capitalize() + "."


def reply(prompt: str, schema: dict[str, Any] | None, seats: dict[str, int]) -> str:
    """As long for every contestant, whatever the prompt says; moot's other fields come on top.

    `seats` numbers the roles met so far in this case. Members hold their positions, and ballots
    agree on an order.
    """
    if schema is None:
        return prose(CRITIQUE_WORDS if "Critique and rank" in prompt else ANSWER_WORDS)
    asked = Asked(prompt, schema)
    seat = seats.setdefault(asked.role, len(seats))
    found, shown = list(asked.findings.items()), asked.proposals
    rivals = {position: label for label, position in sorted(shown.items(), key=lambda it: it[1])}
    fields: dict[str, Any] = {
        "main_response": f"REQUIREMENTS: {prose(ANSWER_WORDS)}",
        "rationale": prose(12),
        "key_insights": [prose(12, seat), prose(13, seat)] if asked.phase != "critique" else [],
        "next_action": prose(8),
        "would_change_if": prose(9),
        "critique": prose(CRITIQUE_WORDS),
        "ranking": sorted(shown, key=shown.__getitem__),
        "reasoning": prose(20),
        "reason": prose(20),
        "points": [
            {"text": text, "sources": [id, f"F{len(found)}"], "disputed": False}
            for id, text in found[:2]
        ],
        "rejected": [{"proposal": it, "why": prose(10)} for it in list(rivals.values())[1:]],
        "next_steps": [prose(8)],
    }
    if "findings" in schema["properties"] and asked.phase != "critique":
        sentences = re.findall(r"[A-Z][a-z]+(?: [a-z]+){20}", prompt)
        quotes = random.Random(seat).sample(sentences, min(QUOTES, len(sentences)))
        fields["findings"] = [{"quote": it, "source": "", "text": prose(12, it)} for it in quotes]
        fields["summary"] = prose(40)
    if asked.phase == "research":
        inputs = {"calculator": f"{seat} * 1.042 ** 7", "documents": prose(4, seat)}
        fields |= {"calls": [{"tool": k, "input": v} for k, v in inputs.items()], "is_last": True}
    if asked.phase == "analyze":
        kind = identify(prompt)[1]
        form = schema["properties"]["position"]
        side = seat % 2 if kind == "split" else 0
        fields["position"] = "Plan 0" if kind == "agreed" else f"Plan {seat}"
        if "enum" in form:
            fields["position"] = form["enum"][side]
        elif "properties" in form:
            fields["position"] = dict.fromkeys(form["properties"], f"Plan {side}")
    if asked.phase == "critique" and identify(prompt)[1] == "split":
        fields |= asked.ranked(OPTIONS[seat % 2])  # Each side ranks its own first.
    return json.dumps(asked.reply(**{k: v for k, v in fields.items() if k in schema["properties"]}))
