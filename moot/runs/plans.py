"""A run carries its panel or workflow, so that any process can go on with it."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from moot.errors import InputError
from moot.loading import collector_paused
from moot.panel import Overrides, Panel, UsesModel
from moot.panel.calibration import Calibration
from moot.panel.definition import Source
from moot.workflow.definition import Workflow

if TYPE_CHECKING:
    from moot.graph import Graph

Plan = Panel | Workflow


def dump_plan(plan: Plan) -> str:
    definition = plan.model_dump(mode="json", exclude_none=True)
    definition["members"] = [
        it.model_dump(mode="json", exclude_defaults=True) for it in plan.members
    ]
    return json.dumps({"kind": plan.kind, "python": plan.python_parts(), "plan": definition})


def load_plan(stored: str, replaces_models: bool = False) -> Plan:
    data = json.loads(stored)
    # A tool leaves its name behind, and `check_tools` asks for it if nothing takes its place.
    replaceable = ("tool ", "model of ") if replaces_models else ("tool ",)
    lost = [it for it in data["python"] if not it.startswith(replaceable)]
    if lost:
        raise InputError(
            f"This run used Python objects, which are not stored ({lost[0]}). "
            "Resume it from Python: moot.resume(run_id, panel=...)."
        )
    # Format 1 may hold an address and key at the top, which each member has already taken.
    plan = {key: it for key, it in data["plan"].items() if key not in UsesModel.model_fields}
    return Workflow(**plan) if data["kind"] == "workflow" else Panel(**plan)


def is_portable(plan: Plan) -> bool:
    """Whether the stored form is all there is to it."""
    if isinstance(plan, Workflow):
        return not (plan.on_stage_complete or plan.on_gate_failure or plan.python_parts())
    return not (plan.answer_check or plan.python_parts())


def plan_to_resume(stored: str, given: Plan | Source | None, overrides: Overrides) -> Plan:
    """The stored plan, or the `given` one in its place, with the overrides."""
    if given is None:
        return overrides.applied_to(load_plan(stored, overrides.model is not None))
    data = json.loads(stored)
    plan = Workflow.load(given) if data["kind"] == "workflow" else Panel.load(given)  # type: ignore[arg-type]
    _check_same_seats(plan, stored)
    return overrides.applied_to(_with_earlier_choices(plan, data["plan"]))


def _with_earlier_choices(plan: Plan, earlier: dict[str, Any]) -> Plan:
    """Where a file is silent, flags still hold: a default could be another vendor, or cost more."""
    members = list(plan.members)
    for number, (member, seat) in enumerate(zip(plan.members, earlier["members"], strict=True)):
        says_where = (member.model, member.base_url, plan.model, plan.base_url)
        if all(it is None for it in says_where) and not seat["model"].startswith("python:"):
            kept = {
                key: getattr(member, key) or getattr(plan, key) or seat.get(key)
                for key in UsesModel.model_fields
            }
            members[number] = member.model_copy(update=kept)
    if not any("tools" in it.model_fields_set for it in (plan, *plan.members)):
        members = [
            type(it)(**dict(it) | {"tools": seat.get("tools")})
            for it, seat in zip(members, earlier["members"], strict=True)
        ]
    changes: dict[str, Any] = {"members": tuple(members)}
    if "max_cost" not in plan.limits.model_fields_set and "max_cost" in earlier["limits"]:
        cap = {"max_cost": earlier["limits"]["max_cost"]}
        changes["limits"] = plan.limits.model_copy(update=cap)
    if "brief" not in plan.model_fields_set and earlier.get("brief"):
        changes["brief"] = True
    if isinstance(plan, Panel):  # How the drafts are counted was settled when the run began.
        fitted = earlier.get("calibration")
        changes |= {it: earlier.get(it, False) for it in ("jury", "debate")}
        changes |= {"calibration": fitted and Calibration(**fitted), "sure": earlier.get("sure")}
    return plan.model_copy(update=changes)


def _check_same_seats(plan: Plan, stored: str) -> None:
    """Models and limits may change on a resume; who sits, and the stages, may not."""
    given, started = (json.loads(it)["plan"] for it in (dump_plan(plan), stored))
    for part in ("members", "stages"):
        names, expected = ([it["name"] for it in one.get(part, ())] for one in (given, started))
        if names != expected:
            raise InputError(f"This run needs the {part} it began with: {', '.join(expected)}.")


def graph_for(plan: Plan) -> "Graph":
    """The plan's graph. Compiling costs more than a model call's overhead, so it is reused."""
    return _build_once(dump_plan(plan)) if is_portable(plan) else _build(plan)


@lru_cache(maxsize=32)
def _build_once(stored: str) -> "Graph":
    return _build(load_plan(stored))


def _build(plan: Plan) -> "Graph":
    with collector_paused():
        from moot.graph import build_graph
        from moot.workflow.graph import build_workflow

    return build_workflow(plan) if isinstance(plan, Workflow) else build_graph(plan)
