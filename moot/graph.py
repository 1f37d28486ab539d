"""The whole machine. The policy says what happens next; a node does it, or passes it on."""

import time
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import partial
from typing import Any, cast

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from moot.asking.edits import edited_input, keep_unedited_input
from moot.asking.node_context import NodeContext
from moot.asking.person import UnfitAnswerError
from moot.asking.run_settings import RunSettings, Steps, with_settings
from moot.bridge import node
from moot.nodes.analyze import analyze
from moot.nodes.critique import critique
from moot.nodes.decide import decide
from moot.nodes.finish import finish
from moot.nodes.guard import guard
from moot.nodes.synthesize import synthesize
from moot.nodes.vote import vote
from moot.panel import MAX_MEMBERS, Panel, Roster
from moot.panel.definition import Source
from moot.protocol.steps import Ask
from moot.protocol.transcript import Entry, write
from moot.state import GraphInput, GraphOutput, PanelState, Update, step_of
from moot.tracing import set_up_tracing

Graph = CompiledStateGraph[Any, Any, Any, Any]
Work = Callable[[NodeContext, Ask], Awaitable[list[Entry]]]

# If no edge leads straight to the next step, as in a resumed run, the last one is taken.
EDGES = {
    "guard": {"blocked": "finish", "passed": "analyze"},
    "analyze": {
        "read in parts, or ask more": "analyze",
        "settled, brief": "finish",
        "all agree": "synthesize",
        "they differ": "critique",
    },
    "critique": {"ranked": "synthesize"},
    "synthesize": {"written": "vote"},
    "vote": {"winner": "finish", "loop, turn cap, budget": "decide", "no winner yet": "critique"},
    "decide": {"picked": "finish", "pick not yet written up": "synthesize"},
}
REVIEWER_EDGES = {
    "analyze": {
        "read in parts, or ask more": "analyze",
        "settled": "finish",
        "all agree": "synthesize",
        "to be checked": "critique",
    },
    "critique": {"reviewer accepts": "finish", "ranked or sent back": "synthesize"},
}


def build_graph(panel: Panel | Source = "council", checkpointer: Checkpointer = None) -> Graph:
    """The compiled deliberation. As a subgraph, leave `checkpointer` out: it uses its parent's."""
    panel = Panel.load(panel).seated()
    graph = StateGraph(PanelState, RunSettings, input_schema=GraphInput, output_schema=GraphOutput)
    for name, step in with_settings(panel, _steps).items():
        graph.add_node(name, node(step, name))

    graph.add_edge(START, "guard")
    for source, edges in (EDGES | (REVIEWER_EDGES if panel.reviewer else {})).items():
        if len(edges) == 1:
            graph.add_edge(source, *edges.values())
        else:
            route = node(partial(_route, edges), f"after_{source}")
            graph.add_conditional_edges(source, route, dict[Hashable, str](edges.items()))
    graph.add_edge("finish", END)
    return compiled(graph, panel, checkpointer)


def _steps(panel: Panel) -> Steps:
    works = (analyze, critique, synthesize, vote, decide)
    between = {work.__name__: partial(_advance, panel, work) for work in works}
    return {"guard": partial(guard, panel), **between, "finish": partial(finish, panel)}


async def _route(edges: Mapping[str, str], state: PanelState) -> str:
    target = step_of(state).node
    return next((label for label in edges if edges[label] == target), [*edges][-1])


async def _advance(panel: Panel, work: Work, state: PanelState) -> Update:
    """Do the step if it is this node's, and have the policy choose the next one."""
    if edited := edited_input(state, work.__name__):
        return await guard(panel, cast(PanelState, edited))
    step, began = step_of(state), time.monotonic()
    if not (isinstance(step, Ask) and step.node == work.__name__):
        return {}
    context = NodeContext.of(panel, state)
    try:
        entries = await work(context, step)
    except UnfitAnswerError as problem:  # The step stands, so the person is asked again.
        return {"problem": str(problem)}
    context = context.after(entries, time.monotonic() - began)
    update = {"transcript": write(entries), "seconds": context.seconds, "problem": None}
    return update | {"step": context.advance(step).model_dump()}


def compiled(graph: StateGraph[Any, Any, Any, Any], roster: Roster, saver: Checkpointer) -> Graph:
    set_up_tracing()
    keep_unedited_input(runnable := graph.compile(saver, name="moot"))
    return runnable.with_config(
        # Under `invoke` each call holds a thread, and the default pool is smaller than a panel.
        max_concurrency=8 * MAX_MEMBERS,
        metadata={"panel": roster.name},
    )
