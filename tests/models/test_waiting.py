"""Outages, timeouts, queues and sleep."""

import asyncio
import json
import signal
import sys
import threading
import time

import pytest
from langchain_core.messages import HumanMessage

from moot import Limits, Member, Panel, ask
from moot.errors import CallError
from moot.models import deadline
from moot.models.deadline import Deadline
from moot.models.failures import Failure
from moot.models.providers import client_for
from moot.models.retries import MOST_WAITING_SECONDS, Retries
from tests.models.calling import asked, call_to, first, written
from tests.standin import Raw, gemini_error
from tests.vendors.anthropic import Anthropic
from tests.vendors.compatible import VLLM, XAI, DeepSeek, Groq, LlamaServer, Mistral, OpenRouter
from tests.vendors.every import EVERY
from tests.vendors.gemini import Gemini
from tests.vendors.ollama import Ollama
from tests.vendors.openai import OpenAI
from tests.vendors.server import Events, Says

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.mark.parametrize("code", [429, 502])
@pytest.mark.parametrize("shape", ["whole", "in a choice", "streamed"])
async def test_an_error_inside_http_200_is_treated_as_that_status(vendor, code, shape):
    error = {"error": {"code": code, "message": "The upstream is busy."}}
    outcomes = {
        "whole": Raw(200, error),
        "in a choice": Raw(200, {"choices": [error | {"finish_reason": "error"}]}),
        "streamed": Events([error]),
    }
    server = vendor(OpenRouter, behave=first(5, outcomes[shape]))
    call = await asked(
        server.member(model="openrouter:openai/gpt-6-luna"), live=shape == "streamed"
    )
    assert [reason for reason, _ in call.waits] == ["The upstream is busy."] * 5


@pytest.mark.parametrize("kind", EVERY)
async def test_an_overload_is_waited_out_and_each_wait_reported(vendor, kind):
    server = vendor(kind)
    server.behave = first(7, server.error("Overloaded", 529 if kind is Anthropic else 503))
    waits = [it for it in (await asked(server.member())).waits if it[1]]
    assert [reason for reason, _ in waits] == ["Overloaded."] * 7 and waits[-1][1] > waits[0][1]


def test_a_run_outlasts_an_outage_and_says_why_it_waits(vendor):
    server, events = vendor(Anthropic), []
    server.behave = first(25, server.error("Overloaded", 529))
    panel = Panel(members=[server.member(it) for it in "abcde"], limits={"hedge": False})
    result = ask("Which?", panel=panel, on_event=events.append)
    assert (result.status, result.absent) == ("decided", [])
    assert [it["reason"] for it in events if it["type"] == "wait"] == ["Overloaded."] * 25


async def test_a_stream_that_breaks_off_is_sent_again_and_paid_for(vendor):
    server = vendor(Anthropic)

    def broken(asked):
        begun = server.reply(asked, Says(written())).events[:6]
        return Events([*begun, server.error("Overloaded", 529).body])

    server.behave = first(1, broken)
    call = await asked(server.member(), live=True)
    assert call.waits[0][0] == "Overloaded." and call.usage.output_tokens == 1020


async def test_a_stream_with_no_ending_is_not_whole(vendor):
    server = vendor(OpenAI)
    server.behave = first(1, lambda it: Events(server.reply(it, Says(written())).events[:-3]))
    assert (await asked(server.member(), live=True)).usage.calls == 2


@pytest.mark.parametrize("kind", [Gemini, OpenAI, Anthropic])
async def test_a_lost_network_is_waited_for(vendor, kind):
    server = vendor(kind)
    respond, drops = server.respond, [None] * 6

    def flaky(handler, body):
        if not drops:
            return respond(handler, body)
        handler.close_connection = not drops.pop()

    server.respond = flaky
    call = await asked(server.member())
    assert len(call.waits) == 6 and call.usage.output_tokens == 20


async def test_by_default_an_outage_of_well_over_a_minute_is_outlasted(vendor, monkeypatch):
    monkeypatch.setattr("moot.models.retries.FIRST_BACKOFF_SECONDS", 0.5)
    monkeypatch.setattr("random.uniform", min)
    retries = Retries(await client_for(vendor(OpenAI).member()), MOST_WAITING_SECONDS)
    waits = list(iter(lambda: retries.wait_after(Failure("unreachable", "No route.")), None))
    assert sum(waits) > 80 and max(waits) <= 30 and Limits().call_timeout >= 600


