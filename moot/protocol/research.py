"""How far a member has got with its tools, and whether it is to take another step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from moot.protocol.transcript import Entry, ResearchEntry, ToolEntry, ToolRequest

MOST_CALLS_A_STEP = 3


@dataclass(frozen=True)
class ResearchLog:
    steps: Sequence[ResearchEntry]
    results: Sequence[ToolEntry]

    @classmethod
    def of(cls, entries: Iterable[Entry], member: str) -> Self:
        own = [it for it in entries if it.sender == member]
        steps = [it for it in own if isinstance(it, ResearchEntry)]
        return cls(steps, [it for it in own if isinstance(it, ToolEntry)])

    @property
    def taken(self) -> int:
        return sum(bool(it.calls) for it in self.steps)

    @property
    def is_done(self) -> bool:
        """By the member's own word. A last step whose call failed earns it another."""
        if not (self.steps and (last := self.steps[-1]).is_last):
            return False
        return not any(it.error for it in self.results if it.step == last.id)

    @property
    def hung(self) -> set[str]:
        """The tools that are not offered again."""
        return {it.tool for it in self.results if it.timed_out}

    def new(self, calls: Iterable[ToolRequest]) -> list[ToolRequest]:
        """The same call is made only once, so a member that goes in circles is done."""
        made = {it for step in self.steps for it in step.calls}
        return [it for it in dict.fromkeys(calls) if it not in made][:MOST_CALLS_A_STEP]

    def as_text(self) -> str:
        lines = []
        for step in self.steps:
            lines += [step.plan] if step.plan else []
            lines += [
                f"- {it.tool}: {it.input} -> {it.error or 'see the tool results'}"
                for it in self.results
                if it.step == step.id
            ]
        return "\n".join(lines)
