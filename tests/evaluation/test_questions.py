import datetime
import json
import re
from pathlib import Path

import pytest
from openpyxl import Workbook

from moot.errors import InputError
from moot.evaluation.questions import read_questions

EXPECTED = [("Which is a café drink?", "Tea", ("Oil", "Tea")), ("Six, doubled?", "12", ())]
RECORDS = [
    {"question": "Which is a café drink?", "options": ["Oil", "Tea"], "answer": "tea"},
    {"Question": "Six, doubled?", "options": None, "Answer": 12},
]
TABLE = 'question,options,answer\nWhich is a café drink?,Oil | Tea,Tea\n"Six, doubled?",,12\n'


def read(content, name="questions.csv"):
    if isinstance(content, Workbook):
        content.save(name := "questions.xlsx")
    else:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(it.text, it.answer, it.options) for it in read_questions(name)[0]]


def workbook(*lines):
    book = Workbook()
    for line in lines:
        book.active.append(line)
    return book


@pytest.mark.parametrize(
    "content",
    [
        "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
        json.dumps(RECORDS, indent=2),
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        f"My quiz, week 2\n,,\n{TABLE},,\n",
        TABLE.replace("Oil | Tea", "\"['Oil', 'Tea']\""),
        "sep=;\nANSWER ;Question;Choices\n(b);Which is a café drink?;Oil|Tea\n12;Six, doubled?;\n",
        "question\tA\tB\tC\tanswer\nWhich is a café drink?\tOil\tTea\t\tB\nSix, doubled?\t\t\t\t12",
        workbook(
            ["My quiz"],
            [None, "Question", "Option 1", "Option 2", "Answer"],
            [None, "Which is a café drink?", "Oil", "Tea", "Tea"],
            [],
            [None, "Six, doubled?", None, None, 12.0],
        ),
    ],
    ids=range(10),
)
def test_each_way_of_saving_gives_the_same_questions(content):
    assert read(content) == EXPECTED


def test_a_percentage_is_read_as_the_sheet_shows_it():
    book = workbook(["question", "answer"], ["What share?", 0.07])
    book.active["B2"].number_format = "0%"
    assert read(book) == [("What share?", "7%", ())]


def test_an_answer_may_word_its_option_another_way():
    assert read("question,options,answer\nHow far?,5 km|5 miles,5 kilometres")[0][1] == "5 km"


def test_a_repeated_question_counts_once():
    assert read(TABLE + TABLE) == EXPECTED
    assert read_questions("questions.csv")[1] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE + "Which?,x1|y1,z1\n", "row 4: The answer `z1` is not among its options"),
        (TABLE + "Which?,up|down,C\n", "row 4: The answer `C` is not among"),
        (TABLE + "Which vitamin?,C|D,A\n", "row 4: The answer `A` is not among"),
        (TABLE + "Which?,up|down,1\n", "row 4: The answer `1` is not among"),
        (TABLE + "How long?,2 hours|1 hour,1\n", "row 4: The answer `1` is not among"),
        (TABLE + 'Which?,"up, down",up\n', "Put | between options"),
        (TABLE + "How much?,,1,200\n", "row 4: it has more cells"),
        (TABLE + '"How much?,,12\nAnd now?,,13\n', "row 4: unexpected end"),
        (TABLE + "How much?,,\n", "row 4: It has no `answer`"),
        (TABLE + '"Six, doubled?",,13\n', "row 4: It repeats row 3 with another answer"),
        ("question,answer,Answer\nWhy?,1,2", "2 columns for `answer`"),
        ("prompt,target\nWhy?,1", "no header row that names `question` and `answer`"),
        ("question,answer\n", "has no questions"),
        ("\n", "is empty"),
        ('{"question": "Why?", "answer": 1}\n\n{"question": oops}', "line 3: this is not JSON"),
        ('{"question": "Why?", "answer": ["a"]}', "line 1: `answer` must hold text"),
        (b"PK\x03\x04 cut off", "as a workbook"),
        (workbook(["question", "answer"], ["When?", datetime.date(2024, 1, 2)]), "as a date"),
    ],
    ids=range(18),
)
def test_a_fault_is_named_with_its_row(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("moot.documents.text.MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        read(TABLE)
