"""Calls that begin before their phase does."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from moot import Panel, Result, build_graph
from moot.nodes import head_start
from tests.scripted import deliberate, panel_of, run, says
from tests.standin import split_by_role

QUESTION = {"question": "Which route?", "trust_input": True}
THREAD = {"configurable": {"thread_id": "t"}}


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():
            await asyncio.sleep(0.002)


def once(condition, step):
    """A step that answers only when `condition` holds. If it never does, the member is absent."""

    async def wait(asked):
        await until(condition)
        await asyncio.sleep(0.05)
        return step

    return wait


async def never(asked):
    await asyncio.Event().wait()


def quick_four():
    return [says(position) for position in "AAAB"]


def phases(model):
    return [asked.phase for asked in model.asked]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_late_draft_or_critique_holds_up_only_what_needs_it(is_async):
    quick = quick_four()
    late = says(
        analyze=once(lambda: quick[0].prompts("critique"), "B"),
        critique=once(lambda: quick[1].prompts("synthesize"), {}),
    )
    graph = build_graph(panel_of(*quick, late))
    output = asyncio.run(graph.ainvoke(QUESTION)) if is_async else graph.invoke(QUESTION)
    result = Result(**output["result"])
    assert (result.position, result.absent, result.usage.calls) == ("A", [], 15)
    assert "says role4" in quick[0].prompts("synthesize")[0]
    assert [it.type for it in result.transcript[6:-1]] == (
        ["analysis"] * 5 + ["critique"] * 5 + ["synthesis"] * 5
    )


def test_events_keep_the_order_of_the_phases():
    quick, events = quick_four(), []
    late = says(analyze=once(lambda: quick[0].prompts("critique"), "B"))
    asyncio.run(run(panel_of(*quick, late), on_event=events.append))
    phase = None
    for event in events:
        phase = event["phase"] if event["type"] == "phase" else phase
        if event["type"] == "message" and "usage" in event["message"]["payload"]:
            assert event["message"]["payload"]["phase"] == phase
    assert phase == "synthesize"


@pytest.mark.parametrize(
    ("drafts", "limits"),
    [("AAAA", {}), ("AAAB", {"quorum": 5}), ("AAAB", {"max_calls": 99})],
    ids=["the last may agree", "the last may break the quorum", "a budget"],
)
def test_nothing_begins_early_unless_it_is_sure_to_be_needed(drafts, limits):
    quick, seen = [says(position) for position in drafts], []

    async def late(asked):
        await asyncio.sleep(0.1)
        seen.extend(phase for model in quick for phase in phases(model))
        return "A"

    deliberate(panel_of(*quick, says(analyze=late), **limits))
    assert seen == ["analyze"] * 4


def test_an_early_reply_from_a_member_who_then_fails_is_paid_for_but_unused():
    quick = quick_four()
    failing = says(analyze=once(lambda: failing.prompts("critique"), TimeoutError()))
    result = deliberate(panel_of(*quick, failing))
    assert "says role4" not in quick[0].prompts("synthesize")[0]
    assert "says role3" in quick[0].prompts("synthesize")[0]
    assert result.usage.calls == sum(len(model.asked) for model in [*quick, failing]) == 14


def test_a_stopped_run_keeps_its_early_replies_and_leaves_no_call_running():
    quick = quick_four()
    late = says(analyze=[never, "B"], critique=[never, {}])
    graph = build_graph(panel_of(*quick, late), InMemorySaver())

    async def stop_and_resume():
        running = asyncio.create_task(graph.ainvoke(QUESTION, THREAD))
        await until(lambda: all(it.prompts("critique") for it in [*quick[:3], late]))
        await asyncio.sleep(0.1)
        running.cancel()
        await asyncio.wait([running])
        await until(lambda: len(asyncio.all_tasks()) == 1)
        return await graph.ainvoke(None, THREAD)

    assert asyncio.run(stop_and_resume())["result"]["position"] == "A"
    assert [phases(it) for it in quick] == [["analyze", "critique", "synthesize"]] * 4


def test_calls_that_no_node_takes_over_are_dropped_and_made_again(monkeypatch):
    monkeypatch.setattr(head_start, "UNCLAIMED_SECONDS", 0.01)
    quick = quick_four()
    late = says(analyze=once(lambda: late.prompts("critique"), "B"), critique=[never, {}])
    graph = build_graph(panel_of(*quick, late), InMemorySaver())

    async def pause_and_resume():
        await graph.ainvoke(QUESTION, THREAD, interrupt_before=["critique"])
        await until(lambda: len(asyncio.all_tasks()) == 1)
        return await graph.ainvoke(None, THREAD)

    assert asyncio.run(pause_and_resume())["result"]["absent"] == []
    assert [len(it.prompts("critique")) for it in [*quick, late]] == [1, 1, 1, 1, 2]


async def test_the_text_of_an_early_call_is_shown_once_its_phase_begins(gemini):
    def behave(asked):
        if (asked.phase, asked.role) == ("analyze", "Risk analyst"):
            asyncio.run(until(lambda: sum(it.phase == "critique" for it in gemini.asked) == 4))
        if (asked.phase, asked.role) == ("critique", "Data scientist"):
            asyncio.run(until(lambda: "critique" in [it.get("phase") for it in events]))
        return split_by_role(asked)

    gemini.behave, events = behave, []
    await run(Panel.load("council"), live_text=True, on_event=events.append)
    critiquing = [it for it in events if it.get("phase") == "critique"]
    assert critiquing[0]["type"] == "phase"
    assert "data_scientist" in {it["member"] for it in critiquing if it["type"] == "text"}


def test_a_remote_agent_gets_no_head_start(monkeypatch):
    quick, seen = quick_four(), []
    monkeypatch.setattr(head_start, "is_remote", lambda model: model is quick[0])

    async def late(asked):
        await until(lambda: quick[1].prompts("critique"))
        await asyncio.sleep(0.05)
        seen.extend(phases(quick[0]))
        return "B"

    deliberate(panel_of(*quick, says(analyze=late)))
    assert seen == ["analyze"]
