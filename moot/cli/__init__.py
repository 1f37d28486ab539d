"""The `moot` command. Progress goes to stderr and the result to stdout."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from moot.cli.parser import build_parser
from moot.errors import InputError, MootError
from moot.text import printable

INTERRUPTED = 130
# At Python's default of 700, a busy server spends a third of its time scanning live objects.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file gets UTF-8 whatever the code page, and a plain terminal still gets a result.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    import asyncio
    import inspect

    from moot.settings import load_env_file

    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares a last scan of everything that was imported.

    # A command's module loads only when it is used, which keeps the others quick.
    module, name = options.handler.split(":")
    try:
        if module != "approving":
            load_env_file()
        outcome = getattr(import_module(f"moot.cli.{module}"), name)(options)
        code: int = asyncio.run(outcome) if inspect.iscoroutine(outcome) else outcome
        sys.stdout.flush()
        return code
    except MootError as error:
        print(f"moot: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except (KeyboardInterrupt, asyncio.CancelledError):
        return INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
