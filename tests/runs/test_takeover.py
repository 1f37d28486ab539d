"""Whatever stops an execution, the run goes on from what was stored, under one writer."""

import asyncio
import itertools
import math
from collections import Counter

import pytest

from moot import Gate, Member, Stage, Workflow
from moot.errors import MootError, RunConflictError, StoreError
from moot.runs import Runs
from moot.runs.runner import MOST_ATTEMPTS, SUSPECT_ATTEMPTS
from tests.cluster.receipts import bought_twice, numbered
from tests.runs.scenes import Held, calls, held_run, question, rows, soon, stored_bytes
from tests.scripted import panel_of, says


async def test_a_run_under_way_is_not_run_twice(runs, elsewhere):
    run_id, panel, held = await held_run(runs)
    for service in (runs, elsewhere):
        with pytest.raises(RunConflictError, match="another process"):
            await service.resume(run_id, plan=panel)
    held.go.set()
    assert (await elsewhere.outcome(run_id)).status == "decided"
    assert calls(panel) == 4


async def test_an_execution_that_lost_its_run_writes_nothing(runs, elsewhere, monkeypatch):
    monkeypatch.setattr("moot.runs.runner.WATCH_SECONDS", 60)  # As if frozen, it doesn't look.
    run_id, _, held = await held_run(runs)
    successor = panel_of("A", "A", "A")
    assert (await elsewhere.dispatcher.execute(run_id, successor)).status == "decided"
    assert calls(successor) == 2
    before = await rows(elsewhere)
    held.step = "B"
    held.go.set()

    async def let_go():
        async with elsewhere.store.database.claim(run_id) as free:
            return free

    await soon(let_go)
    assert await rows(elsewhere) == before


async def test_an_erased_runs_execution_cannot_write_to_its_namesake(runs, elsewhere):
    run_id, _, held = await held_run(runs)
    epoch = (await runs.store.run(run_id))["epoch"]
    await runs.delete(run_id)
    await held_run(elsewhere, run_id=run_id)
    assert held.dropped.is_set()
    assert not await runs.store.change(run_id, epoch, {}, [{"type": "resumed"}])


def _model(position):
    def reply(asked):
        return numbered(asked, split=False) | {"position": position}

    return says(
        analyze=reply, synthesize=reply, critique=numbered, write_up=numbered, gate=numbered
    )


def a_panel():
    return panel_of(*map(_model, "AAB"))


def a_workflow_that_pauses():
    members = [Member(name=name, role=name, model=_model("A")) for name in ("ann", "bob")]
    gates = {"left": "person", "right": "bob"}
    stages = [
        Stage(
            name=name,
            description=name,
            required=["ann"],
            depends_on=[],
            gate=Gate(requirement="It is sound.", approver=approver),
        )
        for name, approver in gates.items()
    ]
    return Workflow(members=members, stages=stages, parallel=True)


@pytest.mark.parametrize("make", [a_panel, a_workflow_that_pauses])
async def test_the_store_may_fail_at_any_write(runs, monkeypatch, make):
    """The first run's store fails after one write, and each later run's after more."""
    transact, allowed = runs.store.database.transact, math.inf

    async def failing(*statements):
        nonlocal allowed
        if (allowed := allowed - 1) < 0:
            raise StoreError("The disk is full.")
        return await transact(*statements)

    async def see_through(run_id, plan):
        if (await runs.outcome(run_id)).pause:
            await runs.resume(run_id, reply="approve", plan=plan)
        return await runs.outcome(run_id)

    monkeypatch.setattr(runs.store.database, "transact", failing)
    for writes in itertools.count(1):
        allowed, plan = writes, make()
        run_id = await runs.start(plan, question())
        try:
            await see_through(run_id, plan)
            break
        except StoreError:
            allowed = math.inf
        await runs.resume(run_id, plan=plan)
        result = (await see_through(run_id, plan)).model_dump()
        assert result["status"] == "decided", result["error"]
        assert not bought_twice(result, [await stored_bytes(runs)])
        said = [it.data["message"] async for it in runs.events(run_id) if it.type == "message"]
        assert places(said) == places(result["transcript"])
        await runs.delete(run_id)
    assert writes > 5


def places(messages):
    return Counter((it["sender"], it["type"], it["payload"]["turn"]) for it in messages)


async def test_a_write_that_is_sent_twice_counts_once(runs, monkeypatch):
    transact = runs.store.database.transact

    async def twice(*statements):
        await transact(*statements)
        return await transact(*statements)

    monkeypatch.setattr(runs.store.database, "transact", twice)
    run_id = await runs.start(panel_of("A", "A"), question())
    events = [event.json async for event in runs.events(run_id)]
    assert len(set(events)) == len(events)
    assert (await runs.get(run_id)).status == "decided"


async def crash(runs, run_id):
    """End an execution as a dying process would: with no word to the store."""
    epoch = (await runs.store.run(run_id))["epoch"]
    assert await runs.store.change(run_id, epoch, {"epoch": epoch + 1})
    await runs.dispatcher.stop(run_id)


async def test_a_run_fails_after_repeated_crashes_but_not_after_handovers(database):
    held = Held("A")
    panel = panel_of(says(analyze=held))

    async def stop_at_the_call(how):
        await held.reached.wait()
        held.reached.clear()
        await how(run_id)
        await runs.resume(run_id, plan=panel)

    async with Runs.open(detached=True) as runs:
        run_id = await runs.start(panel, question())
        for _ in range(MOST_ATTEMPTS + 1):
            await stop_at_the_call(runs.dispatcher.stop)
        for _ in range(MOST_ATTEMPTS):
            await stop_at_the_call(lambda run_id: crash(runs, run_id))
        result = await runs.outcome(run_id)
        assert (result.status, "died 5 times" in result.error) == ("failed", True)
        held.go.set()
        seen = await runs.resume(run_id, plan=panel)
        assert (await runs.outcome(run_id, after=seen)).status == "decided"


async def test_suspects_are_tried_one_at_a_time(database):
    steps = {name: Held("A") for name in ("first", "second")}
    panels = {name: panel_of(says(analyze=step)) for name, step in steps.items()}
    async with Runs.open(detached=True) as runs:
        for name, panel in panels.items():
            await runs.start(panel, question(), run_id=name)
            await runs.dispatcher.stop(name)
        await runs.store.database.transact(("UPDATE runs SET attempts = ?", (SUSPECT_ATTEMPTS,)))
        for name, panel in panels.items():
            await runs.resume(name, plan=panel)
        await steps["first"].reached.wait()
        await asyncio.sleep(0.2)
        assert (await runs.store.run("second"))["attempts"] == SUSPECT_ATTEMPTS
        for step in steps.values():
            step.go.set()
        assert (await runs.outcome("second")).status == "decided"


async def test_a_fault_of_ours_reaches_the_caller(runs, monkeypatch):
    monkeypatch.setattr(runs.store, "settle", None)
    with pytest.raises(MootError, match="unexpected TypeError"):
        await runs.outcome(await runs.start(panel_of("A"), question()))
