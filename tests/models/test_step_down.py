"""A server refuses part of a request: it is adapted, sent again and remembered."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_openai.chat_models.base import BaseChatOpenAI

from moot import Member, Panel, ask
from moot.errors import CallError
from moot.models import learned, schemas
from moot.models.call import Allowance
from tests.models.calling import Note, asked, first, written
from tests.vendors.compatible import ChatServer, DeepSeek, Groq, Mistral, OpenRouter
from tests.vendors.forms import as_read, parts
from tests.vendors.gemini import Gemini
from tests.vendors.ollama import Ollama
from tests.vendors.openai import OpenAI, OpenAIResponses
from tests.vendors.server import RefusalError, Says

SCREENS = ('27" screens', "Laptops")


def refusing(test, message):
    def behave(asked):
        if test(asked.request):
            raise RefusalError(message)

    return behave


def has_enum(asked):
    return any("enum" in it for it in parts(asked.sent_schema))


@pytest.mark.parametrize(
    ("kind", "settings", "change"),
    [
        (OpenAI, {"model": "openai:gpt-5.6", "temperature": 0.3}, "without a temperature"),
        (OpenAIResponses, {"reasoning_effort": "none"}, "without `reasoning_effort`"),
        (OpenAI, {"reasoning_effort": "none"}, "without `reasoning_effort`"),
        (OpenAI, {"model": "openai:deployment", "max_output_tokens": 900}, "other name"),
        (OpenRouter, {"temperature": 0.3}, "plainer schema"),
        (Groq, {}, "with the schema in the prompt"),
        (DeepSeek, {"model": "vllm:deepseek", "base_url": True}, "with the schema in the prompt"),
        (Mistral, {}, "token counts"),
    ],
)
async def test_a_refusal_is_met_once(vendor, kind, settings, change):
    server = vendor(kind)
    member = server.member(
        **settings | ({"base_url": server.url} if "base_url" in settings else {})
    )
    call = await asked(member, live=True)
    assert change in call.waits[-1][0] and call.usage.calls == len(server.refused) + 1
    assert (await asked(member, live=True)).usage.calls == 1


@pytest.mark.parametrize(
    ("kind", "options"),
    [(OpenAI, SCREENS), (Ollama, SCREENS), (Gemini, tuple(f"Supplier {n}" for n in range(90)))],
)
async def test_an_enum_that_is_refused_makes_only_such_schemas_plain(vendor, kind, options):
    server = vendor(kind)
    calls = [await asked(server.member(), form=Note(it)) for it in (options, options, ("A", "B"))]
    assert [it.usage.calls for it in calls] == [2, 1, 1] and calls[0].fields["pick"] == options[0]
    assert list(map(has_enum, server.asked)) == [True, False, False, True]


def test_a_run_decides_between_options_with_a_quotation_mark(vendor):
    server = vendor(OpenAI)
    result = ask("Which?", options=SCREENS, model=server.model)
    assert (result.position, result.absent) == (SCREENS[0], []) and server.refused


@pytest.mark.parametrize("message", ["Request contains an invalid argument.", "No JSON mode here."])
async def test_the_last_step_is_the_prompt_alone_and_it_costs_no_other_setting(vendor, message):
    server = vendor(ChatServer, behave=refusing(lambda it: "response_format" in it, message))
    member = server.member(temperature=0.3, reasoning_effort="low")
    await asked(member)
    assert (await asked(member)).usage.calls == 1
    assert {"temperature", "reasoning_effort", "stream_options"} <= server.asked[-1].request.keys()


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (lambda it: "temperature" in it, "Bad request."),
        (lambda it: it["stream"], "Your organization must be verified to stream this model."),
        (lambda it: it["messages"][0]["role"] == "system", "System role not supported"),
    ],
)
async def test_the_schema_is_kept_when_something_else_is_at_fault(vendor, test, message):
    server = vendor(ChatServer, behave=refusing(test, message))
    await asked(server.member(temperature=0.3))
    assert (await asked(server.member(temperature=0.3))).usage.calls == 1
    assert has_enum(server.asked[-1]) and "one JSON object" in server.asked[-1].prompt


async def test_a_refusal_that_no_step_cures_is_reported_and_teaches_nothing(vendor):
    server = vendor(ChatServer, behave=refusing(lambda it: "rude" in str(it), "We won't do that."))
    with pytest.raises(CallError, match=r"^We won't do that.$"):
        await asked(server.member(temperature=0.3), "Be rude.")
    await asked(server.member(temperature=0.3))
    assert has_enum(server.asked[-1]) and "temperature" in server.asked[-1].request


async def test_steps_count_against_the_budget_of_calls(vendor):
    with pytest.raises(CallError, match="json_schema"):
        await asked(vendor(Groq).member(), allowance=Allowance(1))


async def test_a_cap_above_the_models_ceiling_is_lowered_to_it(vendor):
    server = vendor(OpenAI, most_output=16_384)
    member = server.member(model="openai:gpt-7", max_output_tokens=50_000)
    assert [(await asked(member)).usage.calls for _ in range(2)] == [2, 1]
    assert server.setting(server.asked[1].request, "cap") == 16_384


async def test_an_effort_that_is_left_out_is_mentioned(vendor, caplog):
    server = vendor(OpenAI)
    await asked(server.member(reasoning_effort="hihg"))
    await asked(server.member(reasoning_effort="high"))
    assert "'hihg'" in caplog.text and server.asked[-1].request["reasoning_effort"] == "high"


async def test_a_client_of_another_kind_does_without_a_forced_tool(vendor):
    class ByTool(BaseChatOpenAI):
        pass

    server = vendor(DeepSeek)
    model = ByTool(model="m", base_url=server.url, api_key="k")
    call = await asked(Member(name="a", role="r", model=model, max_output_tokens=500))
    assert call.fields["pick"] == "Trams" and "tool_choice" in server.refused[0]
    assert server.asked[-1].request["max_tokens"] == 500


async def test_a_server_that_ignores_the_schema_is_shown_it_in_the_repair(vendor):
    server = vendor(ChatServer, behave=first(1, Says("Trams, I would say.")))
    await asked(server.member())
    assert ['"enum"' in it.prompt for it in server.asked] == [False, True]


async def test_a_server_that_cannot_stream_is_asked_for_whole_replies(vendor):
    server = vendor(ChatServer)

    def whole(asked):
        asked.request["stream"] = False
        return Says(written())

    server.behave = whole
    assert [(await asked(server.member())).usage.calls for _ in range(2)] == [2, 1]


async def test_the_next_process_remembers_for_a_day(vendor, home, monkeypatch):
    home.mkdir()
    member, counts, now = vendor(Groq).member(), [], time.time()
    for hours in (0, 1, 25):
        learned._learned_about.cache_clear()
        monkeypatch.setattr(
            learned, "time", type("Clock", (), {"time": lambda h=hours: now + h * 3600})
        )
        counts.append((await asked(member)).usage.calls)
    assert counts == [3, 1, 3] and "127.0.0.1" not in (home / "learned-1.json").read_text()


def test_doctor_sends_what_a_run_sends(vendor, moot, tmp_path):
    server = vendor(OpenAI, model="openai:gpt-5.6")
    seat = f'[[members]]\nname = "a"\nrole = "r"\nmodel = "{server.model}"\n'
    (tmp_path / "panel.toml").write_text(f'{seat}temperature = 0.3\nreasoning_effort = "low"')
    done = moot("doctor", "--panel", "panel.toml")
    assert done.returncode == 0 and "without a temperature" in done.stdout
    ask("Which?", options=["Yes", "No"], panel=Panel.load("panel.toml"))
    _, probe, draft = server.asked
    assert probe.sent_schema == draft.sent_schema and probe.request["stream"]
    assert probe.request["reasoning_effort"] == draft.request["reasoning_effort"]


def test_doctor_waits_out_neither_an_outage_nor_a_silence(vendor, moot, monkeypatch):
    server = vendor(OpenAI)
    server.behave = lambda _: server.error("Please try again in 20s.", 503)
    done = moot("doctor", "--model", server.model)
    assert (done.returncode, len(server.asked)) == (1, 1) and "try again in 20s" in done.stdout
    monkeypatch.setattr("moot.cli.doctor.PROBE_SECONDS", 0.1)
    server.behave = lambda _: server.hang()
    assert "No reply to a short question" in moot("doctor", "--model", server.model).stdout


@given(st.lists(st.text(min_size=1), min_size=1, max_size=5, unique=True))
def test_a_plain_schema_enforces_no_constraint_and_still_states_each(options):
    schema = Note(tuple(options)).schema
    plain = schemas.plain(schema)
    assert not list(schemas.constraints(plain)) and "enum" in schemas.constraints(schema)
    for before, after in zip(parts(schema), parts(as_read(plain)), strict=True):
        assert all(
            before.get(it) == after.get(it) for it in ("enum", "maxItems", "maximum", "type")
        )
