"""A person's edits to the input at a breakpoint, as in LangGraph Studio."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._runnable import RunnableCallable
from langgraph.graph import START
from langgraph.pregel import Pregel
from langgraph.pregel._read import ChannelRead
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry

from moot.errors import InputError
from moot.protocol.transcript import CallEntry, read
from moot.state import GraphInput

_INPUT_KEYS = [it for it in GraphInput.__annotations__ if it != "messages"]


def keep_unedited_input(graph: Pregel[Any, Any, Any, Any]) -> None:
    """The input lasts one step, and an edit before the guard is a step. So it is written again.

    A new run inherits nothing by this: LangGraph has cleared the old input before it starts.
    """

    def keep(edit: Any, config: RunnableConfig) -> Any:
        held = ChannelRead.do_read(config, select=_INPUT_KEYS)
        kept = [ChannelWriteEntry(key, it) for key, it in held.items() if key not in (edit or ())]
        ChannelWrite.do_write(config, kept)
        return edit

    async def akeep(edit: Any, config: RunnableConfig) -> Any:
        return keep(edit, config)

    graph.nodes[START].writers.insert(0, RunnableCallable(keep, akeep, trace=False))


def edited_input(state: Mapping[str, Any], node: str) -> dict[str, Any] | None:
    """The whole input, if it has been edited since the guard passed it and nobody has drafted."""
    if not (edits := _edits(state)):
        return None
    if node != "analyze" or any(isinstance(it, CallEntry) for it in read(state["transcript"])):
        refuse_edits(state, node)
    return {**state["input"], **edits}


def refuse_edits(state: Mapping[str, Any], node: str) -> None:
    for key in _edits(state):
        raise InputError(
            f"It is too late to edit `{key}` at `{node}`. "
            "Edit it before `guard`, or start a new run."
        )


def _edits(state: Mapping[str, Any]) -> dict[str, Any]:
    given = state["input"]
    keys = (it for it in _INPUT_KEYS if it in state and it in given and it != "trust_input")
    return {key: state[key] for key in keys if state[key] != given[key]}
