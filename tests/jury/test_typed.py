"""Typed answers."""

import json
from datetime import date
from pathlib import Path
from statistics import median
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, field_validator

from moot import InputError, Member, Panel, ask, ask_batch, estimate, resume
from moot.protocol import values
from moot.record import to_markdown
from tests.juries import jury_of
from tests.scripted import ATTACK, deliberate, panel_of, says
from tests.vendors.anthropic import Anthropic
from tests.vendors.every import EVERY
from tests.vendors.gemini import Gemini
from tests.vendors.openai import OpenAI

INVOICE = {
    "type": "object",
    "properties": {
        "seller": {"$ref": "#/$defs/party"},
        "total": {"type": "number", "minimum": 0},
        "note": {"type": "string"},
    },
    "required": ["seller", "total"],
    "$defs": {
        "party": {
            "properties": {"name": {"type": "string"}, "city": {"enum": ["Oslo", "Rome"]}},
            "required": ["name", "city"],
        }
    },
}


def giving(*answers):
    return [says({"position": it}) for it in answers]


def invoice(name, city, total, note=None):
    return {"seller": {"name": name, "city": city}, "total": total, "note": note}


def test_a_number_is_the_one_nearest_the_median_and_no_ballot_is_bought():
    result = deliberate(panel_of(*giving(98, 5000, 102.0, 105, 90)), answer_type="number")
    assert (result.value, result.position, result.decided_by) == (102, "102", "vote")
    assert dict(result.spread) == {"low": 90, "median": 102, "high": 5000}
    assert "From 90 to 5,000, with a median of 102" in to_markdown(result)
    assert result.usage.calls == 6 and result.title  # Five drafts and the write-up.


def test_numbers_that_are_far_apart_decide_nothing_or_go_to_a_person():
    panel = panel_of(*giving(1, 40, 900))
    result = ask("How many?", panel=panel, answer_type="number")
    assert (result.status, result.stop_reason, result.value) == ("undecided", "far_apart", None)
    assert (result.position, result.spread.high) == ("40", 900)
    paused = ask("How many?", panel=panel, answer_type="number", ask_me=True)
    assert "far apart" in paused.pause.question
    assert resume(paused.run_id, reply="900", panel=panel).value == 900


def test_an_object_is_one_members_whole_answer_with_the_support_of_each_field():
    answers = [
        invoice("Bolt", "Oslo", 10),
        invoice("ACME", "Rome", 10),
        invoice("Acme", "Oslo", 12, "Paid."),
        invoice("Acme", "Oslo", 99),
        invoice("Cole", "Rome", 10, "Late."),
    ]
    result = deliberate(panel_of(*giving(*answers)), answer_type=INVOICE)
    # The winners of the fields make Acme, Oslo, 10, which nobody said.
    assert result.value == {"seller": {"name": "ACME", "city": "Rome"}, "total": 10}
    assert result.field_support == {"seller.name": 0.6, "seller.city": 0.4, "total": 0.6}
    assert "seller.city: 40%" in to_markdown(result)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (invoice("Acme", "Oslo", -1), "at total, -1 is less than the minimum"),
        (invoice("Acme", "Oslo", float("nan")), "not finite"),
        ("Acme of Oslo", 'not of type "object"'),
        (None, "it is null"),
    ],
)
def test_a_value_that_does_not_fit_is_repaired(wrong, named):
    right = invoice("Acme  &  Co", "Oslo", 1, "Two\nlines")
    model = says([{"position": wrong}, {"position": right}])
    assert deliberate(panel_of(model), answer_type=INVOICE).value == right
    assert named in model.asked[1].prompt and '"minimum": 0' in model.asked[0].prompt


def test_a_strict_server_is_sent_only_a_shape_that_it_takes():
    (model,) = giving(invoice("Acme", "Oslo", 1))
    deliberate(panel_of(model), answer_type=INVOICE)
    shape = model.asked[0].schema["properties"]["position"]
    assert (shape["required"], shape["additionalProperties"]) == (
        ["seller", "total", "note"],
        False,
    )
    assert not any(it in json.dumps(shape) for it in ("$ref", "minimum"))
    (model,) = giving('{"a": 1}')
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    assert deliberate(panel_of(model), answer_type=counts).value == {"a": 1}
    assert model.asked[0].schema["properties"]["position"]["type"] == "string"


