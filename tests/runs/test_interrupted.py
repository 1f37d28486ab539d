"""A run killed under the real command line, and each kind of run that `moot resume` can meet."""

import json
import threading

from tests.cluster.services import until
from tests.standin import split_by_role


def replies(moot, run_id):
    shown = moot("show", run_id, "--json").stdout
    return [
        it for it in json.loads(shown or "{}").get("transcript", ()) if "usage" in it["payload"]
    ]


def test_a_kill_after_seven_replies_pays_for_none_of_them_again(database, gemini, moot, spawn):
    answers, killed = threading.Semaphore(7), threading.Event()

    def behave(asked):
        if not answers.acquire(blocking=False):
            killed.wait()
        return split_by_role(asked)

    gemini.behave = behave
    asking = spawn("ask", "Which plan?", "--run-id", "seven")
    until(lambda: len(gemini.asked) >= 10 and len(replies(moot, "seven")) == 7, 60, every=0.1)
    seven = replies(moot, "seven")

    busy = moot("resume", "seven")
    assert (busy.returncode, "another process" in busy.stderr) == (2, True)

    asking.kill()
    asking.wait()
    killed.set()
    gemini.asked.clear()
    resumed = moot("resume", "seven", "--json")
    result = json.loads(resumed.stdout)
    assert (resumed.returncode, result["status"]) == (0, "decided")
    assert all(reply in result["transcript"] for reply in seven)
    # The three that were in flight at the kill are sent again, and both tries count.
    assert (len(gemini.asked), result["usage"]["calls"]) == (4, 14)

    gemini.asked.clear()
    assert json.loads(moot("resume", "seven", "--json").stdout) == result
    assert gemini.asked == []


def test_resuming_an_unknown_run_starts_nothing(database, gemini, moot):
    done = moot("resume", "nothing")
    assert (done.returncode, "no run `nothing`" in done.stderr) == (2, True)
    assert json.loads(moot("runs", "--json").stdout) == []
    assert gemini.asked == []
