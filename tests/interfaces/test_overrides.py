"""Flags, arguments and request fields that change a panel for one run."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import InputError, Panel, ask, resume, settings
from moot.panel.default_model import mention_unused_keys
from moot.runs.plans import dump_plan, load_plan
from moot.server.gateway import Gateway
from tests.a2a.agents import result_of, send
from tests.mcp.test_tools import call, in_process
from tests.server.calls import outcome, start, write_pair
from tests.server.conftest import serve  # noqa: F401
from tests.standin import gemini_error, split_by_role

HERE, THERE = "http://127.0.0.1:1/here", "http://127.0.0.1:1/there"
MODELS = ["google_genai:gemini-one", "google_genai:gemini-two"]
FLAGS = [f"--model={it}" for it in MODELS]


def stored(run_id):
    with closing(sqlite3.connect(settings.home() / "moot.db")) as database:
        (row,) = database.execute("SELECT plan FROM run_inputs WHERE run_id = ?", (run_id,))
    return load_plan(row[0])


def panel(*members, **top):
    return Panel(
        members=[{"name": f"m{n}", "role": "r", **it} for n, it in enumerate(members)], **top
    )


def test_several_models_get_a_seat_each_and_the_first_decides(moot, gemini):
    assert moot("ask", "Q", "--run-id=r", *FLAGS, "--max-cost=2.5", "--brief").returncode == 0
    plan = stored("r")
    assert [(it.name, it.can_decide) for it in plan.members] == [
        ("gemini-one", True),
        ("gemini-two", False),
    ]
    assert (plan.limits.max_cost, plan.brief) == (2.5, True)
    assert stored(ask("Q", model=MODELS, max_cost=2.5, brief=True).run_id) == plan
    assert all(any(it in asked.path for asked in gemini.asked) for it in ("-one", "-two"))


def test_a_named_panel_takes_them_in_turn_and_leaves_none_out(moot, gemini):
    moot("ask", "Q", "--run-id=r", "--panel=product", *FLAGS)
    assert [it.model for it in stored("r").members] == [*MODELS, MODELS[0]]
    done = moot("ask", "Q", "--panel=validated", *FLAGS, "--model=gemini-three")
    assert done.returncode == 2 and "only 2 members" in done.stderr


@given(
    st.lists(st.from_regex(r"x:(a/)?(user|m|m-2|é |x{70})", fullmatch=True), min_size=2, max_size=9)
)
def test_any_models_can_be_seated(models):
    assert [it.model for it in Panel.chosen(None, models).members] == [it.strip() for it in models]


@pytest.mark.parametrize("wrong", [{"model": []}, {"max_cost": 0}, {"max_cost": float("nan")}])
def test_wrong_arguments_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        ask("Q", **wrong)


def test_another_vendors_key_is_mentioned_and_not_used(monkeypatch, caplog):
    mention_unused_keys.cache_clear()
    monkeypatch.setenv("OPENROUTER_API_KEY", "for-another-program")
    assert all(it.model.startswith("local:") for it in Panel.load("council").seated().members)
    assert caplog.text.count("--panel vendors") == 1
    assert len({it.model.partition("/")[0] for it in Panel.load("vendors").members}) == 4


def test_a_server_offers_a_preset_with_its_own_models_only_if_told_to():
    assert "vendors" not in Gateway().plans
    assert Gateway(["vendors"]).plan(None).members[0].model.startswith("openrouter:")


def test_validated_reads_a_200_kb_document_within_googles_limits(gemini):
    def limited(asked):
        is_over = "gemma" in asked.path and len(asked.prompt) > 4 * 16_000
        return gemini_error(400, "Gemma allows 16,000 tokens a minute.") if is_over else None

    gemini.behave = limited
    text = "".join(f"Line {n} of the ledger shows a payment.\n" for n in range(5200))
    result = ask("Q", panel="validated", attachments=[{"name": "ledger.txt", "text": text}])
    assert len(text) > 200_000 and (result.status, result.omitted) == ("decided", [])
    assert all("Line 5199 " in asked.prompt for asked in gemini.asked)


def test_an_address_at_the_top_serves_members_that_each_name_a_model():
    members = {"model": "openai:a"}, {"model": "openai:b"}, {"model": "openai:c", "base_url": THERE}
    seated = panel(*members, base_url=HERE, api_key_env="KEY").seated()
    places = [(it.base_url, it.api_key_env) for it in seated.members]
    assert places == [(HERE, "KEY"), (HERE, "KEY"), (THERE, None)]
    assert load_plan(dump_plan(seated)).seated() == seated


def test_the_key_at_the_top_does_not_follow_a_member_to_its_own_address():
    seated = panel({}, {"base_url": THERE}, model="openai:a", base_url=HERE, api_key_env="KEY")
    assert [it.api_key_env for it in seated.seated().members] == ["KEY", None]


@pytest.mark.parametrize(
    ("members", "top"),
    [
        ([{"model": "openai:a"}, {"model": "anthropic:b"}], {"base_url": HERE}),
        ([{"model": "openai:a"}], {"model": "openai:b", "base_url": HERE}),
        ([{"model": "openai:a"}, {}], {"base_url": HERE}),
        ([{"base_url": THERE}], {"model": "openai:a", "api_key_env": "KEY"}),
    ],
)
def test_an_unclear_address_is_refused(members, top):
    with pytest.raises(InputError, match="unclear whether `m0`"):
        panel(*members, **top)


@pytest.fixture
def failed(moot, gemini):
    """The run `r` has failed, on a panel file, with a model and a cap from flags."""
    gemini.behave = lambda asked: gemini_error(404, "No such model.")
    flags = "--run-id=r", FLAGS[0], "--max-cost=1", "--panel", write_pair(Path("pair.toml"))
    done = moot("ask", "Q", *flags)
    assert done.returncode == 1 and "--panel FILE" in done.stderr
    gemini.behave, gemini.asked = (lambda asked: None), []


def test_a_resumed_run_uses_the_flags(failed, moot, gemini):
    limits = (
        "--max-cost=9",
        "--call-timeout=700",
        "--context-window=9000",
        "--max-output-tokens=999",
    )
    assert moot("resume", "r", FLAGS[1], *limits).returncode == 0
    assert gemini.asked and all("gemini-two" in it.path for it in gemini.asked)
    assert {it.request["generationConfig"]["maxOutputTokens"] for it in gemini.asked} == {999}
    plan = stored("r")
    assert (plan.limits.max_cost, plan.limits.call_timeout) == (9, 700)
    assert plan.members[0].context_window == 9000
    done = moot("resume", "r", "--max-cost=20")
    assert done.returncode == 2 and "Ask again" in done.stderr


def test_a_resumed_run_uses_an_edited_file_and_keeps_what_it_does_not_say(failed):
    with Path("pair.toml").open("a") as file:
        file.write(f'model = "{MODELS[1]}"\n[limits]\ncall_timeout = 700\n')
    assert resume("r", panel="pair.toml").status == "decided"
    plan = stored("r")
    assert [it.model for it in plan.members] == MODELS
    assert (plan.limits.call_timeout, plan.limits.max_cost) == (700, 1)


def test_a_paused_run_keeps_a_change_for_when_it_is_answered(gemini):
    gemini.behave = split_by_role
    run_id = ask("Q", panel="product", ask_me=True).run_id
    assert resume(run_id, model=MODELS[1], max_cost=1).status == "paused"
    gemini.asked = []
    resume(run_id, reply="again: think about the cost first")
    assert gemini.asked and all("gemini-two" in it.path for it in gemini.asked)
    assert stored(run_id).limits.max_cost == 1


def test_an_interrupted_run_goes_on_with_the_new_model(gemini):
    def interrupt(event):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        ask("Q", panel="validated", model=MODELS[0], run_id="r", on_event=interrupt)
    assert resume("r", model=MODELS[1], max_cost=1).status == "decided"
    assert "gemini-two" in gemini.asked[-1].path and stored("r").limits.max_cost == 1


def test_a_request_can_only_lower_a_servers_cap(serve, moot, gemini):  # noqa: F811
    http = serve(model=MODELS, max_cost=2.0)
    plain = start(http)
    assert outcome(http, plain)["panel"] == "mixed"
    assert stored(plain).limits.max_cost == 2
    done = moot("ask", "Q", "--server", http.url, "--max-cost=1", "--brief", "--json")
    over_a2a = result_of(send(http.url, "Q", {"data": {"max_cost": 1, "brief": True}}))
    for result in (json.loads(done.stdout), over_a2a):
        plan = stored(result["run_id"])
        assert (plan.limits.max_cost, plan.brief) == (1, True)
    for command in (["ask", "Q"], ["resume", plain]):
        done = moot(*command, "--server", http.url, "--max-cost=3")
        assert done.returncode == 2 and "allows a run $2" in done.stderr
    assert "call_timeout" in moot("ask", "Q", "--server", http.url, "--call-timeout=3").stderr


async def test_an_mcp_call_can_only_lower_the_cap(gemini):
    async with in_process() as client:
        assert "allows a run $5" in await call(client, "ask_panel", question="Q", max_cost=6)
        result = await call(client, "ask_panel", question="Q", max_cost=1, brief=True)
    assert (stored(result["run_id"]).limits.max_cost, stored(result["run_id"]).brief) == (1, True)
