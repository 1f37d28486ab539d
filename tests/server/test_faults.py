import socket

import pytest

from moot.server import middleware


@pytest.mark.parametrize("length", [100, 1_000_000])
def test_a_stalled_upload_is_dropped(http, monkeypatch, length):
    monkeypatch.setattr(middleware, "STALL_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=10) as client:
        head = f"POST /runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        client.sendall(head.encode() + b'{"question": ')
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 408")


def test_status_is_degraded_while_the_default_panel_cannot_run(serve, tmp_path):
    member = 'name = "a"\nrole = "r"\nmodel = "gemini-x"\napi_key_env = "NOT_SET"'
    (tmp_path / "own.toml").write_text(f"[[members]]\n{member}")
    report = serve(panels=["own.toml"]).get("/status").json()
    unwell = [name for name, part in report["agents"].items() if part["status"] != "Running"]
    assert (report["status"], unwell) == ("Degraded", ["default panel"])