async def test_an_outage_that_does_not_end_is_not_waited_for_in_each_phase(vendor):
    server = vendor(OpenAI)
    server.behave = lambda _: server.error("The server had an error.", 500)
    with pytest.raises(CallError, match=r"had an error. Resume later") as raised:
        await asked(server.member())
    assert raised.value.lasting and len(server.asked) == 12


@pytest.mark.parametrize("kind", [LlamaServer, Ollama])
async def test_a_server_that_was_never_started_is_named_at_once(kind):
    with kind() as server:
        member = server.member()
    call = await call_to(member)
    with pytest.raises(CallError, match=f"server is running at {server.url}"):
        await call.reply([HumanMessage("Which?")])
    assert len(call.waits) == 2


@pytest.mark.parametrize(
    ("kind", "status", "said", "fix"),
    [
        (Anthropic, 400, "Your credit balance is too low to access the API.", "add credit"),
        (OpenRouter, 402, "Insufficient credits.", "add credit"),
        (DeepSeek, 402, "Insufficient Balance", "add credit"),
        (OpenAI, 429, "You exceeded your current quota, please check your plan.", "add credit"),
        (Groq, 429, "Rate limit reached on tokens per day (TPD). Try again in 7m3s.", "quota"),
        (Groq, 429, "Request too large on tokens per minute: Limit 6000, Requested 9000", "6,000"),
        (XAI, 400, "Incorrect API key provided.", "XAI_API_KEY"),
        (Mistral, 400, "Invalid model: mistral-huge", "--model"),
        (DeepSeek, 400, "Model Not Exist", "--model"),
        (OpenRouter, 400, "maker/gone is not a valid model ID", "--model"),
        (Ollama, 404, "model 'qwen3:8b' not found", "ollama pull qwen3:8b"),
        (VLLM, 404, "Not Found", "/v1"),
        (Gemini, 400, "User location is not supported for the API use.", ""),
    ],
)
async def test_what_cannot_succeed_names_its_cause_and_fix(vendor, kind, status, said, fix):
    server = vendor(kind, check=lambda _: None)
    server.behave = lambda _: server.error(said, status)
    with pytest.raises(CallError) as raised:
        await asked(server.member(temperature=0.3))
    assert str(raised.value).startswith(said.rstrip(".")) and fix in str(raised.value)
    assert raised.value.lasting and len(server.asked) == 1


def quota(name, value):
    refusal = gemini_error(429, "You exceeded your current quota.", retry_delay=0)
    violation = {"quotaId": name, "quotaDimensions": {"location": "global"}, "quotaValue": value}
    refusal.body["error"]["details"].append({"violations": [violation]})
    return refusal


@pytest.mark.parametrize(
    ("spent", "other"),
    [("gemini-flash-latest", "gemini-flash-lite-latest"), ("gemini-flash-lite-latest", "gemma-4")],
)
async def test_a_free_keys_spent_quota_names_a_model_that_still_works(vendor, spent, other):
    vendor(Gemini, behave=lambda _: quota("GenerateRequestsPerDayPerModel-FreeTier", "20"))
    with pytest.raises(CallError, match=f"--model google_genai:{other}"):
        await asked(Member(name="a", role="r", model=f"google_genai:{spent}"))


async def test_a_prompt_above_the_tokens_allowed_a_minute_is_not_waited_for(vendor):
    refusal = quota("GenerateContentInputTokensPerModelPerMinute", "16000")
    server = vendor(Gemini, behave=first(2, refusal))
    with pytest.raises(CallError, match=r"16,000 tokens a minute.*`context_window`"):
        await asked(server.member(), "word " * 20_000)
    assert (await asked(server.member(), "word " * 2000)).usage.calls == 2


