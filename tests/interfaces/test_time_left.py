import io

import pytest

from moot.cli.progress import Progress
from moot.cli.time_left import TimeLeft


def test_the_time_left_follows_the_pace_and_leaves_out_loading():
    now = [0]
    left = TimeLeft(lambda: now[0])
    left.begin("analyze", [*"abcde"])
    now[0] = 500
    left.wrote("a", 1)
    assert left.as_text() == ""
    now[0] = 620
    for member in "abcde":
        left.finished(member)
    assert left.as_text() == "About 2 min left"
    left.begin("write_up", ["a"])
    assert left.as_text() == "About 60 s left"
    left.finished("a")
    assert left.as_text() == ""


@pytest.mark.parametrize("model", ["local:small", "openai:large"])
def test_only_a_local_run_shows_it(monkeypatch, model):
    from rich.console import Console

    monkeypatch.setattr("moot.cli.progress.shows_live_view", lambda: True)
    with Progress() as progress:
        progress._models.add(model)
        step = {"stage": None, "phase": "analyze", "turn": 0}
        progress.show(step | {"type": "phase", "members": ["a"]})
        progress.show(step | {"type": "text", "member": "a", "offset": 0, "text": "word " * 200})
        Console(file=(screen := io.StringIO())).print(progress._table())
    assert ("s left" in screen.getvalue()) == model.startswith("local:")
