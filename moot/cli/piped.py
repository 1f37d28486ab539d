"""Takes what is piped to `ask` and `flow`, without hanging on a pipe that nobody writes to."""

import asyncio
import os
import stat
import sys
import threading
from contextlib import suppress

from moot.cli.terminal import argument_text, note
from moot.documents import MAX_ATTACHMENT_BYTES, Attachment, read_bytes, read_files
from moot.errors import InputError
from moot.text import decode

_NAME = "stdin"
_PATHS = ("-", "/dev/stdin")
# Many programs leave a child's stdin open and unused, which looks just like a slow writer.
_SECONDS_TO_START = 3
_SECONDS_OF_SILENCE = 60
_WAIT = "Pass `--attach -` to wait for it, or add `< /dev/null` to ignore it."


class PipedInput:
    """Standard input is an attachment, or the question if none is given."""

    def __init__(self) -> None:
        self._chunks: asyncio.Queue[bytes | OSError] = asyncio.Queue()
        self._is_piped = self._was_unused = False

    async def read(self, question: str | None, paths: list[str]) -> tuple[str, list[Attachment]]:
        is_named = any(path in _PATHS for path in paths)
        if is_named and question in (None, "-"):
            raise InputError("stdin can't be both the question and an attachment. Give a question.")
        attachments = read_files([path for path in paths if path not in _PATHS])
        if question == "-":
            return argument_text(question), attachments
        data = await self._data(is_named)
        if question is None:
            return decode(data, _NAME) if data.strip() else "", attachments
        if is_named or data.strip():
            attachments.insert(0, read_bytes(_NAME, data))
        self._was_unused = self._is_piped and not data.strip()
        return question, attachments

    def refuse_no_input(self, attachments: list[Attachment]) -> None:
        """Raise if a pipe gave nothing, as when `git diff` fails: a gate must not pass on that."""
        if self._was_unused and not attachments:
            raise InputError(f"Nothing came on stdin, so --require has nothing to judge. {_WAIT}")

    def refuse_late_input(self) -> None:
        """Raise if the pipe was slow rather than idle, so that no verdict is given without it."""
        while not self._chunks.empty():
            if isinstance(chunk := self._chunks.get_nowait(), bytes) and chunk.strip():
                raise InputError(f"The panel did not see stdin, which arrived too late. {_WAIT}")

    async def _data(self, is_named: bool) -> bytes:
        try:
            descriptor = sys.stdin.fileno()
            mode = os.fstat(descriptor).st_mode
        except (AttributeError, OSError, ValueError):  # It is closed, or is not a file.
            return b""
        if stat.S_ISCHR(mode) and not is_named:  # A terminal, or /dev/null.
            return b""
        self._is_piped = True
        arguments = (descriptor, asyncio.get_running_loop())
        threading.Thread(target=self._pump, args=arguments, daemon=True).start()
        chunks: list[bytes] = []
        while True:
            seconds = _SECONDS_OF_SILENCE if chunks or stat.S_ISREG(mode) else _SECONDS_TO_START
            try:
                chunk = await asyncio.wait_for(self._chunks.get(), None if is_named else seconds)
            except TimeoutError:
                if chunks or stat.S_ISREG(mode):
                    raise InputError(f"stdin stalled for {seconds} s. {_WAIT}") from None
                note(f"Nothing came on stdin in {seconds} s, so it is not attached. {_WAIT}")
                return b""
            if isinstance(chunk, OSError):
                raise InputError(f"stdin can't be read ({chunk.strerror}). Pipe a file to it.")
            if not chunk:
                break
            chunks.append(chunk)
        if len(data := b"".join(chunks)) > MAX_ATTACHMENT_BYTES:
            raise InputError(
                f"stdin is over the limit of {MAX_ATTACHMENT_BYTES >> 20} MB. "
                "Pipe only the parts that matter."
            )
        if not (is_named or data.strip()):
            note("stdin is empty, so it is not attached.")
        return data

    def _pump(self, descriptor: int, loop: asyncio.AbstractEventLoop) -> None:
        """Passes on each chunk, then an empty one. Unbuffered, so that it can't block an exit."""
        size = 0
        with suppress(RuntimeError):  # The command ended first.
            try:
                while size <= MAX_ATTACHMENT_BYTES and (chunk := os.read(descriptor, 1 << 20)):
                    size += len(chunk)
                    loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)
                loop.call_soon_threadsafe(self._chunks.put_nowait, b"")
            except OSError as error:
                loop.call_soon_threadsafe(self._chunks.put_nowait, error)
