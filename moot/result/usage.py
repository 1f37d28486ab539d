"""What calls took, or are expected to take: tokens, time and money."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field

from moot.result.base import Record
from moot.text import dollars


class ModelUsage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = Field(default=0, description="US dollars, abandoned requests included.")


class Usage(ModelUsage):
    """What one call, or any number of them, took."""

    seconds: float = 0
    by_model: dict[str, ModelUsage] = Field(default={})

    @classmethod
    def of(cls, model: str, seconds: float = 0, **counts: Any) -> "Usage":
        return cls(**counts, seconds=seconds, by_model={model: ModelUsage(**counts)})

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        parts, by_model = list(parts), defaultdict[str, list[ModelUsage]](list)
        for part in parts:
            for model, counts in part.by_model.items():
                by_model[model].append(counts)
        return cls(
            **_sums(parts),
            seconds=round(sum(part.seconds for part in parts), 3),
            by_model={model: ModelUsage(**_sums(it)) for model, it in sorted(by_model.items())},
        )

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.total([self, other])

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Estimate(Usage):
    """What a run, or a whole job, is expected to take."""

    max_cost: float
    parts: int = Field(default=0, description="The calls that read a part of the attachments.")
    unpriced: list[str] = Field(default=[], description="Models counted at a cautious price.")

    def as_text(self) -> str:
        tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        guess = f" No price is known for {', '.join(self.unpriced)}, so a cautious one is assumed."
        parts = f" {self.parts:,} of the calls read the attachments in parts, which --skim avoids."
        return (
            f"Expect about {dollars(self.cost)} ({self.calls:,} calls, {tokens}); "
            f"the cap is {dollars(self.max_cost)}.{guess if self.unpriced else ''}"
            f"{parts if self.parts else ''}"
        )


def _sums(parts: Sequence[ModelUsage]) -> dict[str, Any]:
    return {name: round(sum(part[name] for part in parts), 8) for name in ModelUsage.model_fields}
