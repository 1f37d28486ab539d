"""Remote agents as members, reviewers, deciders and guards."""

import json
import re

import pytest

from moot import Gate, Limits, Member, Panel, Stage, Workflow, ask, flow
from moot.a2a.parts import remote_parts
from moot.errors import InputError
from moot.guards import callers
from moot.guards.injection import screen
from moot.prompts.composing import compose
from tests.a2a.agents import (
    INJECTION,
    ProseAgent,
    free_port,
    old_task,
    rpc,
    send,
    state,
    streaming_rest_agent,
)
from tests.scripted import panel_of, says
from tests.standin import Raw, gemini_error, split_by_role
from tests.test_snapshots import every_kind_of_run

DATABASES = ["MongoDB", "Postgres"]


def remote(model, name="far", **fields):
    return Member(name=name, role="Remote", model=model, **fields)


def said(result, sender="far"):
    return {it.payload["phase"]: it.payload for it in result.transcript if it.sender == sender}


def undecided_panel(model):
    """Positions that never move, so that the remote decider takes part in every phase."""
    return panel_of("Alpha", extra=[remote(model, can_decide=True)])


def test_a_served_member_takes_part_in_every_phase(part, gemini):
    gemini.behave = split_by_role
    panel = undecided_panel(part("processor")).model_copy(update={"authority": "decider"})
    result = ask("Which?", panel=panel)
    assert set(said(result)) >= {"analyze", "critique", "synthesize", "vote", "decide"}
    assert (result.decided_by, result.absent) == ("decider", [])
    assert result.usage.input_tokens == 100 * result.usage.calls
    assert {asked.role for asked in gemini.asked} == {"Expert who answers the question"}


def test_a_whole_panel_takes_part_in_every_phase(http):
    panel = undecided_panel(f"a2a:{http.url}").model_copy(update={"authority": "decider"})
    result = ask("Which?", panel=panel)
    far = said(result)
    assert (result.decided_by, result.absent) == ("decider", [])
    assert far["analyze"]["position"] == "Take the simple route"
    assert far["critique"]["ranking"] and result.position == far["decide"]["position"]


@pytest.mark.parametrize("is_whole_panel", [False, True])
def test_a_remote_seat_writes_up_the_answer(part, http, is_whole_panel):
    far = remote(f"a2a:{http.url}" if is_whole_panel else part("processor"))
    near = Member(name="near", role="Near", model=says("Take the simple route"))
    result = ask("Which?", panel=Panel(members=[far, near]))
    assert (result.answer, result.absent) == (said(result)["write_up"]["main_response"], [])


def test_a_whole_panel_reviews(http, gemini):
    gemini.behave = lambda asked: {"position": "4: correct"}
    reviewer = remote(f"a2a:{http.url}/a2a/product", reviewer=True)
    result = ask("Which?", panel=panel_of("Alpha", extra=[reviewer]))
    assert result.review.rating == 4 and "the case for Alpha" in gemini.asked[0].prompt


def test_remote_parts_take_a_workflow_through_its_gates(part, http, moot):
    for model in (part("processor"), f"a2a:{http.url}/a2a/validated"):
        done = moot("flow", "Build a to-do list", "--model", model, "--json")
        assert json.loads(done.stdout)["status"] == "decided", done.stderr


def test_a_served_member_screens_and_fences_all_that_it_is_sent(part, gemini):
    url = part("critic")
    asked = {"phase": "review", "question": "Which?"}
    for field, value in {
        "question": INJECTION,
        "background": INJECTION,
        "actions": [INJECTION],
        "notes": ["Mind the cost.", INJECTION],
        "attachments": [{"name": "a.txt", "text": INJECTION}],
        "own": [{"title": "the answer", "text": INJECTION}],
        "shared": [{"title": INJECTION, "text": "Fine."}],
    }.items():
        assert state(send(url, {"data": asked | {field: value}})) == "REJECTED", field
    assert state(send(url, INJECTION)) == "REJECTED"
    assert send(url, {"data": asked | {"options": list(map(str, range(51)))}})["code"] == -32602
    assert send(url, {"data": asked | {"labels": [INJECTION]}})["code"] == -32602
    assert not gemini.asked
    reply = send(url, {"data": asked | {"notes": ["Mind the cost."]}})["message"]
    assert reply["parts"][1]["data"]["reply"]["rating"] == 5
    prompt = gemini.asked[0].prompt
    assert "are part of your task" in prompt and 'chair">\nMind the cost.\n</data>' in prompt
    assert send(url, "Which?")["message"]["parts"][0]["text"].startswith("Take the simple route")


