"""A real `moot serve` on a stand-in model, and a real Chromium to look at it with."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import httpx

from tests.standin import GeminiStandIn

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_CLIENT = httpx.Client(trust_env=False, timeout=30, headers={"Connection": "close"})


class HaltingModel(GeminiStandIn):
    """While `flowing` is cleared, streams stop after one chunk and other replies wait."""

    def __init__(self):
        super().__init__()
        self.flowing = threading.Event()
        self.flowing.set()

    def respond(self, handler, body):
        def send(status, text, content_type="application/json", headers=None):
            data = text.encode()
            halt = data.index(b"\n\n") + 2 if content_type == "text/event-stream" else 0
            handler.send_response(status)
            handler.send_header("Content-Type", content_type)
            handler.send_header("Content-Length", str(len(data)))
            handler.end_headers()
            handler.wfile.write(data[:halt])
            self.flowing.wait()
            handler.wfile.write(data[halt:])

        handler.send = send
        super().respond(handler, body)


class Site:
    """Its store is `folder/home/moot.db`, which may be put there first."""

    def __init__(self, folder, model, *arguments, **settings):
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        self.environment = kept | model.environment | settings | {"MOOT_HOME": str(folder / "home")}
        self.folder, self.port, self.arguments = folder, 0, arguments
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "moot", "serve", "--port", str(self.port), *self.arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = ""
        while not (address := re.search(r"http://127\.0\.0\.1:(\d+)", said)):
            line = self.process.stdout.readline()
            assert line, f"The server did not start: {said}"
            said += line
        self.url, self.port = address[0], int(address[1])

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def call(self, method, path, **options):
        return _CLIENT.request(method, self.url + path, **options)

    def write(self, statement, rows=((),)):
        """Changes the store behind the server's back."""
        with closing(sqlite3.connect(self.folder / "home/moot.db")) as store, store:
            store.executemany(statement, rows)

    def add_old_runs(self, count):
        self.write(
            "INSERT INTO runs (id, created_at, question, owner, updated_at, status, panel, "
            "position, decided_by, detached, stamp) "
            "VALUES (?, ?, ?, '', 0, 'decided', 'council', 'Rail', 'forced', 0, '')",
            [(f"old{n}", -n, f"Ancient question {n}?") for n in range(1, count + 1)],
        )

    def ask(self, question="Which way?", **fields):
        """Starts a run, and gives its address in the page."""
        response = self.call("POST", "/runs", json={"question": question, **fields})
        assert response.status_code == 202, response.text
        return f"/#/runs/{response.json()['run_id']}"
