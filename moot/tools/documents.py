"""Searches the attachments, and reads on from any passage of them."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from moot.documents import Attachment
from moot.documents.passages import split_into_passages
from moot.documents.ranking import rank
from moot.evidence.places import Outline
from moot.protocol.transcript import Excerpt
from moot.text import one_line
from moot.tools.base import MOST_RESULT_CHARACTERS, OfferedTool, ToolInputError, ToolUse

PASSAGES_A_CALL = 4
MOST_NAMES_CHARACTERS = 1000


class _Located(NamedTuple):
    outline: Outline
    start: int
    text: str


class DocumentTools:
    def __init__(self, attachments: Sequence[Attachment]) -> None:
        self._attachments = attachments
        self._lock = threading.Lock()  # Or each member's thread would split the same text.

    def offered(self) -> list[OfferedTool]:
        names = one_line(", ".join(it["name"] for it in self._attachments), MOST_NAMES_CHARACTERS)
        searches = f"Searches the attachments ({names}). Input: the words to look for."
        reads = "Reads on in the attachments. Input: a passage's number, or a file's name."
        return [
            self._tool("documents", searches, self._search),
            self._tool("documents.read", reads, self._read),
        ]

    def _tool(self, name: str, about: str, choose: Callable[[str], Iterable[int]]) -> OfferedTool:
        def find(text: str) -> list[Excerpt]:
            with self._lock:
                return [self._excerpt(it) for it in choose(text)]

        async def run(use: ToolUse) -> list[Excerpt]:
            return await asyncio.to_thread(find, use.input)

        return OfferedTool(name, about, run, brings_outside_text=False)

    @cached_property
    def _passages(self) -> list[_Located]:
        """None runs from one page or file into the next, so that its place is true of all of it."""
        found, length = [], MOST_RESULT_CHARACTERS // PASSAGES_A_CALL
        for attachment in self._attachments:
            outline, whole = Outline(attachment), attachment["text"]
            ends = [*(it.start for it in outline.sections[1:]), len(whole)]
            for section, end in zip(outline.sections, ends, strict=True):
                start = section.body
                for text in split_into_passages(whole[start:end], length):
                    if text.strip():
                        blank = len(text) - len(text.lstrip("\n"))
                        found.append(_Located(outline, start + blank, text.strip("\n")))
                    start += len(text)
        return found

    def _search(self, query: str) -> Iterable[int]:
        if not (best := rank((it.text for it in self._passages), query)):
            raise ToolInputError("No passage holds those words. Try others.")
        return best[:PASSAGES_A_CALL]

    def _read(self, where: str) -> Iterable[int]:
        total, where = len(self._passages), where.strip("\"' ")
        digits = where.lower().removeprefix("passage").strip()
        if digits.isdecimal() and len(digits) < 10:
            first = int(digits) - 1
        else:
            files = (it.outline.file(it.start) for it in self._passages)
            first = next((number for number, file in enumerate(files) if file == where), -1)
        if not 0 <= first < total:
            raise ToolInputError(f"Give a file's whole name, or a number from 1 to {total}.")
        return range(first, min(first + PASSAGES_A_CALL, total))

    def _excerpt(self, number: int) -> Excerpt:
        outline, start, text = self._passages[number]
        place = f"{outline.place(start)} (passage {number + 1} of {len(self._passages)})"
        return Excerpt.of(outline.file(start), place, text)
