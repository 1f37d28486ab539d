"""All that a node works from: the input, the deliberation so far, and the budget."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from langgraph.config import get_config

from moot.asking.reporting import emit
from moot.evidence.checking import QuoteChecker
from moot.guards.budget import Budget
from moot.panel import Panel
from moot.protocol.deliberation import Deliberation
from moot.protocol.policy import next_step
from moot.protocol.steps import Ask, Step
from moot.protocol.transcript import Entry
from moot.state import PanelState, RunInput, deliberation_of, stage_keys


@dataclass(frozen=True)
class NodeContext:
    given: RunInput
    run: Deliberation
    seconds: float
    problem: str | None = None
    """Why a person's last answer was not taken."""

    @classmethod
    def of(cls, panel: Panel, state: PanelState) -> Self:
        run = deliberation_of(panel, state["input"], state["transcript"])
        return cls(state["input"], run, state["seconds"], state.get("problem"))

    def after(self, entries: Iterable[Entry], seconds: float) -> Self:
        return replace(self, run=self.run.after(entries), seconds=self.seconds + seconds)

    def knowing(self, entries: Iterable[Entry]) -> Self:
        """One member's view within a phase. It shares the checker, which is slow to prepare."""
        context = self.after(entries, 0)
        vars(context)["checker"] = self.checker
        return context

    @cached_property
    def budget(self) -> Budget:
        # Only the runs service knows what an earlier execution sent in vain, and which replies
        # it stored of a phase that it did not finish.
        known, stage = get_config()["configurable"], stage_keys(self.given)
        counted = {it.id for it in self.run.entries}
        lost = known.get("moot_lost_cost", 0) + sum(
            cost
            for id, (where, cost) in known.get("moot_reply_costs", {}).items()
            if id not in counted and where == (stage.get("stage"), stage.get("attempt"))
        )
        return Budget(self.run.panel, self.given, self.run.entries, self.seconds, lost)

    @cached_property
    def checker(self) -> QuoteChecker:
        others = {"the question": self.given["question"], "background": self.given["background"]}
        return QuoteChecker(self.given["attachments"], others)

    def advance(self, done: Ask) -> Step:
        """The next step. The tally is reported whenever it may have moved for the last time."""
        step = next_step(self.run, self.budget)
        goes_on = isinstance(step, Ask) and step.phase in ("synthesize", "vote")
        if done.phase in ("critique", "synthesize", "vote") and self.run.holders and not goes_on:
            tally = [standing.model_dump() for standing in self.run.tally.standings()]
            emit(self.given, "tally", turn=self.run.turn, tally=tally)
        # A reviewer may yet send it back.
        if isinstance(step, Ask) and step.phase == "write_up" and not self.run.panel.reviewer:
            emit(self.given, "position", position=step.position)
        return step
