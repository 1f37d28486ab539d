"""Scripted members that call tools."""

from moot.protocol.transcript import ToolEntry, read
from tests.scripted import panel_of, says


def step(*calls, is_last=False):
    return {"calls": [{"tool": it, "input": text} for it, text in calls], "is_last": is_last}


def calling(*calls, position="Yes", **script):
    """A model that makes these calls in one step, and then needs no more."""
    return says(position, research=[step(*calls), step()], **script)


def with_tools(tools, *models, **limits):
    panel = panel_of(*models, **limits)
    return type(panel)(**dict(panel) | {"tools": tools})


def tool_calls(result):
    return [it for it in read(result.transcript) if isinstance(it, ToolEntry)]
