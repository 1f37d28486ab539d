"""Reads JSON Lines, CSV or xlsx as rows of named cells."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from moot.documents.cells import shown
from moot.documents.refusal import OLD_OR_ENCRYPTED_OFFICE
from moot.documents.text import MAX_FILE_BYTES, read_file
from moot.errors import InputError
from moot.protocol.equality import fold
from moot.text import clean, decode, one_line

MAX_UNPACKED_BYTES = 10 * MAX_FILE_BYTES
HEADER_WITHIN_ROWS = 50
_SYNONYMS = {
    "questions": "question",
    "query": "question",
    "answers": "answer",
    "correct answer": "answer",
    "choices": "options",
    "option": "options",
    "expected": "expect",
}
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
_LINE = re.compile(r".*\n|.+")
_SEPARATORS = ",;\t|"

Grid = Iterable[tuple[int, list[Any]]]


@dataclass(frozen=True)
class SheetCell:
    """A workbook's cell that holds something other than text."""

    value: Any
    number_format: str
    is_error: bool


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Any]
    """By `column_name`, with numbers as text."""
    written: dict[int | str, Any] = field(default_factory=dict)
    """As the file has them, by the keys of its table's `header`."""

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        return "" if value is None else cell_text(value, column)


@dataclass(frozen=True)
class Table:
    header: dict[int | str, Any]
    rows: Callable[[], Iterator[Row]]
    """Reads those that are not empty, anew each time, so that they need not be held."""
    separator: str = ","


def as_text(written: Any) -> str:
    if isinstance(written, SheetCell):
        return shown(written.value, written.number_format)
    if isinstance(written, str | None):
        return written or ""
    if isinstance(written, float):
        return f"{Decimal(repr(written)):f}" if 1e-20 < abs(written) < 1 else repr(written)
    return json.dumps(written, ensure_ascii=False)


def cell_text(value: Any, column: str) -> str:
    if isinstance(value, list | dict) or value is None:
        raise InputError(f"`{column}` must hold text or a number.")
    if not isinstance(value, str | bool):
        raise InputError(
            f"`{column}` is stored as a date or time ({value}), so how it was written is lost. "
            "Format the column as text and type it again."
        )
    return clean(str(value)).strip()


def read_rows(path: str, required: Sequence[str]) -> list[Row]:
    if not (rows := list(read_table(path, required).rows())):
        raise InputError(f"{path} has no questions. Add one to each row.")
    return rows


