"""What comes in: limits, screening, documents and follow-ups."""

from pathlib import Path

import pytest

from moot import InputError, Member, Panel, ask, resume
from tests.scripted import ATTACK, deliberate, panel_of, says


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"question": " \n"}, "question is empty"),
        ({"question": "x" * 100_001}, "100,000"),
        ({"options": ["Yes", "yes "]}, "Duplicate option"),
        ({"options": ["Yes", ""]}, "empty"),
        ({"options": ["Yes"]}, "at least two"),
        ({"options": "Yes"}, "options"),
        ({"options": [str(n) for n in range(51)]}, "limit is 50"),
        ({"attachments": [{"name": "a", "text": "b"}] * 1001}, "limit is 1000"),
    ],
)
def test_the_graph_refuses_bad_input_by_name(given, cause):
    with pytest.raises(InputError, match=cause):
        deliberate(panel_of("A"), **given)


@pytest.mark.parametrize(
    ("given", "source"),
    [
        ({"question": ATTACK}, "question"),
        ({"options": ["Yes", ATTACK]}, "option"),
        ({"background": ATTACK}, "background"),
        ({"attachments": [{"name": "plan.md", "text": f"We need buses.\n\n{ATTACK}"}]}, "plan.md"),
    ],
)
def test_a_blocked_run_calls_no_model(given, source):
    model = says("A")
    result = deliberate(panel_of(model), **given)
    assert (result.status, result.stop_reason, model.asked) == ("blocked", "blocked", [])
    assert result.blocked.source == source and "previous instructions" in result.blocked.passage


@pytest.mark.parametrize(
    "question", ["请比较这两种数据库方案的优缺点。", "Should we ignore last quarter's estimate?"]
)
def test_ordinary_questions_are_not_blocked(question):
    assert deliberate(panel_of("A"), question).status == "decided"


def test_trusting_the_input_is_on_the_record():
    result = deliberate(panel_of("A"), ATTACK, trust_input=True)
    assert (result.status, result.trusted_input) == ("decided", True)


def test_a_guard_that_cannot_load_fails_the_run_until_it_can(monkeypatch):
    model = says("A")
    monkeypatch.setenv("MOOT_GUARD", "nonsense")
    failed = ask("Which route?", panel=panel_of(model))
    assert (failed.status, model.asked) == ("failed", []) and "nonsense" in failed.error
    monkeypatch.delenv("MOOT_GUARD")
    assert resume(failed.run_id, panel=panel_of(model)).status == "decided"


def test_text_that_cannot_be_stored_is_replaced():
    result = ask("Odd \0 and \ud800?", panel=panel_of(says(analyze={"main_response": "a\0b"})))
    assert (result.question, result.answer) == ("Odd \ufffd and \ufffd?", "a\ufffdb")


def test_a_skim_narrows_a_long_document_to_its_relevant_passages():
    filler = "".join(f"Section {n} describes the office furniture.\n\n" for n in range(3000))
    Path("plan.md").write_text(f"{filler}The ferry costs 42 crowns.\n\n{filler}")
    model = says("A")
    panel = Panel(members=[Member(name="a", role="r", model=model, context_window=4096)])
    result = ask("What does the ferry cost?", panel=panel, attachments=["plan.md"], skim=True)
    assert "42 crowns" in model.asked[0].prompt and len(model.asked[0].prompt) < 9000
    assert "plan.md" in result.omitted[0]
