"""`kill -9` at random moments, in each kind of process that executes runs."""

import csv
import itertools
from functools import partial

from tests.cluster.processes import http, outcome, submit
from tests.tools.mcp_server import serving

RUNS_UNDER_WAY = 4
ROWS_A_BATCH = 12


def _is_finished(site, kills, seconds, arguments):
    """Runs a command, and kills it within `seconds` of its work unless the kills are used up."""
    if site.counts["kills"] < kills:
        site.kill_soon(process := site.fleet.start(*arguments), seconds)
    else:
        process = site.finish(*arguments)
    assert process.popen.returncode in (0, -9), process.log
    return process.popen.returncode == 0


def _commands(command, seconds, site, kills, flags=()):
    for number in itertools.count():
        if site.counts["kills"] >= kills:
            return
        run_id, asked = f"run-{number}", len(site.model.asked)
        while (status := site.status(run_id)) in (None, "running"):
            assert status or len(site.model.asked) == asked, f"{run_id} was lost."
            start = (command, "Which plan?", "--run-id", run_id, *flags)
            arguments = ("resume", run_id) if status else start
            _is_finished(site, kills, seconds, arguments)
        site.audit(run_id)


command_line = partial(_commands, "ask", 0.3)
workflow = partial(_commands, "flow", 0.8)


def tools(site, kills):
    """Each member makes two rounds of calls, to the calculator and to a real MCP server."""
    with serving() as server:
        _commands("ask", 0.5, site, kills, ("--tool", "calculator", "--tool", server.url))
    site.counts["MCP calls"] = len(server.calls)


def batch(site, kills):
    """The same command is given until it ends. Every other table's jurors have a calculator."""
    table, output = site.file.with_name("in.csv"), site.file.with_name("out.csv")
    for number in itertools.count():
        if site.counts["kills"] >= kills:
            return
        questions = [f"Ship order {number}-{row}?" for row in range(ROWS_A_BATCH)]
        table.write_text("\n".join(["question", *questions]))
        output.unlink(missing_ok=True)
        command = ["batch", table, "--output", output, "--option=Yes", "--option=No"]
        command += ["--concurrency=3", *["--tool=calculator"] * (number % 2)]
        is_finished, rows = False, []
        while not is_finished:
            is_finished = _is_finished(site, kills, 0.6, command)
            if is_finished or output.exists():
                rows = list(csv.DictReader(output.read_text("utf-8-sig").splitlines()))
                assert [it["question"] for it in rows] == questions, "The output is not whole."
        for row in rows:
            site.audit(row["run_id"])
        [(stored,)] = site.query("SELECT COUNT(*) FROM runs")
        assert stored == site.counts["runs"], "A row was run twice."


def _top_up(site, server, accepted):
    [(running,)] = site.query("SELECT COUNT(*) FROM runs WHERE status = 'running'")
    for _ in range(max(1, RUNS_UNDER_WAY - running)):
        panel = site.random.choice(["council", "council", "delivery"])
        accepted.append(submit(server, question="Which plan?", panel=panel))


def _drain(site, server, accepted):
    for run_id in accepted:
        if "died" in (outcome(server, run_id)["error"] or ""):
            # Killed five times before any reply: rightly taken for a run that crashes processes.
            site.counts["taken for crashers, and resumed"] += 1
            http.post(f"{server.url}/runs/{run_id}/resume", json={}).raise_for_status()
            outcome(server, run_id)
        site.audit(run_id)


def server(site, kills):
    accepted = []
    while site.counts["kills"] < kills:
        process = site.fleet.server().ready()
        _top_up(site, process, accepted)
        site.kill_soon(process, 0.4, from_start=False)
    _drain(site, site.fleet.server().ready(), accepted)


def worker(site, kills):
    replica, accepted = site.fleet.server().ready(), []
    while site.counts["kills"] < kills:
        _top_up(site, replica, accepted)
        site.kill_soon(site.fleet.worker(), 0.8)
    site.fleet.worker()
    _drain(site, replica, accepted)
