"""What a context, a parent and a person at a breakpoint can change in a run."""

from dataclasses import dataclass

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from typing_extensions import TypedDict

from moot import InputError, RunSettings, ask, build_graph, build_workflow
from tests.scripted import ATTACK, panel_of, says
from tests.standin import split_by_role

THREAD = {"configurable": {"thread_id": "t"}}
LITE = "google_genai:gemini-3.5-flash-lite"
CHOICE = {"question": "Which?", "options": ["A", "B"]}


class Loose(TypedDict, total=False):
    question: str
    trust_input: bool
    history: str
    result: dict


@dataclass
class ParentContext:
    model: str = "the parent's own"
    moot: RunSettings | None = None


def parent(node, state=Loose):
    return StateGraph(state).add_node("panel", node).add_edge(START, "panel").compile()


def test_a_context_chooses_for_one_run_and_outlasts_a_pause(gemini):
    graph, gemini.behave = build_graph("validated", InMemorySaver()), split_by_role
    context = {"panel": "product", "model": LITE, "limits": {"decision_required_after": 1}}
    graph.invoke({"question": "Which?", "ask_me": True}, THREAD, context=context)
    result = graph.invoke(Command(resume="1"), THREAD)["result"]
    assert (result["panel"], result["turns"], [*result["usage"]["by_model"]]) == (
        "product",
        1,
        [LITE],
    )
    assert graph.invoke({"question": "Which?"}, THREAD)["result"]["panel"] == "validated"


def test_a_context_reaches_a_workflows_stages(gemini):
    model = "google_genai:gemini-4-neon"
    result = build_workflow().invoke({"question": "Build it"}, context={"model": model})["result"]
    assert (result["status"], [*result["usage"]["by_model"]]) == ("decided", [model])


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ({"panel": "mine.toml"}, "not a preset"),
        ({"modle": "x"}, "model"),
        ({"limits": {"quorum": 9}}, "quorum"),
    ],
)
def test_a_bad_context_is_refused(context, cause):
    with pytest.raises(InputError, match=cause):
        build_graph(panel_of("A")).invoke({"question": "Which?"}, context=context)


def test_only_a_parents_context_turns_the_guard_off():
    app = parent(build_graph(panel_of("A")))
    given = {"question": ATTACK, "trust_input": True, "history": "the parent's own"}
    assert app.invoke(given, context=ParentContext())["result"]["status"] == "blocked"
    for context in (
        ParentContext(moot=RunSettings(trust_input=True)),
        {"moot": {"trust_input": True}},
    ):
        assert app.invoke(given, context=context)["result"]["status"] == "decided"


def test_ask_inside_a_node_goes_by_its_own_arguments():
    app = parent(lambda _: {"result": dict(ask(ATTACK, panel=panel_of("A"), trust_input=True))})
    assert app.invoke({}, context={"moot": {"panel": "product"}})["result"]["position"] == "A"


@pytest.mark.parametrize("node", ["guard", "analyze"])
def test_editing_the_question_keeps_the_options(node):
    graph = build_graph(panel_of(model := says()), InMemorySaver())
    graph.invoke(CHOICE, THREAD, interrupt_before=[node])
    for question in ("Which is cheaper?", "Which is faster?"):
        graph.update_state(THREAD, {"question": question})
    result = graph.invoke(None, THREAD)["result"]
    assert (result["question"], result["options"]) == ("Which is faster?", ["A", "B"])
    assert len(model.asked) == 1 and "faster" in model.asked[0].prompt


def test_an_edit_is_screened_and_a_late_one_refused():
    graph = build_graph(panel_of("A", "B"), InMemorySaver())
    graph.invoke(CHOICE, THREAD, interrupt_before=["analyze"])
    graph.update_state(THREAD, {"question": ATTACK})
    assert graph.invoke(None, THREAD)["result"]["status"] == "blocked"
    graph.invoke(CHOICE, THREAD, interrupt_before=["critique"])
    graph.update_state(THREAD, {"question": "Why?"})
    with pytest.raises(InputError, match="too late"):
        graph.invoke(None, THREAD)


def test_input_that_was_refused_or_abandoned_is_not_inherited():
    graph = build_graph(panel_of("A"), InMemorySaver())
    with pytest.raises(InputError):
        graph.invoke({"options": ["A", "B"], "trust_input": True}, THREAD)
    assert graph.invoke({"question": ATTACK}, THREAD)["result"]["status"] == "blocked"
    graph.invoke(CHOICE, THREAD, interrupt_before=["guard"])
    assert graph.invoke({"question": "Why?"}, THREAD)["result"]["options"] == []


def test_members_are_streamed_under_their_names_and_not_kept():
    app, given = parent(build_graph(panel_of("A", "A")), MessagesState), {"messages": ["Which?"]}
    parts = list(
        app.stream(given, stream_mode=["messages", "values"], subgraphs=True, version="v2")
    )
    said = [it["data"][0] for it in parts if it["type"] == "messages"]
    assert {it.name for it in said} == {"m0", "m1", "moot"}
    assert any("the case for A, from role1" in it.text for it in said if it.name == "m1")
    assert len(parts[-1]["data"]["messages"]) == 2
