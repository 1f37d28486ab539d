"""What is too long for a member's context is read in parts, all of it."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot import Limits, Member, Panel, ask, flow, resume
from moot.documents import marks
from moot.errors import CallError
from moot.evidence.parts import bytes_in, share_with_text, split
from moot.record import how, to_markdown
from tests.evidence.readers import CLAUSE, contract, finding, notice, reader, seated
from tests.scripted import deliberate, says
from tests.vendors.compatible import ChatServer

WINDOW = 4096
LINES = 600  # Three times the window.


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.text("ab \né漢", min_size=1), st.integers(1, 400)), min_size=1, max_size=4
    ),
    st.integers(600, 4000),
)
def test_parts_overlap_cover_everything_and_fit(pieces, room):
    attachments = [{"name": "a", "text": text * times} for text, times in [*pieces, ("c", 3000)]]
    text, parts = "".join(it["text"] for it in attachments), split(attachments, None, room)
    assert (parts[0].start, parts[-1].end) == (0, len(text)) and len(parts) > 1
    assert all(one.start < next.start < one.end for one, next in pairwise(parts))
    assert all(bytes_in(text[it.start : it.end]) <= room for it in parts)


@pytest.mark.parametrize("line", [1, LINES // 2, LINES])
def test_a_clause_anywhere_in_a_long_document_reaches_every_draft(line):
    document, models = contract(LINES, at=line), [reader(), reader()]
    result = deliberate(seated(*models, window=WINDOW), "Approve it?", attachments=[document])
    assert (result.position, result.decided_by, result.coverage) == ("Reject", "consensus", 1)
    assert [(it.place, it.text) for it in result.evidence] == [(f"line {line}", CLAUSE)]
    assert not result.omitted and "attachments" not in how(result)
    for model in models:
        seen = "".join(model.prompts("read"))
        assert all(it in seen for it in document["text"].splitlines())
        assert len(seen) < 1.6 * len(document["text"])


def test_parts_are_read_at_once_each_with_the_small_attachments():
    policy, waiting = {"name": "policy.md", "text": "We sign nothing with a penalty."}, []

    async def once_others_are_asked(asked):
        waiting.append(asked)
        while len(waiting) < 5:
            await asyncio.sleep(0.01)
        return notice(asked)

    model = reader(read=once_others_are_asked)
    panel = seated(model, window=WINDOW, limits=Limits(call_timeout=10))
    assert deliberate(panel, attachments=[contract(LINES), policy]).coverage == 1
    assert all(it.prompt.count(policy["text"]) == 1 for it in model.asked)
    assert sum('name="contract.txt (from line ' in it for it in model.prompts("read")) > 3


def test_only_those_who_need_to_read_in_parts_and_nobody_sees_anothers_notes():
    whole, blind, keen = reader(), reader(read={}), reader()
    members = [
        Member(name=f"m{n}", role="r", model=model, context_window=window)
        for n, (model, window) in enumerate([(whole, 100_000), (blind, WINDOW), (keen, WINDOW)])
    ]
    result = deliberate(Panel(members=members), attachments=[contract(LINES)])
    assert not whole.prompts("read") and CLAUSE not in blind.prompts("analyze")[0]
    assert (result.position, result.support) == ("Reject", 0.667)


def test_a_part_that_fails_lowers_coverage_and_is_said():
    def failing(asked):
        return ValueError("It is overloaded") if CLAUSE in asked.prompt else {}

    model = reader(read=failing)
    result = deliberate(seated(model, window=WINDOW), attachments=[contract(LINES, at=LINES)])
    parts = len({*model.prompts("read")})
    assert result.coverage == pytest.approx(1 - 1 / parts, abs=0.05) and not result.absent
    assert f"1 of {parts} parts could not be read" in result.omitted[0]
    assert f"Part {parts} of {parts}: not read" in model.prompts("analyze")[0]
    assert "% of the attachments" in how(result)


def test_whoever_read_nothing_does_not_draft_and_a_resume_reads_only_what_is_missing():
    sound, broken = reader(), reader(read=ValueError("The key has expired"))
    failed = ask("Sign?", panel=seated(sound, broken, window=WINDOW), attachments=[contract(LINES)])
    assert failed.status == "failed" and "The key has expired" in failed.error
    assert not broken.prompts("analyze")
    again, mended = reader(), reader()
    result = resume(failed.run_id, panel=seated(again, mended, window=WINDOW))
    assert (result.position, result.coverage, result.omitted) == ("Reject", 1, [])
    assert not again.prompts("read") and mended.prompts("read")


def test_notes_that_do_not_fit_lower_coverage():
    wordy = {"findings": [finding(f"Point {n} is {'very ' * 40}long.", "") for n in range(9)]}
    model = reader(read=lambda asked: notice(asked) if CLAUSE in asked.prompt else wordy)
    result = deliberate(seated(model, window=WINDOW), attachments=[contract(LINES, at=LINES)])
    assert result.position == "Reject" and result.coverage < 1 and "fitted" in result.omitted[0]


def test_a_window_that_is_learned_from_an_error_leads_to_parts(vendor):
    server = vendor(ChatServer, window=WINDOW, about=lambda path: None)
    server.behave = notice
    result = ask("Sign?", panel=Panel(members=[server.member()]), attachments=[contract(LINES)])
    assert (result.position, result.coverage) == ("Reject", 1)


def test_the_estimate_counts_the_parts_and_too_dear_a_run_is_refused_unspent(
    moot, gemini, tmp_path
):
    (tmp_path / "contract.txt").write_text(contract(3000)["text"])
    command = ("ask", "Sign?", "--attach", "contract.txt", "--context-window", 16_000)
    expected = moot(*command, "--dry-run").stdout
    refused = moot(*command, "--max-cost", 0.05)
    assert refused.returncode == 2 and "--skim" in refused.stderr and not gemini.asked
    assert moot(*command).returncode == 0
    parts = sum(it.phase == "read" for it in gemini.asked)
    assert parts <= int(expected.split(" of the calls")[0].split()[-1]) <= 1.25 * parts


@pytest.mark.parametrize("limit", [{"max_calls": 5}, {"max_tokens": 10_000}])
def test_the_bare_graph_sends_nothing_either_if_it_could_not_finish(limit):
    panel = seated(model := reader(), window=WINDOW, limits=Limits(**limit))
    result = deliberate(panel, attachments=[contract(LINES)])
    assert (result.status, result.stop_reason, model.asked) == ("failed", "budget", [])


def test_too_many_parts_are_refused_by_name():
    with pytest.raises(CallError, match="limit is 1,000"):
        split([{"name": "a", "text": "x" * 10**6}], None, 1000)


def test_a_skim_says_so_in_every_headline(moot):
    panel = seated(model := reader(), window=WINDOW)
    result = ask("Approve it?", panel=panel, attachments=[contract(LINES)], skim=True)
    assert (result.position, len(model.asked)) == ("Approve", 1) and 0.05 < result.coverage < 0.2
    for text in (moot("show", result.run_id).stdout, to_markdown(result), result.as_text()):
        assert f"on {int(100 * result.coverage)}% of the attachments" in text.splitlines()[0]


def test_each_stage_of_a_workflow_reads_it_all():
    model = reader(read={})
    result = flow("Plan it", model=model, context_window=8192, attachments=[contract(LINES)])
    assert (result.status, result.coverage) == ("decided", 1)
    assert sum(CLAUSE in it for it in model.prompts("read")) >= len(result.stages)


@pytest.mark.parametrize(
    ("end", "share"),
    [
        (marks.unattached("build", "ignored by git"), 1),
        (marks.unattached("__init__.py", "empty"), 1),
        (marks.unattached("plan.doc", "an old Word file"), 2 / 3),
        (marks.unread("page 3"), 2 / 3),
        (marks.unread(marks.PICTURE), 0.98),
    ],
)
def test_what_never_became_text_counts_as_unread(end, share):
    text = "\n".join(
        [marks.section("Page 1", "a" * 5000), marks.section("Page 2", "b" * 5000), end]
    )
    attachments = [{"name": "scan.pdf", "text": text}]
    assert share_with_text(attachments) == pytest.approx(share, abs=0.002)
    coverage = deliberate(seated(says("A")), attachments=attachments, trust_input=True).coverage
    assert coverage == pytest.approx(share, abs=0.002) and (coverage == 1) == (share == 1)
