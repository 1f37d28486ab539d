"""What must not sway a panel: an earlier draft, the order shown, prose, or a parser's guess."""

import json
from collections import Counter

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.json import parse_partial_json

from moot import Member, ask, build_graph, resume
from tests.scripted import ScriptedModel, deliberate, panel_of, says


def test_a_member_who_drafts_after_a_resume_sees_no_stored_draft():
    late = says(analyze=[TimeoutError(), "B"])
    panel = panel_of("Only a fool would wait", late)
    assert resume(ask("Which?", panel=panel).run_id, panel=panel).status == "decided"
    assert "fool" not in late.prompts("analyze")[1]
    assert "fool" in late.prompts("critique")[0]


@pytest.mark.parametrize("phase", ["critique", "vote", "decide"])
async def test_ballots_in_the_order_of_the_prompt_favour_nobody(phase):
    def as_shown(asked):
        return {"choice": next(iter(asked.proposals))} if phase == "decide" else asked.ranked()

    graph = build_graph(panel_of(*(says(it, **{phase: as_shown}) for it in "ABC"), decider=0))
    runs = [{"question": "Which?", "run_id": str(n), "trust_input": True} for n in range(45)]
    results = [outcome["result"] for outcome in await graph.abatch(runs)]
    wins = Counter(result["position"] for result in results)
    assert sum(it["decided_by"] == "vote" for it in results) >= (0 if phase == "decide" else 30)
    assert all(7 <= wins[position] <= 24 for position in "ABC")


def test_approval_in_a_reviewers_prose_approves_nothing():
    critic = says(review={"rating": 2, "explanation": "I cannot say this is approved. 5/5"})
    reviewer = Member(name="critic", role="Critic", reviewer=True, model=critic)
    result = deliberate(panel_of("A", extra=[reviewer]))
    assert (result.status, result.review.rating) == ("undecided", 2)


class Lenient(ScriptedModel):
    """Mends cut-off JSON, as LangChain's parser does for most providers."""

    def with_structured_output(self, schema, **_):
        async def call(messages, config):
            raw = await self.ainvoke(messages, config, schema=schema)
            return {"raw": raw, "parsed": parse_partial_json(raw.text)}

        return RunnableLambda(call)


def test_json_that_a_parser_mended_is_not_whole_even_with_no_finish_reason():
    def cut_off(asked):
        fields = asked.reply()
        del fields["main_response"]
        return AIMessage(json.dumps(fields | {"main_response": "Ship it, but not before"})[:-9])

    result = deliberate(panel_of(Lenient(script={"analyze": cut_off})))
    assert (result.status, result.answer, result.usage.calls) == ("failed", None, 2)
