"""Reads outside text, and makes it safe to store, print and log."""

import math
import os
import re
from collections.abc import Iterable

from moot.errors import InputError

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Control characters move the cursor or retitle a terminal; bidi overrides reorder what is read.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^/\s]+@")
_SHORTEST_SECRET = 8
# No legacy code page is listed, as their bytes don't say which one is meant: the same four read
# "Łódź" or "£ódŸ", and a detector that is offered them can take "café" for Greek.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SURROGATE = re.compile("[\ud800-\udfff]")
_secrets: set[str] = set()


def storable(text: str) -> str:
    """Replace what UTF-8 or Postgres can't hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Replace what a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(text.split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def hide(secrets: Iterable[str]) -> None:
    """Have `redact` hide these from now on: keys that are not in the environment."""
    _secrets.update(part.strip() for secret in secrets for part in secret.split(","))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide `secrets`, the keys in the environment and in `.env`, and passwords in URLs."""
    from_environment = (
        part.strip()
        for name in os.environ
        if is_secret_name(name)
        for part in os.environ[name].split(",")
    )
    # Longest first, or one that is part of another would leave the rest of that one showing.
    for secret in sorted({*secrets, *_secrets, *from_environment}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return _URL_PASSWORD.sub(r"\1:[hidden]@", text)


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


def dollars(amount: float) -> str:
    """To the cent, or to two figures where that would show too little."""
    places = 2 if amount >= 0.1 or not amount else 1 - math.floor(math.log10(amount))
    return f"${amount:,.{places}f}"


def as_sentence(text: str) -> str:
    return text if text.endswith((*".!?。",)) else f"{text}."
