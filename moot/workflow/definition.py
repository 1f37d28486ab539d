"""A workflow is data: members, and stages with gates."""

import re
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from moot.errors import PanelError
from moot.panel import Panel, Roster
from moot.panel.definition import Count, Definition, Text
from moot.result import StageResult

PERSON = "person"
MAX_STAGES = 200
HANDOFF_FIELD = re.compile(r"\{(\w+)\}")
HANDOFF_FIELDS = ("from_stage", "deliverables", "to_stage", "next_agent")
DEFAULT_HANDOFF = "Handoff from {from_stage} to {next_agent}, for {to_stage}:\n\n{deliverables}"

# A stage's name is also the name of a graph node and of a file.
StageName = Annotated[str, StringConstraints(pattern=r"^\w[\w -]*$", max_length=64)]
OnStage = Callable[[StageResult], object]


class Gate(Definition):
    requirement: Text
    approver: Text
    """A member's name, or `person`."""
    required_text: tuple[Text, ...] = ()
    validator: Callable[[str], object] | None = Field(default=None, exclude=True)
    """Passes a deliverable with True or None, and fails it with False or a reason."""
    max_attempts: Count = 3

    @field_validator("required_text", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class Stage(Definition):
    name: StageName
    description: Annotated[Text, StringConstraints(max_length=10_000)]
    required: Annotated[tuple[Text, ...], Field(min_length=1)]
    optional: tuple[Text, ...] = ()
    depends_on: tuple[Text, ...] | None = None
    """Unless given: the stage before, or none in a parallel workflow."""
    gate: Gate | None = None


class Workflow(Roster):
    kind: ClassVar[str] = "workflow"

    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=MAX_STAGES)]
    parallel: bool = False
    handoff: Text = DEFAULT_HANDOFF
    on_stage_complete: OnStage | None = Field(default=None, exclude=True)
    on_gate_failure: OnStage | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        names = [stage.name.casefold() for stage in self.stages]
        for stage in self.stages:
            if names.count(stage.name.casefold()) > 1 or stage.name in ("guard", "finish"):
                raise PanelError(f"the stage name `{stage.name}` is taken. Choose another.")
            self._check_names(stage)
            self._check_budget(stage)
            self.panel_for(stage)
        self.in_order()
        fields = set(HANDOFF_FIELD.findall(self.handoff))
        if fields - set(HANDOFF_FIELDS) or "deliverables" not in fields:
            known = ", ".join(f"{{{name}}}" for name in HANDOFF_FIELDS)
            raise PanelError(f"`handoff` needs {{deliverables}}, and may use only {known}.")
        return self

    def _check_names(self, stage: Stage) -> None:
        members = {member.name for member in self.members}
        seated = (*stage.required, *stage.optional)
        for name in seated:
            if name not in members:
                raise PanelError(f"stage `{stage.name}` names `{name}`, who is not a member.")
            if seated.count(name) > 1:
                raise PanelError(f"stage `{stage.name}` names `{name}` twice. Keep one.")
        if stage.gate and stage.gate.approver not in (*members, PERSON):
            raise PanelError(
                f"the approver of stage `{stage.name}`, `{stage.gate.approver}`, is not a member. "
                f"Name a member, or `{PERSON}`."
            )
        for name in stage.depends_on or ():
            if name not in (other.name for other in self.stages):
                raise PanelError(f"stage `{stage.name}` depends on `{name}`, which is not a stage.")

    def _check_budget(self, stage: Stage) -> None:
        # The drafts, the approver, and a decider if several draft.
        one_attempt = len(stage.required) + 1 + (len(stage.required) > 1)
        fewest = one_attempt * (len(self.stages) if self.parallel else 1)
        if (self.limits.max_calls or fewest) < fewest:
            raise PanelError(f"`max_calls` must be at least {fewest} for stage `{stage.name}`.")

    def dependencies(self, stage: Stage) -> tuple[str, ...]:
        if stage.depends_on is not None or self.parallel:
            return stage.depends_on or ()
        before = self.stages[: self.stages.index(stage)][-1:]
        return tuple(it.name for it in before if stage.name not in (it.depends_on or ()))

    def in_order(self) -> list[Stage]:
        """The stages as written, except that none comes before one it depends on."""
        sorter = TopologicalSorter({stage.name: self.dependencies(stage) for stage in self.stages})
        try:
            sorter.prepare()
        except CycleError as cycle:
            path = " -> ".join(cycle.args[1])
            raise PanelError(f"stages depend on each other in a cycle: {path}.") from None
        ordered: list[Stage] = []
        ready: set[str] = set()
        while ready := ready | set(sorter.get_ready()):
            ordered.append(next(stage for stage in self.stages if stage.name in ready))
            ready.remove(ordered[-1].name)
            sorter.done(ordered[-1].name)
        return ordered

    def panel_for(self, stage: Stage) -> Panel:
        """The stage's own panel: it has no quorum without every required member."""
        seated = (*stage.required, *stage.optional)
        members = []
        for member in map(self.member, seated):
            advises = member.name in stage.optional
            seat = {
                "advisor": advises,
                "reviewer": False,
                "tools": () if advises else member.tools,
                "can_decide": member.can_decide and not advises,
                "must_consult": tuple(name for name in member.must_consult if name in seated),
            }
            members.append(member.model_copy(update=seat))
        return Panel(
            name=self.name,
            members=tuple(members),
            limits=self.limits.model_copy(update={"quorum": len(stage.required)}),
            guard=self.guard,
            detectors=self.detectors,
        )

    def python_parts(self) -> list[str]:
        checked = [stage.name for stage in self.stages if stage.gate and stage.gate.validator]
        return [*super().python_parts(), *(f"validator of {name}" for name in checked)]
