"""Turns a table's rows into requests, and finds its faults before anything is paid for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from moot.errors import InputError
from moot.evaluation.questions import options_in
from moot.evaluation.rows import Row, as_text, column_name, read_table
from moot.guards.request import Request
from moot.text import clean, one_line

MOST_FAULTS_LISTED = 5
_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


@dataclass(frozen=True)
class SheetRow:
    row: Row
    request: Request | None
    """None if the row can't be asked, for this `fault`."""
    fault: str = ""


class Sheet:
    """`shared` is what every row's request has besides its question."""

    def __init__(self, path: str, template: str | None, shared: Request) -> None:
        self._template, self.shared = template or "{question}", shared
        self._is_plain = template is None
        self._columns = [column_name(it) for it in _PIECE.findall(self._template) if it]
        if template is not None and not self._columns:
            raise InputError(
                "The question names no column, so every row would be asked the same. "
                'Put one in braces, as in "Is this urgent? {text}".'
            )
        self.table = read_table(path, [*dict.fromkeys(self._columns)])
        self.count, self.faults, asked = 0, list[str](), 0
        unfilled = self._columns
        for it in self.rows():
            unfilled = [name for name in unfilled if not self._texts(it.row)[name]]
            self.count, asked = self.count + 1, asked + bool(it.request)
            if it.fault and len(self.faults) < MOST_FAULTS_LISTED:
                self.faults.append(f"{it.row.place}: {it.fault}")
        if not asked:
            why = f", {self.faults[0]}" if self.faults else " has no rows. Add some."
            raise InputError(f"{path}{why}")
        if unfilled:
            raise InputError(
                f"{path} has nothing in `{unfilled[0]}`. Check the question's columns."
            )

    def rows(self) -> Iterator[SheetRow]:
        for row in self.table.rows():
            try:
                yield SheetRow(row, self._request(row))
            except InputError as error:
                yield SheetRow(row, None, str(error))

    def _texts(self, row: Row) -> dict[str, str]:
        header = self.table.header
        cells: dict[str, Any] = {column_name(header[key]): it for key, it in row.written.items()}
        return {name: clean(as_text(cells.get(name))).strip() for name in self._columns}

    def _request(self, row: Row) -> Request:
        texts, shared = self._texts(row), self.shared
        if not any(texts.values()):
            raise InputError(f"Its `{one_line(self._columns[0], 40)}` is empty.")
        question = _PIECE.sub(
            lambda it: texts[column_name(it[1])] if it[1] else it[0] if it[0] == "{}" else it[0][0],
            self._template,
        )
        # Under a template, columns such as `A` and `B` are more likely its subject than options.
        has_own = self._is_plain or ("options" in row.cells and not shared.options)
        own = {"question": question, "options": (has_own and options_in(row)) or shared.options}
        # The attachments have been checked once, and may be large.
        request = Request.checked(**dict(shared) | own | {"attachments": []})
        return request.model_copy(update={"attachments": shared.attachments})
