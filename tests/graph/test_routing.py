"""How a run moves through the graph, and each way that it can end."""

import asyncio
import re
from collections import Counter
from pathlib import Path

import pytest

from moot import build_graph
from tests.scripted import deliberate, panel_of, says, wandering

OPTIONS = ["Postgres", "MongoDB", "SQLite"]
UNSURE = {"cannot_decide": True, "position": "", "questions_for_others": ["What is the budget?"]}


def ending(result):
    return result.status, result.decided_by, result.stop_reason, result.turns


def test_the_readme_draws_the_graph_that_studio_draws():
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    pictured = set(re.findall(r"^ *(\w+) -->(?:\|(.*)\|)? (\w+)$", readme, re.MULTILINE))
    edges = build_graph(panel_of("A")).get_graph().edges
    drawn = {(it.source, it.data or "", it.target) for it in edges}
    assert pictured == {it for it in drawn if "__" not in "".join(it)}


def test_unanimous_drafts_are_written_up_in_one_more_call():
    result = deliberate(panel_of("Ship it", "ship  it", "Ship it.", "SHIP IT", "**Ship it**"))
    assert ending(result) == ("decided", "consensus", "agreement", 0)
    assert (result.position, result.usage.calls, result.dissent) == ("Ship it", 6, [])
    assert (result.usage.input_tokens, result.usage.output_tokens) == (600, 120)
    kinds = [entry.type for entry in result.transcript][5:]
    assert kinds == ["task_proposal", *["analysis"] * 5, "synthesis", "consensus"]


def test_a_brief_panel_answers_with_the_winning_draft():
    first = says(analyze={"position": "A", "main_response": "As drafted."})
    result = deliberate(panel_of(first, *"AAAA").model_copy(update={"brief": True}))
    assert (result.answer, result.usage.calls) == ("As drafted.", 5)


def test_without_early_exit_a_unanimous_panel_still_argues():
    result = deliberate(panel_of("A", "A", "A", early_exit=False))
    assert ending(result) == ("decided", "consensus", "agreement", 1)


def test_a_panel_of_one_reports_single():
    assert ending(deliberate(panel_of("A"))) == ("decided", "single", "agreement", 0)


def test_a_majority_wins_in_eleven_calls_and_dissent_is_shown():
    panel = panel_of("MongoDB", "Postgres", "Postgres", "MongoDB", "Postgres")
    result = deliberate(panel, options=OPTIONS)
    assert ending(result) == ("decided", "vote", "agreement", 1)
    assert (result.position, result.usage.calls) == ("Postgres", 11)
    assert [(it.position, it.votes) for it in result.tally] == [("Postgres", 3), ("MongoDB", 2)]
    why = "MongoDB costs least."
    assert [(it.member, it.reason) for it in result.dissent] == [("m0", why), ("m3", why)]
    assert result.support == 0.6
    assert result.insights == ["MongoDB is practical.", "Postgres is practical."]
    assert (result.confidence, result.would_change_if) == (0.8, "The costs double.")


def test_confidence_never_weighs_a_vote_and_is_that_of_the_winning_side():
    sure = says(analyze={"position": "B", "confidence": 1})
    doubters = [says(analyze={"position": "A", "confidence": it}) for it in (0.1, 0.3)]
    result = deliberate(panel_of(sure, *doubters))
    assert (result.position, result.confidence) == ("A", 0.2)


def test_a_majority_of_drafts_falls_only_to_every_seats_ballot():
    def run(converts):
        majority = [says("A", critique=lambda asked: asked.ranked("B")) for _ in range(converts)]
        return deliberate(panel_of(*majority, *"A" * (3 - converts), "B", "B"))

    assert run(converts=2).position == "A"
    rescued = run(converts=3)
    assert (rescued.position, rescued.support, rescued.usage.calls) == ("B", 0.4, 11)


