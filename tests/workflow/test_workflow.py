import asyncio

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from moot import (
    Gate,
    InputError,
    Member,
    Stage,
    Workflow,
    aflow,
    aresume,
    build_workflow,
    flow,
    resume,
)
from tests.scripted import ATTACK, says

REFUSAL = {"approved": False, "reasons": ["I cannot say this is approved."]}


def stage(name, required="writer", approver="boss", gate=(), **fields):
    checked = (
        Gate(requirement="It is sound.", approver=approver, **dict(gate)) if approver else None
    )
    return Stage(name=name, description=f"Do {name}.", required=[required], gate=checked, **fields)


def workflow(*stages, models=(), **fields):
    models = {"writer": says(), "boss": says(), "aide": says()} | dict(models)
    members = [Member(name=name, role=name, model=model) for name, model in models.items()]
    return Workflow(members=members, stages=stages, **fields)


def statuses(result):
    return [(it.name, it.status, it.attempts) for it in result.stages]


def test_the_delivery_preset_passes_through_its_four_stages():
    events, completed = [], []
    result = flow(
        "Build a todo app", model=says(), on_event=events.append, on_stage_complete=completed.append
    )
    names = ["requirements", "design", "development", "testing"]
    assert statuses(result) == [(name, "completed", 1) for name in names]
    assert not any(it.gate.self_approved for it in result.stages)
    assert completed == result.stages
    assert [it["stage"] for it in events if it["type"] == "stage_complete"] == names
    assert all(it.deliverable in result.answer for it in result.stages)
    assert set(names) < set(build_workflow().get_graph().nodes)


def test_deliverables_are_handed_on_whole_in_the_template():
    text = "Long {to_stage} text. " * 500 + "End."
    writer, aide = says(analyze={"main_response": text}), says()
    plan = workflow(
        stage("one"),
        stage("two", "aide"),
        models={"writer": writer, "aide": aide},
        handoff="{from_stage}>{to_stage}@{next_agent}: {deliverables}",
    )
    flow("Task", workflow=plan)
    assert f"one>two@aide: {text}" in aide.prompts("analyze")[0]


def test_optional_members_only_critique_and_may_be_absent():
    aide, writer = says(critique={"critique": "It lacks error states."}), says()
    models = {"aide": aide, "writer": writer, "boss": says(critique=RuntimeError("down"))}
    result = flow(
        "Task",
        workflow=workflow(
            stage("one", approver="writer", optional=["aide", "boss"]), models=models
        ),
    )
    assert (result.status, [it.member for it in result.absent]) == ("decided", ["boss"])
    assert [asked.phase for asked in aide.asked] == ["critique"]
    assert "It lacks error states." in writer.prompts("gate")[0]


def test_a_failed_gate_returns_the_stage_with_its_reasons():
    writer, failures = says(), []
    plan = workflow(stage("one"), models={"writer": writer, "boss": says(gate=[REFUSAL, {}])})
    result = flow("Task", workflow=plan, on_gate_failure=failures.append)
    assert statuses(result) == [("one", "completed", 2)]
    assert REFUSAL["reasons"][0] in writer.prompts("analyze")[1]
    assert [it.gate.reasons for it in failures] == [REFUSAL["reasons"]]


@pytest.mark.parametrize(
    ("gate", "approval", "reason"),
    [
        ({"required_text": "REQUIREMENTS:"}, REFUSAL, "cannot say"),
        ({"required_text": "BUDGET:"}, {}, "BUDGET:"),
        ({"validator": lambda text: "Too short."}, {}, "Too short."),
        ({"validator": lambda text: False}, {}, "validator"),
    ],
)
def test_both_the_validator_and_the_approver_must_pass(gate, approval, reason):
    plan = workflow(stage("one", gate=gate), models={"boss": says(gate=approval)})
    result = flow("Task", workflow=plan)
    assert statuses(result) == [("one", "failed", 3)] and reason in result.error


@pytest.mark.parametrize("parallel", [False, True])
def test_a_failed_workflow_keeps_its_work_and_resumes_with_a_note(parallel):
    writer, aide = says(), says()
    plan = workflow(
        stage("one", approver=None),
        stage("two", "aide", gate={"max_attempts": 1}, depends_on=["one"]),
        stage("three", approver=None, depends_on=["two"]),
        models={"writer": writer, "aide": aide, "boss": says(gate=[REFUSAL, {}])},
        parallel=parallel,
    )
    failed = flow("Task", workflow=plan)
    assert statuses(failed) == [
        ("one", "completed", 1),
        ("two", "failed", 1),
        ("three", "pending", 0),
    ]
    assert failed.stages[1].deliverable
    refused = resume(failed.run_id, reply=ATTACK, panel=plan)
    assert "guard refused" in refused.error and refused.stages == failed.stages
    result = resume(failed.run_id, reply="Add a budget.", panel=plan)
    assert statuses(result) == [
        ("one", "completed", 1),
        ("two", "completed", 2),
        ("three", "completed", 1),
    ]
    assert "Add a budget." in aide.prompts("analyze")[1]
    assert (len(writer.asked), result.usage.calls) == (2, 6)


