"""The whole machine: its nodes, and the routing between them. Routing reads only typed state."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from moot.bridge import node
from moot.guards import budget
from moot.minutes import Minutes
from moot.nodes.analyze import analyze
from moot.nodes.critique import critique
from moot.nodes.decide import decide
from moot.nodes.finish import finish
from moot.nodes.guard import guard
from moot.nodes.synthesize import synthesize
from moot.nodes.vote import vote
from moot.panel import MAX_MEMBERS, Panel, Roster
from moot.panel.definition import Source
from moot.state import Deliberation, GraphInput, GraphOutput, Update
from moot.tracing import set_up_tracing

Graph = CompiledStateGraph[Any, Any, Any, Any]


def build_graph(panel: Panel | Source = "council", checkpointer: Checkpointer = None) -> Graph:
    """The compiled deliberation. As a subgraph, leave `checkpointer` out: it uses its parent's."""
    panel = Panel.load(panel).seated()
    graph = StateGraph(Deliberation, input_schema=GraphInput, output_schema=GraphOutput)
    for step in (guard, analyze, critique, synthesize, vote, decide, finish):
        graph.add_node(step.__name__, node(timed(partial(step, panel)), step.__name__))

    def route(source: str, router: Callable[[Minutes], str], *targets: str) -> None:
        async def choose(state: Deliberation) -> str:
            return router(Minutes(panel, state))

        graph.add_conditional_edges(source, node(choose, router.__name__), list(targets))

    graph.add_edge(START, "guard")
    route("guard", after_guard, "analyze", "finish", "critique", "synthesize", "vote")
    route("analyze", after_analyze, "critique", "vote", "finish")
    route("critique", after_critique, "synthesize", "vote", "finish")
    route("synthesize", after_synthesize, "vote", "critique", "finish")
    route("vote", after_vote, "finish", "critique", "decide")
    route("decide", after_decide, "finish", "critique", "decide")
    graph.add_edge("finish", END)
    return compiled(graph, panel, checkpointer)


def after_guard(minutes: Minutes) -> str:
    """A new run goes to `analyze`; one that had no quorum goes back to where it stopped."""
    return ended(minutes) or minutes.state["begin_at"]


def after_analyze(minutes: Minutes) -> str:
    return ended(minutes) or ("critique" if budget.affords_turn(minutes) else "vote")


def after_critique(minutes: Minutes) -> str:
    return ended(minutes) or ("synthesize" if budget.affords_revisions(minutes) else "vote")


def after_synthesize(minutes: Minutes) -> str:
    return ended(minutes) or "vote"


def after_vote(minutes: Minutes) -> str:
    return ended(minutes) or ("decide" if minutes.state["must_decide"] else "critique")


def after_decide(minutes: Minutes) -> str:
    """A person's reply may fit nothing, or ask for another turn."""
    return ended(minutes) or ("decide" if minutes.state["problem"] else "critique")


def ended(minutes: Minutes) -> str | None:
    """Where a run that has reached an ending goes: a reviewer sees any answer first."""
    if not (ending := minutes.state["ending"]):
        return None
    has_answer = "position" in ending or "answer" in ending
    needs_review = minutes.panel.reviewer and has_answer and "review" not in ending
    return "critique" if needs_review else "finish"


def timed(step: Callable[[Any], Awaitable[Update]]) -> Callable[[Any], Any]:
    """Count a node's time towards the run's. Time spent paused or stopped is in no node."""

    async def run(state: Any) -> Update:
        began = time.monotonic()
        update = await step(state)
        before = update.get("seconds", state.get("seconds", 0))
        return update | {"seconds": before + time.monotonic() - began}

    return run


def compiled(graph: StateGraph[Any, Any, Any, Any], roster: Roster, saver: Checkpointer) -> Graph:
    set_up_tracing()
    return graph.compile(saver, name="moot").with_config(
        # Under `invoke` each call holds a thread, and the default pool is smaller than a panel.
        max_concurrency=8 * MAX_MEMBERS,
        metadata={"panel": roster.name},
    )
