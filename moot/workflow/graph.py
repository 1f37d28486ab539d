"""A workflow as a graph: guard, the stages, finish."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cache, partial
from itertools import pairwise
from typing import Annotated, Any

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Overwrite

from moot.asking.edits import refuse_edits
from moot.asking.graph_input import handover_of
from moot.asking.reporting import announce, emit
from moot.asking.run_settings import RunSettings, Steps, with_settings
from moot.bridge import checkpointed, node, run_subgraph
from moot.errors import InputError
from moot.graph import Graph, compiled
from moot.nodes.finish import conclude
from moot.nodes.guard import admit, opening
from moot.panel.definition import Source
from moot.protocol.transcript import AbsenceEntry, Entry, NoteEntry, read, reopened, write
from moot.protocol.wording import distinct
from moot.result import StageResult, Usage
from moot.state import (
    GraphInput,
    GraphOutput,
    Resumption,
    RunInput,
    RunState,
    Update,
    extend,
    latest,
    place,
)
from moot.workflow.definition import HANDOFF_FIELD, PERSON, Stage, Workflow
from moot.workflow.stage import Ending, spent_by, stage_graph, timed

Report = dict[str, Any]
"""What a stage leaves behind: its `record`, `transcript`, `spent` and `ending`."""
GraphOf = Callable[[str], Graph]


class WorkflowState(RunState, total=False):
    resume: Annotated[Resumption, DeltaChannel(latest)]
    reports: Annotated[list[Report], DeltaChannel(extend)]
    ending: Ending | None


def build_workflow(
    workflow: Workflow | Source = "delivery", checkpointer: Checkpointer = None
) -> Graph:
    """The compiled workflow. It is invoked and embedded just as a panel's graph is."""
    workflow = Workflow.load(workflow).seated()
    steps = with_settings(workflow, _steps)
    graph = StateGraph(
        WorkflowState, RunSettings, input_schema=GraphInput, output_schema=GraphOutput
    )
    for name, step in steps.items():
        graph.add_node(name, node(timed(step), name))
    graph.add_edge(START, "guard")
    for name, following in pairwise(steps):
        graph.add_conditional_edges(name, _verdict, {"passed": following, "stopped": "finish"})
    graph.add_edge("finish", END)
    return compiled(graph, workflow, checkpointer)


def _steps(workflow: Workflow) -> Steps:
    stages = {stage.name: stage for stage in workflow.in_order()}
    graph_of = cache(lambda name: stage_graph(workflow, stages[name]))
    steps: Steps = {"guard": partial(_guard, workflow)}
    if workflow.parallel:
        # LangGraph's steps wait for their slowest node, which is longer than the longest path.
        steps["stages"] = partial(_together, workflow, graph_of)
    else:
        steps |= {name: partial(_alone, workflow, graph_of, it) for name, it in stages.items()}
    return steps | {"finish": partial(_finish, workflow)}


def _verdict(state: WorkflowState) -> str:
    return "stopped" if state["ending"] else "passed"


async def _guard(workflow: Workflow, state: WorkflowState) -> Update:
    if state.get("options"):
        raise InputError("A workflow takes no options. Leave them out, or ask a panel.")
    resume = handover_of(state).get("resume", {})
    earlier = read(resume.get("transcript", ()))
    given, entries, block = await admit(workflow, state, [it for it in earlier if not it.stage])
    ending: Ending | None = None
    reports: list[Report] = []
    if block and earlier:  # Refusing the note on a resumed run must not cost it its deliverables.
        ending = {"status": "failed", "error": f'The guard refused the note, at: "{block.passage}"'}
        entries, reports = earlier, [{"record": record} for record in resume["stages"]]
    elif block:
        ending = {"status": "blocked", "stop_reason": "blocked", "blocked": block.model_dump()}
    elif notes := announce(given, _notes(given, resume, earlier)):
        entries = [*entries, *notes]
        resume = resume | {"transcript": [*resume.get("transcript", ()), *write(notes)]}
    begun = opening(given, entries, resume.get("seconds", 0))
    return begun | {"resume": resume, "reports": Overwrite(reports), "ending": ending}


