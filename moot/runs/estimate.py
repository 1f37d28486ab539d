"""What a run should take, worked out before any call."""

from collections.abc import Hashable, Iterator

from moot.guards.expecting import (
    ANSWER_TOKENS,
    InputSize,
    expected,
    expected_parts,
    likeness,
    size_of,
)
from moot.guards.request import Request
from moot.models.prices import price_of
from moot.panel import Panel, model_name
from moot.protocol.conversation import texts_of
from moot.protocol.jury import expected_seats
from moot.protocol.planned_calls import expected_calls
from moot.result import Estimate, Usage
from moot.runs.plans import Plan
from moot.workflow.definition import PERSON, Workflow


def estimate(plan: Plan, request: Request) -> Estimate:
    """For a seated plan. A panel is taken to differ once, and a stage to pass its gate at once."""
    texts = [request.question, request.background, *texts_of(request.history)]
    texts += [str(request.answer_type)] * 2 if request.answer_type else []  # Quoted, and enforced.
    size = size_of([*texts, *request.options], request.attachments, request.skim)
    calls = (
        _of_workflow(plan, size)
        if isinstance(plan, Workflow)
        else _of_panel(plan, size, bool(request.answer_type))
    )
    unlike = {likeness(it): it for it in plan.members}.values()
    unpriced = {model_name(it.model) for it in unlike if price_of(it).is_assumed}
    usage = dict(Usage.total(calls))
    panels = map(plan.panel_for, plan.stages) if isinstance(plan, Workflow) else [plan]
    parts = sum(expected_parts(it, size) for panel in panels for it in expected_seats(panel))
    return Estimate(**usage, parts=parts, max_cost=plan.limits.max_cost, unpriced=sorted(unpriced))


def _of_panel(panel: Panel, size: InputSize, is_typed: bool = False) -> Iterator[Usage]:
    known: dict[Hashable, Usage] = {}
    for phase, member in expected_calls(panel, is_typed):
        if (kind := (phase, likeness(member))) not in known:
            known[kind] = expected(phase, member, len(panel.drafters), size)
        yield known[kind]


def _of_workflow(workflow: Workflow, size: InputSize) -> Iterator[Usage]:
    for stage in workflow.stages:
        handoffs = ANSWER_TOKENS * len(workflow.dependencies(stage))
        yield from _of_panel(workflow.panel_for(stage), size + handoffs)
        if stage.gate and stage.gate.approver != PERSON:
            yield expected("gate", workflow.member(stage.gate.approver), 1, size + handoffs)
