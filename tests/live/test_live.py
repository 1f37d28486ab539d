"""One cheap panel on each real provider whose key is set: make test-live"""

import os
from pathlib import Path

import pytest
from dotenv import dotenv_values

from moot import Member, Panel
from moot.guards.request import Request
from moot.runs import Runs
from moot.settings.services import PROVIDERS

MODELS = (
    "google_genai:gemini-flash-lite-latest",
    "openai:gpt-6-luna",
    "anthropic:claude-haiku-5-5",
    "openrouter:~google/gemini-flash-latest",
    "deepseek:deepseek-flash",
    "groq:openai/gpt-oss-20b",
    "mistral:mistral-small-latest",
    "xai:grok-4.7",
    "huggingface:openai/gpt-oss-20b",
)
MOST_DOLLARS = 0.5
# Read on import, since each test starts with no key in its environment.
SET = dotenv_values(Path(__file__).parents[2] / ".env", interpolate=False) | os.environ


async def check_panel_on(model):
    members = [
        Member(name=name, role="Buyer", model=model, temperature=0.3, reasoning_effort="low")
        for name in ("first", "second")
    ]
    panel, events = Panel(members=members, limits={"max_cost": MOST_DOLLARS}), []
    # The quotation marks are there because some servers refuse them in a schema.
    request = Request(question="Which screen is larger?", options=['27" screen', '13" screen'])
    async with Runs.open(live_text=True) as runs:
        result = await runs.outcome(await runs.start(panel, request), events.append)
    print(*(it["reason"] for it in events if it["type"] == "wait"), result.usage, sep="\n")
    assert (result.error, result.absent, result.position) == (None, [], '27" screen')
    assert any(it["type"] == "text" for it in events)
    assert result.usage.output_tokens and 0 < result.usage.cost <= MOST_DOLLARS


@pytest.mark.live
@pytest.mark.parametrize("model", MODELS)
async def test_a_panel_decides(model, monkeypatch):
    names = PROVIDERS[model.partition(":")[0]][0].keys
    if not (key := next(filter(None, map(SET.get, names)), None)):
        pytest.skip(f"{names[0]} is not set.")
    monkeypatch.setenv(names[0], key)
    await check_panel_on(model)


async def test_the_check_itself_passes_on_a_stand_in(gemini):
    await check_panel_on(MODELS[0])
