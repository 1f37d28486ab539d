"""Every interface takes the same fields, apart from those listed here with the reason why not."""

import inspect
import warnings
from argparse import _SubParsersAction

import pytest
from mcp import Client

from moot import Result, RunSettings, ask, resume
from moot.cli.parser import build_parser
from moot.cli.remote import _body
from moot.guards.request import Request
from moot.panel import Overrides
from moot.server.a2a.messages import MessageQuestion
from moot.server.chat.body import MOOT_FIELDS
from moot.server.gateway import Gateway
from moot.server.mcp.tools import create_mcp
from moot.server.question import Question, Reply
from moot.state import GraphInput

# They choose models, spend more, name a file or a tool, or skip the guard.
OPERATORS_ONLY = {
    *("model", "call_timeout", "context_window", "max_output_tokens"),
    *("calibration", "samples", "trust_input", "tools"),
}
NOT_BY_HAND = {
    "background",  # Filled from a chat's system messages, or by a parent graph.
    "moot_handover",
}
FOR_JOBS = {"stop_at_max_cost"}  # Sent by `batch` and `eval`, whose cap covers many runs.
EVERY = {*Request.model_fields, *Overrides.model_fields, *Question.model_fields} - NOT_BY_HAND
FLAG_NAMES = {"option": "options", "attach": "attachments", "type": "answer_type"}
FLAG_NAMES |= {"pause": "pause_id", "run": "run_id"}
OUTPUT = {"help", "json", "out", "server", "dry_run", "on_event", "wait_seconds"}


def flags(command):
    (commands,) = (it for it in build_parser()._actions if isinstance(it, _SubParsersAction))
    return {FLAG_NAMES.get(it.dest, it.dest) for it in commands.choices[command]._actions} - OUTPUT


def arguments(function):
    return {*inspect.signature(function).parameters} - OUTPUT


def test_the_command_line_and_python_take_every_field():
    assert arguments(ask) == EVERY - FOR_JOBS
    assert flags("ask") == EVERY - FOR_JOBS - {"history"}  # There, `--follow-up` carries it.
    assert flags("resume") == arguments(resume) - {"tools"}  # Only functions are not stored.


def test_the_graph_takes_every_field():
    assert {*Request.model_fields} <= {*GraphInput.__annotations__}
    assert {*Overrides.model_fields} - {*RunSettings.model_fields} == {"calibration"}


async def test_every_remote_interface_takes_the_same(gemini):
    remote = EVERY - OPERATORS_ONLY
    async with Client(create_mcp(Gateway())) as client:
        tools = {it.name: it for it in (await client.list_tools()).tools}
    mcp = {name: {*it.input_schema["properties"]} - OUTPUT for name, it in tools.items()}
    assert {*Question.model_fields} == mcp["ask_panel"] == mcp["estimate_cost"] == remote
    assert {*MessageQuestion.model_fields} - OUTPUT == remote
    # A chat's model and messages stand for the rest.
    assert remote - MOOT_FIELDS == {"question", "history", "panel", "follow_up", "run_id"}
    resuming = arguments(resume) - OPERATORS_ONLY - {"panel"}
    assert {*Reply.model_fields, "run_id"} == mcp["resume_run"] == resuming
    assert tools["ask_panel"].output_schema["properties"].keys() == Result.model_fields.keys()


@pytest.mark.parametrize(
    "name", sorted(flags("ask") - OPERATORS_ONLY - {"panel", "run_id", "follow_up"})
)
def test_the_command_line_passes_each_field_to_a_server(name):
    request, overrides = Request.checked(question="Which?"), Overrides()
    if name in Request.model_fields:
        request = request.model_copy(update={name: "given"})
    else:
        overrides = overrides.model_copy(update={name: "given"})
    with warnings.catch_warnings(action="ignore"):  # The marker is not of the field's type.
        assert _body(None, request, overrides)[name] == "given"
