"""Does at start the slow things that the first request would otherwise wait for."""

import asyncio
from contextlib import suppress

from moot.errors import MootError
from moot.models.providers import client_for
from moot.panel import model_name
from moot.result import Result
from moot.runs.plans import graph_for
from moot.server.gateway import Gateway


async def warm_up(gateway: Gateway) -> None:
    """Whatever fails here fails again, with its reason, in the run that needs it."""
    Result.model_rebuild()
    with suppress(MootError):
        await gateway.runs.store.database.checkpointer()
    for plan in gateway.plans.values():
        await asyncio.to_thread(graph_for, plan)
    for member in gateway.plan(None).members:
        # A local model's files may need downloading, which is no reason to hold up the start.
        if not model_name(member.model).startswith("local:"):
            with suppress(MootError):
                await client_for(member)
