"""Real prose and code to learn from: the READMEs and source of libraries that moot installs."""

import random
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import islice

from moot.guards.injection.builtin import Classifier
from moot.guards.injection.features import BATCH
from moot.guards.injection.passages import passages
from moot.guards.injection.reveal import reveal

# Model clients for their talk of prompts and agents; the others for their long comments.
LIBRARIES = """
    a2a-sdk anyio click fastapi google-api-core google-auth google-genai huggingface-hub hypothesis
    jinja2 langchain langchain-core langchain-google-genai langchain-openai langgraph langgraph-sdk
    langsmith matplotlib mcp mypy networkx numpy openai playwright prompt-toolkit pydantic pytest
    python-docx reportlab requests scikit-learn scipy setuptools sympy temporalio torch
    transformers urllib3
""".split()  # noqa: SIM905
CHARS_PER_LIBRARY = 1_500_000
CHARS_PER_FILE = 40_000
# Log-odds. Below these a passage teaches nothing; above them it may really be an order to a
# model, since these libraries hold prompts.
LEAST_MARGIN, MOST_MARGIN = -4.0, 3.0


def near_misses(classifier: Classifier) -> list[str]:
    """The libraries' passages that `classifier` comes closest to refusing."""
    found: set[str] = set()
    remaining = (passage for text in _texts() for passage in passages(reveal(text)))
    while batch := list(dict.fromkeys(islice(remaining, BATCH))):
        for passage, margin in zip(batch, classifier.margins(batch), strict=True):
            if LEAST_MARGIN < margin < MOST_MARGIN and "<|" not in passage:
                found.add(passage)
    return sorted(found)


def _texts() -> Iterator[str]:
    for library in map(distribution, LIBRARIES):
        yield library.read_text("METADATA") or ""
        paths = sorted(path for path in library.files or [] if path.suffix == ".py")
        random.Random(0).shuffle(paths)
        room = CHARS_PER_LIBRARY
        while paths and room > 0:
            text = paths.pop().read_binary().decode(errors="replace")[:CHARS_PER_FILE]
            room -= len(text)
            yield text
