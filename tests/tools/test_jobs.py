"""Tools in the commands that buy many runs, in a served panel, and in a trace."""

import csv
import json
from pathlib import Path

from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from moot import Member, Panel, ask, build_graph, estimate
from moot.evaluation.calibrating import FEWEST_QUESTIONS
from moot.guards.request import Request
from moot.panel import Overrides
from moot.runs import Runs
from moot.server.gateway import Gateway
from tests.standin import Raw, gemini_reply
from tests.tools.researchers import calling, step, tool_calls, with_tools

SUM = ("calculator", "17 * 23")


def right_only_with_a_result(asked):
    if asked.phase == "research":
        return step(SUM, is_last=True)
    return {"position": "391" if "17 * 23 = 391" in asked.prompt else "400"}


def questions(count):
    rows = ({"question": f"What is 17 times 23? ({n})", "answer": "391"} for n in range(count))
    Path("sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "sums.jsonl"


def test_every_arm_of_an_evaluation_has_the_tools_and_reuses_nothing_bought_without(gemini, moot):
    gemini.behave = right_only_with_a_result
    for flags, accuracy in (((), 0), (("--tool", "calculator"), 1)):
        report = json.loads(moot("eval", questions(1), "--panel", "jury", "--json", *flags).stdout)
        arms = [it for it in report.values() if isinstance(it, dict) and "accuracy" in it]
        assert len(arms) > 1 and {it["accuracy"] for it in arms} == {accuracy}


def test_a_calibration_fitted_with_tools_brings_them_along(gemini, moot):
    gemini.behave = right_only_with_a_result
    flags = ("--tool", "calculator", "--samples", 2, "--output", "fitted.json")
    done = moot("calibrate", questions(FEWEST_QUESTIONS), *flags)
    assert done.returncode == 0, done.stderr
    result = ask("What is 17 times 23?", calibration="fitted.json")
    assert (result.position, len(tool_calls(result))) == ("391", 2) and result.chance


def test_a_table_asked_again_with_a_tool_is_decided_with_it(gemini, moot):
    gemini.behave = right_only_with_a_result
    for flags, position in (((), "400"), (("--tool", "calculator"), "391")):
        assert moot("batch", questions(2), "--output", "out.csv", *flags).returncode == 0
        rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
        assert [it["position"] for it in rows] == [position] * 2


async def test_a_run_that_stops_at_its_cap_goes_on_from_its_last_call(gemini):
    def behave(asked):
        if asked.phase != "research":
            return None
        steps = asked.prompt.count("- calculator: 1 +")
        reply = gemini_reply(json.dumps(step(("calculator", f"1 + {steps}"), is_last=steps == 3)))
        reply["usageMetadata"] |= {"candidatesTokenCount": 600, "totalTokenCount": 700}
        return Raw(200, reply)

    gemini.behave = behave
    panel = Panel(members=[Member(name="a", role="A")], tools=["calculator"])
    cap = 1.01 * estimate("Which?", panel=panel).cost
    panel = Overrides(max_cost=cap, stop_at_max_cost=True).applied_to(panel)
    async with Runs.open() as runs:
        stopped = await runs.outcome(await runs.start(panel, Request(question="Which?")))
        assert stopped.stop_reason == "max_cost" and 0 < len(tool_calls(stopped)) < 4
        seen = await runs.resume(stopped.run_id, overrides=Overrides(max_cost=1.0))
        result = await runs.outcome(stopped.run_id, after=seen)
    assert (result.status, len(tool_calls(result)), result.omitted) == ("decided", 4, [])
    assert result.usage.calls == len(gemini.asked) == 5


def test_a_server_gives_its_tools_to_all_that_it_serves(gemini):
    plans = Gateway(tools=["calculator"]).plans.values()
    assert {it.tools for plan in plans for it in plan.drafters} == {("calculator",)}


def test_a_tool_call_is_a_span_of_the_runs_trace():
    collector = RunCollectorCallbackHandler()
    graph = build_graph(with_tools(["calculator"], calling(SUM)))
    graph.invoke({"question": "Which?"}, {"callbacks": [collector]})

    def spans(run):
        return [run, *(it for child in run.child_runs for it in spans(child))]

    (root,) = collector.traced_runs
    (span,) = (it for it in spans(root) if it.run_type == "tool")
    assert (span.name, span.outputs) == ("calculator", {"output": "17 * 23 = 391"})
    assert span.metadata["member"] == "m0"
