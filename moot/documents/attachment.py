"""A document once it has been read, and the limits on documents."""

import re

from typing_extensions import TypedDict

from moot.errors import InputError
from moot.text import clean

MAX_ATTACHMENTS = 1000
MAX_ATTACHMENT_BYTES = 20 * 1024 * 1024


class Attachment(TypedDict):
    """The text that the guard screens and that models see, under its file's name."""

    name: str
    text: str


def check_text_length(characters: int, name: str) -> None:
    """Compressed formats can hold far more text than their size on disk."""
    if characters > MAX_ATTACHMENT_BYTES:
        raise InputError(
            f"{name} takes the attached text past the limit of {MAX_ATTACHMENT_BYTES >> 20} MB. "
            "Attach only the parts that matter."
        )


def printable_name(name: str) -> str:
    """A name goes into prompts and one-line errors, so it can't carry control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", clean(name)).strip() or "attachment"
