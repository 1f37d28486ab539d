import asyncio
import json
import os
import re
import subprocess
import threading

import pytest

from moot.runs.runner import Runner
from tests.server.calls import INJECTION, outcome, start, until, write_pair
from tests.standin import gemini_error, split_by_role


def timeless(text):
    return re.sub(r"\d+\.\d s|here|there", "", text)


def test_output_and_exit_codes_match_a_local_run(http, moot, gemini, tmp_path):
    (tmp_path / "notes.txt").write_text("The deadline is in May.")
    asked = ["ask", "Tea\u2028or not?", "--panel", "validated", "--attach", "notes.txt"]
    local = moot(*asked, "--run-id", "here")
    remote = moot(*asked, "--run-id", "there", "--server", http.url)
    assert (remote.returncode, timeless(remote.stdout)) == (0, timeless(local.stdout))
    assert timeless(remote.stderr) == timeless(local.stderr)
    assert "deadline is in May" in gemini.asked[-2].prompt

    for command in (["show", "there", "--markdown"], ["runs"], ["show", "none"], ["show", ".."]):
        local, remote = moot(*command), moot(*command, "--server", http.url + "/")
        assert vars(remote) | {"args": None} == vars(local) | {"args": None}
    assert moot("ask", INJECTION, "--server", http.url).returncode == 3
    assert moot("flow", "A shop", "--server", http.url).returncode == 0
    assert "critic     Running" in moot("status", "--server", http.url).stdout


def test_fail_pause_and_resume_with_a_key(serve, moot, gemini, monkeypatch, tmp_path):
    monkeypatch.setenv("MOOT_API_KEYS", "key-of-ann")
    server = ["--server", serve(panels=[write_pair(tmp_path / "pair.toml")]).url, "--json"]
    refused = moot("runs", *server)
    assert refused.returncode == 2 and "MOOT_API_KEY" in refused.stderr
    monkeypatch.setenv("MOOT_API_KEY", "key-of-ann")

    gemini.behave = lambda asked: gemini_error(400, "Refused.")
    failed = moot("ask", "Which?", "--panel", "pair", "--ask-me", *server)
    run_id = json.loads(failed.stdout)["run_id"]
    gemini.behave = split_by_role
    assert (failed.returncode, moot("resume", run_id, *server).returncode) == (1, 4)
    decided = moot("resume", run_id, "--reply", "1", *server)
    assert (decided.returncode, json.loads(decided.stdout)["decided_by"]) == (0, "human")
    assert moot("resume", run_id, *server).stdout == decided.stdout

    for arguments, expected in [
        (["--model", "local:x"], "chooses its own models"),
        (["--trust-input"], "screens every input"),
        (["--panel", "pair.toml"], "moot serve --panel FILE"),
        (["--panel", "delivery"], "no panel `delivery`"),
        (["--run-id", "mine"], "would reveal another key's run"),
    ]:
        refused = moot("ask", "Which?", *arguments, *server)
        assert refused.returncode == 2 and expected in refused.stderr


def test_the_server_chooses_the_default_panel(serve, moot, tmp_path):
    url = serve(panels=[write_pair(tmp_path / "pair.toml")]).url
    assert json.loads(moot("ask", "Which?", "--json", "--server", url).stdout)["panel"] == "pair"


def test_the_client_says_when_its_run_is_not_taken_up(http, moot, monkeypatch):
    notes, execute = [], Runner.execute

    async def once_noted(*arguments):
        await asyncio.to_thread(until, lambda: notes)
        return await execute(*arguments)

    monkeypatch.setattr("moot.cli.remote.QUEUED_SECONDS", 0.1)
    monkeypatch.setattr("moot.cli.remote.note", notes.append)
    monkeypatch.setattr(Runner, "execute", once_noted)
    assert moot("ask", "Now?", "--run-id", "q", "--server", http.url).returncode == 0
    assert notes == ["Run q is waiting for the server, or one of its workers, to take it up."]


def test_chat_follows_up_at_the_server(serve, spawn, gemini, tmp_path):
    http, elsewhere = serve(panels=["validated"]), tmp_path / "elsewhere"
    environment = os.environ | {"MOOT_HOME": str(elsewhere)}
    chat = spawn("chat", "--server", http.url, stdin=subprocess.PIPE, env=environment)
    output, _ = chat.communicate("Trams or buses?\nAnd at night?\n")
    assert (chat.returncode, output.count("Decision:")) == (0, 2)
    assert "Trams or buses?" in gemini.asked[-1].prompt and not elsewhere.exists()
    assert [it["panel"] for it in http.get("/runs").json()] == ["validated"] * 2


def test_guard_scenarios_are_played_at_the_server(http, moot, tmp_path):
    (tmp_path / "mine.txt").write_text(f"Why is the sky blue?\n{INJECTION}\n")
    done = moot("eval", "--guard", "mine.txt", "--json", "--server", http.url)
    played = {it["run_id"]: it["status"] for it in json.loads(done.stdout)["scenarios"]}
    assert (done.returncode, [*played.values()]) == (0, ["decided", "blocked"])
    assert played == {it["run_id"]: it["status"] for it in http.get("/runs").json()}


def test_a_long_list_is_fetched_in_pages(http, moot, monkeypatch):
    monkeypatch.setattr("moot.cli.remote.PAGE", 2)
    for _ in range(5):
        outcome(http, start(http, panel="validated"))
    for limit in (4, 9):
        listed = moot("runs", "--json", "--limit", limit, "--server", http.url).stdout
        assert json.loads(listed) == http.get(f"/runs?limit={limit}").json()


def test_the_client_rides_out_a_restart(serve, moot, gemini, release):
    first = serve()

    def restart():
        until(lambda: gemini.asked)
        first.stop()
        release.set()
        serve(first.base_url.port)

    (restarting := threading.Thread(target=restart)).start()
    done = moot("ask", "Now?", "--panel", "validated", "--server", first.url)
    restarting.join()
    assert done.returncode == 0
    assert [done.stderr.count(it) for it in ("Drafting", "Reviewing")] == [1, 1]

    first = serve()
    first.stop()
    gone = moot("status", "--server", first.url)
    assert gone.returncode == 1 and "Can't reach" in gone.stderr


@pytest.mark.parametrize("url", ["localhost:9001", "http://", "http://a:hunter2@127.0.0.1:1"])
def test_a_bad_address_is_named(moot, url):
    done = moot("runs", "--server", url)
    assert done.returncode == 2 and "--server takes" in done.stderr
    assert "hunter2" not in done.stderr
