"""Writes a table as CSV, xlsx or JSON Lines, a row at a time, with all text kept as text."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from moot.errors import InputError
from moot.evaluation.rows import SheetCell, Table, as_text, column_name
from moot.text import storable

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl")
LONGEST_CELL = 32_767  # In a workbook, as is the next.
EXACT_DIGITS = 15
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]*(?:\de[+-]?\d+)?%?", re.IGNORECASE)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Header = Mapping[int | str, Any]
WriteRow = Callable[[Mapping[int | str, Any]], object]
"""Takes the values by the keys of the header."""


def free_names(wanted: Sequence[str], header: Header) -> dict[str, str]:
    """A name for each new column that none of the table's own has."""
    taken = {column_name(it) for it in header.values()}
    names = ((it, ("moot_" * n + it for n in count())) for it in wanted)
    return {it: next(name for name in some if column_name(name) not in taken) for it, some in names}


def check_fits(table: Table, output: Path) -> None:
    if (form := output.suffix.lower()) not in FORMATS:
        raise InputError(f"Can't write a table as {output.name}. End it in {', '.join(FORMATS)}.")
    for row in table.rows() if form == ".xlsx" else ():
        if any(len(as_text(it)) > LONGEST_CELL for it in row.written.values()):
            raise InputError(
                f"{row.place} has a cell of over {LONGEST_CELL:,} characters, which a workbook "
                "can't hold. Write CSV or JSON Lines instead."
            )


@contextmanager
def table_writer(path: Path, form: str, header: Header, separator: str) -> Iterator[WriteRow]:
    if form == ".xlsx":
        yield from _workbook(path, header)
    elif form == ".jsonl":
        yield from _json_lines(path, header)
    else:
        is_tabbed = form == ".tsv"
        yield from _csv(path, header, "\t" if is_tabbed else separator.replace("\t", ","))


def _csv(path: Path, header: Header, separator: str) -> Iterator[WriteRow]:
    def inert(value: Any) -> str:
        text = storable(as_text(value))
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text.strip()) else text

    # Without the byte order mark, Excel reads UTF-8 as its own code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(inert, header.values()))
        yield lambda row: writer.writerow(inert(row.get(key)) for key in header)


def _json_lines(path: Path, header: Header) -> Iterator[WriteRow]:
    names: dict[int | str, str] = {}
    for number, (key, cell) in enumerate(header.items(), 1):
        name = as_text(cell) or f"column {number}"
        candidates = chain([name], (f"{name} {n}" for n in count(2)))
        names[key] = next(it for it in candidates if it not in names.values())

    def plain(value: Any) -> Any:
        if not isinstance(value, SheetCell):
            return value
        return value.value if isinstance(value.value, int | float) else as_text(value)

    def line(row: Mapping[int | str, Any]) -> str:
        record = {names[key]: plain(it) for key, it in row.items()}
        return f"{storable(json.dumps(record, ensure_ascii=False))}\n"

    with path.open("w", encoding="utf-8", newline="") as file:
        yield lambda row: file.write(line(row))


def _workbook(path: Path, header: Header) -> Iterator[WriteRow]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, SheetCell):
            made = WriteOnlyCell(sheet, value.value)
            made.number_format = value.number_format
            return made
        if value is None or (isinstance(value, int | float) and abs(value) < 10**EXACT_DIGITS):
            return value
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", as_text(value)))
        made.data_type = "s"  # Or one that starts with = would be a formula.
        return made

    sheet.append([cell(it) for it in header.values()])
    try:
        yield lambda row: sheet.append([cell(row.get(key)) for key in header])
    finally:
        book.save(path)  # Which also removes the library's own temporary file.
