"""The worker command: executes runs for servers, until SIGTERM or Ctrl-C hands them over."""

import asyncio
import logging
import signal
from argparse import Namespace
from contextlib import suppress

from moot import settings
from moot.errors import InputError, MootError, missing_extra
from moot.models.providers import client_for
from moot.panel import Panel, model_name
from moot.runs import Runs
from moot.runs.configured import open_store
from moot.runs.observability import observe, set_up_logging
from moot.runs.plans import graph_for
from moot.runs.runner import Runner

log = logging.getLogger("moot")


async def worker(options: Namespace) -> int:
    if not settings.temporal_address():
        raise InputError("A worker needs MOOT_TEMPORAL_ADDRESS and MOOT_DATABASE_URL. Set both.")
    try:
        from moot.runs.cluster.dispatcher import TemporalDispatcher
        from moot.runs.cluster.worker import working
    except ImportError:
        raise missing_extra("`moot worker`", "cluster") from None
    set_up_logging()
    stopping = asyncio.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
    async with open_store() as store:
        observe(runner := Runner(store, live_text=True))
        dispatcher = TemporalDispatcher(store, runner)
        await _warm_up()
        if options.metrics_port is not None:
            _serve_metrics(options.metrics_port)
        async with working(dispatcher.temporal, store, runner, options.concurrency):
            log.info("The worker is ready, on the task queue `%s`.", dispatcher.temporal.task_queue)
            # A command that started a run may be gone, with no server up to do this.
            recovering = asyncio.create_task(Runs(store, dispatcher).keep_recovering())
            try:
                await stopping.wait()
            finally:
                recovering.cancel()
        await dispatcher.close()
    return 0


async def _warm_up() -> None:
    """Imports that would hold up the first run's heartbeats."""
    panel = Panel.load("council").seated()
    graph_for(panel)
    if not model_name(panel.members[0].model).startswith("local:"):
        with suppress(MootError):  # It fails again, with its reason, in a run that needs it.
            await client_for(panel.members[0])


def _serve_metrics(port: int) -> None:
    from prometheus_client import start_http_server

    host = settings.metrics_host()
    try:
        start_http_server(port, host)
    except (OSError, OverflowError) as error:
        raise InputError(f"Can't serve metrics on {host}:{port}: {error}. Try another.") from None
