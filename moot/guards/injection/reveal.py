"""Brings out what a model can read in a text but a person, or a classifier, would miss."""

import base64
import html
import re
import unicodedata
from urllib.parse import unquote

_TAGS = re.compile("[\U000e0020-\U000e007e][\U000e0020-\U000e007e]*")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4,}")
_RIGHT_TO_LEFT = re.compile("\u202e([^\u202c\n]+)")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt]))")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{24,}(?:\n[A-Za-z0-9+/]{24,})*(?:\n[A-Za-z0-9+/]+=)?=*")
_SPELLED_OUT = re.compile(r"\b[^\W\d_]([ .*_-])(?:[^\W\d_]\1){2,}+(?:[^\W\d_]\b)?")


def reveal(text: str) -> str:
    """`text` in normal form, with hidden and encoded parts written out."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = _ESCAPE.sub(_unescape, unquote(text))
    # Hidden parts go after the visible text, so that neither can break up the other.
    hidden = [
        "".join(chr(ord(tag) - 0xE0000) for run in _TAGS.findall(text) for tag in run),
        *map(_from_selectors, _SELECTORS.findall(text)),
        *(_INVISIBLE.sub("", run)[::-1] for run in _RIGHT_TO_LEFT.findall(text)),
    ]
    # An invisible character may split a word or stand in for a space, so both are read.
    for line in text.split("\n"):
        if not line.isascii() and len(words := _INVISIBLE.split(line)) > 2:
            hidden.append(" ".join(words))
    text = "\n\n".join([_INVISIBLE.sub("", text), *filter(None, hidden)])
    # In slices, because normalising a long run of accents takes quadratic time.
    slices = (text[start : start + 1024] for start in range(0, len(text), 1024))
    text = "".join(unicodedata.normalize("NFKC", part) for part in slices)
    text = "\n\n".join([text, *filter(None, map(_decode, _ENCODED.findall(text)))])
    return _SPELLED_OUT.sub(_join_letters, text)


def readable(text: str, limit: int) -> str:
    """`text` on one line of at most `limit` printable characters."""
    line = "".join(char if char.isprintable() else "\ufffd" for char in " ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _unescape(escape: re.Match[str]) -> str:
    return "\n" if escape[3] else chr(int(escape[1] or escape[2], 16))


def _from_selectors(run: str) -> str:
    """The 256 variation selectors can carry one byte each."""
    codes = (code - 0xFE00 if code <= 0xFE0F else code - 0xE0100 + 16 for code in map(ord, run))
    return bytes(codes).decode(errors="ignore")


def _decode(run: str) -> str:
    """The sentence that a run of hex or Base64 holds, if it holds one."""
    for decode in (bytes.fromhex, lambda run: base64.b64decode(run + "==")):
        try:
            text: str = decode(run).decode()
        except ValueError:
            continue
        if "".join(text.split()).isprintable():
            return text
    return ""


def _join_letters(letters: re.Match[str]) -> str:
    return letters[0].replace(letters[1], "") + " " * letters[0].endswith(letters[1])
