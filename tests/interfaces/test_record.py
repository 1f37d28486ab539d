"""The decision record: complete, reading as it was written, and unable to load or link anything."""

import html
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from moot.record import to_markdown
from moot.record.inert import as_body, as_line
from tests.scripted import deliberate, panel_of, prefers, says

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_~[]()<>!:&#\\|-\n a",
    "```",
    "\n\n",
    "    ",
    "<img src=x>",
    "[a](http://b)",
    "[r]: /u",
]


def as_read(markdown):
    return html.unescape(re.sub("<[^>]*>", "", RENDERER.render(markdown))).strip()


def test_the_record_has_all_that_a_later_reader_needs(monkeypatch):
    def write_up(asked):
        return {
            "main_response": "# Why\n\nOrders need *transactions*.\n\n```sql\nBEGIN;\n```",
            "title": "Keep orders in Postgres",
            "rejected": [{"proposal": asked.label_of("MongoDB"), "why": "It has no joins."}],
            "questions_for_others": ["How many orders a day?"],
            "next_steps": ["Write the schema."],
        }

    panel = panel_of(says("Postgres", write_up=write_up), "Postgres", "MongoDB")
    attached = [{"name": "load.csv", "text": "day,orders"}]
    result = deliberate(
        panel, "Which store?", options=["Postgres", "MongoDB"], attachments=attached
    )
    record = to_markdown(result)
    assert re.findall("^#+ (.*)", record, re.MULTILINE) == [
        *("Keep orders in Postgres", "Question", "Decision", "Reasons", "Why", "Agreed"),
        *(
            "Raised by one member",
            "Dissent",
            "Alternatives rejected",
            "Would change if",
            "Open questions",
        ),
        *("Next steps", "Tally", "Members", "Cost"),
    ]
    assert re.search(rf"Date: {time.strftime('%Y')}-\d\d-\d\d \d\d:\d\d UTC[+-]\d\d:\d\d", record)
    for text in (
        "- MongoDB\n",
        "- load.csv",
        "2 of 3 independent",
        "### Why",
        "```sql\nBEGIN;",
        "$0",
    ):
        assert text in record
    assert "m2: role2 (python:ScriptedModel)" in record and "MongoDB. It has no joins." in record


@pytest.mark.parametrize(
    ("answer", "reasons"),
    [
        ("**Postgres.** It has joins.", "It has joins."),
        ("Postgres. It has joins.", "It has joins."),
        ("Postgres.js has joins.", "Postgres.js has joins."),
        ("**Postgres** has joins.", "**Postgres** has joins."),
        ("**Postgres, for now.** It has joins.", "**Postgres, for now.** It has joins."),
    ],
)
def test_the_reasons_leave_out_an_opening_that_only_repeats_the_decision(answer, reasons):
    result = deliberate(panel_of(says("Postgres", write_up={"main_response": answer}), "Postgres"))
    assert f"**Postgres**\n\n## Reasons\n\n{reasons}\n" in to_markdown(result)
    assert result.answer == answer


def test_the_tally_says_how_far_behind_each_position_was():
    result = deliberate(panel_of(*(prefers("A", "B") for _ in range(2)), prefers("B", "A")))
    assert "1 vote (m2; 1 ballot behind the first): B" in to_markdown(result)


@pytest.mark.parametrize("shown", [as_body, as_line])
@pytest.mark.parametrize(
    "text",
    [
        "12*15*10",
        "2~3 or 4~5 weeks",
        "1800.",
        "__init__.py",
        r"C:\app\.venv",
        "List<str>",
        "<5%",
        "a&amp;b",
    ],
)
def test_text_reads_as_it_was_written(shown, text):
    assert as_read(shown(text)) == text and "```" not in shown(text)


def test_ordinary_prose_and_markdown_are_left_alone():
    text = "Use **snake_case** for `a_b*c` (see R&D).\n\n1. One < two\n- [ ] Three\n\n| a |\n| - |"
    assert as_body(text) == text


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_can_load_or_link_or_swallow_what_follows(text):
    page = RENDERER.render(f"{as_body(text)}\n\n## Next\n\n- {as_line(text)}\n\n## Last")
    assert not re.search("<img|<a ", page) and "<h2>Next</h2>" in page and "<h2>Last</h2>" in page
