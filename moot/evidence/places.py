"""Names a place in an attachment, from the marks that its reader left in the text."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from moot.documents import Attachment, marks
from moot.evidence.diffs import DiffLine, diff_lines

# The lines that are read from these files are not the lines of the file.
_UNITS = {
    **dict.fromkeys((".docx", ".docm", ".dotx", ".html", ".htm", ".xhtml"), "paragraph"),
    **dict.fromkeys((".csv", ".tsv"), "row"),
}


class Section(NamedTuple):
    """A file, or one of its pages, slides, sheets, cells or messages."""

    start: int
    body: int
    """Where its text starts, after its heading."""
    file: str
    heading: str


class Outline:
    """An attachment's sections, and the lines of any diff in it."""

    def __init__(self, attachment: Attachment) -> None:
        self._text = attachment["text"]
        self.sections = list(_sections(attachment["name"], self._text))
        self.diff = list(diff_lines(self._text))

    def file(self, at: int) -> str:
        """The file that the character at `at` is in, or that its diff changes."""
        lines = self.diff_between(at, at + 1)
        return lines[0].file if lines else self.sections[self._index(at)].file

    def place(self, at: int) -> str:
        """Where in that file it is."""
        if lines := self.diff_between(at, at + 1):
            return f"line {lines[0].number}"
        _, body, file, heading = self.sections[self._index(at)]
        if heading.startswith(("Page ", "Slide ", "Cell ")):
            return heading.partition(":")[0].lower()
        if heading.startswith("Sheet: "):
            return f"sheet {heading.removeprefix('Sheet: ')}{self._cell(at)}"
        line = bisect_left(self._line_ends, at) - bisect_left(self._line_ends, body) + 1
        if heading.startswith("Email "):
            return f"{heading.lower()}, line {line}"
        return f"{_UNITS.get(PurePath(file).suffix.lower(), 'line')} {line}"

    def bounds(self, start: int, end: int) -> tuple[int, int]:
        """The extent of the sections that a span touches."""
        after = self._index(end - 1) + 1
        last = self.sections[after].start if after < len(self.sections) else len(self._text)
        return self.sections[self._index(start)].body, last

    def diff_between(self, start: int, end: int) -> list[DiffLine]:
        first = bisect_right(self.diff, start, key=lambda line: line.end)
        return self.diff[first : bisect_right(self.diff, end - 1, key=lambda line: line.start)]

    @cached_property
    def _line_ends(self) -> "array[int]":
        return array("q", (it.start() for it in re.finditer("\n", self._text)))

    def _index(self, at: int) -> int:
        return bisect_right(self.sections, at, key=lambda section: section.start) - 1

    def _cell(self, at: int) -> str:
        from openpyxl.utils import column_index_from_string, get_column_letter

        if not (row := marks.ROW.match(self._text, self._text.rfind("\n", 0, at) + 1)):
            return ""
        further = self._text.count(marks.CELL_SEPARATOR, row.end() + 1, at)
        try:
            return f", cell {get_column_letter(column_index_from_string(row[1]) + further)}{row[2]}"
        except ValueError:  # More columns than a sheet can have, so no reader wrote this.
            return ""


def _sections(name: str, text: str) -> Iterator[Section]:
    if not marks.HEADING.match(text):
        yield Section(0, 0, name, "")
        return
    file = mailbox = name
    for match in marks.HEADING.finditer(text):
        heading = match[0][1:-1]
        if heading.startswith("File: "):
            file = heading.removeprefix("File: ")
        elif heading == "Email 1":
            mailbox = file
        elif re.match(r"Email \d", heading):  # It follows the files attached to the one before.
            file = mailbox
        yield Section(match.start(), min(match.end() + 1, len(text)), file, heading)