def read_table(path: str, required: Sequence[str]) -> Table:
    """A table's header is its first row with `required` in it."""
    data = read_file(path)
    if data.startswith(OLD_OR_ENCRYPTED_OFFICE):
        raise InputError(f"{path} is an old or locked workbook. Save it as plain .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        return _workbook_table(path, data, required)
    text = decode(data, path)
    if "json" in Path(path).suffix.lower() or _JSON_START.match(text):
        return _json_table(path, text, required)
    return _csv_table(path, text, required)


def column_name(name: Any) -> str:
    return _folded(as_text(name))


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    name = fold(re.sub("[_\ufeff\u200b]", " ", name)).strip(":* ")
    return _SYNONYMS.get(name, name)


def _json_table(path: str, text: str, required: Sequence[str]) -> Table:
    header = {name: name for row in _json_rows(path, text) for name in row.written}
    if missing := [it for it in required if it not in map(column_name, header)]:
        keys = one_line(", ".join(map(str, header)), 200)
        raise InputError(f"{path} has no `{missing[0]}` on any line. It has: {keys}.")
    return Table(header, partial(_json_rows, path, text))


def _json_rows(path: str, text: str) -> Iterator[Row]:
    """One object after another, whether on lines of their own or in a list."""
    # Numbers stay as they were written.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    start, end, line = 0, 0, 1
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
            written = json.loads(text[start:end])
        except (ValueError, RecursionError) as error:
            fault = getattr(error, "msg", "nested too deeply")
            raise InputError(
                f"{path}, line {line}: this is not JSON ({fault}). Write one object to a line."
            ) from None
        if not isinstance(record, dict):
            raise InputError(f'{path}, line {line}: write an object, as in {{"question": ...}}.')
        cells = {column_name(name): value for name, value in record.items()}
        yield Row(f"line {line}", cells, written)


def _csv_table(path: str, text: str, required: Sequence[str]) -> Table:
    def grid(separator: str, strict: bool = True) -> Grid:
        lines = (line[0] for line in _LINE.finditer(text))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error as error:
            raise InputError(
                f"{path}, row {number + 1}: {error}. Check that row's quotes and length."
            ) from None

    # The separator is the one under which the header appears, so it is never a guess.
    headers = [(it, _header(grid(it, False), required)) for it in _SEPARATORS]
    found = [(separator, header) for separator, header in headers if header]
    if not found:
        raise _no_header(path, required, (grid(it, False) for it in _SEPARATORS))
    separator, header = max(found, key=lambda it: (-it[1][0], len(it[1][1])))
    table = _grid_table(path, partial(grid, separator), *header, required)
    return replace(table, separator=separator)


def _workbook_table(path: str, data: bytes, required: Sequence[str]) -> Table:
    from openpyxl import load_workbook

    with _reading_workbook(path):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    grids = {sheet.title: partial(_sheet_grid, path, sheet) for sheet in visible}
    tables = {
        title: _grid_table(path, grid, *header, required)
        for title, grid in grids.items()
        if (header := _header(grid(), required))
    }
    if not tables:
        raise _no_header(path, required, (grid() for grid in grids.values()))
    if len(filled := [title for title in tables if any(tables[title].rows())]) > 1:
        raise InputError(f"{path} has questions on sheets {' and '.join(filled)}. Keep one.")
    return tables[(filled or [*tables])[0]]


@contextmanager
def _reading_workbook(path: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which are of no use here.
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Can't read {path} as a workbook: {one_line(str(error), 80)}. Save it as .xlsx or CSV."
        ) from None


def _sheet_grid(path: str, sheet: Any) -> Grid:
    def written(cell: Any) -> Any:
        if cell.value is None or cell.data_type == "s":
            return cell.value
        return SheetCell(cell.value, cell.number_format, cell.data_type == "e")

    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _reading_workbook(path):
            some = [(number, [*map(written, cells)]) for number, cells in islice(rows, 100)]
        if not some:
            return
        yield from some


def _plain(cell: Any) -> Any:
    if not isinstance(cell, SheetCell):
        return cell and cell.strip()
    if cell.is_error or type(cell.value) not in (int, float):
        return "" if cell.is_error else cell.value
    number = Decimal(f"{cell.value:.15g}")  # A spreadsheet's own precision.
    return f"{number.scaleb(2):f}%" if "%" in cell.number_format else f"{number:f}"


def _start(grid: Grid) -> Grid:
    with suppress(InputError):
        yield from islice(grid, HEADER_WITHIN_ROWS)


def _header(grid: Grid, required: Sequence[str]) -> tuple[int, list[Any]] | None:
    return next((it for it in _start(grid) if {*required} <= {*map(column_name, it[1])}), None)


def _no_header(path: str, required: Sequence[str], grids: Iterable[Grid]) -> InputError:
    def likeness(cells: list[Any]) -> tuple[int, int]:
        return len({*required} & {*map(column_name, cells)}), sum(map(bool, cells))

    rows = (cells for grid in grids for _, cells in islice(_start(grid), 5))
    nearest = max(rows, key=likeness, default=[])
    names = " and ".join(f"`{it}`" for it in required if it not in map(column_name, nearest))
    return InputError(
        f"{path} has no header row that names {names}. Correct the name, or add a header above "
        f"the rows. The nearest is: {one_line(', '.join(map(as_text, nearest)), 120)}"
    )


def _grid_table(
    path: str, grid: Callable[[], Grid], header_row: int, names: list[Any], required: Sequence[str]
) -> Table:
    columns = [column_name(it) for it in names]
    for name, uses in Counter(columns).items():
        if uses > 1 and name in (*required, "options", "expect"):
            raise InputError(f"{path} has {uses} columns for `{name}`. Rename all but one.")
    width = max(index for index, name in enumerate(columns, 1) if name)

    def rows() -> Iterator[Row]:
        for number, written in grid():
            cells = [_plain(it) for it in written]
            filled = [index for index, cell in enumerate(cells) if cell not in (None, "")]
            if number <= header_row or not filled:
                continue
            if filled[-1] >= width:
                raise InputError(
                    f"{path}, row {number}: it has more cells than the header has names. "
                    "Name every column, and put quotes around text that holds the separator."
                )
            pairs = zip(written, columns[:width], strict=False)
            is_header = len(written) >= width and all(column_name(a) == b for a, b in pairs)
            if not is_header:
                by_name = dict(zip(columns, cells, strict=False))
                yield Row(f"row {number}", by_name, dict(enumerate(written[:width])))

    return Table(dict(enumerate(names[:width])), rows)
