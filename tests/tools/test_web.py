"""Each provider's search, through its real client."""

import pytest

from moot import Panel, estimate
from moot.bridge import wait_for
from moot.models.prices import price_of
from moot.tools.base import ToolUse
from moot.tools.web import WEB
from tests.scripted import deliberate
from tests.tools.researchers import step, tool_calls
from tests.vendors.anthropic import Anthropic
from tests.vendors.compatible import OpenRouter
from tests.vendors.gemini import Gemini
from tests.vendors.openai import OpenAIResponses
from tests.vendors.server import Says

SOURCES = ("https://example.com/rates", "https://example.org/news")


def searching(server, found):
    def behave(asked):
        if asked.searches:
            return found
        return (
            step(("web", "What is the rate?"), is_last=True) if asked.phase == "research" else None
        )

    server.behave = behave
    return Panel(members=[server.member()], tools=["web"])


@pytest.mark.parametrize(
    ("kind", "fee"),
    [(Gemini, 0.014), (OpenAIResponses, 0.01), (Anthropic, 0.01), (OpenRouter, None)],
)
def test_a_search_gives_its_sources_and_costs_its_fees(kind, fee, vendor):
    server = vendor(kind)
    result = deliberate(searching(server, Says("The rate is 4.2%.", sources=SOURCES)))
    report, *sources = result.evidence
    assert (report.place, report.text) == ("What is the rate?", "The rate is 4.2%.")
    assert tuple(it.source for it in sources) == SOURCES
    assert SOURCES[0] in server.asked[-1].prompt
    (search,) = (it for it in server.asked if it.searches)
    assert "JSON" not in search.prompt and not search.request.get("store")
    assert server.refused == []
    cost = price_of(server.member()).cost(100, 20) + 2 * fee if fee else server.billed
    assert tool_calls(result)[0].usage.cost == pytest.approx(cost)
    assert result.usage.calls == 3 and result.usage.cost > cost


def test_a_model_of_chat_completions_searches_through_the_responses_api(vendor):
    server = vendor(OpenAIResponses, model="openai:gpt-4.1")
    panel = searching(server, Says("The rate is 4.2%.", sources=SOURCES))
    use = ToolUse("What is the rate?", panel.members[0], panel.limits)
    assert len(wait_for(WEB.run(use))) == 3
    assert server.asked[0].request["store"] is False


def test_a_report_with_no_sources_is_no_evidence(vendor):
    result = deliberate(searching(vendor(Gemini), Says("I recall that it is 4.2%.")))
    assert (result.status, result.evidence) == ("decided", [])
    assert "no sources" in result.omitted[0]


def test_a_refused_search_is_free_and_the_member_drafts(vendor):
    server = vendor(Anthropic)
    result = deliberate(searching(server, server.error("Web search is turned off.", 403)))
    assert (result.status, tool_calls(result)[0].usage.cost) == ("decided", 0)
    assert "turned off" in result.omitted[0]


def test_searches_are_estimated_and_none_is_sent_that_the_cap_cannot_cover(vendor):
    server = vendor(Gemini)
    panel = searching(server, Says("The rate is 4.2%.", sources=SOURCES))
    cost = estimate("Which?", panel=panel).cost
    assert cost > estimate("Which?", panel=panel.model_copy(update={"tools": ()})).cost + 0.028
    limits = panel.limits.model_copy(update={"max_cost": cost * 1.01})
    result = deliberate(panel.model_copy(update={"limits": limits}))
    assert result.status == "decided" and not any(it.searches for it in server.asked)
    assert "--max-cost" in result.omitted[0]