async def test_a_timeout_is_retried_once_and_both_requests_are_paid_for(vendor):
    server = vendor(OpenAI)
    await asked(member := server.member())
    server.behave = first(1, lambda _: server.hang())
    call = await asked(member, limits={"call_timeout": 0.5})
    assert call.waits[0][0] == "No reply within 0.5 s." and call.usage.output_tokens == 1020
    server.behave = lambda _: server.hang()
    with pytest.raises(CallError, match="Raise `call_timeout`") as raised:
        await asked(member, limits={"call_timeout": 0.3})
    assert raised.value.lasting and len(server.asked) == 5


async def test_a_timeout_that_leaves_no_money_for_a_retry_is_still_named(vendor):
    server = vendor(OpenAI)
    server.behave = lambda _: server.hang()
    with pytest.raises(CallError, match=r"`call_timeout`.*--max-cost") as raised:
        await asked(server.member(), limits={"call_timeout": 0.2}, max_cost=0.01)
    assert raised.value.lasting


async def test_a_model_that_is_still_thinking_does_not_time_out(vendor):
    server = vendor(Anthropic)

    def thinking(asked):
        events = server.reply(asked, Says(written())).events
        return Events([*events[:2], *[events[2], lambda: time.sleep(0.15)] * 10, *events[2:]])

    await asked(server.member())
    server.behave = thinking
    assert (await asked(server.member(), limits={"call_timeout": 0.8})).usage.calls == 1


async def test_waiting_in_ollamas_queue_is_no_timeout(vendor):
    server = vendor(Ollama, behave=lambda _: time.sleep(0.35))
    limits = {"call_timeout": 0.9}
    calls = await asyncio.gather(*(asked(server.member(), limits=limits) for _ in range(5)))
    assert [it.usage.calls for it in calls] == [1] * 5


async def test_a_lost_request_is_not_kept_waiting_by_later_ones():
    async def later_requests():
        while True:
            async with (other := Deadline(0.1, "server")).running():
                other.heard()
            await asyncio.sleep(0.01)

    traffic = asyncio.create_task(later_requests())
    async with asyncio.timeout(5):
        with pytest.raises(TimeoutError):
            async with Deadline(0.1, "server").running():
                await asyncio.Event().wait()
    traffic.cancel()


async def test_time_in_which_the_process_is_frozen_is_no_silence():
    async with Deadline(0.4).running():
        time.sleep(0.6)
        await asyncio.sleep(0.02)


async def test_a_request_lost_in_sleep_is_sent_again_soon_after_waking(vendor, monkeypatch):
    server, skipped = vendor(OpenAI), []
    clocks = {"monotonic": time.monotonic, "time": lambda: time.time() + sum(skipped)}
    monkeypatch.setattr(deadline, "time", type("Clocks", (), clocks))
    monkeypatch.setattr(deadline, "LONGEST_TICK_SECONDS", 0.05)
    monkeypatch.setattr(deadline, "SECONDS_AFTER_WAKING", 0.5)
    server.behave = first(2, lambda _: skipped.append(3600) or server.hang())
    async with asyncio.timeout(30):
        call = await asked(server.member())
    assert ["slept" in reason for reason, _ in call.waits] == [True, True]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no signal that freezes a process.")
def test_drafts_in_flight_when_the_laptop_sleeps_are_heard(vendor, spawn):
    in_flight, is_awake = threading.Semaphore(0), threading.Event()
    server = vendor(Gemini)

    def behave(asked):
        if asked.phase == "analyze" and asked.role in "de" and not is_awake.is_set():
            in_flight.release()
            server.hang()
        return (
            {"position": "Yes" if asked.role in "ab" else "No"} if asked.phase == "analyze" else {}
        )

    server.behave = behave
    seats = "".join(f'[[members]]\nname = "{it}"\nrole = "{it}"\n' for it in "abcde")
    with open("panel.toml", "w") as file:
        file.write(f"[limits]\ncall_timeout = 1.5\n{seats}")
    process = spawn("ask", "Ship?", "--option=Yes", "--option=No", "--panel=panel.toml", "--json")
    assert in_flight.acquire(timeout=60) and in_flight.acquire(timeout=60)
    process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    is_awake.set()
    process.send_signal(signal.SIGCONT)
    result = json.loads(process.communicate(timeout=60)[0])
    assert (result["position"], result["absent"]) == ("No", [])
