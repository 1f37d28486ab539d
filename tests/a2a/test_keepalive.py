"""The official client, with its timeout and the server's pace both scaled down."""

import time

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import new_text_message
from a2a.types import Role, SendMessageRequest


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("is_member", [True, False])
async def test_the_client_outlasts_a_slow_model(request, gemini, monkeypatch, streaming, is_member):
    monkeypatch.setattr("moot.server.a2a.keepalive.KEEP_ALIVE_SECONDS", 0.05)
    served = request.getfixturevalue("part" if is_member else "http")
    url = served("processor").removeprefix("a2a:") if is_member else f"{served.url}/a2a/validated"
    gemini.behave = lambda asked: time.sleep(1.5) if asked.phase == "analyze" else None
    async with httpx.AsyncClient(timeout=1, trust_env=False) as session:
        client = await create_client(url, ClientConfig(httpx_client=session, streaming=streaming))
        asked = SendMessageRequest(message=new_text_message("Which?", role=Role.ROLE_USER))
        events = [it async for it in client.send_message(asked)]
    assert "Take the simple route" in str(events)
