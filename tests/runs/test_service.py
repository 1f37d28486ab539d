import asyncio

import pytest

from moot import Gate, Stage, Workflow
from moot.errors import InputError, RunConflictError, RunNotFoundError
from moot.runs import Runs
from moot.runs.followups import follow_ups
from tests.runs.scenes import calls, held_run, paused_run, question, rows, soon
from tests.scripted import panel_of, says


async def collect(runs, run_id, after=0):
    return [event async for event in runs.events(run_id, after)]


async def test_a_run_is_the_same_from_another_process(runs, elsewhere):
    run_id = await runs.start(panel_of("A", "A", "B"), question())
    here, there = await asyncio.gather(collect(runs, run_id), collect(elsewhere, run_id))
    assert here == there
    assert [event.id for event in there] == list(range(1, len(there) + 1))
    assert await collect(elsewhere, run_id, after=5) == there[5:]
    assert await collect(elsewhere, run_id, after=2**70) == []
    result = await elsewhere.get(run_id)
    assert (result.status, result.position) == ("decided", "A")
    assert there[-1].data["result"] == result.model_dump()


async def test_owners_see_only_their_own_runs(runs):
    run_id, _ = await paused_run(runs, owner="ann")
    for call in (runs.get, runs.cancel, runs.delete, runs.resume):
        with pytest.raises(RunNotFoundError):
            await call(run_id, owner="bob")
    with pytest.raises(RunNotFoundError):
        await anext(runs.events(run_id, owner="bob"))
    with pytest.raises(RunNotFoundError):
        await runs.start(panel_of("A"), question(), follow_up=run_id, owner="bob")
    assert await runs.list("bob") == []
    assert [(it.run_id, it.status) for it in await runs.list("ann")] == [(run_id, "paused")]


async def test_listing_pages_from_the_newest(runs):
    for name in "abc":
        await runs.outcome(await runs.start(panel_of("A"), question(), run_id=name))
    assert [it.run_id for it in await runs.list(limit=2)] == ["c", "b"]
    assert [it.run_id for it in await runs.list(before="b")] == ["a"]


async def test_one_idempotency_key_makes_one_run(runs, elsewhere):
    panel, key = panel_of("A"), "key\0"
    starts = [it.start(panel, question(), idempotency_key=key) for it in (runs, elsewhere) * 3]
    (run_id,) = set(await asyncio.gather(*starts))
    await runs.outcome(run_id)
    assert calls(panel) == 1
    with pytest.raises(RunConflictError, match="different request"):
        await runs.start(panel, question("Another?"), idempotency_key=key)
    with pytest.raises(RunConflictError, match="exists"):
        await runs.start(panel, question(), run_id=run_id)
    with pytest.raises(InputError, match="255"):
        await runs.start(panel, question(), idempotency_key="k" * 5000)


async def test_of_replies_sent_together_one_is_taken(runs, elsewhere):
    run_id, panel = await paused_run(runs)
    replies = [it.resume(run_id, reply=r, plan=panel) for it, r in ((runs, "A"), (elsewhere, "B"))]
    first, second = await asyncio.gather(*replies, return_exceptions=True)
    assert isinstance(first, RunConflictError) != isinstance(second, RunConflictError)
    result = await runs.outcome(run_id)
    assert (result.position, result.decided_by) == ("A" if type(first) is int else "B", "human")


async def test_a_paused_run_holds_no_claim_and_its_old_result_is_not_replayed(runs, elsewhere):
    run_id, panel = await paused_run(runs)
    await elsewhere.resume(run_id, reply="B", plan=panel)
    results = [it for it in await collect(runs, run_id) if it.type == "result"]
    assert [it.data["result"]["status"] for it in results] == ["decided"]


@pytest.mark.parametrize("in_a_stage", [False, True])
async def test_a_paused_run_reports_its_time_so_far(runs, in_a_stage):
    plan = panel_of(says(analyze=lambda asked: asyncio.sleep(0.1, "A")), "B")
    if in_a_stage:
        gate = Gate(requirement="It is sound.", approver="person")
        stage = Stage(name="only", description="Plan it.", required=["m0"], gate=gate)
        plan = Workflow(members=plan.members, stages=[stage])
    result = await runs.outcome(await runs.start(plan, question(ask_me=True)))
    assert (result.status, result.usage.seconds >= 0.1) == ("paused", True)


