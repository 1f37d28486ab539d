"""Reaching Temporal: TLS with a client certificate, an API key, and what a mistake says."""

import asyncio
import ssl
import subprocess
from contextlib import suppress

import pytest

from moot.errors import InputError, SetupError
from moot.runs.cluster.connection import Temporal

pytestmark = pytest.mark.cluster


@pytest.fixture
async def behind_tls(temporal, monkeypatch):
    """Puts Temporal behind a proxy that demands a client certificate."""
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} "
            "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE "
            f"-keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="client.pem")
    context.load_cert_chain("server.pem", "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(source, sink):
        with suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)
        sink.close()

    async def relay(reader, writer):
        back, onward = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(copy(reader, onward), copy(back, writer))

    proxy = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    monkeypatch.setenv("MOOT_TEMPORAL_ADDRESS", f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
    for setting, path in {"CA": "server.pem", "CERT": "client.pem", "KEY": "client.key"}.items():
        monkeypatch.setenv(f"MOOT_TEMPORAL_TLS_{setting}", path)
    yield
    proxy.close()


async def test_mutual_tls(behind_tls, monkeypatch):
    assert (await (await Temporal().connect()).count_workflows()).count >= 0
    monkeypatch.delenv("MOOT_TEMPORAL_TLS_KEY")
    with pytest.raises(InputError, match="both"):
        Temporal()
    monkeypatch.setenv("MOOT_TEMPORAL_TLS_CA", "client.pem")
    monkeypatch.setenv("MOOT_TEMPORAL_TLS_KEY", "client.key")
    with pytest.raises(SetupError, match="Can't use Temporal"):
        await Temporal().connect()


async def test_an_api_key_is_not_sent_in_the_clear_unless_asked(temporal, monkeypatch):
    monkeypatch.setenv("MOOT_TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("MOOT_TEMPORAL_API_KEY", "a-temporal-key")
    with pytest.raises(SetupError):
        await Temporal().connect()
    monkeypatch.setenv("MOOT_TEMPORAL_TLS", "false")
    assert (await Temporal().connect()).api_key == "a-temporal-key"


def test_a_worker_names_an_unknown_namespace(postgres, temporal, gemini, spawn, monkeypatch):
    monkeypatch.setenv("MOOT_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("MOOT_TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("MOOT_TEMPORAL_NAMESPACE", "misspelt")
    worker = spawn("worker")
    _, said = worker.communicate(timeout=60)
    assert (worker.returncode, said.count("\n"), "misspelt" in said) == (1, 1, True), said


def test_a_run_with_no_worker_says_what_it_waits_for(
    postgres, temporal, gemini, spawn, monkeypatch
):
    monkeypatch.setenv("MOOT_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("MOOT_TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("MOOT_TEMPORAL_TASK_QUEUE", "unstaffed")
    asking = spawn("ask", "Which?", "--run-id", "lonely")
    assert asking.stderr.readline().startswith("Run lonely")
    assert "waiting for a free worker on the task queue `unstaffed`" in asking.stderr.readline()
    assert "waiting for" in spawn("resume", "lonely").communicate(timeout=60)[1]
    spawn("worker")
    assert asking.wait(60) == 0
    assert "waiting" not in spawn("ask", "And now?").communicate(timeout=60)[1]
