"""One stage as a graph: deliberate, and pass the gate or try again."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from moot.asking.node_context import NodeContext
from moot.asking.person import UnfitAnswerError
from moot.asking.reporting import emit
from moot.bridge import node, run_subgraph
from moot.errors import MootError
from moot.graph import Graph, build_graph
from moot.guards.expecting import expected, size_of
from moot.panel import Panel
from moot.protocol.conversation import texts_of
from moot.protocol.policy import no_quorum
from moot.protocol.transcript import ApprovalEntry, Entry, Message, StopEntry, read, usage_of, write
from moot.result import GateVerdict, StageDecision, StageResult, Usage
from moot.state import (
    Handover,
    RunInput,
    StageContext,
    Update,
    deliberation_of,
    extend,
    latest,
    place,
)
from moot.workflow.definition import PERSON, Stage, Workflow
from moot.workflow.gate import ask_approver, ask_for_approval, call_users, faults

Ending = dict[str, Any]
"""The fields of the result of a workflow that stops short."""


class StageWork(TypedDict, total=False):
    input: Annotated[RunInput, DeltaChannel(latest)]
    """The workflow's, with the handoffs as its background."""
    record: dict[str, Any]
    """The stage's entry in the result."""
    last_attempt: int
    transcript: Annotated[list[Message], DeltaChannel(extend)]
    carried: int
    """How many of the entries are from before a resume, which grants the budget anew."""
    unfinished: Annotated[list[Message], DeltaChannel(latest)]
    """The entries of an attempt that stopped short."""
    note: str
    has_new_note: bool
    others: dict[str, Any]
    """The `Usage` of the stages before."""
    seconds: float
    ending: Ending | None
    problem: str | None


def timed(step: Callable[[Any], Awaitable[Update]]) -> Callable[[Any], Any]:
    """Count a node's time towards the run's. Time spent paused or stopped is in no node."""

    async def run(state: Any) -> Update:
        began = time.monotonic()
        update = await step(state)
        before = update.get("seconds", state.get("seconds", 0))
        return update | {"seconds": before + time.monotonic() - began}

    return run


def spent_by(work: StageWork) -> Usage:
    return usage_of(read(work["transcript"][work["carried"] :]), work["seconds"])


def stage_graph(workflow: Workflow, stage: Stage) -> Graph:
    panel = workflow.panel_for(stage)
    steps = _Steps(workflow, stage, panel, build_graph(panel))
    graph = StateGraph(StageWork)
    graph.add_node("deliberate", node(timed(steps.deliberate), "deliberate"))
    graph.add_node("gate", node(timed(steps.gate), "gate"))
    graph.add_node("person", node(steps.person, "person"))
    graph.add_conditional_edges(START, at_first, ["deliberate", "gate"])
    graph.add_conditional_edges("deliberate", after_deliberating, ["gate", END])
    graph.add_conditional_edges("gate", after_judging, ["deliberate", "person", END])
    graph.add_conditional_edges("person", after_judging, ["deliberate", "person", END])
    return graph.compile(name=stage.name)


def at_first(work: StageWork) -> str:
    """A resumed stage whose deliverable was never refused needs only its gate, but for a note."""
    record = work["record"]
    stands = record["decision"] and not _was_refused(record) and not work["unfinished"]
    return "gate" if stands and not work["has_new_note"] else "deliberate"


def _of_attempt(transcript: list[Message], attempt: int) -> list[Entry]:
    return [it for it in read(transcript) if it.attempt == attempt]


def _was_refused(record: dict[str, Any]) -> bool:
    return bool(record["gate"] and not record["gate"]["approved"])


def after_deliberating(work: StageWork) -> str:
    return END if work["ending"] else "gate"


def after_judging(work: StageWork) -> str:
    if work["record"]["status"] != "running":
        return END
    return "deliberate" if work["record"]["gate"] else "person"