@pytest.mark.parametrize("kind", EVERY)
def test_every_provider_takes_the_form(vendor, kind):
    server, value = vendor(kind), invoice("Acme", "Oslo", 1, "Paid.")
    server.behave = lambda asked: {"position": value}
    result = deliberate(Panel(members=[server.member()], jury=True), answer_type=INVOICE)
    assert result.value == value, result.error
    if kind in (Gemini, OpenAI, Anthropic):
        assert server.refused == []


class Ticket(BaseModel):
    team: Literal["Billing", "Platform"]
    due: date
    urgency: int = 3

    @field_validator("due")
    @classmethod
    def _is_a_weekday(cls, due):
        assert due.weekday() < 5, "must be a weekday"
        return due


def test_a_pydantic_model_validates_each_reply_and_is_the_value():
    days = ("2027-01-02", "2027-01-04")
    model = says([{"position": {"team": "Billing", "due": it, "urgency": None}} for it in days])
    result = ask("Which team?", panel=panel_of(model), answer_type=Ticket)
    assert result.value == Ticket(team="Billing", due=date(2027, 1, 4))
    assert "must be a weekday" in model.asked[1].prompt


def test_a_jury_stops_when_all_but_the_prose_agrees():
    notes = (f"It was paid in full, says juror {n}." for n in range(9))
    jury = jury_of(*giving(*(invoice("Acme", "Oslo", 10, it) for it in notes)))
    result = deliberate(jury, answer_type=INVOICE)
    assert (result.usage.calls, result.field_support["total"], result.field_support["note"]) == (
        2,
        1,
        0.5,
    )


def test_a_reviewer_can_send_a_value_back():
    reviewer = Member(name="r", role="r", reviewer=True, model=says(review=[{"rating": 2}, {}]))
    writer = says({"position": 17}, synthesize={"position": 18})
    result = deliberate(panel_of(writer, extra=[reviewer]), answer_type="number")
    assert (result.value, result.decided_by) == (18, "review")


def test_from_a_file_on_the_command_line(gemini, moot):
    Path("invoice.json").write_text(json.dumps(INVOICE, indent=1), "utf-16", newline="\r\n")
    gemini.behave = lambda asked: {"position": invoice("Acme", "Oslo", 10)}
    done = moot("ask", "Read it.", "--panel", "jury", "--type", "invoice.json")
    assert 'Decision: {"seller"' in done.stdout and "total: 100%" in done.stdout
    assert estimate("How many?", answer_type="number").calls == 6


def test_in_a_batch(gemini, moot):
    Path("in.csv").write_text("question\nHow many?\n")
    gemini.behave = lambda asked: {"position": 7.0}
    assert moot("batch", "in.csv", "--type", "number", "--output", "out.csv").returncode == 0
    assert "How many?,7,decided" in Path("out.csv").read_text()
    gemini.behave = lambda asked: {"position": {"team": "Billing", "due": "2027-01-02"}}
    assert ask_batch("in.csv", "out.csv", answer_type=Ticket, samples=2).statuses == {"failed": 1}


def test_a_schema_is_screened():
    schema = {"type": "number", "description": ATTACK}
    assert deliberate(panel_of("A"), answer_type=schema).blocked.source == "answer type"


def doubling(levels):
    halves = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/d0", "$defs": halves | {f"d{levels}": {"type": "number"}}}


@pytest.mark.parametrize(
    ("answer_type", "more", "named"),
    [
        ("numbr", {}, "no file `numbr`"),
        ({"type": "numbr"}, {}, "not a valid JSON Schema, at type"),
        ({"total": 12}, {}, "allows anything"),
        ({"$ref": "other.json"}, {}, "not in it"),
        ({"type": "array", "items": {"$ref": "#"}}, {}, "refers to itself"),
        (doubling(10), {}, "past the limit"),
        (7, {}, "none of them"),
        ("number", {"options": ["1", "2"]}, "not both"),
        ("number", {"panel": "jury", "debate": True}, "a debate can't choose"),
    ],
)
def test_a_type_that_cannot_be_used_is_refused(answer_type, more, named, gemini):
    with pytest.raises(InputError, match=named):
        ask("How many?", answer_type=answer_type, **more)
    assert gemini.asked == []


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=9))
def test_no_number_is_nearer_the_median_than_the_winner(numbers):
    order = [*map(int, values.ranking([*map(str, numbers)]))]
    assert sorted(order) == sorted({*numbers})
    assert abs(order[0] - median(numbers)) == min(abs(it - median(numbers)) for it in numbers)
