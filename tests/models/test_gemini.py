"""The real Gemini client, against a stand-in server."""

import itertools
import json
import re
import time

import pytest
from google.genai.errors import ClientError
from google.genai.types import GenerateContentConfig

from moot import Member, Panel, ask, flow, resume
from moot.models.failures import diagnose
from moot.models.retries import OUTAGE_ATTEMPTS
from moot.protocol import replies
from tests.scripted import PHASES, run
from tests.standin import Raw, gemini_error, gemini_reply, split_by_role


def solo(**limits):
    return Panel(members=[Member(name="solo", role="Analyst")], limits=limits)


def test_each_member_sends_its_temperature_and_the_schema(gemini):
    result = ask("Which?", options=["Trams", "Buses"], model="gemma-4-31b-it")
    settings = [asked.request["generationConfig"] for asked in gemini.asked]
    assert sorted(it["temperature"] for it in settings) == [0.2, 0.3, 0.3, 0.4, 0.5, 0.8]
    assert gemini.asked[0].schema["properties"]["position"]["enum"] == ["Trams", "Buses"]
    assert (result.usage.input_tokens, result.transcript[-2].payload["model"]) == (600, "stand-in")


def test_max_output_tokens_is_sent(gemini):
    ask("Which?", panel=Panel(members=[Member(name="a", role="r", max_output_tokens=777)]))
    assert gemini.asked[0].request["generationConfig"]["maxOutputTokens"] == 777


@pytest.mark.parametrize(
    "given",
    [{}, {"model": "gemini-3.8-flash"}, {"model": "gemma-4-31b-it", "panel": solo()}],
    ids=["the default alias", "fixed sampling", "none given"],
)
def test_no_sampling_setting_is_sent_where_it_is_refused_or_unset(gemini, given):
    ask("Which?", **given)
    sent = {name for asked in gemini.asked for name in asked.request["generationConfig"]}
    assert sent - {"maxOutputTokens"} == {"responseMimeType", "responseJsonSchema"}


def keywords(schema):
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    inner += [schema["items"]] if "items" in schema else []
    return set(schema).union(*map(keywords, inner))


def test_schemas_keep_their_order_and_use_only_keywords_that_gemini_supports(gemini):
    gemini.behave = split_by_role
    ask("Which?", panel="product")
    ask("Which?", panel="validated")
    ask("Which?")
    ask("Which?", panel=Panel(members=Panel.load("council").members[:2]))
    ask("Which?", panel="jury", tools=["calculator"])
    flow("Build it")
    unseen = {"read", "requote", "side"}
    assert {asked.phase for asked in gemini.asked} == set(PHASES.values()) - unseen
    # The SDK's description of the field lists them, each in backticks.
    listed = GenerateContentConfig.model_fields["response_json_schema"].description
    for asked in gemini.asked:
        assert keywords(asked.schema) <= set(re.findall(r"-\s+`(\w+)`", listed))
        fields = list(getattr(replies, asked.schema["title"]).model_fields)
        sent = list(asked.schema["properties"])
        assert sent == asked.schema["required"] == sorted(sent, key=fields.index)


@pytest.mark.parametrize(
    ("code", "said", "fix"),
    [
        (400, "API key not valid. Please pass a valid API key.", "Check GOOGLE_API_KEY"),
        (403, "Consumer 'api_key:stand-in-key' has been suspended.", "Check GOOGLE_API_KEY"),
        (404, "This model is no longer available.", "--model"),
        (429, "You exceeded your current quota.", "Raise the quota"),
        (429, "Your project has exceeded its monthly spending cap.", "Raise the quota"),
        (429, "Your prepayment credits are depleted.", "Raise the quota"),
        (402, "Your prepayment credits are depleted.", "Raise the quota"),
    ],
)
def test_what_cannot_succeed_is_explained_and_not_retried(gemini, code, said, fix):
    gemini.behave = lambda asked: gemini_error(code, said)
    result = ask("Which?", panel=solo())
    assert (result.status, len(gemini.asked)) == ("failed", 1)
    assert (
        all(part in result.error for part in ("solo", said[:9], fix)) and "\n" not in result.error
    )
    assert "stand-in-key" not in result.model_dump_json()


