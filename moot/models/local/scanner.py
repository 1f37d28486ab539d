"""Follows a JSON reply as it is written, to apply the rules that a schema can't express."""

import json
import re
from dataclasses import dataclass, field

from moot.models.local.rules import NULL, Rules

MOST_DECIMALS = 6
LINE_WORDS = 20  # A string that may hold no more than this is a single line.
_QUOTE, _BACKSLASH = b'"\\'
_SPACE = re.compile(rb"\\[nrt]")
_SENTENCE_START = re.compile(rb".*(?:[.!?] |\\n)", re.DOTALL)
# Not the dot of a list number, an initial or a common abbreviation.
_SENTENCE_END = re.compile(
    r"(?:(?<!\n\d)(?<!\n\d\d)(?<![:.] \d)(?<!\b[A-Za-z])(?<!\b(?:vs|Dr|Mr|Ms|St))\.|[!?।؟])"
    r"""[)'"*]*$"""
)


@dataclass(slots=True)
class Scanner:
    """A place in the reply. `after` gives the next one, and never changes this one."""

    rules: Rules
    brackets: bytes = b""
    key: str = ""
    at_key: bool = False
    text: bytes | None = None  # The open string, still escaped.
    sent: int = 0  # How much of it has been passed on, with its opening quote.
    escaping: bool = False
    items: tuple[bytes, ...] = ()
    decimals: int | None = None
    # About the bytes that led here: their compact form, and whether they kept the rules.
    written: bytes = field(default=b"", compare=False)
    allowed: bool = True

    @property
    def in_prose(self) -> bool:
        return self.text is not None and not self.at_key and self.key not in self.rules.labels

    @property
    def in_key(self) -> bool:
        return self.text is not None and self.at_key and len(self.brackets) == 1

    @property
    def in_nullable(self) -> bool:
        return self.text is not None and not self.at_key and self.key in self.rules.nullable

    @property
    def in_ranking(self) -> bool:
        return self.text is not None and not self.at_key and self.key in self.rules.rankings

    @property
    def overrun(self) -> int:
        """By how many words a short string, or the last line of a long one, is past its limit."""
        line = (self.text or b"").rpartition(b"\\n")[2]
        limits = self.rules.words.get(f"{self.key}.line") or self.rules.words.get(self.key)
        if not limits or limits[1] > LINE_WORDS or not line.removesuffix(b".")[-1:].isalpha():
            return 0
        return max(_count_words(line) - limits[1] + 1, 0)

    def after(self, data: bytes) -> "Scanner":
        new = Scanner(
            self.rules, self.brackets, self.key, self.at_key,
            self.text, self.sent, self.escaping, self.items, self.decimals,
        )  # fmt: skip
        for byte in data:
            if new.text is not None:
                new._in_string(byte, new.text)
            elif byte not in b" \n\r\t":
                new._between_strings(byte)
        if new.text is not None and not (new.in_key or new.in_nullable):
            new._send(b'"' + new.text[: new._heading(new.text)[0]])
            if (unused := new._unused_labels()) is not None:
                new.allowed &= any(label.startswith(new.text) for label in unused)
        return new

    def should_close(self, upcoming: bytes) -> bool:
        """Whether the open string has run long, and this is the place to end it."""
        if self.text is None or self.escaping or not self.in_prose:
            return False
        if self.key not in self.rules.words:
            return False
        if self._heading(self.text)[1]:
            return True
        most, count = self.rules.words[self.key][1], _count_words(self.text)
        if count < most:
            return False
        between_words = upcoming[:1].isspace()
        if count >= 2 * most + (20 if between_words else 30):
            return True
        text = self.text.decode(errors="replace").replace("\\n", "\n").replace('\\"', '"')
        body = text.rstrip()
        if text.count("```") % 2:
            return False
        if body.endswith(("。", "！", "？")):
            return True
        if text.rstrip(" ").endswith("\n") or upcoming.startswith(b"\n"):
            line = body.rpartition("\n")[2].strip()
            return not (line.endswith((":", ":**", ",")) or line.startswith("#"))
        return (between_words or body != text) and bool(_SENTENCE_END.search(body[-16:]))

    def _in_string(self, byte: int, text: bytes) -> None:
        if byte != _QUOTE or self.escaping:
            self.escaping = byte == _BACKSLASH and not self.escaping
            self.text = text + bytes([byte])
            # A model that may not leave a string empty would go on as if it had closed it.
            if not text and self.in_prose and self.key in self.rules.words:
                self.allowed &= byte not in b",:]}"
            return
        literal = b'"' + text + b'"'
        if self.in_key:
            shown = json.loads(literal)
            self.key = self.rules.names.get(shown, shown)
            literal = json.dumps(self.key, ensure_ascii=False).encode()
        elif self.at_key:  # An object's key within a field goes by `field.key`.
            self.key = f"{self.key.partition('.')[0]}.{json.loads(literal)}"
        elif self.in_nullable and text == NULL.encode():
            literal = text
        elif (heading := self._heading(text))[1]:
            literal = b'"' + text[: heading[0]] + b'"'
        self._send(literal)
        self.text = None
        if self.at_key:
            return
        if self.key in self.rules.words:
            self.allowed &= _count_words(text) >= self.rules.words[self.key][0]
        if (unused := self._unused_labels()) is not None:
            self.allowed &= text in unused
        if self.brackets.endswith(b"["):
            self.items += (text,)

    def _send(self, literal: bytes) -> None:
        self.written += literal[self.sent :]
        self.sent = max(self.sent, len(literal))

    def _heading(self, text: bytes) -> tuple[int, bool]:
        """Small models run on into later fields ("Key insights: ..."), and that part is dropped.

        Gives how much of the text is clear of this, and whether the rest is such a heading.
        """
        headings = self.rules.later_headings.get(self.key)
        if not headings or not (before := _SENTENCE_START.match(text)):
            return len(text), False
        start = text[before.end() :].lower().lstrip(b" *#-")
        name = start.removeprefix(b"the ")
        found = name.startswith(tuple(headings))
        possible = found or b"the ".startswith(start) or any(it.startswith(name) for it in headings)
        is_held = before.end() >= self.sent - 1
        if possible and is_held and _count_words(before[0]) >= self.rules.words[self.key][0]:
            return before.end(), found
        return len(text), False

    def _between_strings(self, byte: int) -> None:
        if byte != _QUOTE:
            self.written += bytes([byte])
        if self.decimals is not None and byte in b"0123456789":
            self.decimals += 1
            self.allowed &= self.decimals <= MOST_DECIMALS
            return
        self.decimals = 0 if byte in b"." else None
        if byte == _QUOTE:
            self.text, self.sent = b"", 0
        elif byte in b"{[":
            self.brackets += bytes([byte])
            self.at_key, self.items = byte in b"{", ()
        elif byte in b"}]":
            self.brackets, self.items = self.brackets[:-1], ()
        elif byte in b":":
            self.at_key = False
        elif byte in b",":
            self.at_key = self.brackets.endswith(b"{")
            # A list ends when it has used every label or has begun to repeat itself.
            repeats = len(set(self.items)) < len(self.items)
            self.allowed &= not repeats and self._unused_labels() != frozenset()

    def _unused_labels(self) -> frozenset[bytes] | None:
        if self.brackets != b"{[" or self.key not in self.rules.labels:
            return None
        return self.rules.labels[self.key].difference(self.items)


def _count_words(text: bytes) -> int:
    # Length stands in where spaces don't part words: Chinese, say, or a run of one character.
    return max(len(_SPACE.sub(b" ", text).split()), len(text) // 10)
