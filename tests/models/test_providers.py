"""Each provider's real client, against a stand-in that enforces that provider's rules."""

import json
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage

from moot import Member, Panel, ask
from moot.errors import CallError, SetupError, UnusableReplyError
from moot.models.providers import client_for, endpoint_of
from moot.models.providers.registry import BY_PREFIX
from moot.settings import DEFAULT_GEMINI_MODEL
from moot.settings.services import MODEL_SERVICES
from tests.models.calling import asked, call_to, written
from tests.standin import split_by_role
from tests.vendors.anthropic import Anthropic
from tests.vendors.compatible import ChatServer, DeepSeek, Groq, OpenRouter
from tests.vendors.every import EVERY, HOSTED
from tests.vendors.gemini import Gemini
from tests.vendors.ollama import Ollama
from tests.vendors.openai import OpenAI, OpenAIResponses
from tests.vendors.server import KEY, Says


@pytest.mark.parametrize("kind", EVERY)
async def test_a_members_settings_arrive_and_its_reply_is_read_whole_or_live(vendor, kind):
    server = vendor(kind)
    server.behave = lambda _: {"text": "Trams carry more people than buses do, for less."}
    member = server.member(temperature=0.25, max_output_tokens=777, reasoning_effort="low")
    for live in (False, True):
        call = await asked(member, live=live)
        sent = server.asked[-1].request
        assert (server.setting(sent, "cap"), server.setting(sent, "effort")) == (777, "low")
        assert (call.usage.input_tokens, call.usage.output_tokens) == (100, 20)
        assert call.fields["text"].startswith(call.shown) and bool(call.shown) == live
        assert call.served_by in (member.model.partition(":")[2], "stand-in")
    takes_none = kind in (Gemini, OpenAI, OpenAIResponses, Anthropic, OpenRouter)
    assert server.setting(sent, "temperature") == (None if takes_none else 0.25)


@pytest.mark.parametrize("kind", [Gemini, OpenAI, Anthropic, DeepSeek, Ollama])
async def test_what_a_provider_is_known_to_refuse_is_never_sent(vendor, kind):
    server = vendor(kind)
    await asked(server.member(temperature=0.25), live=True)
    assert (len(server.asked), server.refused) == (1, [])


@pytest.mark.parametrize("kind", EVERY)
async def test_a_cut_off_reply_is_repaired_then_refused(vendor, kind):
    server = vendor(kind)
    server.behave = lambda _: Says(written(), is_cut_off=True)
    for live in (False, True):
        with pytest.raises(UnusableReplyError, match=r"cut off.*Raise `max_output_tokens`"):
            await asked(server.member(max_output_tokens=300), live=live)
    assert len(server.asked) - len(server.refused) == 4


def test_a_panel_of_every_provider_debates_and_loses_nobody(vendor):
    servers = [vendor(kind, behave=split_by_role) for kind in EVERY if kind is not OpenAIResponses]
    members = [it.member(f"m{n}", temperature=0.3) for n, it in enumerate(servers)]
    result = ask("Which?", panel=Panel(members=members))
    assert (result.status, result.absent) == ("decided", [])
    assert all({"analyze", "critique"} <= {it.phase for it in each.asked} for each in servers)
    billed = {it.sender for it in result.transcript if it.payload.get("usage", {}).get("cost")}
    assert billed == {f"m{n}" for n, it in enumerate(servers) if type(it) in HOSTED}


def test_three_vendors_answer_from_the_command_line(vendor, moot, tmp_path):
    servers = [vendor(kind) for kind in (Anthropic, OpenAI, Gemini)]
    (tmp_path / "change.diff").write_text("-old line\n+new line\n")
    flags = [f"--model={it.model}" for it in servers]
    done = moot("ask", "Merge this?", "--attach", "change.diff", *flags, "--json")
    assert set(json.loads(done.stdout)["usage"]["by_model"]) == {it.model for it in servers}
    assert all("+new line" in it.asked[0].prompt and not it.refused for it in servers)


