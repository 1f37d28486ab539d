"""The two ADK examples, on Google's own code. Only the model behind them is a stand-in."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from moot import ask
from tests.a2a.agents import free_port
from tests.standin import Loopback, gemini_reply

PYTHON = os.environ.get("MOOT_TEST_ADK_PYTHON")
EXAMPLES = Path(__file__).parents[2] / "examples" / "adk"
PROSE = "Take Postgres: a ledger lives on its transactions."

pytestmark = pytest.mark.skipif(
    not PYTHON, reason="Set MOOT_TEST_ADK_PYTHON to a Python that has google-adk[a2a]."
)


class AdkModel(Loopback):
    """Calls the tool if there is one and repeats what it said; otherwise answers in prose."""

    def respond(self, handler, body):
        request = json.loads(body)
        last, reply = request["contents"][-1]["parts"][0], gemini_reply(PROSE)
        parts = reply["candidates"][0]["content"]["parts"]
        if "functionResponse" in last:
            parts[:] = [{"text": json.dumps(last["functionResponse"]["response"])}]
        elif request.get("tools"):
            parts[:] = [{"functionCall": {"name": "panel", "args": {"request": last["text"]}}}]
        else:
            parts.insert(0, {"text": "Let me think about MongoDB.", "thought": True})
        handler.send(200, json.dumps(reply))


@pytest.fixture
def environment(gemini):
    with AdkModel() as model:
        yield os.environ | {"GOOGLE_GEMINI_BASE_URL": model.url}


def test_an_adk_agent_consults_a_panel(http, environment):
    done = subprocess.run(
        [PYTHON, EXAMPLES / "consult_panel.py", "Postgres or MongoDB?"],
        env=environment | {"MOOT_URL": http.url},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert '{"result": "Take the simple route' in done.stdout, done.stdout + done.stderr


def test_an_adk_agent_sits_on_a_panel(gemini, environment, tmp_path):
    port = str(free_port())
    (tmp_path / "panel.toml").write_text(
        (EXAMPLES / "panel.toml").read_text().replace("8001", port)
    )
    gemini.behave = lambda asked: {"position": "Postgres"}
    with subprocess.Popen(
        [PYTHON, EXAMPLES / "panel_member.py"],
        env=environment | {"PORT": port},
        stderr=subprocess.PIPE,
        text=True,
    ) as agent:
        try:
            assert any("Uvicorn running" in line for line in agent.stderr)
            result = ask("Which for a ledger?", options=["MongoDB", "Postgres"], panel="panel.toml")
        finally:
            agent.kill()
    assert (result.decided_by, result.absent) == ("consensus", [])
    assert any(f'"the reply">\n{PROSE}\n</data>' in it.prompt for it in gemini.asked)