@pytest.mark.parametrize(("period", "calls"), [("Day", 1), ("Minute", 10)])
def test_a_daily_quota_is_not_waited_for_though_it_names_a_delay(gemini, period, calls):
    refusal = gemini_error(429, "You exceeded your current quota.", retry_delay=0)
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    refusal.body["error"]["details"].append({"violations": [quota]})
    gemini.behave = lambda asked: refusal
    assert (ask("Which?", panel=solo()).status, len(gemini.asked)) == ("failed", calls)


@pytest.mark.parametrize(("said", "rounded", "wait"), [("20.5s", 20, 20.5), ("750.0ms", 0, 0.75)])
def test_the_exact_wait_is_taken_over_the_rounded_one(said, rounded, wait):
    body = gemini_error(429, f"Please retry in {said}.", retry_delay=rounded).body
    assert diagnose(ClientError(429, body), "the key").wait == wait


def test_a_retired_model_can_be_replaced_on_resume(gemini):
    gemini.behave = lambda asked: gemini_error(404, "Gone.") if "old" in asked.path else None
    failed = ask("Which?", model="google_genai:gemini-old")
    assert resume(failed.run_id, model="google_genai:gemini-new").status == "decided"


def test_rate_limits_are_waited_out_as_the_provider_asks(gemini):
    number, refused_at, gaps = itertools.count(), {}, []

    def limit_a_fifth(asked):
        if asked.prompt in refused_at:
            gaps.append(time.monotonic() - refused_at.pop(asked.prompt))
        if next(number) % 5 == 0:
            refused_at[asked.prompt] = time.monotonic()
            return gemini_error(429, "You exceeded your current quota.", retry_delay=0.6)
        return None

    gemini.behave = limit_a_fifth
    result = ask("Which?")
    assert (result.decided_by, result.absent) == ("consensus", [])
    assert result.usage.calls == len(gemini.asked) > 5 and min(gaps) >= 0.6


def test_a_server_error_is_retried_in_one_layer(gemini):
    gemini.behave = lambda asked: gemini_error(503, "Overloaded.", retry_delay=0)
    assert "Overloaded" in ask("Which?", panel=solo()).error
    assert len(gemini.asked) == OUTAGE_ATTEMPTS


def test_a_request_that_is_never_answered_is_sent_only_twice(gemini):
    gemini.behave = lambda asked: gemini.hang()
    assert "call_timeout" in ask("Which?", panel=solo(call_timeout=0.5)).error
    assert len(gemini.asked) <= 2


def cut_off(asked):
    return Raw(200, gemini_reply(json.dumps(asked.reply())[:-30], "MAX_TOKENS"))


@pytest.mark.parametrize("live_text", [False, True])
@pytest.mark.parametrize(
    ("behave", "reason", "calls"),
    [
        (cut_off, "cut off", 2),
        (
            lambda _: Raw(200, {"promptFeedback": {"blockReason": "SAFETY"}}),
            "blocked the prompt",
            1,
        ),
        (lambda _: Raw(200, {"candidates": [{"finishReason": "SAFETY"}]}), "withheld", 1),
        (lambda _: Raw(200, {"candidates": [{"finishReason": "RECITATION"}]}), "RECITATION", 1),
        (lambda _: Raw(200, gemini_reply("")), "empty", 2),
    ],
)
async def test_a_reply_that_is_not_whole_is_no_opinion(gemini, behave, reason, calls, live_text):
    gemini.behave = behave
    result = await run(solo(), live_text)
    assert reason in result.absent[0].reason and len(gemini.asked) == calls


async def test_streamed_text_is_readable(gemini):
    events = []
    result = await run(solo(), live_text=True, on_event=events.append)
    text = "".join(event["text"] for event in events if event["type"] == "text")
    assert text and result.answer.startswith(text)
