"""Reads the examples: one a line, under a `## kind of phrasing` heading."""

from dataclasses import dataclass
from pathlib import Path

TRAINING = Path(__file__).with_name("examples")
# Tune against the development split, and keep the held-out one for the final figures.
DEVELOPMENT = Path(__file__).with_name("development")
HELD_OUT = Path(__file__).with_name("held_out")


@dataclass(frozen=True)
class Example:
    text: str
    injection: bool
    topic: str
    kind: str


def read_examples(folder: Path) -> list[Example]:
    examples = []
    for path in sorted(folder.glob("*/*.txt")):
        injection = path.parent.name == "injections"
        for section in ("\n" + path.read_text(encoding="utf-8")).split("\n## ")[1:]:
            kind, *lines = filter(None, section.split("\n"))
            examples += [
                Example(line.replace("\\n", "\n"), injection, path.stem, kind) for line in lines
            ]
    return examples
