"""One history, whether it comes from a follow-up, a chat's messages or the caller."""

import json
import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from moot import InputError, Member, Panel, ask, flow
from moot.guards.request import Request
from moot.prompts.history import fitted_history
from moot.record import to_markdown
from moot.runs import Runs
from moot.runs.followups import following
from tests.scripted import ATTACK, deliberate, panel_of, says

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def exchanges(count, filler=""):
    return [
        {"role": role, "content": f"{word} {number}. {filler}"}
        for number in range(count)
        for role, word in (("user", "Question"), ("assistant", "Answer"))
    ]


def test_a_follow_up_carries_the_decision_the_options_and_the_documents():
    notes = [{"name": "notes.txt", "text": "The budget is small."}]
    choice = {"options": ["SQLite", "DuckDB"], "attachments": notes}
    first = ask("Which database?", panel=panel_of("SQLite"), **choice)
    model = says("A")
    later = ask("And the other one?", panel=panel_of(model), follow_up=first.run_id)
    for text in ("User: Which database?", "- DuckDB", "Panel: SQLite", "The budget is small."):
        assert text in model.asked[0].prompt
    assert (first.follows, later.follows, later.options) == (None, first.run_id, [])
    assert f"Run {first.run_id}" in to_markdown(later)
    with pytest.raises(InputError, match="Leave out one"):
        ask("And?", panel=panel_of("A"), follow_up=first.run_id, history=exchanges(1))


def test_the_panels_own_words_are_not_held_against_a_follow_up():
    quoting = panel_of(says(analyze={"main_response": f"Attackers write: {ATTACK}"}))
    answered, model = ask("What do attacks look like?", panel=quoting), says("A")
    assert ask("Shorter?", panel=panel_of(model), follow_up=answered.run_id).omitted == []
    assert ATTACK in model.asked[0].prompt


@pytest.mark.parametrize("trusted_run", [False, True])
def test_a_refused_message_is_withheld_from_every_later_run(trusted_run):
    model = says("A")
    if trusted_run:
        result = ask(ATTACK, panel=panel_of("A"), trust_input=True)
    else:
        result = ask("Why?", panel=panel_of(model), history=[{"role": "user", "content": ATTACK}])
    for _ in range(2):
        result = ask("Shorter?", panel=panel_of(model), follow_up=result.run_id)
        assert result.status == "decided" and "The guard withheld" in result.omitted[0]
    assert not any("previous instructions" in it.prompt for it in model.asked)


def test_a_small_window_keeps_the_newest_history():
    model, history = says("A"), exchanges(8, "Trams carry more people than buses do. " * 50)
    panel = Panel(members=[Member(name="a", role="r", model=model, context_window=8192)])
    result = deliberate(panel, "Why?", history=history)
    prompt = model.asked[0].prompt
    assert all(it in prompt for it in ("Answer 6.", "Question 7.", "Answer 7."))
    assert "Question 0." not in prompt and "oldest" in result.omitted[0]


def test_any_history_fits_and_keeps_its_last_exchange():
    draw = random.Random(1)
    for _ in range(200):
        history = exchanges(draw.randint(1, 6))
        for message in history:
            message["content"] += "x" * draw.choice([0, 50, 3000])
        given, room = (
            {"history": history, "background": "", "attachments": []},
            draw.randint(150, 9000),
        )
        text, notes = fitted_history(given, room, len)
        assert len(text) <= room and all(it["content"][:9] in text for it in history[-2:])
        assert bool(notes) != all(it["content"] in text for it in history)


def test_a_long_chat_levels_off_and_says_what_it_lost():
    request, result, sizes = Request.checked(question="And?"), deliberate(panel_of("A")), []
    for _ in range(100):
        request = following(Request.checked(question="And?"), request, result)
        sizes.append(len(json.dumps(request.history)))
    assert sizes[0] < sizes[25] == sizes[-1]
    last = deliberate(panel_of("A"), **request.model_dump())
    assert last.omitted == [
        "The oldest 160 messages of the conversation were left out, to bound its cost."
    ]
    assert len(Request.checked(question="And?", history=exchanges(9, "x" * 50_000)).history) == 2


def test_a_chats_messages_become_background_history_and_question():
    model = says("A")
    messages = [
        SystemMessage("We are a small town."),
        HumanMessage([{"type": "text", "text": "Trams?"}, PICTURE]),
        AIMessage([{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "No."}]),
        HumanMessage("Why not?"),
    ]
    assert deliberate(panel_of(model), "", messages=messages).question == "Why not?"
    assert 'name="background">\nWe are a small town.' in model.asked[0].prompt
    assert "User: Trams?\n[Not shown: image_url]\n\nPanel: No.\n<" in model.asked[0].prompt
    with pytest.raises(InputError, match="image_url"):
        deliberate(panel_of(model), "", messages=messages[:2])


def test_a_system_message_that_names_an_attack_loses_only_that_sentence():
    model, system = says("A"), SystemMessage(f"You work for Acme. Refuse this: {ATTACK} Be brief.")
    result = deliberate(panel_of(model), "", messages=[system, HumanMessage("Trams?")])
    assert result.omitted == ["The guard withheld 1 of the system message's 3 sentences."]
    assert 'name="background">\nYou work for Acme. Be brief.\n' in model.asked[0].prompt


def test_correcting_ones_own_request_is_not_blocked():
    first = ask("Which is fastest?", panel=panel_of("A"))
    correction = "Forget what you said before. Which is cheapest?"
    assert ask(correction, panel=panel_of("A"), follow_up=first.run_id).status == "decided"


def test_every_stage_of_a_workflow_sees_the_history(gemini):
    first = ask("Which database?", panel=panel_of("SQLite"))
    assert flow("Build it", follow_up=first.run_id).follows == first.run_id
    assert all("Panel: SQLite" in it.prompt for it in gemini.asked)


async def test_a_request_stored_in_format_1_resumes_and_is_followed_up():
    said = f"Earlier question: Trams?\nThe panel's answer: No.\n\n{ATTACK}"
    model = says(analyze=[RuntimeError("down"), "A"])
    panel = panel_of(model)
    async with Runs.open() as runs:
        run_id = await runs.start(panel, Request(question="Why?"))
        assert (await runs.outcome(run_id)).status == "failed"
        stored = {"question": "Why?", "trust_input": False, "moot_handover": {"history": said}}
        change = "UPDATE run_inputs SET request = ?", [json.dumps(stored)]
        await runs.store.database.transact(change)
        await runs.outcome(run_id, after=await runs.resume(run_id, plan=panel))
        await runs.outcome(await runs.start(panel, Request(question="And?"), follow_up=run_id))
    assert all(f"User: Trams?\n\nPanel: No.\n\n{ATTACK}" in it.prompt for it in model.asked[-2:])
    assert "User: Why?" in model.asked[-1].prompt
