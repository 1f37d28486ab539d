"""One bank of drafts, from which one call, the plain vote and the jury all draw."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from moot.guards.request import Request
from moot.panel import Limits, Member, Overrides, Panel, UsesModel
from moot.protocol.deliberation import Deliberation
from moot.protocol.jury import expected_seats
from moot.protocol.policy import next_step
from moot.protocol.steps import Ask, Calls
from moot.protocol.summary import conclusions
from moot.protocol.transcript import CallEntry, PickEntry, read
from moot.result import Result
from moot.runs import Runs
from moot.runs.job import is_lost
from moot.runs.pool import in_parallel
from moot.runs.series import Series, SeriesRun

_CALL_SETTINGS = (*UsesModel.model_fields, "max_output_tokens", "reasoning_effort", "tools")
_CALL_LIMITS = {"call_timeout", "answer_words", "hedge", "max_tool_steps", "tool_timeout"}

Obtain = Callable[[SeriesRun], Awaitable[Result | None]]
"""Gives a run's result; in an estimate, None if it has yet to be bought."""


def only_drafts(panel: Panel) -> bool:
    """Whether its runs are nothing but jurors' drafts, which the bank can stand in for."""
    limits = panel.limits
    has_budget = limits.max_calls or limits.max_tokens or limits.max_seconds
    has_others = panel.decider or len(panel.drafters) < len(panel.members)
    return panel.jury and not (panel.debate or has_others or has_budget)


def jury_on_models_of(panel: Panel, seats: int | None) -> Panel:
    """The `jury` preset on a seated panel's drafting models, in turn, and their settings."""
    models = _distinct(panel.drafters, _CALL_SETTINGS)
    preset = Panel.load("jury")
    size = max(seats or len(preset.members), len(models))
    jury = Overrides(samples=size, model=[it.model for it in models]).applied_to(preset)
    members = [
        seat.model_copy(
            update={key: getattr(models[n % len(models)], key) for key in _CALL_SETTINGS}
        )
        for n, seat in enumerate(jury.members)
    ]
    limits = Limits(**panel.limits.model_dump(include=_CALL_LIMITS))
    return jury.model_copy(
        update={"members": tuple(members), "limits": limits, "guard": panel.guard}
    )


def _kind(member: Member, settings: Sequence[str]) -> tuple[Any, ...]:
    model = member.model if isinstance(member.model, str) else id(member.model)
    return model, *(str(getattr(member, key)) for key in settings if key != "model")


def _distinct(members: Sequence[Member], settings: Sequence[str]) -> list[Member]:
    first = {_kind(it, settings): it for it in reversed(members)}
    return [it for it in members if first[_kind(it, settings)] is it]


class Bank:
    """Seats that differ only in name get one prompt, so they are samples of one juror."""

    def __init__(self, runs: Runs, jury: Panel) -> None:
        self.jury, settings = jury, [it for it in Member.model_fields if it != "name"]
        self.jurors = _distinct(jury.drafters, settings)
        self.series = {it.name: Series(runs, jury.lone_juror(it), "draft") for it in self.jurors}
        self.samples: dict[str, tuple[str, int]] = {}
        """By seat: its juror, and which of that juror's drafts it takes."""
        names, taken = {_kind(it, settings): it.name for it in self.jurors}, Counter[str]()
        for seat in jury.drafters:
            juror = names[_kind(seat, settings)]
            self.samples[seat.name] = juror, taken[juror]
            taken[juror] += 1


@dataclass
class QuestionDrafts:
    """The bank's drafts for one question. Each is obtained when it is first needed."""

    bank: Bank
    request: Request
    obtain: Obtain
    _results: dict[tuple[str, int], Result | None] = field(default_factory=dict)

    async def of(self, samples: Sequence[tuple[str, int]]) -> list[Result] | None:
        """Drafts by juror and number. They go out together, so a local model reads them once."""
        new = [it for it in dict.fromkeys(samples) if it not in self._results]
        runs = [self.bank.series[juror].run(self.request, number) for juror, number in new]
        self._results |= zip(new, await in_parallel(self.obtain, runs, len(runs)), strict=True)
        results = [result for it in samples if (result := self._results[it])]
        return results if len(results) == len(samples) else None

    async def jury(self) -> tuple[Result, list[list[Result]]] | None:
        """What the jury's own policy makes of the drafts, and the waves that it asks for."""
        panel, samples, request = self.bank.jury, self.bank.samples, self.request
        seed = self.bank.series[self.bank.jurors[0].name].run(request).id
        run = Deliberation(panel, request.question, request.options, seed, False, [], 0)
        waves: list[list[Result]] = []
        while isinstance(step := next_step(run, _Unbounded()), Ask):
            if step.phase == "decide":
                leader, tied = run.tally.leader(seed)
                where = {"id": "", "sender": "moot", "phase": "decide", "turn": 0}
                run = run.after([PickEntry(**where, position=leader, tied=tied)])
                continue
            if (wave := await self.of([samples[it] for it in step.members])) is None:
                await self.of([samples[it.name] for it in expected_seats(panel)])
                return None
            waves.append(wave)
            for seat, draft in zip(step.members, wave, strict=True):
                calls = [it for it in read(draft.transcript) if isinstance(it, CallEntry)]
                if is_lost(draft) or not calls:
                    return draft, waves
                run = run.after([calls[-1].model_copy(update={"sender": seat})])
        transcript = [it.to_wire() for it in run.entries]
        return Result(run_id=seed, transcript=transcript, **conclusions(run, step)), waves


class _Unbounded:
    def shortfall(self, calls: Calls, is_closing: bool = False) -> None:
        return None
