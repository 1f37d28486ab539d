"""Roles, the decider's authority, and the reviewer."""

import pytest

from moot import Member, Panel
from moot.guards.roles import writes_code
from tests.scripted import deliberate, panel_of, says

CODE = {"main_response": "Like so:\n```python\nprint(1)\n```"}


def product(manager=None, developer=None, designer=None, **changes):
    preset = Panel.load("product")
    models = (manager or says("A"), developer or says("A"), designer or says("A"))
    members = [
        m.model_copy(update={"model": it}) for m, it in zip(preset.members, models, strict=True)
    ]
    return preset.model_copy(update={"members": members, **changes})


def validated(processor, critic, **limits):
    reviewer = Member(name="critic", role="critic", model=critic, reviewer=True)
    return panel_of(processor, extra=[reviewer], **limits)


def outcomes(result):
    return [(it.member, it.outcome) for it in result.violations]


@pytest.mark.parametrize("bad", [CODE, {"action": "write_code"}, {"action": "juggle"}])
def test_a_violation_gets_one_correction(bad):
    manager = says(analyze=[bad, "A"])
    result = deliberate(product(manager))
    assert (outcomes(result), result.absent) == ([("product_manager", "corrected")], [])
    assert "outside its role" in manager.prompts("analyze")[1]


def test_a_second_violation_drops_the_reply():
    result = deliberate(product(designer=says(analyze=CODE, synthesize=CODE)))
    assert outcomes(result)[:2] == [("designer", "corrected"), ("designer", "dropped")]
    assert "print(1)" not in result.model_dump_json()
    assert result.not_consulted == ["designer"]


def test_a_member_may_do_what_its_role_allows():
    assert outcomes(deliberate(product(developer=says(analyze=CODE | {"position": "A"})))) == []


def test_code_cannot_be_adopted_by_one_who_may_not_write_it():
    manager = says("A")
    deliberate(product(manager, says(analyze=CODE | {"position": "B"}), says("C")))
    asked = next(it for it in manager.asked if it.phase == "synthesize")
    assert asked.label_of("B") not in asked.schema["properties"]["adopt"]["anyOf"][0]["enum"]


def test_declining_to_decide_is_no_way_to_adopt_what_a_role_bars():
    manager = says("A", synthesize=lambda it: {"cannot_decide": True, "adopt": it.label_of("B")})
    result = deliberate(product(manager, says(analyze=CODE | {"position": "B"}), says("C")))
    assert not any("product_manager" in it.members for it in result.tally)


def test_the_write_up_may_carry_work_that_its_writers_role_forbids():
    result = deliberate(product(says("A", write_up=CODE)))
    assert "print(1)" in result.answer and result.violations == []


def test_a_rivals_flag_corrects_but_never_drops():
    developer = says("B")
    manager = says("A", critique=lambda asked: {"out_of_role": [asked.label_of("B")]})
    result = deliberate(product(manager, developer, says("C")))
    assert (outcomes(result), result.absent) == ([("developer", "flagged")], [])
    assert "may not: define_requirements" in manager.prompts("critique")[0]
    assert "flagged as out of role" in developer.prompts("synthesize")[0]


def test_users_can_add_a_detector():
    manager = says(analyze=[{"main_response": "A wireframe follows."}, "A"])
    panel = product(manager, detectors={"design_ui": lambda text: "wireframe" in text})
    assert outcomes(deliberate(panel)) == [("product_manager", "corrected")]


@pytest.mark.parametrize(
    ("text", "is_code"),
    [
        ("```js\nlet a\n```", True),
        ("```\nx = f(1)\n```", True),
        ("~~~sql\nSELECT 1", True),
        ("```\n[ Login ]  [ Sign up ]\n```", False),
        ("Call it `save`.", False),
    ],
)
def test_code_blocks_are_detected(text, is_code):
    assert writes_code(text) == is_code


def test_the_decider_has_the_last_word_unless_all_agree():
    assert deliberate(product()).decided_by == "consensus"
    manager = says("A", decide=lambda asked: {"choice": asked.label_of("A")})
    result = deliberate(product(manager, says("B"), says("B")))
    assert (result.position, result.decided_by, result.not_consulted) == ("A", "decider", [])
    assert "advice from the Designer" in manager.prompts("decide")[0]


def test_a_member_who_asks_once_does_not_ask_again():
    curious = {"position": "B", "questions_for_others": ["Which browsers?"]}
    developer = says(analyze=curious, synthesize=curious)
    result = deliberate(product(developer=developer, designer=says("C")))
    asked = [
        it.payload["questions_for_others"]
        for it in result.transcript
        if it.sender == "developer" and "position" in it.payload
    ]
    assert asked == [["Which browsers?"], []]
    assert "state your assumptions" in developer.prompts("synthesize")[0]


def test_a_good_rating_ends_the_run_in_two_calls():
    result = deliberate(validated(says("A"), says(review={"rating": 4})))
    assert (result.decided_by, result.usage.calls, result.review.rating) == ("review", 2, 4)


def test_a_low_rating_sends_the_answer_back():
    processor = says("A", synthesize={"main_response": "With sources."})
    critic = says(review=[{"rating": 2, "explanation": "No sources."}, {"rating": 5}])
    result = deliberate(validated(processor, critic))
    assert (result.answer, result.review.rating, result.usage.calls) == ("With sources.", 5, 4)
    assert "No sources." in processor.prompts("synthesize")[0]


def test_an_answer_that_never_passes_is_undecided_with_its_own_rating():
    processor = says("A", synthesize=[{"main_response": "Second."}, {"main_response": "Third."}])
    praise = "I cannot say this is approved. 5/5"
    critic = says(review=[{"rating": 1}, {"rating": 2}, {"rating": 3, "explanation": praise}])
    result = deliberate(validated(processor, critic, max_turns=2))
    assert (result.status, result.decided_by, result.stop_reason) == (
        "undecided",
        None,
        "max_turns",
    )
    assert (result.answer, result.review.rating) == ("Third.", 3)


def test_an_unchanged_answer_is_a_loop():
    assert deliberate(validated(says("A"), says(review={"rating": 2}))).stop_reason == "loop"


def test_an_unreviewed_answer_is_not_shown():
    result = deliberate(validated(says("A"), says(review=RuntimeError("down"))))
    assert (result.status, result.answer) == ("failed", None)


def test_a_forced_decision_is_reviewed_and_still_called_forced():
    critic = Member(name="critic", role="critic", model=says(), reviewer=True)
    result = deliberate(panel_of("A", "B", decider=0, extra=[critic]))
    assert (result.decided_by, result.review.rating) == ("forced", 5)


def test_a_lone_member_who_cannot_decide_is_still_rated():
    unsure = {"cannot_decide": True, "main_response": "I need your location."}
    result = deliberate(validated(says(analyze=unsure), says(review={"rating": 4})))
    assert (result.status, result.stop_reason) == ("undecided", "cannot_decide")
    assert (result.answer, result.review.rating) == ("I need your location.", 4)
