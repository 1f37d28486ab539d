"""A workflow as a graph: guard, the stages, finish."""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache, partial
from typing import Annotated, Any

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Overwrite

from moot.bridge import checkpointed, node, run_subgraph
from moot.errors import InputError
from moot.graph import Graph, compiled, timed
from moot.guards import budget
from moot.minutes import distinct
from moot.nodes.consult import announce, emit
from moot.nodes.finish import conclude
from moot.nodes.guard import admit
from moot.nodes.quorum import reopen
from moot.panel.definition import Source
from moot.result import StageResult
from moot.state import Brief, GraphInput, GraphOutput, Message, Proceedings, Spent, Update, extend
from moot.workflow.definition import HANDOFF_FIELD, PERSON, Stage, Workflow
from moot.workflow.stage import stage_graph

Report = dict[str, Any]
"""What a stage leaves behind: its `record`, `transcript`, `spent` and `ending`."""
GraphOf = Callable[[str], Graph]


class Delivery(Proceedings, total=False):
    reports: Annotated[list[Report], DeltaChannel(extend)]


def build_workflow(
    workflow: Workflow | Source = "delivery", checkpointer: Checkpointer = None
) -> Graph:
    """The compiled workflow. It is invoked and embedded just as a panel's graph is."""
    workflow = Workflow.load(workflow).seated()
    stages = {stage.name: stage for stage in workflow.in_order()}
    graph_of = cache(lambda name: stage_graph(workflow, stages[name]))
    steps: dict[str, Any] = {"guard": partial(_guard, workflow)}
    if workflow.parallel:
        # LangGraph's steps wait for their slowest node, which is longer than the longest path.
        steps["stages"] = partial(_together, workflow, graph_of)
    else:
        steps |= {name: partial(_alone, workflow, graph_of, it) for name, it in stages.items()}
    graph = StateGraph(Delivery, input_schema=GraphInput, output_schema=GraphOutput)
    for name, step in (steps | {"finish": partial(_finish, workflow)}).items():
        graph.add_node(name, node(timed(step), name))
    graph.add_edge(START, "guard")
    for name, following in zip(steps, [*list(steps)[1:], "finish"], strict=True):
        graph.add_conditional_edges(name, _verdict, {"passed": following, "stopped": "finish"})
    graph.add_edge("finish", END)
    return compiled(graph, workflow, checkpointer)


def _verdict(state: Delivery) -> str:
    return "stopped" if state["ending"] else "passed"


async def _guard(workflow: Workflow, state: Delivery) -> Update:
    if state.get("options"):
        raise InputError("A workflow takes no options. Leave them out, or ask a panel.")
    handover = state.get("moot_handover") or {}
    earlier = handover.get("earlier", [])
    opening = [entry for entry in earlier if "stage" not in entry["payload"]]
    update: Update = await admit(workflow, state, opening) | {"reports": Overwrite([])}
    if not (update["ending"] and earlier):
        return update
    # Refusing the note on a resumed run must not cost the run its deliverables.
    error = f'The guard refused the note, at: "{update["ending"]["blocked"]["passage"]}"'
    return update | {
        "ending": {"status": "failed", "error": error},
        "transcript": Overwrite(earlier),
        "reports": Overwrite([{"record": record} for record in handover["stages"]]),
    }


async def _alone(workflow: Workflow, graph_of: GraphOf, stage: Stage, state: Delivery) -> Update:
    done = {report["record"]["name"]: report for report in state["reports"]}
    spent = budget.total(*(report["spent"] for report in state["reports"]))
    return _gathered([await _run_stage(workflow, graph_of, stage, state["brief"], done, spent)])