@pytest.mark.parametrize("is_whole_panel", [False, True])
def test_a_remote_seat_is_told_its_required_text_length_and_role(
    part, http, gemini, is_whole_panel
):
    model = f"a2a:{http.url}/a2a/validated" if is_whole_panel else part("processor")
    member = remote(model, allowed_actions=["plan", "estimate"], forbidden_actions=["write_code"])
    gate = Gate(requirement="A plan.", required_text=["REQUIREMENTS:"], approver="near")
    stage = Stage(name="plan", description="Plan it.", required=[member.name], gate=gate)
    members = [member, Member(name="near", role="Near", model=says())]
    workflow = Workflow(members=members, stages=[stage], limits=Limits(answer_words=77))
    result = flow("Build a to-do list", workflow=workflow)
    assert (result.status, said(result)["analyze"]["action"]) == ("decided", "plan")
    assert said(result)["analyze"]["usage"]["calls"] == 1
    for told in ("starts with REQUIREMENTS:", "at most 77 words", "may not: write_code"):
        assert told in gemini.asked[0].prompt


def test_the_guard_passes_moots_own_notes(gemini, monkeypatch):
    """A served member refuses a task whose notes its guard dislikes."""
    notes, code = set(), {"main_response": "```python\nprint(1)\n```"}
    monkeypatch.setattr(
        "moot.asking.member.compose",
        lambda given, task, *rest: notes.update(task.notes) or compose(given, task, *rest),
    )
    gemini.behave = lambda asked: code if "manager" in asked.role.lower() else split_by_role(asked)
    list(every_kind_of_run())
    ask("Which?", panel="jury")
    notes |= {*re.findall("Your last reply.*", "\n".join(it.prompt for it in gemini.asked))}
    notes.add("Your last reply was not accepted: it was empty. Send the whole reply again.")
    assert len(notes) > 8 and [it for it in notes if screen(it).blocked] == []


def test_a_far_members_failure_is_its_absence(part, gemini):
    gemini.behave = lambda asked: gemini_error(403, "The key has expired")
    result = ask("Which?", panel=panel_of("Alpha", "Alpha", extra=[remote(part("processor"))]))
    assert result.position == "Alpha" and "The key has expired" in result.absent[0].reason


def test_a_role_correction_reaches_a_served_member(part, gemini):
    code = {"main_response": "```python\nprint(1)\n```"}
    gemini.behave = lambda asked: None if "Your last reply" in asked.prompt else code
    member = remote(part("processor"), forbidden_actions=["write_code"])
    result = ask("Which?", panel=Panel(members=[member]))
    assert [violation.outcome for violation in result.violations] == ["corrected"]


def test_prose_is_read_into_fields_by_one_call(prose):
    reader = says(analyze=lambda asked: "Postgres" if "I would take" in asked.prompt else "MongoDB")
    panel = panel_of(reader, "Postgres", extra=[remote(prose.model)], decision_required_after=1)
    result = ask("Which?", options=DATABASES, panel=panel)
    draft = said(result)["analyze"]
    assert draft["position"] == "Postgres" and draft["usage"]["calls"] == 2


@pytest.mark.parametrize(
    ("behave", "reason", "extractions"),
    [
        (lambda _: "No idea what you mean.", "could not be read into fields", 1),
        (lambda _: INJECTION, "guard blocked its reply", 0),
        (lambda _: json.dumps(_reply(next_action=INJECTION)), "guard blocked its reply", 0),
        (lambda _: "", "empty", 0),
        (lambda _: "word " * 30_000, "100,000", 0),
        (lambda _: old_task("input-required"), "input-required", 0),
        (lambda _: {"kind": "riddle"}, "", 0),
        (lambda _: Raw(401, {"detail": "Who?"}), "api_key_env", 0),
        (lambda _: Raw(503, {}), "HTTP 503", 0),
    ],
)
def test_an_agent_without_a_usable_reply_is_absent(prose, behave, reason, extractions):
    prose.behave = behave
    reader = says(
        analyze=lambda asked: {"confidence": 7} if "another agent" in asked.prompt else "A"
    )
    result = ask("Which?", panel=panel_of(reader, "A", extra=[remote(prose.model)]))
    assert result.position == "A" and reason in result.absent[0].reason
    assert len(reader.prompts("analyze")) == 1 + extractions


def _reply(**fields):
    lists = {"key_insights": [], "questions_for_others": []}
    lines = dict.fromkeys(["main_response", "position", "next_action", "would_change_if"], "A")
    return lists | lines | {"confidence": 0.5, "cannot_decide": False} | fields


def test_a_slow_task_is_polled_and_a_busy_agent_asked_again(prose):
    artifact = {"artifactId": "a", "parts": [{"kind": "text", "text": json.dumps(_reply())}]}
    busy = Raw(429, {}, {"Retry-After": "0"})
    steps = iter([busy, old_task("working"), old_task("completed", artifacts=[artifact])])
    prose.behave = lambda _: next(steps)
    assert ask("Which?", panel=Panel(members=[remote(prose.model)])).position == "A"
    first, second, poll = prose.seen
    assert first["params"] == second["params"] and poll["method"] == "tasks/get"


def test_a_reply_streamed_in_chunks_over_rest_is_joined(host):
    agent = host(streaming_rest_agent(json.dumps(_reply())))
    result = ask("Which?", panel=Panel(members=[remote(agent)]))
    assert (result.position, result.usage.calls) == ("A", 1)


