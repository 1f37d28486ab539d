import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

from moot.models.hedge import latencies
from moot.settings import sources
from moot.settings.env_file import EnvFile
from moot.settings.services import SERVICES
from tests.standin import GeminiStandIn

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, and would pass that on to the processes of a test.
signal.signal(signal.SIGINT, signal.default_int_handler)

_OUTSIDE_SETTINGS = (
    *("MOOT_", "GOOGLE_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_"),
    *(name for service in SERVICES for name in (*service.keys, *service.addresses)),
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a private store and folder, and none of the developer's keys."""
    for name in list(os.environ):
        if name.startswith(_OUTSIDE_SETTINGS) and not name.startswith("MOOT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MOOT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    latencies.clear()  # Copies earned in one test would add calls to another.
    yield tmp_path / "home"
    sources.use(EnvFile())


@pytest.fixture(scope="session")
def _gemini_server():
    # One address for the session, since clients are cached with the address they were built on.
    with GeminiStandIn() as server:
        yield server


@pytest.fixture
def gemini(_gemini_server, monkeypatch):
    """The default model is Gemini, served by a stand-in. Set `behave` to script it."""
    _gemini_server.behave, _gemini_server.asked = (lambda asked: None), []
    for name, value in _gemini_server.environment.items():
        monkeypatch.setenv(name, value)
    return _gemini_server


@pytest.fixture
def moot(capfd):
    """Runs the command line in this process, and gives its exit code and output."""
    from moot.cli import main

    def run(*arguments):
        capfd.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return subprocess.CompletedProcess(arguments, code, *capfd.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts the command line as a process, which is killed when the test ends."""
    processes = []

    def start(*arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "moot", *map(str, arguments)]
        processes.append(subprocess.Popen(command, text=True, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
