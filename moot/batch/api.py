"""`moot batch` from Python."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from moot.api import blocking, read_attachments
from moot.batch.deciding import BatchReport, TableJob
from moot.batch.output import Output
from moot.batch.sheet import Sheet
from moot.errors import InputError
from moot.guards.answer_type import checking, schema_from
from moot.guards.request import Request
from moot.panel import Overrides
from moot.panel.definition import Source
from moot.result import Estimate, Result
from moot.runs import Runs
from moot.runs.job import Job
from moot.runs.series import Series
from moot.settings import load_env_file

CONCURRENCY = 16


async def aask_batch(
    file: Source,
    output: Source,
    *,
    question: str | None = None,
    concurrency: int = CONCURRENCY,
    on_result: Callable[[Result], object] | None = None,
    **arguments: Any,
) -> BatchReport:
    """Put each row of a table to a jury, and write the table again with the decisions.

    `question` is a template such as "Is this urgent? {text}". The other arguments are those of
    `ask`, and `max_cost` covers all the rows. Calling it again buys only what is missing.
    """
    if not (isinstance(concurrency, int) and concurrency > 0):
        raise InputError("`concurrency` takes a whole number above 0.")
    async with _prepared(file, output, question, arguments) as (batch, job):
        job.check(await batch.estimate(job))
        job.on_result = on_result or job.on_result
        return await batch.run(job, concurrency)


async def aestimate_batch(
    file: Source, output: Source, *, question: str | None = None, **arguments: Any
) -> Estimate:
    """What `ask_batch` would have to buy. No model is called, and nothing is written."""
    async with _prepared(file, output, question, arguments) as (batch, job):
        return await batch.estimate(job)


@asynccontextmanager
async def _prepared(
    file: Source, output: Source, question: str | None, arguments: dict[str, Any]
) -> AsyncIterator[tuple[TableJob, Job]]:
    source, name, follow_up = (arguments.pop(it, None) for it in ("panel", "run_id", "follow_up"))
    asked = {key: arguments.pop(key) for key in arguments.keys() & Request.model_fields.keys()}
    asked["attachments"] = await read_attachments(asked.get("attachments", ()))
    asked["answer_type"] = schema_from(answer_type := asked.get("answer_type"))
    overrides, shared = Overrides(**arguments), Request.checked(question="?", **asked)
    sheet = await asyncio.to_thread(Sheet, os.fspath(file), question, shared)
    load_env_file()
    panel = checking(overrides.jury(source), answer_type)
    async with Runs.open() as runs:
        series = Series(runs, panel, name or "batch", follow_up)
        yield (
            TableJob(sheet, Output(output, os.fspath(file)), series.run),
            Job(panel.limits.max_cost),
        )


ask_batch = blocking(aask_batch)
estimate_batch = blocking(aestimate_batch)