@pytest.mark.parametrize(("who", "phase"), [("writer", "synthesize"), ("boss", "gate")])
def test_an_absent_member_halts_the_stage_and_nothing_is_bought_twice(who, phase):
    plan = workflow(
        stage("one", optional=["aide"]), models={who: says(**{phase: [TimeoutError(), {}]})}
    )
    failed = flow("Task", workflow=plan)
    assert (failed.status, failed.stop_reason) == ("failed", "no_quorum")
    result = resume(failed.run_id, panel=plan)
    assert statuses(result) == [("one", "completed", 1)]
    assert result.usage.calls == sum(len(it.model.asked) for it in plan.members) == 5


@pytest.mark.parametrize("parallel", [False, True])
async def test_an_interrupted_workflow_repeats_no_finished_call(parallel):
    reached = asyncio.Event()

    async def hang(asked):
        reached.set()
        await asyncio.Event().wait()

    plan = workflow(
        stage("one"),
        stage("two", optional=["aide"], depends_on=["one"]),
        models={"writer": says(synthesize=[hang, {}])},
        parallel=parallel,
    )
    running = asyncio.create_task(aflow("Task", workflow=plan, run_id="w"))
    await reached.wait()
    running.cancel()
    await asyncio.wait([running])
    assert (await aresume("w", panel=plan)).status == "decided"
    assert [len(it.model.asked) for it in plan.members] == [4, 2, 1]


async def test_a_parallel_stage_waits_only_for_what_it_depends_on():
    chain_finished = asyncio.Event()

    async def on_stage_complete(completed):
        if completed.name == "second":
            chain_finished.set()

    async def outlast_the_chain(asked):
        await chain_finished.wait()
        return {}

    plan = workflow(
        stage("slow", "aide"),
        stage("first"),
        stage("second", depends_on=["first"]),
        stage("join", depends_on=["slow", "second"]),
        models={"aide": says(analyze=outlast_the_chain)},
        parallel=True,
        limits={"call_timeout": 20},
        on_stage_complete=on_stage_complete,
    )
    assert (await aflow("Task", workflow=plan)).status == "decided"


@pytest.mark.parametrize("parallel", [False, True])
def test_people_approve_gates_one_pause_at_a_time(parallel):
    writer = says()
    stages = stage("one", approver="person"), stage("two", approver="person")
    plan = workflow(
        *stages,
        stage("end", approver=None, depends_on=["one", "two"]),
        models={"writer": writer},
        parallel=parallel,
    )
    result = flow("Task", workflow=plan)
    assert result.pause.kind == "gate" and result.pause.deliverable
    result = resume(result.run_id, reply="not approved", panel=plan)
    assert result.status == "paused"
    for reply in ("reject: too vague", "approve", "Approve"):
        result = resume(result.run_id, reply=reply, pause_id=result.pause.id, panel=plan)
    assert (result.status, len(writer.asked)) == ("decided", 4)
    assert sum("too vague" in prompt for prompt in writer.prompts("analyze")) == 1


@pytest.mark.parametrize("parallel", [False, True])
def test_a_workflow_embeds_in_a_sync_parent(parallel):
    plan = workflow(
        stage("one"), stage("two", approver="person", depends_on=["one"]), parallel=parallel
    )
    graph = StateGraph(MessagesState).add_node("flow", build_workflow(plan)).add_edge(START, "flow")
    thread = {"configurable": {"thread_id": "t"}}
    with SqliteSaver.from_conn_string(":memory:") as saver:
        app = graph.compile(saver)
        assert "__interrupt__" in app.invoke({"messages": [("user", "Task")]}, thread)
        messages = app.invoke(Command(resume="approve"), thread)["messages"]
    assert len(messages) == 2 and "## two" in messages[1].text
    assert len(plan.member("writer").model.asked) == 2


def test_a_blocked_task_runs_no_stage():
    result = flow(ATTACK, workflow=workflow(stage("one")))
    assert (result.status, result.usage.calls) == ("blocked", 0)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([stage("a", depends_on=["b"]), stage("b", depends_on=["a"])], "cycle: a -> b -> a"),
        ([stage("a", depends_on=["z"])], "`z`, which is not a stage"),
        ([stage("a", "ghost")], "`ghost`, who is not a member"),
        ([stage("a", approver="ghost")], "`ghost`, is not a member"),
        ([stage("a"), stage("A")], "is taken"),
        ([{"name": "../a", "description": "d", "required": ["writer"]}], "name"),
    ],
)
def test_a_bad_workflow_is_refused_by_name(stages, cause):
    with pytest.raises(InputError, match=cause):
        workflow(*stages)


def test_a_stage_may_be_written_before_one_it_depends_on():
    plan = workflow(stage("late", depends_on=["early"]), stage("early"))
    assert [it.name for it in plan.in_order()] == ["early", "late"]


