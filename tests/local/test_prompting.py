"""The prompt that a local model gets, which holds no form."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import Member, flow
from moot.asking.graph_input import input_of
from moot.guards.request import Request
from moot.models.local.measures import shared
from moot.models.local.prompting import (
    SHORT_QUESTION_CHARACTERS,
    fenced,
    local_arguments,
    local_layout,
)
from moot.prompts.composing import Assignment, Quote, compose
from moot.prompts.forms import Form
from moot.protocol.replies import Critique, Draft
from tests.scripted import deliberate, panel_of, says

MEMBER = Member(name="m", role="Painter")


def plain(question, phase, form, **parts):
    assignment = Assignment(MEMBER, phase, form, **parts)
    prompt = compose(input_of(Request(question=question)), assignment, 10_000, len, local_layout)
    return "\n".join(message.text for message in prompt.messages)


@pytest.mark.parametrize(
    ("question", "phase", "reply", "comes_last"),
    [
        ("Which colour?", "analyze", Draft, True),
        ("Which colour?" + "?" * SHORT_QUESTION_CHARACTERS, "analyze", Draft, False),
        ("Which colour?", "critique", Critique, False),
    ],
)
def test_a_short_question_comes_last_when_it_is_to_be_answered(question, phase, reply, comes_last):
    prompt = plain(question, phase, Form(reply), own=[Quote("a note", "Red fades.")])
    assert (prompt.index(question) > prompt.index("Your role: Painter")) == comes_last
    assert "Red fades." in prompt and "JSON" not in prompt


def test_required_text_is_asked_for():
    prompt = plain("Which?", "analyze", Form(Draft, required_text=["PLAN:", "COST:"]))
    assert "starts with PLAN: and contains COST:" in prompt


@given(st.text('"a\n'), st.text('"a\n'))
def test_no_text_can_close_its_fence(title, text):
    _, fence, inside = fenced(Quote(title, text)).split("\n", 2)
    assert inside == f"{text}\n{fence}" and fence not in text and set(fence) == {'"'}


@pytest.mark.parametrize(
    ("question", "terms", "expected"),
    [
        ("Design a parking scheme.", {}, True),
        ("Staff keep leaving. How can we keep them?", {}, True),
        ("Suggest three ways to save water.", {}, True),
        ("Suggest a name for a cat.", {}, False),
        ("Design a function that sorts a list.", {}, False),
        ("Ann has 3 pens. Plan A gives her 2 more. How many has she?", {}, False),
        ("What should we do?", {"choices": {"position": ["Stay", "Go"]}}, False),
        ("Design a parking scheme.", {"answer_words": 20}, False),
    ],
)
def test_only_a_plain_request_for_a_plan_is_answered_as_one(question, terms, expected):
    form = Form(Draft, question=question, **terms)
    assert ("three specific, practical measures" in plain(question, "analyze", form)) == expected
    assert bool(local_arguments(form)["avoid"]) == expected


@pytest.fixture
def as_local(monkeypatch):
    """The prompts that a local model would get for the calls of a scripted run, by phase."""
    prompts = {}

    def both(given, assignment, room, count, layout):
        prompt = compose(given, assignment, room, count, local_layout)
        prompts[assignment.phase] = prompt.messages[-1].text
        return compose(given, assignment, room, count, layout)

    monkeypatch.setattr("moot.asking.member.compose", both)
    return prompts


def test_the_writer_reads_every_finding_and_only_the_winning_draft(as_local):
    members = [
        says(
            analyze={"position": it, "main_response": f"1. Why {it}.", "key_insights": [f"{n} km"]},
            critique=lambda asked: asked.ranked("Trams"),
        )
        for n, it in enumerate(["Buses", "Trams", "Bikes"])
    ]
    deliberate(panel_of(*members), "Which one?")
    prompt = as_local["write_up"]
    assert all(f"- {n} km" in prompt for n in range(3))
    assert re.findall(r"Why (\w+)", prompt) == ["Trams"]
    assert not re.search(r"(?i)proposal|panel|critique|\b[XFC]\d", prompt)
    assert "Why Bikes" in as_local["critique"]


def test_the_writer_of_a_plan_reads_the_winners_measures_and_what_the_others_add(as_local):
    plans = {
        "Trams": "1. Lay tram lines.\n2. Toll the bridges.",
        "Bikes": "1. Lay more tram lines.\n2. Lend bikes.",
        "Tolls": "1. Toll bridges soon.",
    }
    members = [
        says(
            analyze={"position": it, "main_response": plan},
            critique=lambda asked: asked.ranked("Trams"),
        )
        for it, plan in plans.items()
    ]
    deliberate(panel_of(*members), "Plan a move.")
    steps = re.findall(r"(?m)^\d\. (.+)", as_local["write_up"])
    assert steps == ["Lay tram lines.", "Toll the bridges.", "Lend bikes."]
    assert "Bikes" in as_local["critique"] and "Lend" not in as_local["critique"]


def test_plans_agree_only_on_what_each_of_them_calls_for():
    plans = {
        "X1": "1. Offer bike-sharing in town centres.\n2. Build car parks.",
        "X2": "1. Start free solar bike-sharing.\n2. Remove car parks from town centres.",
        "X3": "1. Light the town centres.",
    }
    findings = {
        "F1": "Offer bike-sharing in town centres",
        "F2": "Build car parks",
        "F3": "Start free solar bike-sharing",
    }
    assert shared(plans, findings, "Plan our town centre.") == [
        {"text": "Bike-sharing", "sources": ["X1", "X2", "F1"]}
    ]


def test_an_approver_is_asked_about_the_task_and_shown_no_earlier_stage(as_local):
    flow("Build a shed", model=says())
    prompt = as_local["gate"]
    assert "A. Build a shed\nB." in prompt and "It gives a test plan" in prompt
    assert re.findall(r"from ([\w ]+)\.", prompt) == ["QA engineer"]


@pytest.mark.parametrize(
    ("question", "terms", "is_lean"),
    [
        ("Ann has 3 pens and buys 2. How many has she?", {}, True),
        ("Which is a fish?", {"choices": {"position": ["Cod", "Cow"]}}, True),
        ("Why do cats purr?", {}, False),
    ],
)
def test_a_draft_with_a_right_answer_keeps_its_working_and_drops_its_asides(
    question, terms, is_lean
):
    form = Form(Draft, question=question, **terms)
    arguments = local_arguments(form)
    assert "step by step" in plain(question, "analyze", form)
    assert arguments["words"]["main_response"][1] > 100
    assert ("key_insights" not in arguments["schema"]["properties"]) == is_lean


@pytest.mark.parametrize("choices", [{}, {"ranking": ["X1", "X2"]}])
def test_a_critique_that_carries_a_ballot_is_one_sentence(choices):
    form = Form(Critique, choices)
    assert ("In one sentence" in plain("Which?", "critique", form)) == bool(choices)
    assert (local_arguments(form)["words"]["critique"][1] < 20) == bool(choices)
    assert ("The best answer is" in str(local_arguments(form)["schema"])) == bool(choices)


def test_a_critic_reads_only_the_end_of_a_long_working():
    working = Quote("proposal X1", "Position: 7\nFirst " + "then " * 200 + "so seven.")
    form = Form(Critique, choices={"ranking": ["X1", "X2"]})
    prompt = plain("How many?", "critique", form, own=[working])
    assert "Position: 7\n... then" in prompt and "so seven." in prompt and "First" not in prompt


def test_a_member_with_no_list_of_actions_is_not_asked_to_name_one():
    def action(**choices):
        return local_arguments(Form(Draft, choices))["schema"]["properties"]["action"]

    assert "const" in action() and action(action=["advise"])["enum"] == ["advise"]
