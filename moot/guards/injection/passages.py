"""Cuts a text into short overlapping passages, so that one sentence is never drowned out."""

import re
from collections.abc import Iterator

# Two pieces and a space make a passage, which is shown whole when it is blocked.
PIECE_CHARS = 149
# Scripts without spaces say about three times as much in a character.
DENSE_PIECE_CHARS = 60

_HYPHENATED = re.compile(r"-\n(?<=[a-z]-\n)(?=[a-z])")
# A line that goes on in lower case was wrapped, perhaps inside a quotation, comment or diff.
_WRAP = re.compile(r"\n\+?[ \t>#*/]{0,40}+(?=[a-zß-ÿа-я])")
_BREAK = re.compile(
    r"""[.!?]["'”’)\]]?(?=\s)|[。؟।\n]|[!?](?=[^\x00-\x7f])|-->|<!--|\*/|/\*|",|,"|\ \|\ """
)
_DENSE = re.compile("[\u3040-\u9fff]")


def passages(text: str) -> Iterator[str]:
    """Every piece of `text` (a sentence, line or cell), alone and with the one before it."""
    previous = ""
    for piece in _pieces(text):
        yield piece
        if previous:
            yield f"{previous} {piece}"
        previous = piece


def _pieces(text: str) -> Iterator[str]:
    held = ""
    for sentence in _sentences(text):
        # Lines of a word or two are gathered, or a narrow column would hide a sentence.
        if len(sentence) < 20 and sentence[-1].isalpha() and len(held) < 60:
            held += sentence + " "
            continue
        if held:
            yield held.rstrip()
            held = ""
        yield from _cut(sentence)
    if held:
        yield held.rstrip()


def _sentences(text: str) -> Iterator[str]:
    text = _WRAP.sub(" ", _HYPHENATED.sub("", text)) + "\n"
    start = 0
    for mark in _BREAK.finditer(text):
        if words := text[start : mark.end()].split():
            yield " ".join(words)
        start = mark.end()


def _cut(sentence: str) -> Iterator[str]:
    start = 0
    while start < len(sentence):
        dense = _DENSE.search(sentence, start, start + PIECE_CHARS)
        size = DENSE_PIECE_CHARS if dense else PIECE_CHARS
        end = start + size
        if end < len(sentence):
            # Prefer the end of a clause, then the end of a word.
            for gap in (", ", " ", ",", "、"):
                if (found := sentence.rfind(gap, start + size // 2, end)) > 0:
                    end = found + 1
                    break
        yield sentence[start:end].strip()
        start = end
