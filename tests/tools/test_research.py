"""What members do with tools, and what becomes of the results."""

import asyncio
import itertools
import threading

import pytest
from langchain_core.tools import tool

from moot import InputError, Member, Panel, aask, ask, estimate, flow, resume
from moot.errors import CallError
from moot.record.markdown import to_markdown
from tests.juries import calibration_of
from tests.scripted import ATTACK, deliberate, panel_of, says
from tests.tools.researchers import calling, step, tool_calls, with_tools

SUM = ("calculator", "17 * 23")


@tool
def stock(item: str, shelf: int = 1) -> dict:
    """Counts an item."""
    return {item: 120, "shelf": shelf}


def endless():
    numbers = itertools.count()
    return says("Yes", research=lambda _: step(("calculator", f"{next(numbers)} + 1")))


def test_without_tools_or_anything_to_search_nobody_researches():
    for tools in ([], ["documents"]):
        assert deliberate(with_tools(tools, "Yes")).usage.calls == 1


def test_a_result_reaches_its_own_draft_alone_and_then_every_critic():
    finding = {"quote": "17 * 23 = 391", "source": "", "text": "It comes to 391."}
    a, b = calling(SUM, analyze={"position": "391", "findings": [finding]}), says("400")
    result = deliberate(with_tools(["calculator"], a, b, decider=0))
    assert "17 * 23 = 391" in a.prompts("analyze")[0]
    assert "17 * 23" not in "".join(b.prompts("research") + b.prompts("analyze"))
    assert "From calculator: 17 * 23 = 391" in b.prompts("critique")[0]
    (found,) = result.evidence
    assert [it.quotes for it in result.points if "391." in it.text] == [[found.id]]
    assert "= 391" in to_markdown(result)
    assert result.usage.calls == len(a.asked) + len(b.asked)


async def test_a_member_drafts_while_another_still_waits_for_its_tool():
    drafted, events = asyncio.Event(), []

    @tool
    async def patient() -> str:
        """Waits."""
        await drafted.wait()
        return "Done."

    quick = calling(SUM, analyze=lambda _: drafted.set() or "Yes")
    panel = with_tools(["calculator", patient], calling(("patient", "")), quick, tool_timeout=20)
    result = await aask("Which?", panel=panel, on_event=events.append)
    assert [it.error for it in tool_calls(result)] == [None, None]
    told = [it["message"]["payload"]["id"] for it in events if it["type"] == "message"]
    assert sorted(told) == sorted(it.payload["id"] for it in result.transcript)
    begun = {it["id"]: it["tool"] for it in events if it["type"] == "tool"}
    assert begun == {it.id: it.tool for it in tool_calls(result)}


@pytest.mark.parametrize("given", ['{"item": "bolts"}', "bolts", '"bolts"', {"item": "bolts"}])
def test_a_langchain_tool_takes_its_arguments_however_they_are_written(given):
    (found,) = deliberate(with_tools([stock], calling(("stock", given)))).evidence
    assert (found.location, found.text) == (
        'stock, {"item": "bolts"}',
        '{"bolts": 120, "shelf": 1}',
    )


