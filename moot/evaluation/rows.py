"""Reads JSON Lines, CSV or xlsx as rows of named cells."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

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

Grid = Iterable[tuple[int, list[Any]]]


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        return "" if value is None else cell_text(value, column)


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
    """The rows that are not empty. A table's header is its first row with `required` in it."""
    data = read_file(path)
    if data.startswith(OLD_OR_ENCRYPTED_OFFICE):
        raise InputError(f"{path} is an old or locked workbook. Save it as plain .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        rows = _workbook_rows(path, data, required)
    else:
        text = decode(data, path)
        is_json = "json" in Path(path).suffix.lower() or _JSON_START.match(text)
        rows = list(_json_rows(path, text)) if is_json else _csv_rows(path, text, required)
    if not rows:
        raise InputError(f"{path} has no questions. Add one to each row.")
    return rows


def _column(name: Any) -> str:
    name = fold(re.sub("[_\ufeff\u200b]", " ", str(name or ""))).strip(":* ")
    return _SYNONYMS.get(name, name)


def _json_rows(path: str, text: str) -> Iterator[Row]:
    """One object after another, whether on lines of their own or in a list."""
    # Numbers stay as they were written.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    start, end, line = 0, 0, 1
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            fault = getattr(error, "msg", "nested too deeply")
            raise InputError(
                f"{path}, line {line}: this is not JSON ({fault}). Write one object to a line."
            ) from None
        if not isinstance(record, dict):
            raise InputError(f'{path}, line {line}: write an object, as in {{"question": ...}}.')
        yield Row(f"line {line}", {_column(name): value for name, value in record.items()})


def _csv_rows(path: str, text: str, required: Sequence[str]) -> list[Row]:
    def grid(separator: str, strict: bool) -> Grid:
        lines = io.StringIO(text)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, [cell.strip() for cell in cells]
        except csv.Error as error:
            raise InputError(
                f"{path}, row {number + 1}: {error}. Check that row's quotes and length."
            ) from None

    # The separator is the one under which the header appears, so it is never a guess.
    headers = [(it, _header(grid(it, False), required)) for it in ",;\t|"]
    found = [(separator, header) for separator, header in headers if header]
    if not found:
        raise _no_header(path, required)
    separator, header = max(found, key=lambda it: (-it[1][0], len(it[1][1])))
    return list(_table_rows(path, grid(separator, True), *header))


def _workbook_rows(path: str, data: bytes, required: Sequence[str]) -> list[Row]:
    from openpyxl import load_workbook

    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
        with (
            warnings.catch_warnings(action="ignore"),  # About styles, which are of no use here.
            closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book,
        ):
            tables = {
                sheet.title: list(_table_rows(path, _sheet_grid(sheet), *header))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
                and (header := _header(_sheet_grid(sheet), required))
            }
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Can't read {path} as a workbook: {one_line(str(error), 80)}. Save it as .xlsx or CSV."
        ) from None
    if not tables:
        raise _no_header(path, required)
    if len(filled := [title for title in tables if tables[title]]) > 1:
        raise InputError(f"{path} has questions on sheets {' and '.join(filled)}. Keep one.")
    return tables[filled[0]] if filled else []


def _sheet_grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> Any:
    if cell.data_type == "e":
        return ""
    if type(cell.value) not in (int, float):
        return cell.value.strip() if isinstance(cell.value, str) else cell.value
    number = Decimal(f"{cell.value:.15g}")  # A spreadsheet's own precision.
    return f"{number.scaleb(2):f}%" if "%" in cell.number_format else f"{number:f}"


def _header(grid: Grid, required: Sequence[str]) -> tuple[int, list[str]] | None:
    with suppress(InputError):
        for number, cells in grid:
            if set(required) <= set(columns := [_column(cell) for cell in cells]):
                return number, columns
            if number >= HEADER_WITHIN_ROWS:
                break
    return None


def _no_header(path: str, required: Sequence[str]) -> InputError:
    names = " and ".join(f"`{name}`" for name in required)
    return InputError(f"{path} has no header row that names {names}. Add one above the rows.")


def _table_rows(path: str, grid: Grid, header_row: int, columns: list[str]) -> Iterator[Row]:
    for name, uses in Counter(columns).items():
        if uses > 1 and name in _SYNONYMS.values():
            raise InputError(f"{path} has {uses} columns for `{name}`. Rename all but one.")
    last_named = max(index for index, name in enumerate(columns) if name)
    for number, cells in grid:
        filled = [index for index, cell in enumerate(cells) if cell not in (None, "")]
        if number <= header_row or not filled:
            continue
        if filled[-1] > last_named:
            raise InputError(
                f"{path}, row {number}: it has more cells than the header has names. "
                "Name every column, and put quotes around text that holds the separator."
            )
        if [_column(cell) for cell in cells[: len(columns)]] != columns:  # Not the header again.
            yield Row(f"row {number}", dict(zip(columns, cells, strict=False)))
