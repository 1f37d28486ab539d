"""A member's quotes are checked, and stand in for a large attachment after the drafts."""

from moot import Member
from moot.evidence.checking import QuoteChecker
from moot.protocol.transcript import Excerpt
from moot.record import sections, to_markdown
from tests.evidence.readers import CLAUSE, contract, finding, reader, seated
from tests.scripted import deliberate, panel_of, says

INVENTED = "The buyer may cancel at any time without charge."
LARGE, SMALL = contract(1000), {"name": "policy.md", "text": "We sign nothing with a penalty."}


def claims(quote, text="The penalty is ruinous.", **script):
    return says(analyze={"position": "Reject", "findings": [finding(text, quote)]}, **script)


def test_a_quote_is_given_in_the_sources_words_with_its_place():
    sloppy = claims("penalty  of $90,000\nfor each day")
    result = deliberate(panel_of(sloppy, "Reject"), attachments=[contract(20, at=7)])
    (evidence,) = result.evidence
    assert evidence.model_dump(exclude={"id"}) == {
        "source": "contract.txt",
        "place": "line 7",
        "text": "penalty of $90,000 for each day",
    }
    assert [it.quotes for it in result.points] == [[evidence.id], []]
    shown = 'The penalty is ruinous. (m0) line 7: "penalty of $90,000 for each day"'
    assert shown in sections(result)["Raised by one member"] and shown in result.as_text()
    assert shown.replace("$", r"\$") in to_markdown(result)
    assert (result.coverage, result.unverified, result.usage.calls) == (1, [], 3)


def test_a_wrong_quote_gets_one_short_correction_that_changes_nothing_else():
    model = claims(
        "a penalty of $90,000 a day", requote={"quotes": [{"number": 1, "quote": CLAUSE}]}
    )
    result = deliberate(seated(model, window=100_000), attachments=[LARGE])
    assert [it.text for it in result.evidence] == [CLAUSE] and not result.unverified
    (correction,) = model.prompts("requote")
    assert CLAUSE in correction and len(correction) < len(LARGE["text"]) / 4
    assert (result.position, result.usage.calls) == ("Reject", 2)
    assert sections(result)["Evidence"] == [f'contract.txt, line 500: "{CLAUSE}"']


def test_a_quote_that_is_still_wrong_is_dropped_and_noted():
    again = {"quotes": [{"number": 1, "quote": INVENTED}, {"number": 9, "quote": CLAUSE}]}
    model, critic = claims(INVENTED, "We can cancel.", requote=again), says("Approve")
    result = deliberate(panel_of(model, critic, "Approve"), attachments=[contract(20)])
    assert len(model.prompts("requote")) == 1 and not result.evidence
    assert result.unverified == ["m0 gave a quote that is not in the material, for: We can cancel."]
    assert "We can cancel." in [it.text for it in result.points]
    for shown in (to_markdown(result), result.as_text(), *critic.prompts("critique")):
        assert INVENTED not in shown


def test_a_correction_that_fails_or_is_past_the_budget_costs_only_the_quote():
    for script, limits in (({"requote": ValueError("down")}, {}), ({}, {"max_calls": 1})):
        result = deliberate(panel_of(claims(INVENTED, **script), **limits), attachments=[SMALL])
        assert (result.position, result.absent, len(result.unverified)) == ("Reject", [], 1)
        assert result.usage.calls <= limits.get("max_calls", 4)


def test_words_that_the_answer_puts_in_quotation_marks_are_checked_too():
    answer = f'It says “{CLAUSE}” and "{INVENTED}", a "bad deal". `"{INVENTED} Code."`'
    result = deliberate(
        panel_of(says(analyze={"main_response": answer})), attachments=[contract(9)]
    )
    assert result.unverified == [
        f"The answer quotes words that are not in the material: {INVENTED}"
    ]


def test_quotes_are_asked_for_only_if_there_is_something_to_quote():
    for attachments, asked_for in (([], "key_insights"), ([SMALL], "findings")):
        result = deliberate(panel_of(model := says("A"), "B", "A"), attachments=attachments)
        for asked in model.asked[:2]:
            assert {"key_insights", "findings"} & asked.schema["properties"].keys() == {asked_for}
            assert "blocking" not in asked.prompt
        assert result.coverage == (1 if attachments else None)


def test_a_large_attachment_goes_whole_to_the_drafts_and_the_reviewer_alone():
    first, critic, reviewer = reader(), says("Approve"), says()
    panel = seated(first, critic, reader(), window=100_000)
    judge = Member(
        name="judge", role="Judge", model=reviewer, reviewer=True, context_window=100_000
    )
    result = deliberate(type(panel)(members=[*panel.members, judge]), attachments=[LARGE, SMALL])
    assert (
        LARGE["text"] in critic.prompts("analyze")[0] and LARGE["text"] in reviewer.asked[0].prompt
    )
    for (prompt,) in (critic.prompts("critique"), first.prompts("write_up")):
        assert SMALL["text"] in prompt and len(prompt) < 6000
        assert prompt.count(f"From contract.txt, line 500: {CLAUSE}") == 1
        assert "Section 498 describes" in prompt and "Section 100 describes" not in prompt
    assert (result.points[0].members, len(result.points[0].quotes)) == (["m0", "m2"], 1)


def test_a_critics_finding_has_its_quote_and_a_merged_point_has_all_of_its_sources():
    def merge(asked):
        return {
            "points": [{"text": "The penalty breaks our policy.", "sources": [*asked.findings]}]
        }

    late = {"findings": [finding("A penalty is against our policy.", SMALL["text"])]}
    panel = panel_of(claims(CLAUSE, write_up=merge), says("Approve", critique=late), "Reject")
    result = deliberate(panel, attachments=[contract(9), SMALL])
    assert result.points[0].quotes == [it.id for it in result.evidence]
    assert [it.source for it in result.evidence] == ["contract.txt", "policy.md"]


def test_findings_that_read_alike_stay_two_if_they_quote_different_lines():
    models = (
        claims(
            f"Section {n} describes", f"The clause on {it} leaves the tenant with all the costs."
        )
        for n, it in ((1, "desks"), (2, "chairs"))
    )
    result = deliberate(panel_of(*models), attachments=[contract(9)])
    assert [len(it.quotes) for it in result.points] == [1, 1]


def test_other_evidence_can_be_quoted_like_an_attachment():
    result = Excerpt.of("calculator", "", "17 * 23 = 391")
    checker = QuoteChecker([SMALL], {"the question": "Is it 392?"})
    assert checker.find("23 = 391", known=[result]) == result
    assert checker.find("23 = 392", known=[result]) is None
    assert checker.find("Is it 392?").source == "the question"
