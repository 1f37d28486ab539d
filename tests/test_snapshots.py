"""What people and programs read. To accept a change, run `make snapshots` and read the diff."""

import json
import re
from argparse import _SubParsersAction

from inline_snapshot import external_file

import moot as package
from moot import ask, flow
from moot.cli.parser import build_parser
from tests.standin import split_by_role


def every_kind_of_run(on_event=None):
    same = {"on_event": on_event}
    yield ask("How should we store orders?", run_id="council", **same)
    yield ask("What should we build next?", panel="product", run_id="product", **same)
    yield ask("Is 91 prime?", options=["Yes", "No"], panel="validated", run_id="checked", **same)
    yield flow("Build a todo list", run_id="flow", **same)


def test_help(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    parser = build_parser()
    (commands,) = (it for it in parser._actions if isinstance(it, _SubParsersAction))
    pages = [it.format_help() for it in (parser, *commands.choices.values())]
    assert "\n".join(pages) == external_file("snapshots/help.txt")


def test_exports():
    names = [getattr(package, name).__name__ for name in package.__all__]
    assert "\n".join(names) + "\n" == external_file("snapshots/exports.txt")


def test_prompts(gemini):
    gemini.behave = split_by_role
    list(every_kind_of_run())
    first = {}
    for asked in sorted(gemini.asked, key=lambda it: (it.phase, it.role, it.prompt)):
        first.setdefault(asked.phase, re.sub(r"\d{4}-\d\d-\d\d", "DATE", asked.prompt))
    prompts = "".join(f"======== {phase}\n{prompt}\n\n" for phase, prompt in first.items())
    assert prompts == external_file("snapshots/prompts.txt")


def test_wire_shapes(gemini):
    gemini.behave, events, shapes = split_by_role, [], {}
    for result in every_kind_of_run(events.append):
        shapes["result"] = set(result.model_dump())
        shapes["usage"] = set(result.usage.model_dump())
        for it in result.transcript:
            shapes.setdefault(f"{it.type} in {it.payload['phase']}", set()).update(it.payload)
    for event in events:
        shapes.setdefault(f"event {event['type']}", set()).update(event)
    lines = (f"{name}: {json.dumps(sorted(shapes[name]))}\n" for name in sorted(shapes))
    assert "".join(lines) == external_file("snapshots/wire.txt")
