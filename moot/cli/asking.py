"""The commands that set a run going and see it through: ask, chat, flow and resume."""

import asyncio
import sys
from argparse import Namespace

from moot import settings
from moot.cli.backend import Backend, backend, overrides_in
from moot.cli.costs import print_estimate
from moot.cli.output import prepare_folder, print_pause, print_result, report
from moot.cli.piped import PipedInput
from moot.cli.progress import Progress
from moot.cli.terminal import is_interactive, note, read_line, shows_live_view
from moot.documents import read_files
from moot.errors import InputError
from moot.guards.answer_type import schema_from
from moot.guards.request import Request
from moot.result import Result


async def ask(options: Namespace) -> int:
    return await _start(options, "panel", options.panel, options.option, options.follow_up)


async def flow(options: Namespace) -> int:
    prepare_folder(None if options.dry_run else options.out)
    return await _start(options, "workflow", options.workflow, [], None)


async def resume(options: Namespace) -> int:
    prepare_folder(options.out)
    async with backend(options, shows_live_view()) as runs:
        seen = await runs.resume(
            options.run,
            reply=options.reply,
            pause_id=options.pause,
            overrides=overrides_in(options),
            plan=options.panel,
        )
        return report(await _see_through(runs, options, options.run, seen), options)


async def chat(options: Namespace) -> int:
    earlier, attachments = options.follow_up, read_files(options.attach)
    note("Ask the panel. Each question builds on the last; an empty line or Ctrl-D ends.")
    async with backend(options, shows_live_view()) as runs:
        while question := await read_line("> "):
            try:
                request = request_in(options, question=question, attachments=attachments)
            except InputError as error:
                note(f"moot: {error}")
                continue
            run_id = await runs.start_named(
                "panel", options.panel, request, overrides=overrides_in(options), follow_up=earlier
            )
            print_result(result := await _see_through(runs, options, run_id))
            if result.status in ("decided", "undecided"):
                earlier, attachments = run_id, []
    return 0


def request_in(options: Namespace, /, **fields: object) -> Request:
    flags = {it: getattr(options, it, None) for it in ("skim", "require", "ask_me", "trust_input")}
    typed = schema_from(getattr(options, "type", None))
    return Request.checked(**flags, **fields, answer_type=typed)


async def _start(
    options: Namespace, kind: str, name: str | None, choices: list[str], follow_up: str | None
) -> int:
    piped = PipedInput()
    question, attachments = await piped.read(options.question, options.attach)
    request = request_in(options, question=question, options=choices, attachments=attachments)
    if request.require and not follow_up:
        piped.refuse_no_input(attachments)
    if "documents" in (options.tools or ()) and not (attachments or follow_up):
        raise InputError("--tool documents has nothing to search. Add --attach, or leave it out.")
    async with backend(options, shows_live_view()) as runs:
        if options.dry_run:
            expected = await runs.estimate_named(
                kind, name, request, overrides=overrides_in(options), follow_up=follow_up
            )
            piped.refuse_late_input()
            print_estimate(expected, options)
            return 0
        run_id = await runs.start_named(
            kind,
            name,
            request,
            overrides=overrides_in(options),
            run_id=options.run_id,
            follow_up=follow_up,
        )
        result = await _see_through(runs, options, run_id)
        piped.refuse_late_input()
        return report(result, options)


async def _see_through(runs: Backend, options: Namespace, run_id: str, seen: int = 0) -> Result:
    """Show progress until the run ends, answering its pauses here if someone is at the keys."""
    try:
        while True:
            with Progress() as progress:
                result = await runs.outcome(run_id, progress.show, seen)
            if not (result.pause and is_interactive()):
                return result
            print_pause(result.pause, sys.stderr)
            if not (reply := await read_line("Your answer (empty to leave it for later): ")):
                return result
            try:
                seen = await runs.resume(run_id, reply=reply, pause_id=result.pause.id)
            except InputError as error:
                note(str(error))
                return await runs.get(run_id)
    except asyncio.CancelledError:
        if options.server:
            note(f"The run goes on at the server: moot show {run_id} --server {options.server}")
        elif settings.temporal_address():
            note(f"The run goes on at the workers: moot show {run_id}")
        else:
            note(f"Stopped. Nothing paid for is lost: moot resume {run_id}")
        raise