def test_with_no_leader_only_the_contenders_revise_and_may_adopt():
    follower = says("B", synthesize=lambda it: {"adopt": it.label_of("A"), "position": "A"})
    models = [follower, says("A"), says("A"), says("B"), says("C")]
    result = deliberate(panel_of(*models))
    assert [len(it.prompts("synthesize")) for it in models] == [1, 1, 0, 0, 0]
    assert (result.position, set(result.tally[0].members)) == ("A", {"m0", "m1", "m2"})
    assert result.support == 0.4


@pytest.mark.parametrize(
    ("agreement", "decided_by"), [(0.5, "vote"), (0.6, "forced"), (1, "forced")]
)
def test_agreement_is_the_share_to_exceed(agreement, decided_by):
    panel = panel_of("A", "A", "A", "B", "B", decider=0, agreement=agreement)
    assert deliberate(panel, options=["A", "B"]).decided_by == decided_by


def test_ballots_find_the_position_that_beats_every_rival():
    def alphabetical(asked):
        return {"ranking": sorted(asked.proposals, key=asked.proposals.get)}

    models = [says(name, critique=alphabetical) for name in ("Dig", "Cut", "Add", "Buy")]
    result = deliberate(panel_of(*models))
    assert (result.position, result.decided_by, result.usage.calls) == ("Add", "vote", 9)
    assert result.tally[0].margins == {"Dig": 4, "Cut": 4, "Buy": 4}
    assert [len(it.prompts("write_up")) for it in models] == [0, 0, 1, 0]


def test_a_loop_makes_the_decider_decide():
    decider = says("A", decide=lambda asked: {"choice": asked.label_of("C"), "reason": "Cheapest."})
    result = deliberate(panel_of(decider, "B", "C", decider=0))
    assert ending(result) == ("decided", "forced", "loop", 1)
    assert (result.position, result.reason) == ("C", "Cheapest.")
    assert "held by 1 of 3" in decider.prompts("decide")[0]


def test_a_pick_that_was_not_written_up_is_written_up_after_the_decider():
    decider = says("A", decide=lambda asked: {"choice": asked.label_of("C"), "reason": "Cheapest."})
    outsider = says("C", write_up={"main_response": "The case for C, in full."})
    result = deliberate(panel_of(decider, "A", "B", "B", outsider, decider=0, agreement=1))
    assert (result.position, result.answer) == ("C", "The case for C, in full.")
    assert "Cheapest." in outsider.prompts("write_up")[0]


def test_loop_threshold_counts_the_drafts_as_the_first():
    assert deliberate(panel_of("A", "B", decider=0, loop_threshold=3)).turns == 2


def test_swapping_back_and_forth_is_a_loop():
    swappers = says("A", synthesize=["B", "A"]), says("B", synthesize=["A", "B"])
    result = deliberate(panel_of(*swappers, decider=0), options=["A", "B"])
    assert ending(result) == ("decided", "forced", "loop", 2)


def test_rewording_is_a_loop():
    first = says("Build a light rail network", synthesize="We should build the light rail network")
    second = says("Expand electric bus routes", synthesize="Expand electric bus routes quickly")
    assert deliberate(panel_of(first, second, decider=0)).stop_reason == "loop"


def test_the_decider_must_decide_after_so_many_turns():
    panel = panel_of(wandering("a"), wandering("b"), decider=0, decision_required_after=2)
    assert ending(deliberate(panel)) == ("decided", "forced", "decision_required", 2)


def test_with_no_decider_a_tie_is_drawn_by_the_run_id():
    def run(run_id):
        return deliberate(panel_of(wandering("a"), wandering("b"), max_turns=4), run_id=run_id)

    assert ending(run("x")) == ("decided", "rule", "max_turns", 4)
    assert run("x").tied and run("x").position == run("x").position
    assert len({run(str(number)).position for number in range(8)}) == 2


