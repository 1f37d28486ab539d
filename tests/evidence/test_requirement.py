"""`--require`: it passes only if the panel really chose the option, and nothing blocks it."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from moot import InputError, ask
from tests.evidence.readers import DIFF, UNSAFE_LINE, contract, finding, seated
from tests.scripted import deliberate, panel_of, prefers, says

OPTIONS = ["Merge", "Request changes"]
GATE = {"options": OPTIONS, "require": "Merge", "attachments": [{"name": "stdin", "text": DIFF}]}
COMMAND = ("ask", "Merge this?", "--panel", "review", "--option", "Merge")
COMMAND += ("--option", "Request changes", "--require", "Merge")
INJECTION = finding("The name goes into the SQL unescaped.", UNSAFE_LINE, blocking=True)


def objector(position="Request changes", found=INJECTION, **script):
    return says(analyze={"position": position, "findings": [found]}, **script)


@pytest.fixture
def piped(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)

        def send(text):
            with open(writing, "w") as writer:
                writer.write(text)

        yield send


def test_a_clean_change_passes_on_the_drafts_alone(moot, gemini, piped):
    piped(DIFF)
    done = moot(*COMMAND)
    assert done.returncode == 0 and 'The requirement "Merge" is met.' in done.stdout
    assert [it.phase for it in gemini.asked] == [*["analyze"] * 4, "write_up"]


def test_one_reviewer_who_finds_an_injection_outweighs_three_and_all_are_listed(
    moot, gemini, piped
):
    found = {
        "Security reviewer": INJECTION,
        "Correctness reviewer": finding("The first row is lost.", "return rows[1:]"),
        "Test reviewer": finding("No test covers a search.", "def find(name):"),
        "Design reviewer": finding("A parameter was dropped.", "WHERE name = ?"),
    }
    gemini.behave = lambda asked: {"findings": [found[asked.role]] * (asked.phase == "analyze")}
    piped(DIFF)
    done = moot(*COMMAND, "--run-id", "gate")
    assert done.returncode == 6 and "Decision: Merge" in done.stdout
    assert sum(it.phase == "critique" for it in gemini.asked) == 4
    for shown in (done.stdout, moot("show", "gate", "--markdown").stdout):
        assert "A blocking finding is still held by security." in shown
        assert 'unescaped. (security) app/db.py, line 11: "sql = f' in shown
        assert 'lost. (correctness) app/db.py, line 13: "return rows[1:]"' in shown
        assert "search. (tests) app/db.py, line 10: " in shown
        assert "dropped. (design) app/db.py, line 11 (removed): " in shown
    assert shown.startswith("# Not passed: ")
    assert moot("resume", "gate").returncode == 6


def test_a_diff_that_never_came_is_not_merged(moot, gemini, piped):
    piped("")
    done = moot(*COMMAND)
    assert done.returncode == 2 and "nothing to judge" in done.stderr and not gemini.asked


@pytest.mark.parametrize(
    ("change", "is_read"),
    [
        ("index 1..2 100644\nBinary files a/run.sh and b/run.sh differ", False),
        ("new file mode 100644\nindex 0..2\nGIT binary patch\nliteral 3\nKcmZQzWB>pF", False),
        ("deleted file mode 100644\nBinary files a/run.sh and /dev/null differ", True),
        ("deleted file mode 100644\nindex 2..0\nGIT binary patch\nliteral 0", True),
        ("--- a/run.sh\n+++ b/run.sh\n@@ -0,0 +1 @@\n+Binary files a and b differ", True),
    ],
)
def test_a_change_that_the_diff_does_not_show_is_not_merged(change, is_read):
    diff = {"name": "stdin", "text": f"{DIFF}diff --git a/run.sh b/run.sh\n{change}"}
    result = deliberate(panel_of("Merge", "Merge"), **GATE | {"attachments": [diff]})
    assert (result.position, result.requirement.met) == ("Merge", is_read)
    assert ("run.sh (a binary change)" in "".join(result.omitted)) != is_read


def test_only_its_holder_can_withdraw_a_blocking_finding():
    holder, other = objector(critique={"withdrawn": ["B1"]}), says("Merge")
    assert deliberate(panel_of(holder, other, "Merge"), **GATE).requirement.met
    assert "B1. The name goes into the SQL unescaped. (app/db.py, line 11)" in other.asked[1].prompt
    usurper = says("Merge", critique={"withdrawn": ["B1"]})
    held = deliberate(panel_of(objector(), usurper, "Merge"), **GATE).requirement
    assert not held.met and [it.members for it in held.blocking] == [["m0"]]


def test_one_fault_in_two_wordings_blocks_once_and_in_a_holders_words():
    again = finding("The SQL takes the name raw: an injection.", UNSAFE_LINE, blocking=True)
    joined = {"points": [{"text": "The name in the SQL is harmless.", "sources": ["F1", "F2"]}]}
    panel = panel_of(objector(write_up=joined), objector(found=again, write_up=joined))
    (blocking,) = deliberate(panel, **GATE).requirement.blocking
    assert (blocking.text, blocking.members) == (INJECTION["text"], ["m0", "m1"])


def test_a_blocking_finding_counts_only_with_a_quote_that_is_there():
    invented = finding("It calls eval.", "eval(name)", blocking=True)
    for found in (invented, invented | {"quote": ""}):
        assert deliberate(panel_of(objector("Merge", found), "Merge"), **GATE).requirement.met


def test_a_late_critique_is_awaited_and_may_block(monkeypatch):
    monkeypatch.setattr("moot.protocol.late_replies.EARLIEST_LATE_SECONDS", 0)

    async def late(asked):
        await asyncio.sleep(0.3)
        return {"findings": [INJECTION]}

    def models():
        return [prefers(*OPTIONS) for _ in range(3)] + [says("Request changes", critique=late)]

    assert deliberate(panel_of(*models()), **GATE | {"require": None}).not_awaited
    result = deliberate(panel_of(*models()), **GATE)
    assert not result.not_awaited and not result.requirement.met


def test_what_blocks_in_one_part_of_a_long_diff_is_not_lost_with_the_draft():
    def read(asked):
        return {"findings": [INJECTION] * (UNSAFE_LINE in asked.prompt)}

    diff = {"name": "stdin", "text": f"{contract(400)['text']}\n{DIFF}"}
    panel = seated(says("Merge", read=read), says("Merge"), window=4096)
    result = deliberate(panel, **GATE | {"attachments": [diff]})
    assert result.requirement.reasons == ["A blocking finding is still held by m0."]


@pytest.mark.parametrize(
    ("panel", "changes", "reason"),
    [
        (panel_of("Request changes", "Request changes"), {}, 'chose "Request changes"'),
        (panel_of("Merge", "Merge", says(analyze=ValueError("down"))), {}, "Absent: m2"),
        (panel_of(*[says(analyze={"cannot_decide": True})] * 2), {}, "is undecided"),
        (panel_of(objector(), "Merge", "Merge", max_calls=3), {}, "still held by m0"),
        (
            seated(says("Merge"), says("Merge"), window=4096),
            {"attachments": [contract(400)], "skim": True},
            "Not all of the attachments were read",
        ),
        (
            panel_of(
                says("Merge", decide=lambda asked: {"choice": asked.label_of("Merge")}),
                "Request changes",
                decider=0,
            ),
            {},
            "neither a consensus nor a vote",
        ),
    ],
)
def test_anything_short_of_a_real_choice_fails(panel, changes, reason):
    requirement = deliberate(panel, **GATE | changes).requirement
    assert not requirement.met and [reason in it for it in requirement.reasons] == [True]


def test_a_paused_run_has_not_met_it():
    result = ask("Merge?", panel=panel_of(*OPTIONS), ask_me=True, **GATE)
    assert (result.status, result.requirement.met) == ("paused", False)


def test_a_requirement_that_could_never_be_met_is_refused_at_once():
    with pytest.raises(InputError, match="not one of the options"):
        ask("Merge?", panel=panel_of("A", "B"), **GATE | {"require": "Ship"})
    with pytest.raises(InputError, match="has one seat"):
        ask("Merge?", panel=panel_of("Merge"), **GATE)
    assert deliberate(panel_of("Merge", "Merge"), **GATE | {"require": "merge"}).requirement.met


def test_a_jury_reads_in_parts_and_hears_out_a_blocking_finding():
    model = objector("Merge")
    diff = {"name": "stdin", "text": f"{contract(400)['text']}\n{DIFF}"}
    given = GATE | {"attachments": [diff]}
    result = ask("Merge?", panel="jury", model=model, context_window=4096, **given)
    assert result.coverage == 1 and model.prompts("read") and model.prompts("critique")
    assert result.requirement.blocking and not result.requirement.met


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("bash")), reason="It needs both.")
def test_the_github_example_fails_the_job_and_posts_the_record(gemini, tmp_path):
    example = Path(__file__).parents[2] / "examples" / "github" / "review.yml"
    review, post = yaml.safe_load(example.read_text())["jobs"]["review"]["steps"][-2:]
    (tmp_path / "gh").write_text("#!/bin/sh\ncat > comment.md")
    (tmp_path / "gh").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    github = {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": "summary.md", "PATH": path}

    def step(script):
        return subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | github)

    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    step(
        f"git init -q change; cd change; {commit}; git update-ref refs/remotes/origin/main HEAD; "
        f"echo 'run(input())' > a.py; git add a.py; {commit}"
    ).check_returncode()
    found = finding("It runs its input.", "run(input())", blocking=True)
    gemini.behave = lambda asked: {"findings": [found]}
    assert (step(review["run"]).returncode, step(post["run"]).returncode) == (6, 0)
    assert 'a.py, line 1: "run(input())"' in (tmp_path / "comment.md").read_text()
