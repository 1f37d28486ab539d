"""What `moot batch` reads and writes."""

import csv
import datetime
import json
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

from moot import InputError, ask_batch
from tests.scripted import ATTACK, says

ADDED = ["position", "status", "support", "chance", "cost", "run_id"]
TEAMS = ["Billing", "=Platform"]


def decide(file, output, question="Who owns this? {Text}", **arguments):
    model = says(analyze=lambda asked: TEAMS["invoice" not in asked.prompt])
    arguments = {"options": TEAMS, "model": model, "question": question} | arguments
    return ask_batch(file, output, **arguments), model


def csv_rows(name, separator=","):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def test_the_columns_and_order_are_kept_and_each_row_is_marked():
    Path("in.csv").write_text(
        'Tickets\nID;text;Status;;n;n\n007;"an invoice,\ntwice";open;x;-5;=1+1\n;;\n'
        f"8;{ATTACK};;;;\n9; ;new;;;\n10;the déploy;;;;@me\n11;the déploy\n",
        encoding="utf-16",
    )
    report, model = decide("in.csv", "out.csv")
    header, *rows = csv_rows("out.csv", ";")
    assert header == ["ID", "text", "Status", "", "n", "n", "position", "moot_status", *ADDED[2:]]
    assert rows[0][:9] == [
        "007",
        "an invoice,\ntwice",
        "open",
        "x",
        "-5",
        "'=1+1",
        "Billing",
        "decided",
        "1.0",
    ]
    assert [row[7] for row in rows] == ["decided", "blocked", "invalid", "decided", "decided"]
    assert rows[3][5:7] == ["'@me", "'=Platform"]
    assert (rows[3][-1], len(model.asked)) == (rows[4][-1], 4)
    assert (report.rows, report.is_whole, report.faults[1]) == (
        5,
        False,
        "row 6: Its `text` is empty.",
    )


def test_a_workbook_keeps_its_values_and_gains_no_formula():
    book, day = Workbook(), datetime.datetime(2026, 3, 1)
    for line in (["Opened", "Code", "text"], [day, 7, "=the deploy"]):
        book.active.append(line)
    book.active["B2"].number_format, book.active["C2"].data_type = "000", "s"
    book.save("in.xlsx")
    _, model = decide("in.xlsx", "out.xlsx", "{{Who}} owns {code} of {opened}? {text}")
    assert "{Who} owns 007 of 2026-03-01? =the deploy" in model.asked[0].prompt
    header, row = load_workbook("out.xlsx").active
    assert [it.value for it in header] == ["Opened", "Code", "text", *ADDED]
    assert [it.value for it in row[:6]] == [day, 7, "=the deploy", "=Platform", "decided", 1]
    assert row[1].number_format == "000" and "f" not in {it.data_type for it in row}


def test_json_lines_keep_their_types_and_may_bring_their_own_options():
    records = [
        {"id": 10**20, "question": "An invoice?", "tags": ["a", {"b": 1.5}]},
        {"question": "An invoice?", "options": ["Sales", "Billing"], "late": True},
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
    _, model = decide("in.jsonl", "out.jsonl", None)
    written = [json.loads(it) for it in Path("out.jsonl").read_text().splitlines()]
    assert [{key: it[key] for key in it if key not in ADDED} for it in written] == records
    assert sum("Sales" in it.prompt for it in model.asked) == 2
    decide("in.jsonl", "out.xlsx", None)
    _, first, _ = load_workbook("out.xlsx").active.values
    assert first[:3] == (str(10**20), "An invoice?", '["a", {"b": 1.5}]')


def test_an_output_that_someone_has_edited_is_kept():
    Path("in.csv").write_text("text\nan invoice")
    assert [decide("in.csv", "out.csv", run_id=it)[0].kept for it in "ab"] == [None, None]
    Path("out.csv").write_text("my corrections")
    assert Path(decide("in.csv", "out.csv")[0].kept).read_text() == "my corrections"


@pytest.mark.parametrize(
    ("content", "output", "question", "message"),
    [
        ("id,body\n1,a", "o.csv", "{id} {text}", "names `text`.*nearest is: id, body"),
        ('{"body": "a"}', "o.csv", "{text}", "no `text` on any line. It has: body"),
        ("text,Text\na,b", "o.csv", "{text}", "2 columns for `text`"),
        ("text\na", "o.csv", "Who?", "names no column"),
        ("text\n", "o.csv", "{text}", "has no rows"),
        ("id,text\n1,", "o.csv", "{text}", "row 2: Its `text` is empty"),
        ("id,text\n1,", "o.csv", "{id} {text}", "has nothing in `text`"),
        ("text\na\nb,c", "o.csv", "{text}", "row 3: it has more cells"),
        ("text\na", "in.csv", "{text}", "overwrite the input"),
        ("text\na", "o.doc", "{text}", "End it in .csv"),
        ("text\na", "nowhere/o.csv", "{text}", "Can't write"),
        (f"text\n{'a' * 40_000}", "o.xlsx", "{text}", "a workbook can't hold"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_before_any_call(content, output, question, message):
    Path("in.csv").write_text(content)
    model = says("Billing")
    with pytest.raises(InputError, match=message):
        ask_batch("in.csv", output, question=question, model=model)
    assert model.asked == []