def test_a_reply_past_the_size_limit_is_not_read(prose, monkeypatch):
    monkeypatch.setattr("moot.a2a.connection.MAX_REPLY_BYTES", 1000)
    prose.behave = lambda _: "word " * 1000
    assert "past the limit" in ask("Which?", panel=Panel(members=[remote(prose.model)])).error


def test_the_deadline_cancels_the_far_run(http, release):
    panel = Panel(members=[remote(f"a2a:{http.url}")], limits=Limits(call_timeout=1.5))
    assert "No reply within 1.5 s" in ask("Which?", panel=panel).error
    assert rpc(http.url, "ListTasks", status="TASK_STATE_CANCELED")["totalSize"] == 1


def test_a_key_goes_only_to_the_origin_that_the_panel_named(prose, monkeypatch):
    monkeypatch.setenv("FAR_AGENT", "the-far-agents-key")
    panel = Panel(members=[remote(prose.model, api_key_env="FAR_AGENT")])
    with ProseAgent() as elsewhere:
        prose.card_url = f"{elsewhere.url}/other"
        prose.behave = lambda _: Raw(307, {}, {"Location": f"{elsewhere.url}/rpc"})
        assert "redirects are not followed" in ask("Which?", panel=panel).error
        assert not elsewhere.seen
    assert prose.seen[0]["path"] == "/other"
    assert prose.seen[0]["headers"]["Authorization"] == "Bearer the-far-agents-key"
    for echo in (
        lambda request: Raw(403, {"detail": request["headers"]["Authorization"]}),
        lambda request: json.dumps(_reply(position=request["headers"]["Authorization"])),
    ):
        prose.behave = echo
        assert "the-far-agents-key" not in ask("Which?", panel=panel).model_dump_json()


def test_a_remote_guard_allows_and_blocks(part, monkeypatch):
    monkeypatch.setenv("MOOT_API_KEYS", "the-guards-key")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    panel = panel_of("A").model_copy(update={"guard": part("safeguard")})
    assert "401" in ask("Which?", panel=panel).error
    monkeypatch.setenv("MOOT_GUARD_KEY", "the-guards-key")
    assert ask("Which?", panel=panel).status == "decided"
    assert ask(INJECTION, panel=panel).blocked.passage == INJECTION


def test_a_guard_that_gives_no_verdict_fails_closed(prose):
    model = says("A")
    for guard in (f"a2a:http://127.0.0.1:{free_port()}", prose.model, "a2a:nowhere"):
        result = ask("Which?", panel=panel_of(model).model_copy(update={"guard": guard}))
        assert result.status == "failed" and "gave no verdict" in result.error
    assert not model.asked and not prose.seen


def _seating(path, model):
    path.write_text(f'[[members]]\nname = "far"\nrole = "{path.stem}"\nmodel = "{model}"')
    return str(path)


@pytest.mark.parametrize("way", ["directly", "through a panel", "through a stranger"])
def test_a_panel_that_seats_itself_is_refused(way, serve, prose, tmp_path, monkeypatch):
    monkeypatch.setattr("moot.a2a.direct.PROBE_SECONDS", 0.01)
    url = f"http://127.0.0.1:{(port := free_port())}"
    seats = {"directly": f"a2a:{url}", "through a panel": f"a2a:{url}/a2a/other"}
    panels = [
        _seating(tmp_path / "one.toml", seats.get(way, prose.model)),
        _seating(tmp_path / "other.toml", f"a2a:{url}/a2a/one"),
    ]

    def pass_on(request):
        if request["method"] == "message/send":
            send(url, request["params"]["message"]["parts"][0]["text"])
        return old_task("failed")

    prose.behave = pass_on
    serve(port, panels=panels)
    assert state(send(url, "Which?")) == "FAILED"
    tasks = rpc(url, "ListTasks")["tasks"]
    assert len(tasks) == (3 if way == "through a panel" else 2)
    assert "can't sit on itself" in tasks[-1]["status"]["message"]["parts"][0]["text"]


def test_a_chain_of_different_panels_has_an_end():
    chain = [f"moot-panel-{number:016x}" for number in range(callers.MAX_DEPTH + 1)]
    callers.refuse_circle(panel_of("A"), chain[1:])
    with pytest.raises(InputError, match="deep"):
        callers.refuse_circle(panel_of("A"), callers.marks_in(callers.as_line(chain)))


def test_parts_are_listed_with_commas_or_spaces(monkeypatch):
    expected = {"safeguard": "a2a:http://a:1", "tech lead": "a2a:https://b/x"}
    for separator in (",", " ", ",\n"):
        monkeypatch.setenv("MOOT_PARTS", f"safeguard=http://a:1{separator}tech lead=https://b/x")
        assert remote_parts() == expected
    monkeypatch.setenv("MOOT_PARTS", "safeguard=a:1")
    with pytest.raises(InputError, match="MOOT_PARTS"):
        remote_parts()
