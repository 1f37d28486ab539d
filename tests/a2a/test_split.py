"""The validated flow as four processes."""

import os
import re
import signal
import socket
import time
from urllib.parse import urlsplit

import httpx
import pytest

from tests.a2a.agents import INJECTION, free_port, post


def started(process):
    """By part, its URL and process id; then the manager's URL."""
    parts = {}
    for line in process.stderr:
        if part := re.search(r"The (\w+) is serving at (\S+) \(process (\d+)", line):
            parts[part[1]] = part[2], int(part[3])
        elif manager := re.search(r"moot is serving at (\S+)", line):
            return parts, manager[1]
    raise AssertionError("The server did not start.")


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def eventually(condition):
    for _ in range(200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_four_processes_answer_report_and_stop_together(gemini, spawn):
    manager = spawn("serve", "--split", "--port", 0)
    parts, url = started(manager)
    assert list(parts) == ["safeguard", "processor", "critic"]
    with httpx.Client(base_url=url, timeout=30) as http:

        def states():
            return {name: it["status"] for name, it in http.get("/status").json()["agents"].items()}

        assert states() == dict.fromkeys(["manager", *parts], "Running")
        answer = http.post("/api/query", json={"query": "What is 2 + 2?"})
        assert "Rating: 5/5" in answer.json()["response"]
        transcript = http.get(answer.headers["Location"]).json()["transcript"]
        models = {it["sender"]: it["payload"].get("model") for it in transcript}
        assert all(models[name] == f"a2a:{parts[name][0]}" for name in ("processor", "critic"))
        assert "I apologize" in http.post("/api/query", json={"query": INJECTION}).text
        assert post(f"{parts['critic'][0]}/a2a", "ListTasks", {}).status_code == 401

        os.kill(parts["safeguard"][1], signal.SIGKILL)
        assert "safeguard ended with code -9" in next(it for it in manager.stderr if "code" in it)
        again = next(it for it in manager.stderr if "is serving" in it)
        assert parts["safeguard"][0] in again
        parts["safeguard"] = None, int(re.search(r"process (\d+)", again)[1])
        assert "Rating" in http.post("/api/query", json={"query": "And 3 + 3?"}).text
        assert eventually(lambda: set(states().values()) == {"Running"})
    manager.terminate()
    assert manager.wait(30) == 0 and "Traceback" not in manager.stderr.read()
    for _, pid in parts.values():
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.fixture
def one(gemini, tmp_path):
    """A panel whose only part is the safeguard."""
    nobody = f"a2a:http://127.0.0.1:{free_port()}"
    (tmp_path / "one.toml").write_text(f'[[members]]\nname = "a"\nrole = "A"\nmodel = "{nobody}"')
    return tmp_path / "one.toml"


def test_a_part_that_cannot_start_again_stops_the_server(one, spawn):
    manager = spawn("serve", "--split", "--port", 0, "--panel", one)
    parts, _ = started(manager)
    one.unlink()
    os.kill(parts["safeguard"][1], signal.SIGKILL)
    assert manager.wait(60) == 1
    log = manager.stderr.read()
    assert "`safeguard` did not start" in log and "Traceback" not in log


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_part_outlives_the_manager(stop, one, spawn):
    manager = spawn("serve", "--split", "--port", 0, "--panel", one)
    url = re.search(r"http\S+", next(it for it in manager.stderr if "is serving" in it))[0]
    assert is_listening(url)
    manager.send_signal(stop)
    manager.wait(30)
    log = manager.stderr.read()  # It ends when the last process has ended.
    assert "Traceback" not in log, log
    assert not is_listening(url)


def test_an_unknown_part_is_named(moot, gemini, monkeypatch):
    monkeypatch.setattr("moot.runs.observability.set_up_logging", lambda: None)
    refused = moot("serve", "--only", "critik")
    assert refused.returncode == 2 and "safeguard, processor, critic" in refused.stderr
    monkeypatch.setenv("MOOT_PARTS", "critik=http://127.0.0.1:1")
    assert "MOOT_PARTS names `critik`" in moot("serve").stderr