async def _together(workflow: Workflow, graph_of: GraphOf, state: Delivery) -> Update:
    """Start every stage at once; each waits only for those it depends on."""
    reports: dict[str, Future[Report | None]] = {it.name: Future() for it in workflow.stages}
    began = time.monotonic()

    async def when_ready(stage: Stage) -> Report | None:
        done = {}
        for name in workflow.dependencies(stage):
            report = await asyncio.shield(asyncio.wrap_future(reports[name]))
            if not report or report["ending"]:
                return None
            done[name] = report
        # Stages that run together can't see each other's spending, so each has an equal share.
        limits, count = workflow.limits, len(workflow.stages)
        calls, tokens = (it - it // count for it in (limits.max_calls or 0, limits.max_tokens or 0))
        others = Spent(calls=calls, tokens=tokens, seconds=time.monotonic() - began)
        return await _run_stage(workflow, graph_of, stage, state["brief"], done, others)

    async def publish(name: str, started: Any) -> None:
        try:
            reports[name].set_result(await started)
        except Exception as error:  # A pause too: it must reach the stages that are waiting.
            reports[name].set_exception(error)

    order = workflow.in_order()
    tasks = {it.name: checkpointed(it.name, partial(when_ready, it)) for it in order}
    await asyncio.gather(*(publish(name, started) for name, started in tasks.items()))
    return _gathered([report for it in order if (report := reports[it.name].result())])


def _gathered(reports: list[Report]) -> Update:
    return {
        "transcript": [entry for report in reports for entry in report["transcript"]],
        "reports": [
            {key: report[key] for key in report if key != "transcript"} for report in reports
        ],
        "ending": next(filter(None, (report["ending"] for report in reports)), None),
    }


async def _run_stage(
    workflow: Workflow,
    graph_of: GraphOf,
    stage: Stage,
    brief: Brief,
    done: Mapping[str, Report],
    spent: Spent,
) -> Report:
    record, earlier = _as_left(brief, stage)
    if record["status"] == "completed":
        return {"record": record, "transcript": earlier, "spent": budget.total(), "ending": None}
    finished, _ = reopen([it for it in earlier if it["payload"]["attempt"] <= record["attempts"]])
    unfinished = [it for it in earlier if it["payload"]["attempt"] > record["attempts"]]
    announce(brief, *(entry for entry in finished if entry["payload"].get("retried")))
    handoffs = [_hand_off(workflow, brief, done[it], stage) for it in workflow.dependencies(stage)]
    # What was spent before a resume does not count against the budget that it grants.
    refund = budget.negated(budget.spent_on(finished, 0))
    handover = {
        "earlier": unfinished,
        "spent": budget.total(spent, refund),
        "note": brief["handover"].get("note", "") if record["status"] == "failed" else "",
        "callers": brief["handover"].get("callers", []),
    }
    background = "\n\n".join(filter(None, [brief["background"], *handoffs]))
    work = await run_subgraph(
        graph_of(stage.name),
        {
            "brief": brief | {"background": background, "handover": handover},
            "record": record,
            "transcript": finished,
            "seconds": 0,
            "last_attempt": record["attempts"] + (stage.gate.max_attempts if stage.gate else 1),
        },
    )
    was_taken_up = len(work["transcript"]) > len(finished)
    return {
        "record": work["record"],
        "transcript": work["transcript"] if was_taken_up else earlier,
        "spent": budget.total(budget.spent_on(work["transcript"], work["seconds"]), refund),
        "ending": work["ending"],
    }


def _as_left(brief: Brief, stage: Stage) -> tuple[dict[str, Any], list[Message]]:
    """The stage's record and transcript from a failed attempt at this run, if there was one."""
    handover = brief["handover"]
    records = (it for it in handover.get("stages", ()) if it["name"] == stage.name)
    earlier = [it for it in handover.get("earlier", ()) if it["payload"].get("stage") == stage.name]
    return next(records, StageResult(name=stage.name).model_dump()), earlier


def _hand_off(workflow: Workflow, brief: Brief, source: Report, stage: Stage) -> str:
    fields = {
        "from_stage": source["record"]["name"],
        "to_stage": stage.name,
        "next_agent": ", ".join(stage.required),
    }
    emit(brief, "handoff", **fields)
    fields["deliverables"] = source["record"]["deliverable"]
    return HANDOFF_FIELD.sub(lambda field: fields[field[1]], workflow.handoff)


async def _finish(workflow: Workflow, state: Delivery) -> Update:
    reports = {report["record"]["name"]: report for report in state["reports"]}
    stages = [
        StageResult(**reports[it.name]["record"])
        if it.name in reports
        else StageResult(name=it.name)
        for it in workflow.in_order()
    ]
    decisions = [stage.decision for stage in stages if stage.decision]
    fields: dict[str, Any] = {
        "stages": stages,
        "turns": sum(decision.turns for decision in decisions),
        "insights": distinct(insight for it in decisions for insight in it.insights),
        "dissent": [dissent for decision in decisions for dissent in decision.dissent],
    }
    if ending := state["ending"]:
        return conclude(workflow, state, fields | ending)
    fields = dict(decisions[-1]) | fields | {"tied": any(it.tied for it in decisions)}
    if gate := stages[-1].gate:
        fields["decided_by"] = "human" if gate.approver == PERSON else "review"
    fields["answer"] = "\n\n".join(f"## {it.name}\n\n{it.deliverable}" for it in stages)
    return conclude(workflow, state, fields | {"status": "decided"})
