"""Two replicas and their workers on one Postgres and one Temporal, all real processes."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from moot import ask
from moot.runs.runner import MOST_ATTEMPTS
from tests.cluster.processes import Fleet, http, outcome, stream, submit
from tests.cluster.receipts import bought_twice, numbered, stored_in_postgres
from tests.cluster.services import PASSWORD, until
from tests.scripted import panel_of
from tests.standin import GeminiStandIn

pytestmark = pytest.mark.cluster


class Cluster:
    def __init__(self, fleet, model, postgres, temporal):
        self.fleet, self.model, self.postgres, self.temporal = fleet, model, postgres, temporal
        self.url = fleet.environment["MOOT_DATABASE_URL"]
        self.workers = [fleet.worker(), fleet.worker()]
        self.replicas = [replica.ready() for replica in (fleet.server(), fleet.server())]

    def hold(self, phase, **script):
        """Replies in this phase wait for the event that is returned."""
        go = threading.Event()

        def behave(asked):
            if asked.phase == phase:
                go.wait()
            return numbered(asked, **script)

        self.model.behave, self.model.asked = behave, []
        return go

    def asked(self, phase):
        return sum(asked.phase == phase for asked in self.model.asked)

    def held_run(self):
        """A run with its drafts stored and its critiques under way, its worker, and the gate."""
        go = self.hold("critique")
        run_id = submit(self.replicas[0], question="Which plan?")
        until(lambda: self.asked("critique") >= 5)
        return run_id, self.worker_of(run_id), go

    def workflow(self, run_id):
        return self.temporal.ask(lambda client: client.get_workflow_handle(run_id).describe())

    def worker_of(self, run_id):
        (activity,) = self.workflow(run_id).raw_description.pending_activities
        pid = int(activity.last_worker_identity.partition("@")[0])
        return next(worker for worker in self.workers if worker.popen.pid == pid)

    def query(self, sql, *parameters):
        return self.postgres.query(self.url, sql, *parameters)

    def decides_cleanly(self, run_id):
        result = outcome(self.replicas[1], run_id)
        assert result["status"] == "decided", result["error"]
        assert not bought_twice(result, stored_in_postgres(self.postgres, self.url, run_id))


@pytest.fixture(scope="module")
def _cluster(postgres, temporal):
    settings = {
        "MOOT_DATABASE_URL": postgres.new_database(),
        "MOOT_TEMPORAL_ADDRESS": temporal.address,
    }
    with GeminiStandIn() as model, Fleet(settings | model.environment) as fleet:
        yield Cluster(fleet, model, postgres, temporal)


@pytest.fixture
def cluster(_cluster):
    alive = [worker for worker in _cluster.workers if worker.popen.poll() is None]
    fresh = [_cluster.fleet.worker() for _ in range(2 - len(alive))]
    _cluster.workers = [worker.ready() for worker in alive + fresh]
    _cluster.hold(None)
    return _cluster


def test_fifty_runs_survive_a_killed_worker_and_stream_whole_from_either_replica(cluster):
    go = cluster.hold("critique")
    runs = [submit(cluster.replicas[n % 2], question=f"Which plan for {n}?") for n in range(50)]
    with ThreadPoolExecutor(100) as pool:
        streams = [[pool.submit(list, stream(it, run)) for it in cluster.replicas] for run in runs]
        until(lambda: cluster.asked("critique") >= 200, 60)
        victim = cluster.worker_of(runs[0])
        go.set()
        until(lambda: cluster.asked("write_up"), every=0.002)  # Replies are pouring in.
        victim.kill()
    for run_id, (first, second) in zip(runs, streams, strict=True):
        assert first.result() == second.result()
        assert [number for number, _ in first.result()] == list(range(1, len(first.result()) + 1))
        *events, (_, last) = first.result()
        said = [event["message"] for _, event in events if event["type"] == "message"]
        assert len(said) == len(last["result"]["transcript"])
        cluster.decides_cleanly(run_id)
    assert victim.log.count("is decided") < 10


def test_a_frozen_worker_loses_its_run_and_does_no_harm_when_it_wakes(cluster):
    run_id, frozen, go = cluster.held_run()
    frozen.popen.send_signal(signal.SIGSTOP)
    try:
        go.set()  # Its replies arrive, to be read when it wakes.
        cluster.decides_cleanly(run_id)
        before = sorted(filter(None, stored_in_postgres(cluster.postgres, cluster.url, run_id)))
    finally:
        frozen.popen.send_signal(signal.SIGCONT)
    asked = len(cluster.model.asked)
    time.sleep(1.5)
    after = sorted(filter(None, stored_in_postgres(cluster.postgres, cluster.url, run_id)))
    assert (after, frozen.popen.poll()) == (before, None)
    # At most it sends hedging copies of the calls that it was waiting for.
    assert {it.phase for it in cluster.model.asked[asked:]} <= {"critique"}


def test_sigterm_hands_a_run_over_and_counts_as_no_crash(cluster):
    run_id, leaving, go = cluster.held_run()
    leaving.popen.terminate()
    assert leaving.popen.wait(30) == 0
    assert "Traceback" not in leaving.log
    until(lambda: cluster.asked("critique") >= 10)
    (activity,) = cluster.workflow(run_id).raw_description.pending_activities
    assert activity.last_failure.message == "Not finished."  # Rather than a missed heartbeat.
    assert cluster.query("SELECT attempts FROM runs WHERE id = %s", run_id) == [(1,)]
    go.set()
    cluster.decides_cleanly(run_id)


def test_a_run_that_keeps_killing_its_worker_fails(cluster):
    run_id, victim, go = cluster.held_run()
    cluster.query("UPDATE runs SET attempts = %s WHERE id = %s", MOST_ATTEMPTS, run_id)
    victim.kill()
    result = outcome(cluster.replicas[1], run_id)
    assert (result["status"], "died" in result["error"]) == ("failed", True)
    go.set()
    http.post(f"{cluster.replicas[0].url}/runs/{run_id}/resume", json={}).raise_for_status()
    cluster.decides_cleanly(run_id)


def test_a_cancel_through_another_replica_frees_the_worker(cluster):
    run_id, _, go = cluster.held_run()
    http.post(f"{cluster.replicas[1].url}/runs/{run_id}/cancel").raise_for_status()
    assert outcome(cluster.replicas[0], run_id)["status"] == "cancelled"
    until(lambda: cluster.workflow(run_id).close_time)
    go.set()
    assert cluster.asked("synthesize") == 0


def test_a_pause_holds_no_worker_and_temporal_learns_no_question(cluster):
    first, second = cluster.replicas
    options = ["Initech", "Globex", "Hooli"]
    picks = iter(options * 2)
    cluster.model.behave = lambda asked: (
        {"position": next(picks)} if asked.phase == "analyze" else None
    )
    run_id = submit(first, question="Acquire whom?", options=options, ask_me=True, panel="product")
    # Each reply is sent the moment the pause is seen, while its workflow is still ending.
    for reply in ("nobody", "anybody", "somebody"):
        assert outcome(second, run_id)["status"] == "paused"
        http.post(f"{second.url}/runs/{run_id}/resume", json={"reply": reply}).raise_for_status()
    assert outcome(first, run_id)["status"] == "paused"
    until(lambda: cluster.workflow(run_id).close_time)
    http.post(f"{first.url}/runs/{run_id}/resume", json={"reply": "Globex"}).raise_for_status()
    assert outcome(second, run_id)["position"] == "Globex"

    history = cluster.temporal.ask(lambda it: it.get_workflow_handle(run_id).fetch_history())
    known = b"".join(event.SerializeToString() for event in history.events).decode("latin-1")
    logs = "".join(process.log for process in cluster.replicas + cluster.workers)
    for said in (known, logs):
        assert run_id in said
        assert not any(it in said for it in ("Acquire", "Globex", "stand-in-key", PASSWORD[5:]))


def test_the_command_line_hands_over_its_panel_but_python_objects_stay(cluster, moot, monkeypatch):
    for name in ("MOOT_DATABASE_URL", "MOOT_TEMPORAL_ADDRESS"):
        monkeypatch.setenv(name, cluster.fleet.environment[name])
    with open("mine.toml", "w") as panel:
        panel.write('model = "gemini-flash-latest"\n[[members]]\nname = "a"\nrole = "Auditor"')
    assert "GOOGLE_API_KEY" not in os.environ  # Only the workers can call the model.
    assert moot("ask", "Which plan?", "--panel", "mine.toml").returncode == 0
    assert [asked.role for asked in cluster.model.asked] == ["Auditor"]
    assert ask("Which plan?", panel=panel_of("A", "A")).position == "A"


def test_a_run_accepted_while_temporal_is_down_outlives_its_replica(cluster):
    under_way, _, go = cluster.held_run()
    cluster.temporal.stop()
    accepted = submit(cluster.replicas[0], question="Which plan, then?")
    cluster.replicas[0].kill()
    cluster.temporal.start()  # With no memory of either run.
    go.set()
    cluster.decides_cleanly(accepted)
    cluster.decides_cleanly(under_way)
