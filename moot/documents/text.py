"""Files and bytes to text."""

import re
from pathlib import Path

from moot.errors import InputError

MAX_FILE_BYTES = 20_000_000
# No legacy code page is listed, as their bytes don't say which one is meant: the same four read
# "Łódź" or "£ódŸ", and a detector that is offered them can take "café" for Greek.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SURROGATE = re.compile("[\ud800-\udfff]")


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


def decode(data: bytes, name: str) -> str:
    """The text in `data`, with \\n newlines. Raises InputError, naming it, if it isn't text."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )
    if found["encoding"] is None:
        raise InputError(f"{name} is not a text file. Save it as UTF-8 text.")
    try:
        return clean(data.decode(found["encoding"]))
    except UnicodeDecodeError as error:
        line = clean(error.object[: error.start].decode(error.encoding)).count("\n") + 1
        raise InputError(
            f"{name} is not UTF-8 at line {line}, and doesn't say which code page it is in. "
            'Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def clean(text: str) -> str:
    """Use \\n newlines, and remove what JSON and databases can't store."""
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
