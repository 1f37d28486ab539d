"""Runs that fail for want of a quorum, and go on from where they stopped."""

import asyncio

import pytest

from moot import Member, ask, resume
from tests.scripted import panel_of, says, wandering

DOWN = TimeoutError()


def calls(panel):
    return sum(len(member.model.asked) for member in panel.members)


@pytest.mark.parametrize("phase", ["analyze", "critique"])
def test_a_failed_run_resumes_buying_only_what_is_missing(phase):
    good = {"analyze": "A", "critique": {}}
    flaky = [says(**good | {phase: [TimeoutError(), good[phase]]}) for _ in range(2)]
    panel = panel_of("B", *flaky)
    failed = ask("Which route?", panel=panel)
    assert (failed.status, failed.stop_reason) == ("failed", "no_quorum")
    result = resume(failed.run_id, panel=panel)
    assert (result.position, result.absent, result.usage.calls, calls(panel)) == ("A", [], 9, 9)


def test_a_run_can_fail_twice_and_still_go_on():
    flaky = wandering("a")
    step = flaky.script["synthesize"]
    flaky.script["synthesize"] = [step, TimeoutError(), TimeoutError(), step]
    panel = panel_of(flaky, wandering("b"), max_turns=2)
    run_id = ask("Which route?", panel=panel).run_id
    assert resume(run_id, panel=panel).status == "failed"
    result = resume(run_id, panel=panel)
    assert (result.status, result.turns, calls(panel), result.usage.calls) == ("decided", 2, 16, 16)


def test_an_outage_at_the_ballots_is_no_decision():
    panel = panel_of("A", *(says(position, vote=[DOWN, {}]) for position in "BCD"), decider=0)
    failed = ask("Which route?", panel=panel)
    assert failed.stop_reason == "no_quorum" and "m1, m2, m3: No reply" in failed.error
    result = resume(failed.run_id, panel=panel)
    assert (result.status, result.absent) == ("decided", [])
    assert [len(it.model.prompts("vote")) for it in panel.members] == [1, 2, 2, 2]


def test_unusable_ballots_are_abstentions_not_an_outage():
    panel = panel_of(
        *(says(position, critique={"ranking": ["?"]}) for position in "ABCD"), decider=0
    )
    assert ask("Which route?", panel=panel).decided_by == "forced"


def test_a_member_who_failed_earlier_is_named_and_can_restore_the_quorum():
    late = says(analyze=DOWN, critique=lambda asked: asked.ranked("C"))
    panel = panel_of(late, says("B", critique=DOWN), "C")
    failed = ask("Which route?", panel=panel)
    assert "m0, m1: No reply" in failed.error
    assert resume(failed.run_id, panel=panel).position == "C"


def test_those_who_revise_late_see_the_same_proposals():
    flaky = says("B", synthesize=[DOWN, {}])
    panel = panel_of(says("A", synthesize="A better plan"), flaky)
    resume(ask("Which route?", panel=panel).run_id, panel=panel)
    first, second, *_ = flaky.prompts("synthesize")
    assert first == second


def test_a_spent_time_budget_loses_no_stored_reply():
    async def stall(asked):
        await asyncio.Event().wait()

    panel = panel_of(
        says("A", synthesize="Z"), says("B", synthesize=[stall, "Z"]), max_seconds=1, call_timeout=1
    )
    result = resume(ask("Which route?", panel=panel, trust_input=True).run_id, panel=panel)
    assert (result.position, result.usage.calls) == ("Z", 7)


def test_a_second_resume_keeps_a_decision_already_made():
    critic = Member(name="critic", role="critic", model=says(review=[DOWN, {}]), reviewer=True)
    panel = panel_of("A", "B", "C", extra=[critic])
    run_id = ask("Which route?", panel=panel, ask_me=True).run_id
    assert resume(run_id, reply="C", panel=panel).status == "failed"
    result = resume(run_id, panel=panel)
    assert (result.position, result.decided_by, result.review.rating) == ("C", "human", 5)
