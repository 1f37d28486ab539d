"""One scenario's own store, stand-in model and processes, and the checks that all share."""

import json
import os
import random
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.cluster.processes import Fleet
from tests.cluster.receipts import (
    COLUMNS,
    bought_twice,
    called_twice,
    events_in,
    numbered,
    replies_in,
    stored_in_postgres,
)
from tests.cluster.services import Postgres, Temporal, until
from tests.standin import GeminiStandIn

SLOWEST_REPLY_SECONDS = 0.08


class Site:
    def __init__(self, seed, home, model, fleet, postgres):
        self.random = random.Random(seed)
        self.file, self.model, self.fleet, self.postgres = home / "moot.db", model, fleet, postgres
        self.counts = Counter()
        model.behave = self.reply

    def reply(self, asked):
        time.sleep(random.uniform(0, SLOWEST_REPLY_SECONDS))
        if asked.phase == "research":
            steps = asked.prompt.count("- calculator: 2 *")
            calls = [("calculator", f"2 * {steps}"), ("serial", f"{asked.role} {steps}")]
            wanted = [{"tool": tool, "input": text} for tool, text in calls]
            return numbered(asked) | {"calls": wanted, "is_last": steps > 0}
        return numbered(asked, split="Your part now" not in asked.prompt)

    def finish(self, *arguments):
        """Run a command to its end."""
        process = self.fleet.start(*arguments)
        process.popen.wait(120)
        return process

    def kill_soon(self, process, within, from_start=True):
        """A process just started is mostly left until it calls the model, but not always."""
        if from_start and self.random.random() < 0.1:
            within += 2
        elif from_start:
            before = len(self.model.asked)
            until(lambda: len(self.model.asked) > before or process.popen.poll() is not None, 120)
        time.sleep(self.random.uniform(0, within))
        process.kill()
        self.counts["kills"] += process.popen.returncode == -9

    def query(self, sql, *parameters):
        if self.postgres:
            url = self.fleet.environment["MOOT_DATABASE_URL"]
            return self.postgres.query(url, sql.replace("?", "%s"), *parameters)
        with closing(sqlite3.connect(self.file, timeout=30)) as connection:
            return connection.execute(sql, parameters).fetchall()

    def status(self, run_id):
        """None if the run was never accepted."""
        if not self.postgres and not (self.file.exists() and self.query("PRAGMA table_info(runs)")):
            return None
        rows = self.query("SELECT status FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else None

    def audit(self, run_id):
        """The run decided, each message was streamed once, and no stored reply was bought twice."""
        sql = f"SELECT {', '.join(COLUMNS)} FROM run_events WHERE run_id = ? ORDER BY seq"
        rows = [(it.id, it.json) for it in events_in(self.query(sql, run_id))]
        assert [seq for seq, _ in rows] == list(range(1, len(rows) + 1)), f"{run_id} has a gap."
        events = [json.loads(data) for _, data in rows]
        result = events[-1]["result"]
        assert result["status"] == "decided", f"{run_id}: {result['error']}"
        streamed = sum(event["type"] == "message" for event in events)
        assert streamed == len(result["transcript"]), f"{run_id} streamed {streamed} messages."
        if self.postgres:
            url = self.fleet.environment["MOOT_DATABASE_URL"]
            stored = stored_in_postgres(self.postgres, url, run_id)
        else:
            writes = self.query("SELECT value FROM writes WHERE thread_id = ?", run_id)
            stored = [value for (value,) in writes]
            stored += [json.dumps(event) for event in events if event["type"] != "text"]
        assert not bought_twice(result, stored), f"{run_id} bought a stored reply again."
        assert not called_twice(result, stored), f"{run_id} made a stored tool call again."
        self.counts["runs"] += 1
        self.counts["replies"] += len(replies_in(result))


@contextmanager
def site(seed, clustered=False):
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(GeminiStandIn())
        settings = {"MOOT_HOME": str(home), "PATH": os.environ["PATH"], **model.environment}
        postgres = stack.enter_context(Postgres()) if clustered else None
        if postgres:
            settings["MOOT_DATABASE_URL"] = postgres.new_database()
            settings["MOOT_TEMPORAL_ADDRESS"] = stack.enter_context(Temporal()).address
        yield Site(seed, home, model, stack.enter_context(Fleet(settings)), postgres)