@pytest.mark.parametrize("kind", EVERY)
async def test_only_the_named_key_goes_to_a_panels_address(vendor, kind, monkeypatch):
    server = vendor(kind)
    usual = [key for service in MODEL_SERVICES for key in service.keys]
    for name in (*usual, "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "the-usual-key")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: the-usual-key")
    monkeypatch.setenv("MY_KEY", "the-named-key")
    server.check = lambda _: None
    server.behave = lambda _: server.error("Not the-named-key, sorry.", 401)
    with pytest.raises(CallError, match="api_key_env"):
        await asked(server.member(base_url=server.address))
    with pytest.raises(CallError, match=r"^Not \[hidden\], sorry. Check MY_KEY.$") as raised:
        await asked(server.member(base_url=server.address, api_key_env="MY_KEY"))
    unnamed, named = (str(it.headers) for it in server.asked)
    assert raised.value.lasting and "the-named-key" in named and "usual" not in unnamed + named


@pytest.mark.parametrize("kind", HOSTED)
async def test_a_vendor_gets_its_own_key(vendor, kind):
    server = vendor(kind)
    await asked(server.member())
    assert KEY in str(server.asked[-1].headers)


async def test_openais_account_is_not_named_to_another_vendor(vendor, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-mine")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: gate-of-mine")
    for kind, count in ((Groq, 0), (OpenAI, 2)):
        await asked((server := vendor(kind)).member())
        assert str(server.asked[-1].headers).count("-mine") == count


async def test_the_responses_api_is_told_to_keep_nothing(vendor):
    await asked((server := vendor(OpenAIResponses)).member())
    assert server.asked[0].request["store"] is False


@pytest.mark.parametrize("kind", HOSTED)
async def test_a_missing_key_names_its_variable(kind):
    variable = f"{kind.variables or 'GOOGLE'}_API_KEY"
    with pytest.raises(SetupError, match=f"Set {variable}"):
        await client_for(Member(name="a", role="r", model=kind.model))


@pytest.mark.parametrize(
    ("module", "model", "command"),
    [
        ("langchain_cohere", "cohere:some-model", "pip install langchain-cohere"),
        ("langchain_ollama", "ollama:not-built-yet", r"pip install '.\[ollama\]'"),
    ],
)
async def test_a_missing_package_gives_its_install_command(monkeypatch, module, model, command):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SetupError, match=command):
        await client_for(Member(name="a", role="r", model=model))


@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        ("gemini-3.8-flash", "google_genai"),
        ("gpt-6-luna", "openai"),
        ("claude-opus-5-6", "anthropic"),
        ("mistralai:mistral-large-4", "mistral"),
    ],
)
def test_ids_that_langchain_takes_find_their_record(model, prefix):
    assert endpoint_of(Member(name="a", role="r", model=model)).provider is BY_PREFIX[prefix]


async def test_a_client_built_by_the_caller_keeps_its_own_settings(vendor):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    claude, other = vendor(Anthropic), vendor(ChatServer)
    connection = {"api_key": "k", "base_url": other.address, "extra_body": {"top_k": 7}}
    models = [
        ChatAnthropic(model="claude-sonnet-5-6", max_tokens=900),
        ChatOpenAI(model="m", **connection),
    ]
    calls = [await asked(Member(name="a", role="r", model=it), max_cost=1) for it in models]
    assert claude.asked[0].request["max_tokens"] == 900 and other.asked[0].request["top_k"] == 7
    assert [it.usage.cost > 0 for it in calls] == [True, False]


async def test_a_model_without_structured_output_is_asked_in_words():
    call = await call_to(Member(name="a", role="r", model=FakeListChatModel(responses=[written()])))
    assert (await call.reply([HumanMessage("Which?")]))["pick"] == "Trams"


@pytest.mark.parametrize("value", ["True", "1", "yes"])
def test_vertex_is_turned_on_by_the_values_that_the_client_takes(monkeypatch, value):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", value)
    assert Panel.load("validated").seated().members[0].model == DEFAULT_GEMINI_MODEL
