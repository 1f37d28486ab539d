"""The text of a Jupyter notebook: each cell, then its output as Jupyter would show it."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from moot.documents import marks
from moot.documents.html import read_html
from moot.documents.terminal import without_codes
from moot.errors import InputError

_INLINE_DATA = re.compile(r"(?<=data:)([\w/+.-]{1,80});base64,[\w+/=]+")
_IMAGE = re.compile(r"!\[[^\[\]\n]*\][(\[]|<img\b", re.IGNORECASE)
_DRAWN = re.compile(r"image/|video/|application/pdf|.*(plotly|vega|bokeh|holoviews)")

_Lines = str | list[str]


class _Output(BaseModel):
    text: _Lines = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class _NotebookCell(BaseModel):
    cell_type: Literal["code", "markdown", "raw"]
    source: _Lines = ""
    outputs: list[_Output] = []


class _Notebook(BaseModel):
    cells: list[_NotebookCell]


def read_notebook(text: str, name: str) -> str:
    """Collapsed cells and outputs are read like any other. Nothing is run."""
    try:
        cells = _Notebook.model_validate_json(text).cells
    except ValidationError:
        raise InputError(
            f"{name} is damaged or is not a version 4 notebook. Save it again from Jupyter."
        ) from None
    return "\n\n".join(
        marks.section(f"Cell {number}: {cell.cell_type}", "\n".join(_lines(cell, name)))
        for number, cell in enumerate(cells, start=1)
    )


def _lines(cell: _NotebookCell, name: str) -> Iterator[str]:
    source = _joined(cell.source)
    yield _markdown(source) if cell.cell_type == "markdown" else source
    if outputs := [text for output in cell.outputs if (text := _shown(output, name).strip("\n"))]:
        yield from ("[Output]", *map(without_codes, outputs))


def _shown(output: _Output, name: str) -> str:
    if output.ename:
        return "\n".join(output.traceback) or f"{output.ename}: {output.evalue}"
    forms = {kind: _joined(value) for kind, value in output.data.items()}
    if any(map(_DRAWN.match, forms)):
        return marks.unread(marks.PICTURE)
    if page := read_html(forms.get("text/html", ""), name):
        return page
    if "text/markdown" in forms:
        return _markdown(forms["text/markdown"])
    kinds = ("text/latex", "application/json", "text/plain")
    text = next((forms[kind] for kind in kinds if kind in forms), _joined(output.text))
    # What a script or a widget draws is not in the file as text.
    if "text/html" in forms or not forms.keys() <= set(kinds):
        return f"{text}\n{marks.unread(marks.PICTURE)}"
    return text


def _markdown(source: str) -> str:
    pictures = [marks.unread(marks.PICTURE) for _ in _IMAGE.finditer(source)]
    return "\n".join([_INLINE_DATA.sub(r"\1", source), *pictures])


def _joined(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
