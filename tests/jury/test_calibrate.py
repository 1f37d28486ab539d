"""`moot calibrate`, from labelled questions to a run that uses the file."""

import json
import re
from pathlib import Path

import pytest

from moot import InputError, ask, calibrate
from tests.scripted import says
from tests.standin import gemini_error

MODELS = ("--model", "gemini-2.5-flash", "--model", "gemini-2.5-pro")


def number_in(asked):
    return int(re.search(r"Secret sum (\d+)", asked.prompt)[1])


def answer(asked):
    """Flash is wrong on every fourth question. Pro is right, in words of its own."""
    number = number_in(asked)
    if "flash" in asked.path:
        return {"position": str(number + (number % 4 == 0))}
    return {"position": f"**${number}**"}


@pytest.fixture
def labelled(gemini):
    gemini.behave = answer
    rows = "".join(f"Secret sum {n}?,{n}\n" for n in range(101, 122))
    Path("labelled.csv").write_text(f"question,answer\n{rows}")
    return "labelled.csv"


def test_it_buys_each_draft_once_and_writes_a_file_that_a_run_can_use(labelled, gemini, moot):
    def with_an_outage(asked):
        return gemini_error(400, "Try later.") if number_in(asked) == 101 else answer(asked)

    gemini.behave = with_an_outage
    first = moot("calibrate", labelled, *MODELS, "--chart", "fit.svg")
    assert (
        "Fitted on 20 questions" in first.stdout and "want of a draft: 1 question" in first.stdout
    )
    assert "gemini-2.5-pro alone is the better buy" in first.stdout
    assert "Share decided" in Path("fit.svg").read_text()

    gemini.behave, gemini.asked = answer, []
    again = moot("calibrate", labelled, *MODELS, "--output", "fit.json", "--sure", 0.85, "--json")
    assert [number_in(it) for it in gemini.asked] == [101, 101]
    report = json.loads(again.stdout)
    accuracies = {it["name"]: it["accuracy"] for it in report["members"]}
    assert accuracies == {"gemini-2.5-pro": 1, "gemini-2.5-flash": 16 / 21}
    assert (report["vote"]["accuracy"], report["fitted"]["accuracy"]) == (18.5 / 21, 1)
    assert [it["sure"] for it in report["levels"]] == [0.8, 0.85, 0.9, 0.95, 0.99]
    written = Path("fit.json").read_text()
    assert "Secret" not in written and len(written) < 1000

    calibrating = gemini.asked[0].prompt
    result = ask("Secret sum 101?", calibration="fit.json", sure=0.8)
    assert (result.status, result.chance) == ("decided", json.loads(written)["ceiling"])
    assert gemini.asked[-1].prompt == calibrating


def test_from_python_on_objects(labelled):
    models = [says(lambda asked: str(number_in(asked))) for _ in range(2)]
    report = calibrate(labelled, model=models, output="fit.json", limit=20)
    assert [len(it.asked) for it in models] == [20, 20]
    assert ask("Secret sum 7?", calibration=report.calibration, model=models).chance > 0.9
    with pytest.raises(InputError, match="Python objects"):
        ask("Secret sum 7?", calibration="fit.json")


def test_it_stops_when_a_member_keeps_failing(labelled, gemini, moot):
    gemini.behave = lambda it: gemini_error(403, "Bad key.") if "pro" in it.path else answer(it)
    done = moot("calibrate", labelled, *MODELS, "--output", "fit.json", "--concurrency", 1)
    assert (done.returncode, len(gemini.asked)) == (1, 10) and "`gemini-2.5-pro`" in done.stderr
    assert not Path("fit.json").exists()


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--dry-run"], 0, "105 calls"),
        (["--dry-run", "--panel", "team.toml"], 0, "42 calls"),
        (["--max-cost", 0.001], 2, "Nothing was sent"),
        (["--limit", 19], 2, "20 labelled questions or more"),
        (["--panel", "validated"], 2, "2 drafting members"),
        (["--output", "labelled.csv"], 2, "overwrite"),
    ],
)
def test_nothing_is_bought(flags, code, said, labelled, gemini, moot):
    members = 'members = [{name = "a", role = "r"}, {name = "b", role = "r"}]'
    Path("team.toml").write_text(f'calibration = "unwritten.json"\nsure = 0.9\n{members}')
    done = moot("calibrate", labelled, *flags)
    assert (done.returncode, gemini.asked) == (code, []) and said in done.stdout + done.stderr
