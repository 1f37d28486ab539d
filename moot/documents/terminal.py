"""Takes a terminal's colour and cursor codes out of a log, and leaves every word in."""

import re

from moot.text import decode

# Of a link or a title only the opening and closing codes go, so no text can hide inside one.
_CODES = r"\x1b(?:\[[0-?]{0,64}[@-~]|\]\d{1,4};;?|[()][0-9A-B]|[78=>M])"
_ENDS = r"\x1b\\|\x07"


def without_codes(text: str) -> str:
    return re.sub(_ENDS, " ", re.sub(_CODES, "", text)) if "\x1b" in text else text


def decode_log(data: bytes, name: str) -> str:
    """Any plain text. The codes go first, since a file full of them looks binary."""
    # In UTF-16 and UTF-32, the bytes of a code can be halves of other characters.
    if b"\x1b" in data and b"\0" not in data and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode(without_codes(data.decode("latin-1")).encode("latin-1"), name)
    return without_codes(decode(data, name))
