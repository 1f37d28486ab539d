"""The commands that look at or remove stored runs: show, runs, cancel and erase."""

import re
import time
from argparse import Namespace
from datetime import datetime

from moot.cli.backend import backend
from moot.cli.output import prepare_folder, print_json, report
from moot.cli.terminal import note
from moot.errors import InputError
from moot.record import counted
from moot.runs import Runs
from moot.text import one_line, printable

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


async def show(options: Namespace) -> int:
    prepare_folder(options.out)
    async with backend(options) as stored:
        result = await stored.get(options.run)
    report(result, options)
    if result.status == "running" and not options.server:
        note(f"If it was interrupted: moot resume {result.run_id}")
    return 0


async def runs(options: Namespace) -> int:
    async with backend(options) as stored:
        summaries = await stored.list(limit=options.limit)
    if options.json:
        print_json([summary.model_dump() for summary in summaries])
        return 0
    if not summaries:
        note('No runs yet. Start one: moot ask "your question"')
    width = max((len(it.run_id) for it in summaries), default=0)
    for it in summaries:
        when = f"{datetime.fromtimestamp(it.created_at):%Y-%m-%d %H:%M}"
        about = f"{one_line(it.panel, 10):<10}  {one_line(it.question, 60)}"
        print(printable(f"{it.run_id:<{width}}  {when}  {it.status:<9}  {about}"))
    return 0


async def cancel(options: Namespace) -> int:
    async with backend(options) as stored:
        result = await stored.cancel(options.run)
    print(f"The run {result.run_id} is {result.status}.")
    return 0


async def erase(options: Namespace) -> int:
    age = re.fullmatch(r"(\d{1,9})([smhdw])", (options.older_than or "").strip().lower())
    if options.run is None and not age:
        raise InputError("An age is a number and a unit (s, m, h, d or w), such as 30d.")
    began = time.time()
    async with Runs.open() as stored:
        if age:
            seconds = int(age[1]) * _SECONDS[age[2]]
            erased = await stored.erase_older_than(seconds, options.unfinished)
            if not options.unfinished and await stored.store.older_than(began - seconds, True):
                note("Running and paused runs were kept. To erase those too, add --unfinished.")
        else:
            await stored.delete(options.run)
            erased = 1
    print(f"Erased {counted(erased, 'run')}.")
    return 0
