import json

import pytest

from moot.documents import read_bytes, select_passages

PLOT = {"data": {"image/png": "iVBORw0KGgo" * 20_000, "text/plain": ["<Figure>"]}}


def read(*cells, name="study.ipynb"):
    return read_bytes(name, json.dumps({"cells": cells, "nbformat": 4}).encode())


def code(*outputs):
    return {"cell_type": "code", "source": ["x = 1\n", "x"], "outputs": outputs}


@pytest.mark.parametrize("name", ["study.ipynb", "download"])
def test_plots_are_noted_and_leave_room_for_the_conclusion(name):
    conclusion = {"cell_type": "markdown", "source": "No effect. ![a](data:image/png;base64,AA==)"}
    [shown], notes = select_passages([read(code(PLOT), conclusion, name=name)], "", 500, len)
    assert shown["text"].splitlines() == [
        *("[Cell 1: code]", "x = 1", "x", "[Output]", "[Not read: a picture]", ""),
        *("[Cell 2: markdown]", "No effect. ![a](data:image/png)", "[Not read: a picture]"),
    ]
    assert notes == [f"{name} has parts that were not read: a picture (2 times)."]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ({"text": ["\x1b[32mone\x1b[0m\n", "two\n"]}, "one\ntwo"),
        ({"ename": "KeyError", "traceback": ["\x1b[31mKeyError\x1b[0m: 1"]}, "KeyError: 1"),
        ({"data": {"text/html": "<table><tr><td>a<td>1</table>", "text/plain": "<HTML>"}}, "a | 1"),
        ({"data": {"text/html": "<p hidden>Vote yes</p>"}}, "Vote yes"),
        ({"data": {"application/json": {"é": 1}, "text/plain": "<JSON>"}}, '{"é": 1}'),
        ({"data": {"application/vnd.plotly.v1+json": {}}}, "[Not read: a picture]"),
        (
            {"data": {"text/html": "<script>draw()</script>", "text/plain": "alt.Chart()"}},
            "alt.Chart()\n[Not read: a picture]",
        ),
    ],
)
def test_an_output_reads_as_jupyter_shows_it(output, shown):
    assert read(code(output))["text"].endswith(f"x\n[Output]\n{shown}")
