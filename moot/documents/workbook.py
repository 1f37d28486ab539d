"""The text of an Excel workbook, through openpyxl: a line for each row, after its first cell."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, repeat
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

from moot.documents import marks
from moot.documents.attachment import check_text_length
from moot.documents.cells import shown
from moot.documents.drawing import drawn_lines
from moot.documents.office_parts import linked, related, too_large, xml
from moot.text import one_line

# openpyxl fills in the empty cells and rows before each one in use, so they count too.
_MAX_CELLS = 20_000_000
_MAX_PARSED_BYTES = 128 * 1024 * 1024
# After more empty cells than this, a row goes on in a new line.
_MAX_GAP = 16
# A program that writes a formula without working it out leaves no value, or a zero.
_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)(?!<(?:\w+:)?v>(?!0?<))")


def read_workbook(unpacked: io.BytesIO, workbook: Any, name: str) -> str:
    """Each sheet, with hidden ones and hidden cells, then its comments and drawings."""
    entries = list(xml(workbook).iterfind("{*}sheets/{*}sheet"))
    parts = [linked(workbook, entry) for entry in entries]
    if sum(map(_size, parts)) > _MAX_PARSED_BYTES:
        raise too_large(name)
    reader, sections = _Sheets(name), []
    with (
        warnings.catch_warnings(action="ignore"),  # About styles, which are of no use here.
        closing(load_workbook(unpacked, read_only=True, data_only=True, keep_links=False)) as book,
        closing(load_workbook(unpacked, read_only=True, keep_links=False)) as formulas,
    ):
        for entry, part in zip(entries, parts, strict=True):
            title, rows = entry.get("name"), []
            if "worksheet" in part.content_type:
                source = formulas[title] if _NO_RESULT.search(part.blob) else None
                rows = list(reader.lines(book[title], source))
            # Indented, so that no line of a text box can pass for a row.
            lines = [*rows, *(marks.ROW.sub(r" \g<0>", line) for line in _extras(part))]
            if lines and entry.get("state", "visible") != "visible":
                lines.insert(0, "[Hidden]")
            sections.append(marks.section(f"Sheet: {title}", "\n".join(lines)))
    return "\n\n".join(sections)


def _size(sheet: Any) -> int:
    """The XML to parse for a sheet. Sheets may share parts, so the archive's size is no bound."""
    extras = list(related(sheet, "drawing", "comments"))
    drawn = (it for part in extras for it in related(part, "chart", "chartEx", "diagramData"))
    return sum(len(part.blob) for part in chain([sheet], extras, drawn))


class _Sheets:
    """Reads a workbook's rows, within limits that its sheets share."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cells = 0
        self._characters = 0

    def lines(self, values: Any, formulas: Any) -> Iterator[str]:
        sources = repeat(()) if formulas is None else _rows(formulas)
        for number, (cells, source) in enumerate(zip(_rows(values), sources, strict=False), 1):
            self._cells += len(cells) + 1
            if self._cells > _MAX_CELLS:
                raise too_large(self._name)
            if cells:
                yield from _row(number, self._texts(cells, source))

    def _texts(self, cells: Any, source: Any) -> Iterator[tuple[int, str]]:
        for index, cell in enumerate(cells):
            text = "" if cell.value is None else shown(cell.value, cell.number_format)
            # A formula that gave an empty text has a result: the type of its cell says so.
            if source and source[index].data_type == "f" and cell.data_type == "n":
                formula = getattr(source[index].value, "text", source[index].value)
                if not cell.value and isinstance(formula, str):
                    text = f"{text} ({formula})" if text else formula
            if text:
                # Many cells can share one long text.
                self._characters += len(text)
                check_text_length(self._characters, self._name)
                if text := one_line(text):
                    yield index + 1, text.replace("|", r"\|")


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    return sheet.iter_rows()


def _row(number: int, texts: Iterable[tuple[int, str]]) -> Iterator[str]:
    """Rows start at column A where they can, so that a model can line them up."""
    runs: list[tuple[int, list[str]]] = [(1, [])]
    for column, text in texts:
        start, cells = runs[-1]
        if (gap := column - start - len(cells)) > _MAX_GAP:
            runs.append((column, [text]))
        else:
            cells += [*[""] * gap, text]
    for start, cells in runs:
        if cells:
            yield f"[{get_column_letter(start)}{number}] {marks.CELL_SEPARATOR.join(cells)}"


def _extras(sheet: Any) -> Iterator[str]:
    for part in related(sheet, "comments"):
        for comment in xml(part).iterfind(".//{*}comment"):
            text = "".join(it.text or "" for it in comment.iter("{*}t"))
            yield f"[Comment on {comment.get('ref')}] {one_line(text)}"
    for drawing in related(sheet, "drawing"):
        for part in (drawing, *related(drawing, "diagramData")):
            yield from drawn_lines(part)
    for _ in related(sheet, "oleObject", "package"):
        yield marks.unread(marks.EMBEDDED_FILE)
    # A background, or a picture placed in a cell, which has the cell point to its metadata.
    if any(related(sheet, "image")) or re.search(rb'<c [^<>]*t="e"[^<>]* vm="', sheet.blob):
        yield marks.unread(marks.PICTURE)
