"""The graph inside other people's graphs, sync and async."""

import asyncio
import operator
from typing import Annotated

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from typing_extensions import TypedDict

from moot import ask, build_graph
from tests.scripted import panel_of, says

THREAD = {"configurable": {"thread_id": "t"}}


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


class Own(TypedDict, total=False):
    question: str
    ask_me: bool
    result: dict
    transcript: str


def parent(state, panel, saver=None):
    graph = StateGraph(state).add_node("panel", build_graph(panel)).add_edge(START, "panel")
    return graph.compile(saver or InMemorySaver())


@pytest.mark.parametrize("state", [MessagesState, Appending])
def test_a_second_call_sees_the_first_and_doubles_no_message(state):
    model = says(analyze=["First", "Second"])
    app = parent(state, panel_of(model))
    app.invoke({"messages": [HumanMessage("Trams?")]}, THREAD)
    messages = app.invoke({"messages": [HumanMessage("Buses?")]}, THREAD)["messages"]
    assert [it.text.split("\n")[0] for it in messages] == ["Trams?", "First", "Buses?", "Second"]
    assert "User: Trams?\n\nPanel: First" in model.asked[1].prompt


def test_a_second_run_on_the_graphs_own_thread_inherits_nothing():
    graph = build_graph(panel_of(says(analyze=["A", "Free"])), InMemorySaver())
    graph.invoke({"question": "Trams?", "options": ["A", "B"]}, THREAD)
    result = graph.invoke({"messages": [("user", "Buses?")]}, THREAD)["result"]
    assert (result["question"], result["position"], result["usage"]["calls"]) == (
        "Buses?",
        "Free",
        1,
    )


def test_a_parent_keeps_its_own_state_and_can_answer_a_pause_on_a_sync_saver():
    with SqliteSaver.from_conn_string(":memory:") as saver:
        app = parent(Own, panel_of("A", "B"), saver)
        paused = app.invoke({"question": "Which?", "ask_me": True, "transcript": "mine"}, THREAD)
        assert len(paused["__interrupt__"][0].value["choices"]) == 2
        state = app.invoke(Command(resume=2), THREAD)
    assert (state["result"]["position"], state["transcript"]) == ("B", "mine")


async def test_a_parent_streams_the_panels_events():
    stream = parent(Own, panel_of("A")).astream(
        {"question": "Which?"}, THREAD, stream_mode="custom", subgraphs=True, version="v2"
    )
    phases = [part["data"]["phase"] async for part in stream if part["data"]["type"] == "phase"]
    assert phases == ["guard", "analyze"]


def test_all_32_members_are_in_flight_at_once_under_sync_invoke():
    everyone = asyncio.Barrier(32)

    async def meet(asked):
        await everyone.wait()
        return "A"

    panel = panel_of(*(says(analyze=meet) for _ in range(32)), call_timeout=20)
    assert build_graph(panel).invoke({"question": "Which?"})["result"]["decided_by"] == "consensus"


async def test_ask_works_inside_a_running_loop_as_in_a_notebook():
    assert ask("Which?", panel=panel_of("A"))["position"] == "A"
