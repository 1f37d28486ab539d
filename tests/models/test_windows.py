"""A model's true window is found, or learned from its server's errors."""

import pytest

from moot import Panel, ask
from moot.errors import CallError
from moot.models.providers import client_for, expected_window
from tests.models.calling import asked, fitted
from tests.standin import split_by_role
from tests.vendors.compatible import ChatServer, DeepSeek, Groq, OpenRouter
from tests.vendors.every import EVERY, HOSTED, OWN
from tests.vendors.ollama import Ollama
from tests.vendors.server import RefusalError

DOCUMENT = "A clause of the contract. " * 8000


async def window_of(member):
    return (await client_for(member)).window_for(member)


@pytest.mark.parametrize("kind", OWN)
async def test_ones_own_server_is_asked(vendor, kind):
    member = vendor(kind, window=12_345).member()
    assert await window_of(member) == expected_window(member) == 12_345


@pytest.mark.parametrize("kind", HOSTED)
async def test_a_listed_model_needs_no_asking(vendor, kind):
    server = vendor(kind, about=(paths := []).append)
    assert await window_of(server.member()) == pytest.approx(expected_window(server.member()), 0.1)
    assert expected_window(server.member()) >= 128_000 and not paths


@pytest.mark.parametrize("model", ["maker/new-model", "maker/new-model:nitro"])
async def test_a_model_too_new_to_be_listed_is_looked_up(vendor, model):
    member = vendor(OpenRouter, window=777_000).member(model=f"openrouter:{model}")
    assert await window_of(member) == 777_000


def test_a_window_that_nobody_states_is_not_taken_to_be_small(vendor, tmp_path):
    server = vendor(ChatServer)
    (tmp_path / "contract.txt").write_text(DOCUMENT)
    ask("Sign?", attachments=["contract.txt"], panel=Panel(members=[server.member()]))
    assert DOCUMENT.strip() in server.asked[0].prompt


@pytest.mark.parametrize("kind", [it for it in EVERY if it not in (Ollama, Groq)])
async def test_each_servers_words_for_an_overflow_give_its_window(vendor, kind):
    server = vendor(kind, window=4096, about=lambda path: None)
    call = await fitted(server.member(), DOCUMENT)
    assert await window_of(server.member()) == 4096
    assert "Asking again within 4,096 tokens" in " ".join(reason for reason, _ in call.waits)


def test_a_run_on_a_smaller_window_than_it_thought_loses_nobody(vendor, tmp_path):
    server = vendor(ChatServer, window=4096, behave=split_by_role)
    (tmp_path / "contract.txt").write_text(DOCUMENT[:20_000])
    panel = Panel(members=[server.member(it) for it in "abc"])
    result = ask("Sign?", attachments=["contract.txt"], panel=panel)
    assert (result.status, result.absent) == ("decided", []) and 0 < len(server.refused) <= 3


async def test_a_window_that_the_error_does_not_state_is_found_by_halving(vendor):
    server = vendor(Groq, window=8192)
    await fitted(server.member(), DOCUMENT)
    assert 2048 < server.asked[-1].tokens < 8192


async def test_text_with_more_tokens_than_it_seems_is_shortened_until_it_fits(vendor):
    def dense(asked):
        if len(asked.prompt) > 8192:
            raise RefusalError("This model's maximum context length is 8192 tokens.")

    server = vendor(ChatServer, behave=dense)
    await fitted(server.member(), DOCUMENT)
    assert len(server.asked[-1].prompt) > 4096


async def test_where_nothing_fits_the_error_names_the_setting(vendor):
    server = vendor(ChatServer, window=100)
    with pytest.raises(CallError, match=r"is 100 tokens.*`context_window`"):
        await fitted(server.member(), DOCUMENT)
    assert len(server.asked) <= 12


async def test_a_server_that_cuts_a_prompt_without_a_word_is_found_out(vendor):
    def usage(asked):
        read = min(asked.tokens, 4096)
        return {"prompt_tokens": read, "completion_tokens": 20, "total_tokens": read + 20}

    server = vendor(ChatServer, usage=usage)
    call = await fitted(server.member(), DOCUMENT)
    assert call.usage.calls == 2 and server.asked[-1].tokens < 4096


async def test_a_cap_leaves_room_for_the_prompt(vendor):
    server = vendor(DeepSeek, window=8192)
    await asked(server.member(context_window=8192, max_output_tokens=50_000), DOCUMENT[:9000])
    assert not server.refused


async def test_ollama_gets_the_context_that_prompts_need_or_that_was_chosen(vendor):
    server = vendor(Ollama)
    for size in (10, 60_000, 10):
        await asked(server.member(), DOCUMENT[:size])
    await asked(server.member(context_window=4096))
    sizes = [it.request["options"]["num_ctx"] for it in server.asked]
    assert sizes == [16_384, 32_768, 32_768, 4096]
