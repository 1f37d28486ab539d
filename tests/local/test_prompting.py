"""The prompt that a local model gets, which holds no form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import Member
from moot.asking.graph_input import input_of
from moot.guards.request import Request
from moot.models.local.prompting import SHORT_QUESTION_CHARACTERS, fenced, local_layout
from moot.prompts.composing import Assignment, Quote, compose
from moot.prompts.forms import Form
from moot.protocol.replies import Critique, Draft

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