@pytest.mark.parametrize("limit", [{"max_calls": 5}, {"max_tokens": 3000}])
def test_budgets_bound_the_whole_workflow_and_resuming_grants_them_again(limit):
    plan = workflow(stage("one"), stage("two"), stage("three"), limits=limit)
    stopped = flow("Task", workflow=plan)
    assert (stopped.status, stopped.stop_reason, stopped.usage.calls) == ("failed", "budget", 4)
    result = resume(stopped.run_id, panel=plan)
    assert (result.status, result.usage.calls) == ("decided", 6)


def test_parallel_stages_share_the_budget():
    stages = stage("one", optional=["aide"]), stage("two", optional=["aide"])
    models = {"boss": says(gate=REFUSAL)}
    result = flow(
        "Task", workflow=workflow(*stages, models=models, parallel=True, limits={"max_calls": 9})
    )
    assert (result.stop_reason, result.usage.calls) == ("budget", 8)


async def refuse(text):
    return False


@pytest.mark.parametrize("validator", [refuse, lambda text: (False, "why"), lambda text: 1 / 0])
def test_a_validator_never_fails_open(validator):
    result = flow("Task", workflow=workflow(stage("one", gate={"validator": validator})))
    assert (
        result.status == "failed" and "validator" in result.error and result.stages[0].deliverable
    )


def test_a_note_is_used_even_if_the_gate_was_never_reached():
    writer = says()
    plan = workflow(
        stage("one"), models={"writer": writer, "boss": says(gate=[TimeoutError(), {}])}
    )
    resume(flow("Task", workflow=plan).run_id, reply="Make it green.", panel=plan)
    assert "Make it green." in writer.prompts("analyze")[1]


def test_dissent_and_a_drawn_tie_survive_a_resume():
    contested = Stage(name="one", description="Do it.", required=["writer", "aide"])
    models = {"writer": says("A"), "aide": says("B"), "boss": says(analyze=[TimeoutError(), "C"])}
    plan = workflow(contested, stage("two", "boss", approver=None), models=models)
    result = resume(flow("Task", workflow=plan).run_id, panel=plan)
    assert (result.position, result.tied, len(result.dissent), result.turns) == ("C", True, 1, 1)
    assert result.stages[0].decision.decided_by == "rule"


def raising_once(calls):
    def callback(stage):
        calls.append(stage)
        if len(calls) == 1:
            raise OSError("The disk is full.")

    return callback


@pytest.mark.parametrize(
    ("callback", "verdicts"), [("on_stage_complete", {}), ("on_gate_failure", [REFUSAL, {}])]
)
def test_a_note_is_used_after_a_callback_raised(callback, verdicts):
    writer = says()
    models = {"writer": writer, "boss": says(gate=verdicts)}
    plan = workflow(stage("one"), models=models, **{callback: raising_once([])})
    failed = flow("Task", workflow=plan)
    assert statuses(failed) == [("one", "failed", 1)] and f"`{callback}` raised" in failed.error
    assert statuses(resume(failed.run_id, reply="Make it green.", panel=plan)) == [
        ("one", "completed", 2)
    ]
    prompt = writer.prompts("analyze")[1]
    assert "Make it green." in prompt and ("was returned" in prompt) == bool(verdicts)


@pytest.mark.parametrize("approver", ["boss", "person", None])
def test_with_no_note_only_the_callback_is_tried_again(approver):
    calls = []
    plan = workflow(stage("one", approver=approver), on_stage_complete=raising_once(calls))
    failed = flow("Task", workflow=plan)
    if failed.pause:
        failed = resume(failed.run_id, reply="approve", panel=plan)
    result = resume(failed.run_id, panel=plan)
    assert (failed.status, result.status) == ("failed", "decided")
    assert calls == result.stages * 2 and result.transcript[:-1] == failed.transcript
    assert sum(len(it.model.asked) for it in plan.members) == failed.usage.calls


def test_a_note_reaches_a_stage_that_the_budget_kept_from_starting():
    aide = says()
    plan = workflow(
        stage("one"), stage("two", "aide"), models={"aide": aide}, limits={"max_calls": 3}
    )
    resume(flow("Task", workflow=plan).run_id, reply="Make it green.", panel=plan)
    assert "Make it green." in aide.prompts("analyze")[0]


def test_a_note_that_no_stage_would_get_is_refused(monkeypatch):
    monkeypatch.setenv("MOOT_GUARD", "no such guard")
    plan = workflow(stage("one"))
    with pytest.raises(InputError, match="a stage that failed"):
        resume(flow("Task", workflow=plan).run_id, reply="Make it green.", panel=plan)


def test_the_guard_screens_a_rejection_without_its_keyword():
    plan = workflow(stage("one", approver="person"))
    result = resume(flow("Task", workflow=plan).run_id, reply=f"Reject : {ATTACK}", panel=plan)
    assert statuses(result) == [("one", "running", 1)]
    assert "guard refused" in result.pause.problem and "Reject" not in result.pause.problem
