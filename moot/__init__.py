"""Put a question to a panel of language models and get a decision you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot.api import (
        aask,
        aestimate,
        aestimate_flow,
        aflow,
        aresume,
        ask,
        estimate,
        estimate_flow,
        flow,
        resume,
    )
    from moot.asking.run_settings import RunSettings
    from moot.batch.api import aask_batch, aestimate_batch, ask_batch, estimate_batch
    from moot.errors import InputError, MootError
    from moot.evaluation.calibrating import acalibrate, calibrate
    from moot.graph import build_graph
    from moot.panel import Limits, Member, Panel
    from moot.result import Result
    from moot.workflow.definition import Gate, Stage, Workflow
    from moot.workflow.graph import build_workflow

__all__ = [
    "Gate",
    "InputError",
    "Limits",
    "Member",
    "MootError",
    "Panel",
    "Result",
    "RunSettings",
    "Stage",
    "Workflow",
    "aask",
    "aask_batch",
    "acalibrate",
    "aestimate",
    "aestimate_batch",
    "aestimate_flow",
    "aflow",
    "aresume",
    "ask",
    "ask_batch",
    "build_graph",
    "build_workflow",
    "calibrate",
    "estimate",
    "estimate_batch",
    "estimate_flow",
    "flow",
    "resume",
]

# Lightest first. Names load on first use, so that `moot --help` doesn't wait for LangGraph.
_HOMES = (
    "errors",
    "result",
    "panel",
    "workflow.definition",
    "api",
    "graph",
    "workflow.graph",
    "batch.api",
    "evaluation.calibrating",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"moot.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'moot' has no attribute {name!r}")
