"""A person in the loop."""

import pytest

from moot import InputError, ask, resume
from tests.scripted import ATTACK, panel_of


def calls(panel):
    return sum(len(member.model.asked) for member in panel.members)


@pytest.fixture
def paused():
    panel = panel_of("Take the bus", "Take the train", decider=0, max_turns=3)
    return panel, ask("Which route?", panel=panel, ask_me=True)


@pytest.mark.parametrize("reply", ["2", "#2", "take the TRAIN"])
def test_a_person_takes_the_deciders_place(paused, reply):
    panel, first = paused
    assert [it.position for it in first.pause.choices] == ["Take the bus", "Take the train"]
    assert (first.status, first.usage.calls) == ("paused", 8)
    result = resume(first.run_id, reply=reply, panel=panel)
    assert (result.position, result.decided_by, calls(panel)) == ("Take the train", "human", 8)


@pytest.mark.parametrize(("reply", "why"), [("7", "not one of"), (f"again: {ATTACK}", "guard")])
def test_an_answer_that_fits_nothing_leaves_the_run_paused(paused, reply, why):
    panel, first = paused
    still = resume(first.run_id, reply=reply, panel=panel)
    assert still.status == "paused" and why in still.pause.problem
    assert resume(first.run_id, reply="1", panel=panel).decided_by == "human"


def test_resuming_without_a_reply_shows_the_question_again(paused):
    assert resume(paused[1].run_id).pause == paused[1].pause


def test_guidance_buys_turns_up_to_the_cap(paused):
    panel, result = paused
    for guidance in ("again: mind the cost", "again: mind the time"):
        result = resume(result.run_id, reply=guidance, panel=panel)
    assert "mind the cost\nmind the time" in panel.members[1].model.prompts("synthesize")[-1]
    assert result.turns == 3 and "again" not in result.pause.expected
    assert "no room" in resume(result.run_id, reply="again: more", panel=panel).pause.problem


def test_a_reply_sent_twice_does_not_answer_the_next_question(paused):
    panel, first = paused
    second = resume(first.run_id, reply="again: cheaper", panel=panel)
    for named in (None, first.pause.id):
        with pytest.raises(InputError, match=r"already taken|already answered"):
            resume(first.run_id, reply="again: cheaper", pause_id=named, panel=panel)
    assert resume(first.run_id).turns == 2
    meant = resume(first.run_id, reply="again: cheaper", pause_id=second.pause.id, panel=panel)
    assert meant.turns == 3


def test_a_number_that_is_also_a_position_is_not_guessed():
    panel = panel_of("2", "1")
    first = ask("How many?", panel=panel, ask_me=True)
    assert "could mean two" in resume(first.run_id, reply="1", panel=panel).pause.problem
    assert resume(first.run_id, reply="#1", panel=panel).position == "2"


def test_python_objects_must_be_given_again(paused):
    with pytest.raises(InputError, match="panel="):
        resume(paused[1].run_id, reply="1")
    with pytest.raises(InputError, match="m0, m1"):
        resume(paused[1].run_id, reply="1", panel=panel_of("A"))
