"""The panel's answer: its write-up, the points that it leaves out, and who is credited."""

import asyncio
from datetime import date

import pytest

from moot.record import sections, to_markdown
from tests.scripted import deliberate, panel_of, run, says

BUGS = [
    "The query in orders.py is open to SQL injection.",
    "The retry loop never sleeps.",
    "No test covers an empty basket.",
    "The cache key leaves out the currency.",
]


def reviewers(bugs=BUGS, **writing):
    drafts = ({"position": "Request changes", "key_insights": [it]} for it in bugs)
    return panel_of(*(says(analyze=it, **writing) for it in drafts))


def points(result):
    return [(it.kind, it.members) for it in result.points]


@pytest.mark.parametrize("write_up", [{}, RuntimeError("down")])
def test_every_finding_is_kept_whatever_the_writer_leaves_out(write_up):
    result = deliberate(reviewers(write_up=write_up))
    assert [it.text for it in result.points] == BUGS
    assert points(result) == [("minority", [f"m{n}"]) for n in range(4)]
    assert all(bug in to_markdown(result) and bug in result.as_text() for bug in BUGS)


def test_the_writer_reads_every_draft_and_critique_and_cannot_change_the_position():
    writer = says(
        "A", write_up={"position": "B", "main_response": "All told, A.", "title": "Go with A"}
    )
    rival = says("B", critique={"critique": "A ignores the licence."})
    result = deliberate(panel_of(writer, "A", rival))
    assert (result.position, result.answer, result.title) == ("A", "All told, A.", "Go with A")
    (prompt,) = writer.prompts("write_up")
    assert all(f"from role{n}" in prompt for n in range(3)) and "ignores the licence" in prompt


async def test_the_position_is_announced_before_its_answer_is_written():
    events = []
    await run(panel_of("A", "A", "B"), on_event=events.append)
    kinds = [it.get("phase", it["type"]) for it in events]
    assert events[kinds.index("write_up") - 1] == {"type": "position", "position": "A"}


def test_if_the_write_up_fails_the_winning_draft_is_the_answer():
    writer = says(analyze={"position": "A", "main_response": "Mine."}, write_up=RuntimeError("no"))
    result = deliberate(panel_of(writer, "A"))
    assert (result.status, result.answer, result.absent[0].member) == ("decided", "Mine.", "m0")


def test_a_point_is_credited_only_to_members_whose_findings_it_rests_on():
    bugs = [BUGS[0], "User input reaches the query in orders.py: an injection.", BUGS[1]]
    claimed = [
        {"text": "The orders query allows SQL injection.", "sources": ["F1", "F2", "F3", "F9"]},
        {"text": "Everyone loves the new logo.", "sources": ["F1", "F2"]},
    ]
    result = deliberate(reviewers(bugs, write_up={"points": claimed}))
    assert [it.text for it in result.points] == [claimed[0]["text"], BUGS[1]]
    assert points(result) == [("agreed", ["m0", "m1"]), ("minority", ["m2"])]


def test_a_point_that_an_answer_makes_in_passing_is_credited_to_its_author_too():
    def write_up(asked):
        return {"points": [{"text": BUGS[1], "sources": ["F1", *asked.proposals]}]}

    first = says(analyze={"position": "A", "key_insights": [BUGS[1]]}, write_up=write_up)
    same = says(analyze={"position": "A", "main_response": "Also, that retry loop never sleeps."})
    other = says(analyze={"position": "A", "main_response": "The outer loop is fine, all told."})
    assert points(deliberate(panel_of(first, same, other)))[0] == ("agreed", ["m0", "m1"])


def test_findings_in_nearly_the_same_words_are_one_point_unless_one_denies_the_other():
    bugs = ["The retry loop sleeps between tries.", "the retry loop sleeps between its tries"]
    result = deliberate(reviewers([*bugs, "The retry loop never sleeps between tries."]))
    assert points(result) == [("agreed", ["m0", "m1"]), ("minority", ["m2"])]


def test_a_finding_that_the_answer_states_is_not_said_again_unless_the_writer_only_claims_so():
    write_up = {"main_response": f"Don't merge. {BUGS[0]} {BUGS[1]}", "in_answer": ["F1", "F3"]}
    result = deliberate(reviewers(write_up=write_up))
    assert [it.in_answer for it in result.points] == [True, False, False, False]
    assert result.as_text().count(BUGS[0]) == 1 and BUGS[2] in result.as_text()
    assert len(sections(result)["Raised by one member"]) == 3
    assert f"## Findings in the answer\n\n- {BUGS[0]} (m0)" in to_markdown(result)


def test_a_finding_that_became_a_next_step_is_said_once_in_a_chat_too():
    result = deliberate(reviewers(write_up={"next_steps": [BUGS[2]], "in_answer": ["F3"]}))
    assert f"Next steps:\n- {BUGS[2]}" in result.as_text()
    assert result.as_text().count(BUGS[2]) == str(sections(result)).count(BUGS[2]) == 1


def test_dissenters_who_hold_one_position_share_a_line_and_keep_their_reasons():
    rivals = (says(analyze={"position": "B", "rationale": it}) for it in ("Cheap", "Quick."))
    result = deliberate(panel_of("A", "A", "A", *rivals))
    assert sections(result)["Dissent"] == ["m3, m4: B. Cheap. Quick."]


def test_a_dispute_and_the_reason_that_an_alternative_lost_are_shown():
    def write_up(asked):
        text = "Whether Trams or Buses are practical is contested."
        point = {"text": text, "sources": list(asked.findings), "disputed": True}
        return {
            "points": [point],
            "rejected": [{"proposal": asked.label_of("Buses"), "why": "Slow."}],
        }

    result = deliberate(panel_of(says("Trams", write_up=write_up), "Trams", "Buses"))
    assert points(result) == [("disputed", ["m0", "m1", "m2"])]
    assert sections(result)["Alternatives rejected"] == ["Buses. Slow."]
    assert sections(result)["Dissent"] == ["m2: Buses. Buses costs least."]


def test_prompts_give_the_date_and_set_no_length_and_ask_for_no_figures():
    panel = panel_of("A", "A", "B")
    deliberate(panel, "What is the capital of Peru?")
    for asked in panel.members[0].model.asked:
        assert date.today().isoformat() in asked.prompt
        assert not any(it in asked.prompt for it in ("at most", "targets", "measures"))


@pytest.mark.parametrize(("first", "is_awaited"), [("A", False), ("B", True)])
def test_a_late_critique_is_awaited_only_if_it_could_change_the_winner(
    first, is_awaited, monkeypatch
):
    async def late(asked):
        await asyncio.sleep(0.3 if is_awaited else 30)
        return asked.ranked("B")

    monkeypatch.setattr("moot.protocol.late_replies.EARLIEST_LATE_SECONDS", 0.01)
    prompt = [says(it, critique=lambda asked: asked.ranked(first)) for it in "AAAB"]
    result = deliberate(panel_of(*prompt, says("B", critique=late)), options=["A", "B"])
    assert (result.position, result.absent, result.usage.calls) == (first, [], 11)
    assert [it.member for it in result.not_awaited] == ([] if is_awaited else ["m4"])
