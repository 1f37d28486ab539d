"""The commands for a server: serve and status."""

import asyncio
import logging
from argparse import Namespace
from contextlib import nullcontext

from moot.cli.output import print_json
from moot.text import printable

LOCAL_SERVER = "http://127.0.0.1:9001"

log = logging.getLogger("moot")


async def serve(options: Namespace) -> int:
    from moot.cli.split import parts_running, serve_part
    from moot.runs.observability import set_up_logging

    set_up_logging()
    if options.only is not None:
        return await serve_part(options)
    async with parts_running(options) if options.split else nullcontext():
        return await _serve_all(options)


async def _serve_all(options: Namespace) -> int:
    from moot.cli.backend import gateway_for
    from moot.server.app import create_app
    from moot.server.listening import Server, bind, url_of

    gateway = gateway_for(options)
    with bind(options.host, options.port, gateway.keys) as listener:
        async with gateway.open():
            pass  # A store that can't open gets its one line here; uvicorn would print a traceback.
        ready = f"moot is serving at {url_of(listener)} (Ctrl-C stops it)."
        server = Server(create_app(gateway), gateway.closing, lambda: log.info(ready))
        await asyncio.sleep(0)  # A Ctrl-C from during the imports ends it here, quietly.
        await server.serve([listener])
    return 0 if server.started else 1


async def status(options: Namespace) -> int:
    from moot.cli.remote import RemoteRuns

    async with RemoteRuns.open(options.server or LOCAL_SERVER) as server:
        report = await server.status()
    if options.json:
        print_json(report)
    else:
        print(printable(f"Status: {report['status']}"))
        for name, part in report["agents"].items():
            print(printable(f"  {name:<10} {part['status']}"))
    return 0 if report["status"] == "OK" else 1
