import json

from moot.models.hedge import latencies
from moot.models.latency_cache import FILE, put_back, take_out

MEMORY = {"times": {"analyze:0": [2.0, 2.1, 1.9]}, "stalls": [True], "credit": 4.0}


def test_saved_copies_go_to_one_process_at_a_time(tmp_path):
    latencies["model"].recall(MEMORY)
    put_back(tmp_path)
    for credit in (4, 0):
        latencies.clear()
        take_out(tmp_path)
        assert latencies["model"].forget() == MEMORY | {"credit": credit}


def test_a_damaged_file_is_replaced(tmp_path):
    (tmp_path / FILE).write_text('{"model": ' * 99)
    take_out(tmp_path)
    latencies["model"].recall(MEMORY)
    put_back(tmp_path)
    assert json.loads((tmp_path / FILE).read_text()) == {"model": MEMORY}


def test_each_command_adds_to_what_the_last_one_earned(spawn, gemini, home):
    for _ in range(2):
        assert spawn("ask", "Which?").wait() == 0
    (memory,) = json.loads((home / FILE).read_text()).values()
    assert (len(memory["times"]["analyze:0"]), round(memory["credit"], 2)) == (10, 1.8)