async def test_a_cancel_from_elsewhere_drops_the_call_under_way(runs, elsewhere):
    run_id, panel, held = await held_run(runs)
    cancelled = await elsewhere.cancel(run_id)
    assert (cancelled.status, cancelled.usage.calls) == ("cancelled", 3)  # One is unanswered.
    assert cancelled.trusted_input
    await asyncio.wait_for(held.dropped.wait(), 10)
    await runs.resume(run_id, plan=panel)
    assert await runs.outcome(run_id) == cancelled
    assert calls(panel) == 3


async def test_a_failed_run_resumes_with_only_the_missing_replies(runs):
    flaky = [says(analyze=[ValueError("down"), "A"]) for _ in range(2)]
    panel = panel_of("A", *flaky)
    run_id = await runs.start(panel, question())
    assert (await runs.outcome(run_id)).stop_reason == "no_quorum"
    seen = await runs.resume(run_id, plan=panel)
    assert (await runs.outcome(run_id, after=seen)).status == "decided"
    assert [len(member.model.asked) for member in panel.members] == [2, 2, 2]


async def test_a_run_with_python_models_asks_for_them_again(runs):
    run_id, _ = await paused_run(runs)
    with pytest.raises(InputError, match="Python objects"):
        await runs.resume(run_id, reply="A")
    assert (await runs.get(run_id)).status == "paused"


async def test_erasing_a_running_run_leaves_nothing_and_ends_its_streams(runs, elsewhere):
    run_id, _, held = await held_run(runs)
    following = asyncio.create_task(runs.outcome(run_id))
    await elsewhere.store.erase(run_id)
    held.go.set()
    with pytest.raises(RunNotFoundError):
        await following
    await runs.dispatcher.close()
    assert not any((await rows(runs)).values())


async def test_erasing_by_age_goes_by_the_last_change(runs):
    for name in ("old", "touched", "new"):
        await runs.outcome(await runs.start(panel_of("A"), question(), run_id=name))
    await runs.store.database.transact(
        ("UPDATE runs SET created_at = 1 WHERE id <> 'new'", ()),
        ("UPDATE runs SET updated_at = 1 WHERE id = 'old'", ()),
    )
    assert await runs.erase_older_than(3600) == 1
    assert {it.run_id for it in await runs.list()} == {"touched", "new"}


async def test_recovery_takes_up_only_runs_that_were_detached(database, gemini):
    panel = panel_of("A").seated("google_genai:gemini-flash-latest")
    for detached in (False, True):
        async with Runs.open(detached=detached) as dying:
            await dying.start(panel, question(), run_id=f"detached-{detached}")
    async with Runs.open(detached=True) as runs:
        await runs.recover()
        assert (await runs.outcome("detached-True")).status == "decided"
        assert (await runs.get("detached-False")).status == "running"


async def test_many_followers_cost_what_one_does(runs, elsewhere, monkeypatch):
    run_id, _, held = await held_run(runs)
    following = [asyncio.create_task(collect(elsewhere, run_id)) for _ in range(200)]

    async def all_follow():
        with elsewhere.store.feeds.follow(run_id) as feed:
            return feed.followers > 200

    await soon(all_follow)
    queries, query = [], elsewhere.store.database.query
    monkeypatch.setattr(
        elsewhere.store.database, "query", lambda *it: queries.append(it) or query(*it)
    )
    await asyncio.sleep(0.3)
    held.go.set()
    seen = await asyncio.gather(*following)
    assert all(events == seen[0] for events in seen)
    assert len(queries) < 50


async def test_an_idempotency_key_moves_from_one_run_to_another(runs):
    for name in "ab":
        await runs.start(panel_of("A"), question(), run_id=name, idempotency_key=name)
    await runs.store.move_key("", "a", "b")
    assert [await runs.store.id_for_key("", key) for key in "ab"] == ["b", None]


async def test_follow_ups_are_found_even_past_one_that_was_erased(runs):
    earlier = None
    for name in "abc":
        await runs.start(panel_of("A"), question(), run_id=name, follow_up=earlier)
        earlier = (await runs.outcome(name)).run_id

    async def links(run_id):
        return [(it.run_id, it.follows) for it in await follow_ups(runs.store, run_id)]

    assert (await links("a"), await links("c")) == ([("b", "a"), ("c", "b")], [])
    await runs.delete("b")
    assert await links("a") == [("c", "a")]
