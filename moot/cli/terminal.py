"""Reading from and writing to the person's terminal. Outside text is never markup or control."""

import asyncio
import sys
import threading
from concurrent.futures import Future

from moot.documents import MAX_ATTACHMENT_BYTES
from moot.text import decode, printable


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def shows_live_view() -> bool:
    return sys.stderr.isatty()


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def argument_text(argument: str) -> str:
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(MAX_ATTACHMENT_BYTES)
    return decode(data, "standard input") if data.strip() else ""


async def read_line(prompt: str) -> str:
    """One entry from stdin; empty at its end. Ctrl-C works meanwhile."""
    return await (_typed(prompt) if is_interactive() else _piped(prompt))


async def _typed(prompt: str) -> str:
    """With line editing, and with a paste of any length or any number of lines kept whole."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    if sys.platform != "win32":
        import termios

        # Keys pressed while the panel worked are no answer to a question not yet shown.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    session: PromptSession[str] = PromptSession(
        output=create_output(sys.stderr), interrupt_exception=asyncio.CancelledError
    )
    try:
        return (await session.prompt_async(prompt)).strip()
    except EOFError:
        return ""


async def _piped(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    # Unbuffered, as a thread left waiting on buffered stdin would abort the process at exit.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        threading.Thread(target=lambda: line.set_result(keys.readline()), daemon=True).start()
        return (await asyncio.wrap_future(line)).decode(sys.stdin.encoding, "replace").strip()
