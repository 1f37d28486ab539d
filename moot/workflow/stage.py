"""One stage as a graph: brief the panel, deliberate, and pass the gate or try again."""

from dataclasses import dataclass
from typing import Annotated, Any

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from moot.bridge import node, run_subgraph
from moot.errors import InputError, MootError
from moot.graph import Graph, build_graph, timed
from moot.guards import budget
from moot.minutes import Minutes
from moot.nodes.consult import emit
from moot.nodes.quorum import adjournment, too_few_replied
from moot.panel import Panel
from moot.result import GateVerdict, StageDecision, StageResult
from moot.state import Brief, Ending, Handover, Message, Update, extend, latest
from moot.workflow.definition import PERSON, Stage, Workflow
from moot.workflow.gate import ask_approver, ask_for_approval, call_users, faults


class StageWork(TypedDict, total=False):
    brief: Annotated[Brief, DeltaChannel(latest)]
    """The workflow's brief, with the handoffs as its background."""
    record: dict[str, Any]
    """The stage's entry in the result."""
    last_attempt: int
    transcript: Annotated[list[Message], DeltaChannel(extend)]
    seconds: float
    ending: Ending | None
    problem: str | None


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
    record, handover = work["record"], work["brief"]["handover"]
    stands = record["decision"] and not _was_refused(record) and not handover["earlier"]
    return "gate" if stands and not handover.get("note") else "deliberate"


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
        record = StageResult(**work["record"])
        brief = self._brief(work, record.attempts + 1)
        gate = self.stage.gate
        brief["handover"]["spent"]["calls"] += bool(gate and gate.approver != PERSON)
        unstarted = Minutes(self.panel, {"brief": brief, "transcript": [], "seconds": 0})
        if not budget.affords(unstarted, len(self.stage.required)):
            error = "The workflow's budget is spent. Resuming grants it again."
            return self._halted(work["record"], {"stop_reason": "budget", "error": error})
        begun = record.model_copy(update={"status": "running", "attempts": record.attempts + 1})
        emit(brief, "stage_started", result=begun.model_dump())
        given = {key: value for key, value in brief.items() if key != "handover"}
        given |= {"background": self._background(work), "moot_handover": brief["handover"]}
        result = (await run_subgraph(self.deliberation, given))["result"]
        if result["status"] == "failed":
            ending = {key: result[key] for key in ("stop_reason", "error")}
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
        brief, turn = self._brief(work, record["attempts"]), record["decision"]["turns"]
        this = [it for it in work["transcript"] if it["payload"]["attempt"] == record["attempts"]]
        minutes = Minutes(self.panel, {"brief": brief, "transcript": this, "turn": turn})
        approver = self.workflow.member(gate.approver)
        said = await ask_approver(minutes, gate, approver, record["deliverable"])
        if failure := too_few_replied(minutes.after(said), "gate", turn, 1):
            stopped = [*said, adjournment(brief, failure.pop("resume_at"))]
            return {"transcript": stopped, **self._halted(record, dict(failure))}
        return await self._heard(work, said)

    async def person(self, work: StageWork) -> Update:
        assert self.stage.gate
        brief, deliverable = (
            self._brief(work, work["record"]["attempts"]),
            work["record"]["deliverable"],
        )
        try:
            said = await ask_for_approval(
                brief, self.stage.gate, deliverable, self.workflow.guard, work["problem"]
            )
        except InputError as problem:
            return {"problem": str(problem)}
        return await self._heard(work, said)

    def _brief(self, work: StageWork, attempt: int) -> Brief:
        brief, gate = work["brief"], self.stage.gate
        task = [f"The task: {brief['question']}", f"Your part now: {self.stage.description}"]
        if gate:
            task.append(f"What your answer will be held to: {gate.requirement}")
            task += [f"Your answer must contain the exact text {it}" for it in gate.required_text]
        handover = brief["handover"]
        earlier = [it for it in handover["earlier"] if it["payload"]["attempt"] == attempt]
        before = [it for it in work["transcript"] if it["payload"]["attempt"] < attempt]
        spent = budget.total(handover["spent"], budget.spent_on(before, work["seconds"]))
        this: Handover = {"stage": self.stage.name, "attempt": attempt, "earlier": earlier}
        this |= {"spent": spent, "required_text": list(gate.required_text if gate else ())}
        return {**brief, "question": "\n".join(task), "handover": handover | this}

    def _background(self, work: StageWork) -> str:
        record, parts = work["record"], [work["brief"]["background"]]
        if record["deliverable"]:
            parts.append(f"The last attempt at this stage:\n{record['deliverable']}")
        if _was_refused(record):
            parts.append(
                "It was returned for these reasons:\n" + "\n".join(record["gate"]["reasons"])
            )
        if note := work["brief"]["handover"].get("note"):
            parts.append(f"A note from the person who asked:\n{note}")
        return "\n\n".join(filter(None, parts))

    async def _heard(self, work: StageWork, said: list[Message]) -> Update:
        verdict = said[-1]["payload"]
        return {
            "transcript": said,
            **await self._judged(work, verdict["approved"], verdict["reasons"], True),
        }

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
        emit(self._brief(work, record.attempts), event, result=record.model_dump())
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