def _notes(given: RunInput, resume: Resumption, earlier: Sequence[Entry]) -> Iterator[NoteEntry]:
    """A resume's note goes on the record, where it outlasts an attempt that fails too."""
    common = place(given, PERSON, "guard")
    for stage in resume.get("stages", ()):
        if (note := resume.get("note")) and stage["status"] == "failed":
            own = {"id": f"{stage['name']}/note/{len(earlier)}", "note": note}
            to = {"to_stage": stage["name"], "to_attempt": stage["attempts"] + 1}
            yield NoteEntry(**common | own | to)


async def _alone(
    workflow: Workflow, graph_of: GraphOf, stage: Stage, state: WorkflowState
) -> Update:
    done = {report["record"]["name"]: report for report in state["reports"]}
    spent = Usage.total(Usage(**report["spent"]) for report in state["reports"])
    return _gathered([await _run_stage(workflow, graph_of, stage, state, done, spent)])


async def _together(workflow: Workflow, graph_of: GraphOf, state: WorkflowState) -> Update:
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
        waited = Usage(seconds=time.monotonic() - began)
        return await _run_stage(workflow, graph_of, stage, state, done, waited)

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
    state: WorkflowState,
    done: Mapping[str, Report],
    others: Usage,
) -> Report:
    refuse_edits(state, stage.name)
    given, resume = state["input"], state["resume"]
    records = (it for it in resume.get("stages", ()) if it["name"] == stage.name)
    record = next(records, StageResult(name=stage.name).model_dump())
    entries = read(resume.get("transcript", ()))
    earlier = [it for it in entries if it.stage == stage.name]
    notes = [it for it in entries if isinstance(it, NoteEntry) and it.to_stage == stage.name]
    if record["status"] == "completed":
        return {"record": record, "transcript": write(earlier), "spent": {}, "ending": None}
    unfinished = [it for it in earlier if (it.attempt or 0) > record["attempts"]]
    finished, _ = reopened(it for it in earlier if it not in unfinished)
    announce(given, (it for it in finished if isinstance(it, AbsenceEntry) and it.retried))
    handoffs = [_hand_off(workflow, given, done[it], stage) for it in workflow.dependencies(stage)]
    background = "\n\n".join(filter(None, [given["background"], *handoffs]))
    work = await run_subgraph(
        graph_of(stage.name),
        {
            "input": given | {"background": background},
            "record": record,
            "last_attempt": record["attempts"] + (stage.gate.max_attempts if stage.gate else 1),
            "transcript": write(finished),
            "carried": len(finished),
            "unfinished": write(unfinished),
            "note": "\n".join(dict.fromkeys(it.note for it in notes)),
            "has_new_note": any(it.to_attempt > record["attempts"] for it in notes),
            "others": others.model_dump(),
            "seconds": 0,
        },
    )
    spent = spent_by(work).model_dump()
    return {key: work[key] for key in ("record", "transcript", "ending")} | {"spent": spent}


def _hand_off(workflow: Workflow, given: RunInput, source: Report, stage: Stage) -> str:
    fields = {
        "from_stage": source["record"]["name"],
        "to_stage": stage.name,
        "next_agent": ", ".join(stage.required),
    }
    emit(given, "handoff", **fields)
    fields["deliverables"] = source["record"]["deliverable"]
    return HANDOFF_FIELD.sub(lambda field: fields[field[1]], workflow.handoff)


async def _finish(workflow: Workflow, state: WorkflowState) -> Update:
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
        "points": [point for decision in decisions for point in decision.points],
        "dissent": [dissent for decision in decisions for dissent in decision.dissent],
    }
    if ending := state["ending"]:
        return conclude(workflow, state, fields | ending)
    fields = dict(decisions[-1]) | fields | {"tied": any(it.tied for it in decisions)}
    if gate := stages[-1].gate:
        fields["decided_by"] = "human" if gate.approver == PERSON else "review"
    fields["answer"] = "\n\n".join(f"## {it.name}\n\n{it.deliverable}" for it in stages)
    return conclude(workflow, state, fields | {"status": "decided"})
