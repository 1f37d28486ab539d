"""What a call costs, how its share of the dollars bounds it, and prompt caching."""

import asyncio
import json

import pytest

from moot import Member
from moot.errors import BudgetError, UnusableReplyError
from moot.models.prices import CAUTIOUS, price_of
from tests.models.calling import Note, asked, first, written
from tests.scripted import says
from tests.vendors.anthropic import Anthropic
from tests.vendors.compatible import XAI, DeepSeek, OpenRouter
from tests.vendors.every import HOSTED, OWN
from tests.vendors.gemini import Gemini
from tests.vendors.openai import OpenAI, OpenAIResponses
from tests.vendors.server import Says

SHARED = "A clause of the contract. " * 2000
CACHED = {"prompt": f"{SHARED}Sign?", "shared_prefix": len(SHARED)}


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("kind", "billed"), [(OpenRouter, 0.0123), (XAI, 0.000456)])
async def test_the_billed_figure_is_taken_where_there_is_one(vendor, kind, billed, live):
    assert (await asked(vendor(kind).member(), live=live)).usage.cost == billed


@pytest.mark.parametrize("kind", [Gemini, OpenAI, Anthropic, DeepSeek])
async def test_otherwise_the_list_price_is(vendor, kind):
    member = vendor(kind).member()
    price = price_of(member)
    assert (await asked(member)).usage.cost == pytest.approx(price.cost(100, 20))
    assert price.cost(100, 20) > 0 and not price.is_assumed


@pytest.mark.parametrize(
    ("model", "address", "price"),
    [
        *((kind.model, "http://localhost:9/v1", "free") for kind in OWN),
        ("openai:deepseek-r1", "http://192.168.1.20:8000/v1", "free"),
        ("openai:gpt-oss-20b", "http://gpu-box:8000/v1", "free"),
        ("anthropic:qwen3", "http://gpu.internal", "free"),
        ("vllm:qwen3", "https://models.example.com/v1", "free"),
        ("openrouter:maker/model:free", None, "free"),
        ("openai:claude-sonnet-5-6", "http://localhost:4000", "listed"),
        ("openai:deepseek-flash", "https://api.deepseek.com/v1", "listed"),
        ("openai:unheard-of", "https://models.example.com/v1", "cautious"),
        ("anthropic:unheard-of", None, "cautious"),
        ("huggingface:maker/unheard-of", None, "cautious"),
        ("cohere:unheard-of", None, "cautious"),
        (says("Yes"), None, "free"),
    ],
)
def test_who_is_taken_to_send_a_bill(model, address, price):
    """Prices are looked up offline, so none of these addresses is contacted."""
    found = price_of(Member(name="a", role="r", model=model, base_url=address))
    assert (found.cost(1000, 1000) == 0, found.is_assumed) == (price == "free", price == "cautious")
    assert (found.tiers == (CAUTIOUS,)) == (price == "cautious")


@pytest.mark.parametrize("kind", HOSTED)
async def test_no_request_may_write_more_than_its_share_buys(vendor, kind):
    server = vendor(kind)
    price = price_of(server.member())
    for tokens in (2000, 45_000):
        await asked(server.member(), max_cost=(share := price.cost(0, tokens)))
        cap = server.setting(server.asked[-1].request, "cap")
        assert cap > tokens / 3 and price.cost(100, cap) <= share


async def test_a_share_that_buys_no_reply_sends_nothing(vendor):
    server = vendor(OpenAI)
    with pytest.raises(BudgetError, match="--max-cost"):
        await asked(server.member(), SHARED, max_cost=0.01)
    assert not server.asked


async def test_a_reply_that_money_cut_short_says_so(vendor):
    server = vendor(OpenAI, behave=lambda _: Says(written()[:20], is_cut_off=True))
    with pytest.raises(UnusableReplyError, match=r"cut off.*--max-cost"):
        await asked(server.member(), max_cost=0.02)


async def test_claude_reads_a_long_prefix_from_its_cache_though_the_form_changes(vendor):
    member = vendor(Anthropic).member()
    writing = await asked(member, **CACHED)
    reading = await asked(member, **CACHED, form=Note(("Sign", "Decline")))
    uncached = price_of(member).cost(reading.usage.input_tokens, 20)
    assert reading.usage.cost < uncached / 5 and writing.usage.cost > uncached


async def test_of_requests_sent_together_only_one_pays_to_write(vendor):
    server = vendor(Anthropic)
    for marked in (1, 4):
        await asyncio.gather(*(asked(server.member(), **CACHED) for _ in range(4)))
        assert sum("cache_control" in str(it.request) for it in server.asked[-4:]) == marked


@pytest.mark.parametrize(
    ("kind", "mark"),
    [
        (Anthropic, "cache_control"),
        (OpenRouter, "cache_control"),
        (OpenAI, "prompt_cache_breakpoint"),
        (OpenAIResponses, "prompt_cache_breakpoint"),
    ],
)
async def test_the_mark_ends_the_shared_prefix_and_a_repair_has_its_schema(vendor, kind, mark):
    server = vendor(kind, behave=first(1, Says(written().replace("Trams", "Boats"))))
    await asked(server.member(), **CACHED)
    cached, repair = server.asked[0], server.asked[-1]
    start, rest = (cached.request.get("input") or cached.request["messages"])[-1]["content"]
    assert start["text"] == SHARED and mark in start and mark not in rest
    assert cached.sent_schema is None and repair.sent_schema
    assert mark not in json.dumps(repair.request)


async def test_a_short_prompt_is_not_written_to_a_cache(vendor):
    server = vendor(OpenAI)
    await asked(server.member(), "Which is it?", shared_prefix=5)
    (sent,) = server.asked
    assert sent.request["prompt_cache_options"] == {"mode": "explicit"} and sent.sent_schema
    assert "breakpoint" not in json.dumps(sent.request)
