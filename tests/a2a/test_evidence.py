"""Quotes, parts and blocking findings, when the member or the whole run is at another moot."""

import json

import pytest

from moot import Member, Panel, ask
from moot.server.a2a.parts import MemberAgent, create_part_app
from moot.server.gateway import Gateway
from tests.evidence.readers import (
    CLAUSE,
    DIFF,
    UNSAFE_LINE,
    contract,
    finding,
    notice,
    reader,
    seated,
)
from tests.scripted import panel_of

INJECTION = finding("The name goes into the SQL unescaped.", UNSAFE_LINE, blocking=True)


def served(host, model, window=None):
    panel = seated(model, window=window)
    url = host(create_part_app(Gateway(), MemberAgent(panel, panel.members[0], 64)))
    return Member(name="far", role="Remote", model=url)


def test_a_served_member_with_a_small_window_reads_in_parts_or_owns_to_a_skim(host):
    panel = Panel(members=[served(host, model := reader(), window=4096)])
    result = ask("Approve it?", panel=panel, attachments=[contract(400)])
    assert (result.position, result.coverage) == ("Reject", 1) and len(model.prompts("read")) > 3
    assert [(it.place, it.text) for it in result.evidence] == [("line 200", CLAUSE)]
    assert ask("Approve it?", panel=panel, attachments=[contract(400)], skim=True).coverage < 0.3


def test_a_served_member_corrects_a_quote_and_withdraws_a_finding(host):
    model = reader(
        analyze={"position": "Merge", "findings": [INJECTION | {"quote": "sql = name"}]},
        requote={"quotes": [{"number": 1, "quote": UNSAFE_LINE}]},
        critique={"withdrawn": ["B1"]},
    )
    gate = {"options": ["Merge", "Refuse"], "require": "Merge"}
    panel = panel_of("Merge", extra=[served(host, model)])
    result = ask("Merge?", panel=panel, attachments=[{"name": "stdin", "text": DIFF}], **gate)
    assert [it.phase for it in model.asked] == ["analyze", "requote", "critique"]
    assert result.requirement.met and result.evidence[0].place == "line 11"


@pytest.mark.parametrize("lines", [9, 6000])
def test_a_whole_panel_in_a_seat_brings_its_quotes(http, gemini, lines):
    gemini.behave = lambda asked: notice(asked) if asked.phase == "analyze" else None
    panel = Panel(members=[Member(name="far", role="Remote", model=f"a2a:{http.url}/a2a/product")])
    result = ask("Approve it?", panel=panel, attachments=[contract(lines)])
    assert (result.position, result.coverage) == ("Reject", 1)
    assert [it.text for it in result.evidence] == [CLAUSE]


def test_a_requirement_is_judged_at_a_server(http, gemini, moot, tmp_path):
    gemini.behave = lambda asked: {"findings": [INJECTION]}
    (tmp_path / "change.diff").write_text(DIFF)
    gate = ("--option", "Merge", "--option", "Refuse", "--require", "Merge", "--skim")
    done = moot("ask", "Merge?", *gate, "--attach", "change.diff", "--server", http.url, "--json")
    assert done.returncode == 6 and json.loads(done.stdout)["requirement"]["blocking"]
