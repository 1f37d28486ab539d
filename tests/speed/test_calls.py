"""Second copies, the shared limit and the connection pool, through the real Gemini client."""

import asyncio
import gc
import itertools
import threading
import time
import weakref
from collections import defaultdict

import pytest
from langchain_core.messages import HumanMessage

from moot import Limits, Member, aask
from moot.loading import collector_paused
from moot.models import call, hedge
from moot.models.call import Allowance, Call
from moot.models.providers import client_for, endpoint_of
from moot.models.throttle import throttle_for
from moot.prompts.forms import Form
from moot.protocol.replies import Critique
from tests.scripted import says
from tests.standin import gemini_error

MODEL = "google_genai:gemini-flash-latest"


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    """No model has a past, and the floor of one second is lowered so that tests needn't wait."""
    monkeypatch.setattr(call, "latencies", defaultdict(hedge.Latency))
    monkeypatch.setattr(hedge, "EARLIEST_SECONDS", 0.05)


async def reply(prompt="Go.", base_url=None, **terms):
    member = Member(name="a", role="r", model=MODEL, base_url=base_url)
    asking = Call(await client_for(member), member, "critique", Form(Critique), **terms)
    await asking.reply([HumanMessage(prompt)])
    return asking.usage.calls


async def earn_a_copy(**terms):
    for _ in range(7):
        await reply(**terms, limits=Limits(), allowance=Allowance(0))


def in_turn(*steps):
    """The stand-in takes these steps for its next requests, and then answers at once."""
    coming = itertools.chain(steps, itertools.repeat(lambda: None))
    return lambda asked: next(coming)()


def slow():
    time.sleep(0.4)


async def test_a_run_outlives_a_call_that_hangs_and_counts_its_copy(gemini, monkeypatch):
    monkeypatch.setattr(hedge, "EARLIEST_SECONDS", 1)
    await aask("Warm up?")
    gemini.behave, gemini.asked = in_turn(gemini.hang), []
    result = await aask("Which?")
    assert (result.decided_by, result.usage.calls, len(gemini.asked)) == ("consensus", 7, 7)
    assert gemini.asked[0].prompt == gemini.asked[-2].prompt


@pytest.mark.parametrize(
    "terms",
    [
        {"limits": Limits(hedge=False)},
        {"allowance": Allowance(0)},
        {"prompt": "A far longer prompt than any so far. " * 2000},
    ],
    ids=["turned off", "no budget", "long prompt"],
)
async def test_no_copy_when(gemini, terms):
    await earn_a_copy()
    gemini.behave = in_turn(slow, gemini.hang)
    assert await reply(**terms) == 1
    assert await reply() == 2


async def test_no_copy_to_a_server_of_ones_own(gemini):
    await earn_a_copy(base_url=gemini.url)
    gemini.behave = in_turn(slow)
    assert await reply(base_url=gemini.url) == 1


async def test_no_copy_after_a_429_even_one_that_only_a_copy_met(gemini):
    await earn_a_copy()
    await earn_a_copy()
    refused = threading.Event()

    def refuse():
        refused.set()
        return gemini_error(429, "Slow down.", retry_delay=0)

    gemini.behave = in_turn(lambda: refused.wait(10) and slow(), refuse, slow)
    assert await reply() == 2
    assert await reply() == 1


def test_which_models_count_as_hosted(monkeypatch):
    def is_hosted(model):
        return endpoint_of(Member(name="a", role="r", model=model)).is_hosted

    assert is_hosted("openai:gpt-5")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert not any(map(is_hosted, ("openai:qwen", "ollama:qwen", says("Yes"))))


async def test_a_provider_that_takes_few_at_once_meets_no_storm_of_429s(gemini):
    room = threading.Semaphore(6)

    def behave(asked):
        if not room.acquire(blocking=False):
            return gemini_error(429, "Slow down.", retry_delay=0)
        time.sleep(0.05)
        room.release()

    gemini.behave = behave
    await reply()
    calls = await asyncio.gather(*(reply() for _ in range(60)))
    assert 60 < sum(calls) < 180 and throttle_for("google_genai").limit < 30


async def test_the_connection_pool_lets_more_than_100_requests_through(gemini):
    together = threading.Barrier(120, timeout=20)
    gemini.behave = lambda asked: together.wait() and None
    assert await asyncio.gather(*(reply() for _ in range(120))) == [1] * 120


def test_the_client_of_a_closed_loop_is_let_go(gemini):
    async def used_model():
        await reply()
        return weakref.ref((await client_for(Member(name="a", role="r", model=MODEL))).model)

    first, second = asyncio.run(used_model()), asyncio.run(used_model())
    gc.collect()
    assert first() is None and second() is not None


@pytest.mark.parametrize("was_on", [True, False])
def test_loading_leaves_the_collector_as_it_was(was_on):
    (gc.enable if was_on else gc.disable)()
    frozen = gc.get_freeze_count()
    try:
        with pytest.raises(ImportError), collector_paused():
            assert not gc.isenabled()
            raise ImportError
        assert (gc.isenabled(), gc.get_freeze_count()) == (was_on, frozen)
    finally:
        gc.enable()
