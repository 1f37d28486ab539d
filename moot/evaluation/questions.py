"""Turns a file's rows into checked questions, before anything is paid for."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

from moot.errors import InputError
from moot.evaluation.rows import Row, cell_text, read_rows
from moot.evaluation.scoring import LabelledQuestion
from moot.guards.request import Request
from moot.protocol.equality import fold, same_answer
from moot.text import one_line, storable

_OPTION_COLUMN = re.compile(r"(?:option|choice) ?(?:\d+|[a-z])")
_LETTER = re.compile(r"\(?([a-z])[).]?")


def read_questions(path: str) -> tuple[list[LabelledQuestion], int]:
    """The questions, and how many repeats were left out: they would count as more evidence."""
    rows = read_rows(path, ("question", "answer"))
    questions: dict[tuple[str, tuple[str, ...]], LabelledQuestion] = {}
    for row in rows:
        try:
            question = _question(row)
            first = questions.setdefault((question.text, question.options), question)
            if not first.is_right(question.answer):
                raise InputError(f"It repeats {first.place} with another answer. Keep one.")
        except InputError as error:
            raise InputError(f"{path}, {row.place}: {error}") from None
    return list(questions.values()), len(rows) - len(questions)


def _question(row: Row) -> LabelledQuestion:
    for column in ("question", "answer"):
        if not row.text(column):
            raise InputError(f"It has no `{column}`. Fill it in, or remove the row.")
    asked = Request.checked(question=row.text("question"), options=options_in(row))
    answer = one_line(storable(row.text("answer")))
    if asked.options:
        answer = _option_named(answer, asked.options)
    question = LabelledQuestion(row.place, asked.question, answer, tuple(asked.options))
    question.request()  # What is sent is a little longer, and must be within the limit too.
    return question


def options_in(row: Row) -> list[str]:
    given = row.cells.get("options")
    if isinstance(given, dict):
        raise InputError("`options` must be a list.")
    if not isinstance(given, list):
        given = _split(row.text("options")) or _option_cells(row)
    return [cell_text(option, "options") for option in given]


def _option_cells(row: Row) -> list[str]:
    columns = [name for name in row.cells if _OPTION_COLUMN.fullmatch(name)]
    if not columns and {"a", "b"} <= row.cells.keys():
        columns = sorted(name for name in row.cells if re.fullmatch("[a-j]", name))
    cells = [row.text(name) for name in columns]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(cell: str) -> list[Any]:
    if not cell:
        return []
    if (listed := _as_list(cell)) is not None:
        return listed
    for separator in "\n|;":
        if separator in cell:
            return [option for option in cell.split(separator) if option.strip()]
    raise InputError(f"`{one_line(cell, 60)}` is one option. Put | between options.")


def _as_list(cell: str) -> list[Any] | None:
    """A list in one cell, as JSON or a data frame writes it."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return list(json.loads(cell, parse_int=str, parse_float=str))
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return [str(option) for option in ast.literal_eval(cell)]
    except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        return None


def _option_named(answer: str, options: Sequence[str]) -> str:
    spelled = [option for option in options if fold(option) == fold(answer)]
    worded = [option for option in options if same_answer(option, answer)]
    if answer.isdecimal():  # It may be an index, so `1` doesn't name `1 hour`.
        worded = [option for option in worded if not any(map(str.isalpha, option))]
    if len(named := spelled or worded) == 1:
        return named[0]
    letter = _LETTER.fullmatch(fold(answer))
    # Where an option is itself a letter, another letter could be a slip as well as a label.
    is_label = letter and not any(_LETTER.fullmatch(fold(option)) for option in options)
    if letter and is_label and (index := ord(letter[1]) - ord("a")) < len(options):
        return options[index]
    raise InputError(
        f"The answer `{one_line(answer, 60)}` is not among its options. "
        "Give an option's text, or its letter."
    )