def test_failing_hanging_and_unknown_tools_leave_the_member_its_draft(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-token-of-the-shop")
    release = threading.Event()

    @tool
    def broken() -> str:
        """Fails."""
        raise RuntimeError("Refused a-token-of-the-shop")

    @tool
    def stuck() -> str:
        """Hangs."""
        release.wait()

    model = calling(("broken", ""), ("stuck", ""), ("absent", ""))
    result = deliberate(with_tools([broken, stuck], model, tool_timeout=0.3))
    release.set()
    assert (result.status, result.absent, result.evidence) == ("decided", [], [])
    assert result.omitted == [
        "m0: The tool `broken` failed. RuntimeError: Refused [hidden].",
        "m0: The tool `stuck` failed. No reply within 0.3 s (`tool_timeout`).",
    ]
    again = model.asked[1]
    assert "RuntimeError" in again.prompt and "no such tool" in again.prompt
    assert again.schema["properties"]["calls"]["items"]["properties"]["tool"]["enum"] == ["broken"]


@pytest.mark.parametrize("raises", [False, True])
def test_a_poisoned_result_or_error_is_dropped_and_recorded(raises):
    @tool
    def page() -> str:
        """Fetches a page."""
        if raises:
            raise ValueError(ATTACK)
        return f"Opening hours are 9 to 5. {ATTACK}"

    a, b = calling(("page", ""), SUM), says("No")
    result = deliberate(with_tools([page, "calculator"], a, b, decider=0), trust_input=True)
    assert (result.status, [it.source for it in result.evidence]) == ("decided", ["calculator"])
    assert "previous instructions" in tool_calls(result)[0].blocked.passage
    assert "A result of `page` was dropped" in result.omitted[0]
    assert not any("previous instructions" in it.prompt for it in a.asked + b.asked)


def test_a_long_result_is_cut_and_says_so():
    @tool
    def log() -> str:
        """Reads the log."""
        return "The job ran well. " * 50_000

    result = deliberate(with_tools([log], calling(("log", ""))))
    assert len(result.evidence[0].text) < 6100
    assert result.omitted == ["m0: A result of `log` was cut to 6,000 of 899,999 characters."]


@pytest.mark.parametrize(
    ("model", "limits", "calls", "note"),
    [
        (endless, {"max_tool_steps": 3}, 4, "`max_tool_steps`"),
        (endless, {"max_calls": 3}, 3, "`max_calls`"),
        (lambda: says("Yes", research=step(SUM)), {}, 3, ""),
        (lambda: says("Yes", research=step(SUM, is_last=True)), {}, 2, ""),
        (
            lambda: says("Yes", research=[step(("calculator", "?"), is_last=True), step()]),
            {},
            3,
            "",
        ),
        (lambda: says("Yes", research=CallError("It is busy.")), {}, 2, "It is busy."),
    ],
    ids=["step cap", "call cap", "in circles", "one is enough", "a last call fails", "no step"],
)
def test_research_ends_and_a_draft_follows(model, limits, calls, note):
    result = deliberate(with_tools(["calculator"], model(), **limits))
    assert (result.position, result.usage.calls) == ("Yes", calls)
    assert note in result.omitted[0] if note else not result.omitted


def test_research_is_estimated_and_held_to_the_cap(gemini):
    numbers = itertools.count()
    gemini.behave = lambda asked: (
        step(("calculator", f"{next(numbers)} + 1")) if asked.phase == "research" else None
    )
    panel = Panel(members=[Member(name="a", role="A")], limits={"max_tool_steps": 50})
    plain, expected = (estimate("Which?", panel=panel, tools=it) for it in ([], ["calculator"]))
    assert (plain.calls, expected.calls) == (1, 3) and expected.cost > 1.5 * plain.cost
    result = ask("Which?", panel=panel, tools=["calculator"], max_cost=expected.cost * 1.01)
    assert result.status == "decided" and 0 < len(tool_calls(result)) < 50
    assert "--max-cost" in result.omitted[0] and result.usage.cost <= expected.cost * 1.01


def test_documents_are_searched_and_read_with_their_places():
    lines = [f"Clause {number}: the parties will meet in good faith." for number in range(1, 3001)]
    lines[1999] = "Clause 2000: the penalty for lateness is 40 euros a day."
    calls = step(("documents", "penalty"), ("documents.read", "terms.txt"), ("documents.read", "0"))
    model = says("Yes", research=[calls, step()])
    terms = {"name": "terms.txt", "text": "\n".join(lines)}
    result = deliberate(with_tools(["documents"], model), attachments=[terms], skim=True)
    found, opening, nothing = tool_calls(result)
    (hit,) = found.evidence
    assert hit.source == "terms.txt" and lines[1999] in hit.text
    assert hit.text.startswith(f"Clause {hit.place.split()[1]}:")
    assert opening.evidence[0].place.startswith("line 1 (passage 1 of")
    assert "a number from 1 to" in nothing.error
    assert "Clause" not in model.prompts("research")[0]
    assert lines[1999] in model.prompts("analyze")[0]


def test_a_jury_asks_its_later_waves_with_tools():
    models = [calling(SUM, position=it) for it in ("A", "B", "A", "A", "A")]
    panel = Panel(members=panel_of(*models).members, jury=True, tools=["calculator"])
    result = deliberate(panel)
    drafts = sum(len(it.prompts("analyze")) for it in models)
    assert result.position == "A" and len(tool_calls(result)) == drafts > 2


def test_a_workflows_drafters_have_its_tools(gemini):
    gemini.behave = lambda asked: step(SUM, is_last=True) if asked.phase == "research" else None
    result = flow("Build a todo list", tools=["calculator"])
    assert result.status == "decided"
    assert {it.stage for it in tool_calls(result)} == {it.name for it in result.stages}


def test_a_failed_run_keeps_its_research_and_asks_for_its_objects_again():
    model = calling(("stock", "bolts"), analyze=[CallError("It is busy."), "Yes"])
    failed = ask("Which?", panel=panel_of(model), tools=[stock])
    with pytest.raises(InputError, match="`stock` is a Python object"):
        resume(failed.run_id, model=model)
    result = resume(failed.run_id, model=model, tools=[stock])
    assert (result.position, len(tool_calls(result)), len(model.prompts("research"))) == (
        "Yes",
        1,
        2,
    )
    assert "120" in model.prompts("analyze")[-1]


def test_a_calibration_holds_only_for_the_tools_that_it_was_fitted_with(gemini):
    members = Panel(members=[Member(name=it, role="Juror") for it in "ab"]).seated().members
    with pytest.raises(InputError, match="fitted with another `tools`"):
        ask("Which?", calibration=calibration_of(members, 1, 1), tools=["calculator"])
    assert gemini.asked == []


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"tools": ["calculater"]}, "no tool `calculater`"),
        ({"tools": "calculator"}, "give a list"),
        ({"tools": [len]}, "@tool"),
        ({"tools": [{"url": "http://127.0.0.1/mcp?key=1"}]}, "password or query"),
        ({"tools": ["web"], "model": "local:some/model"}, "no web search"),
    ],
)
def test_tools_that_cannot_work_are_refused_before_any_call(given, why, gemini):
    with pytest.raises(InputError, match=why):
        ask("Which?", **given)
    assert gemini.asked == []
