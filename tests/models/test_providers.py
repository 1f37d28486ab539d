"""The real OpenAI, Ollama and Hugging Face clients, against a stand-in server."""

import json
import sys

import pytest
from langchain_core.language_models import FakeListChatModel

from moot import Member, Panel, ask
from moot.models.providers import _clients
from moot.prompts.forms import Form
from moot.protocol.replies import Draft
from moot.settings import DEFAULT_GEMINI_MODEL
from tests.scripted import Asked, deliberate, panel_of, run
from tests.standin import Loopback

MODELS = {"openai:small": "/v1", "ollama:small:1b": "", "huggingface:org/small": ""}


class ChatServer(Loopback):
    finish, refusal = "stop", None

    def respond(self, handler, body):
        self.request, self.headers = json.loads(body), handler.headers
        if self.refusal:
            return handler.send(self.refusal, json.dumps({"error": {"message": "Not for you."}}))
        wanted = self.request.get("response_format", {})
        # Hugging Face's client renames the key for a dedicated endpoint.
        schema = (
            self.request.get("format") or wanted.get("value") or wanted["json_schema"]["schema"]
        )
        message = {"role": "assistant", "content": json.dumps(Asked("", schema).reply())}
        if handler.path == "/api/chat":
            counts = {"prompt_eval_count": 7, "eval_count": 3}
            done = {"model": "small", "message": message, "done": True, "done_reason": self.finish}
            return handler.send(200, json.dumps(done | counts) + "\n", "application/x-ndjson")
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        reply = {"id": "1", "created": 1, "model": "small", "usage": usage}
        choice = {"index": 0, "finish_reason": self.finish}
        if not self.request.get("stream"):
            return handler.send(
                200, json.dumps(reply | {"choices": [choice | {"message": message}]})
            )
        chunks = [{"choices": [choice | {"delta": message}], "usage": None}, {"choices": []}]
        wrapped = (reply | {"object": "chat.completion.chunk"} | chunk for chunk in chunks)
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in wrapped)
        return handler.send(200, events + "data: [DONE]\n\n", "text/event-stream")


@pytest.fixture
def server():
    _clients.clear()
    with ChatServer() as server:
        yield server


def solo(server, model, **settings):
    address = server.url + MODELS[model]
    return Panel(members=[Member(name="a", role="r", model=model, base_url=address, **settings)])


@pytest.mark.parametrize("live_text", [False, True])
@pytest.mark.parametrize("model", MODELS)
async def test_a_member_on_each_provider(server, model, live_text):
    result = await run(solo(server, model, temperature=0.25), live_text)
    assert (result.error, result.usage.input_tokens, result.usage.output_tokens) == (None, 7, 3)
    assert server.request.get("options", server.request)["temperature"] == 0.25


@pytest.mark.parametrize("live_text", [False, True])
@pytest.mark.parametrize("model", MODELS)
async def test_a_cut_off_reply_is_repaired_then_refused(server, model, live_text):
    server.finish = "length"
    result = await run(solo(server, model), live_text)
    assert "cut off" in result.error and result.usage.calls == 2


@pytest.mark.parametrize("model", MODELS)
def test_only_the_named_key_goes_to_a_panels_address(server, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "HF_TOKEN", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "the-usual-key")
    ask("Which?", panel=solo(server, model))
    assert "the-usual-key" not in str(server.headers)
    monkeypatch.setenv("MY_KEY", "the-named-key")
    server.refusal = 401
    result = ask("Which?", panel=solo(server, model, api_key_env="MY_KEY"))
    assert server.headers["Authorization"] == "Bearer the-named-key"
    assert "Check MY_KEY" in result.error and result.usage.calls == 1


def test_ollama_is_told_the_context_size(server):
    ask("Which?", panel=solo(server, "ollama:small:1b", context_window=4096))
    assert server.request["options"]["num_ctx"] == 4096


def test_a_missing_package_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_groq", None)
    assert "pip install langchain-groq" in ask("Which?", model="groq:some-model").error


def test_a_missing_key_names_its_variable():
    assert "Set GOOGLE_API_KEY" in ask("Which?", model="google_genai:gemini-keyless").error


def test_a_model_without_structured_output_is_asked_in_words():
    model = FakeListChatModel(responses=[json.dumps(Asked("", Form(Draft).schema).reply())])
    assert deliberate(panel_of(model)).decided_by == "single"


@pytest.mark.parametrize("value", ["True", "1", "yes"])
def test_vertex_is_turned_on_by_the_values_that_the_client_takes(monkeypatch, value):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", value)
    assert Panel.load("validated").seated().members[0].model == DEFAULT_GEMINI_MODEL