def test_the_leader_is_taken_if_the_decider_fails():
    broken = says("Postgres", decide=RuntimeError("down"))
    panel = panel_of(broken, "MongoDB", "MongoDB", "SQLite", decider=0)
    result = deliberate(panel, options=OPTIONS)
    assert (result.position, result.decided_by, result.tied) == ("MongoDB", "rule", False)
    assert result.absent[0].member == "m0"


@pytest.mark.parametrize("max_calls", range(2, 14))
def test_max_calls_keeps_back_the_deciders_call(max_calls):
    panel = panel_of(wandering("a"), wandering("b"), decider=0, max_calls=max_calls)
    result = deliberate(panel)
    assert result.stop_reason == "budget" and max_calls - 2 <= result.usage.calls <= max_calls
    assert result.decided_by == ("rule" if max_calls == 2 else "forced")


def test_max_tokens_stops_the_run():
    result = deliberate(panel_of(wandering("a"), wandering("b"), decider=0, max_tokens=2400))
    assert (result.stop_reason, result.decided_by) == ("budget", "forced")
    assert 1200 < result.usage.tokens <= 2400


def test_no_draft_is_asked_for_if_the_drafts_would_pass_a_budget():
    panel = panel_of("A", "B", max_tokens=20_000)
    attached = [{"name": "big.txt", "text": "Nothing of note here. " * 50_000}]
    result = deliberate(panel, attachments=attached, trust_input=True)
    assert (result.status, result.stop_reason, result.usage.calls) == ("failed", "budget", 0)
    assert "`max_tokens`" in result.error


def test_max_seconds_stops_the_run():
    async def slow(asked):
        await asyncio.sleep(0.06)
        return "A"

    result = deliberate(panel_of(says(analyze=slow), "B", decider=0, max_seconds=0.05))
    assert ending(result) == ("decided", "forced", "budget", 0)


def test_an_absent_members_last_position_stands():
    vanishing = says("A", critique=RuntimeError("gone"))
    result = deliberate(panel_of(vanishing, "A", "B"))
    assert (result.position, result.decided_by) == ("A", "vote")
    assert [(it.member, it.reason) for it in result.absent] == [("m0", "gone.")]


def test_consensus_needs_every_seat():
    result = deliberate(panel_of("A", "A", says(analyze=RuntimeError("gone"))))
    assert ending(result) == ("decided", "vote", "agreement", 0)


def test_quorum_can_be_raised():
    panel = panel_of("A", "A", says(analyze=RuntimeError("gone")), quorum=3)
    assert deliberate(panel).stop_reason == "no_quorum"


def test_a_panel_that_cannot_decide_is_not_forced():
    result = deliberate(panel_of(says(analyze=UNSURE), says(analyze=UNSURE), "A", decider=2))
    assert ending(result) == ("undecided", None, "cannot_decide", 0)
    assert (result.position, result.missing) == (None, ["What is the budget?"])


def test_a_critic_reads_each_position_once_with_no_name_or_head_count():
    models = [says(it) for it in "AAABC"]
    deliberate(panel_of(*models))
    (asked,) = (it for it in models[4].asked if it.phase == "critique")
    assert sorted(asked.proposals.values()) == ["A", "B", "C"]
    assert not re.search(r"\bm\d|held by", asked.prompt)


def test_on_a_large_panel_each_critic_reads_a_sample_and_each_proposal_is_read_as_often():
    models = [says(f"Route {number}") for number in range(16)]
    deliberate(panel_of(*models, max_turns=1))
    read = [position for it in models for position in it.asked[1].proposals.values()]
    assert set(Counter(read).values()) == {8} and len(set(read)) == 16


def test_prompts_do_not_grow_with_the_turns():
    model = wandering("a")
    deliberate(panel_of(model, wandering("b"), max_turns=6))
    assert len({len(prompt) for prompt in model.prompts("synthesize")}) == 1


def test_answer_words_reaches_the_prompt():
    model = says("A")
    deliberate(panel_of(model, answer_words=77))
    assert "77 words" in model.prompts("analyze")[0]