@dataclass(frozen=True)
class _Steps:
    workflow: Workflow
    stage: Stage
    panel: Panel
    deliberation: Graph

    async def deliberate(self, work: StageWork) -> Update:
        record, gate = StageResult(**work["record"]), self.stage.gate
        attempt, spent = record.attempts + 1, spent_by(work)
        given = self._input(work, attempt, spent)
        if gate and gate.approver != PERSON:  # Its call is set aside.
            size = size_of(
                [given["question"], given["background"], *texts_of(given["history"])],
                given["attachments"],
            )
            spent += expected("gate", self.workflow.member(gate.approver), 1, size)
        begun = record.model_copy(update={"status": "running", "attempts": attempt})
        emit(given, "stage_started", result=begun.model_dump())
        handover: Handover = {
            "callers": given["callers"],
            "stage": self._context(work, attempt, spent),
            "resume": {"transcript": write(_of_attempt(work["unfinished"], attempt))},
        }
        fields = {**given, "background": self._background(work), "moot_handover": handover}
        result = (await run_subgraph(self.deliberation, fields))["result"]
        if result["status"] == "failed":
            ending = {key: result[key] for key in ("stop_reason", "error")}
            if ending["stop_reason"] == "budget":
                ending["error"] = "The workflow's budget is spent. Resuming grants it again."
            return {"transcript": result["transcript"], **self._halted(work["record"], ending)}
        decision = {key: result[key] for key in StageDecision.model_fields}
        delivered = {"deliverable": result["answer"], "gate": None, "decision": decision}
        return {
            "transcript": result["transcript"],
            "record": begun.model_dump() | delivered,
            "ending": None,
        }

    async def gate(self, work: StageWork) -> Update:
        gate, record = self.stage.gate, work["record"]
        if record["deliverable"] is None:
            needs = " ".join(record["decision"]["missing"])
            return await self._judged(
                work, False, [f"The members could not decide. {needs}".strip()]
            )
        if not gate:
            return await self._judged(work, True, [])
        if verdict := record["gate"]:  # It passed, and then `on_stage_complete` raised.
            return await self._judged(work, True, verdict["reasons"], True)
        try:
            found = await faults(gate, record["deliverable"])
        except MootError as error:
            return self._halted(record, {"error": str(error)})
        if found:
            return await self._judged(work, False, found)
        if gate.approver == PERSON:
            return {"record": record | {"status": "running"}, "problem": None}
        this = _of_attempt(work["transcript"], record["attempts"])
        before = [it for it in read(work["transcript"][work["carried"] :]) if it not in this]
        given = self._input(work, record["attempts"], usage_of(before, work["seconds"]))
        context = NodeContext(given, deliberation_of(self.panel, given, write(this)), 0)
        approver = self.workflow.member(gate.approver)
        said = await ask_approver(context, gate, approver, record["deliverable"])
        verdicts = sum(isinstance(it, ApprovalEntry) for it in said)
        if failure := no_quorum(context.run.after(said), "gate", verdicts, 1):
            common = place(given, "moot", "gate", context.run.turn)
            stopped = write([*said, StopEntry(**common, resume_at=failure.resume_at)])
            ending = failure.model_dump(include={"stop_reason", "error"})
            return {"transcript": stopped, **self._halted(record, ending)}
        return await self._heard(work, said)

    async def person(self, work: StageWork) -> Update:
        assert self.stage.gate
        record, guard = work["record"], self.workflow.guard
        given = self._input(work, record["attempts"], Usage())
        is_last = record["attempts"] >= work["last_attempt"]
        try:
            said = await ask_for_approval(
                given, self.stage.gate, record["deliverable"], guard, work["problem"], is_last
            )
        except UnfitAnswerError as problem:
            return {"problem": str(problem)}
        return await self._heard(work, said)

    def _input(self, work: StageWork, attempt: int, spent: Usage) -> RunInput:
        given, gate = work["input"], self.stage.gate
        task = [f"The task: {given['question']}", f"Your part now: {self.stage.description}"]
        if gate:
            task.append(f"What your answer will be held to: {gate.requirement}")
            task += [f"Your answer must contain the exact text {it}" for it in gate.required_text]
        return {**given, "question": "\n".join(task), "stage": self._context(work, attempt, spent)}

    def _context(self, work: StageWork, attempt: int, spent: Usage) -> StageContext:
        gate, workflow = self.stage.gate, self.workflow
        return {
            "name": self.stage.name,
            "attempt": attempt,
            "required_text": list(gate.required_text if gate else ()),
            "spent": (Usage(**work["others"]) + spent).model_dump(),
            "sharers": len(workflow.stages) if workflow.parallel else 1,
        }

    def _background(self, work: StageWork) -> str:
        record, parts = work["record"], [work["input"]["background"]]
        if record["deliverable"]:
            parts.append(f"The last attempt at this stage:\n{record['deliverable']}")
        if _was_refused(record):
            parts.append(
                "It was returned for these reasons:\n" + "\n".join(record["gate"]["reasons"])
            )
        if note := work["note"]:
            parts.append(f"A note from the person who asked:\n{note}")
        return "\n\n".join(filter(None, parts))

    async def _heard(self, work: StageWork, said: list[Entry]) -> Update:
        (verdict,) = (it for it in said if isinstance(it, ApprovalEntry))
        judged = await self._judged(work, verdict.approved, verdict.reasons, True)
        return {"transcript": write(said), **judged}

    async def _judged(
        self, work: StageWork, approved: bool, reasons: list[str], by_approver: bool = False
    ) -> Update:
        gate, record = self.stage.gate, StageResult(**work["record"])
        if gate or not approved:
            approver = gate.approver if gate and by_approver else "moot"
            record.gate = GateVerdict(
                requirement=gate.requirement if gate else "",
                approver=approver,
                approved=approved,
                reasons=reasons,
                self_approved=approved and approver in self.stage.required,
            )
        ending: Ending | None = None
        record.status = "running"
        if approved:
            record.status = "completed"
        elif record.attempts >= work["last_attempt"]:
            record.status = "failed"
            error = f"Stage `{record.name}` did not pass its gate: {' '.join(reasons)}"
            ending = {"status": "failed", "error": error}
        event = "stage_complete" if approved else "gate_failure"
        emit(self._input(work, record.attempts, Usage()), event, result=record.model_dump())
        if callback := getattr(self.workflow, f"on_{event}"):
            try:
                await call_users(callback, record.model_copy(deep=True), f"`on_{event}`")
            except MootError as fault:
                return self._halted(record.model_dump(), {"error": str(fault)})
        return {"record": record.model_dump(), "ending": ending}

    def _halted(self, record: dict[str, Any], ending: dict[str, Any]) -> Update:
        """A model, the user's code or the budget gave out. A resume takes the attempt up again."""
        error = f"Stage `{self.stage.name}`: {ending['error']}"
        failed = {"status": "failed"}
        return {"record": record | failed, "ending": ending | failed | {"error": error}}
