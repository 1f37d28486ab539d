"""Reads a file of questions or lines."""

from pathlib import Path

from moot.errors import InputError
from moot.text import decode

MAX_FILE_BYTES = 20_000_000


def read_file(path: str) -> bytes:
    """A file of questions or lines, which may be a pipe."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    if not data.strip():
        raise InputError(f"{path} is empty. Add a question to each row.")
    return data


def numbered_lines(path: str) -> list[tuple[str, str]]:
    """Each line that is not blank, after its place."""
    lines = enumerate(decode(read_file(path), path).split("\n"), 1)
    return [(f"line {number}", line) for number, line in lines if line.strip()]
