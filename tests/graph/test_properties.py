"""The real graph, under arbitrary panels, limits and misbehaving members."""

import asyncio
import itertools
import json
import random
from collections import defaultdict

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from moot import Limits, Member, Panel, Result, build_graph
from tests.scripted import PHASES, ScriptedModel

POSITIONS = ["North", "South", "East", "West"]


def erratic(seed, mischief, delays):
    """Its nth reply in a phase depends only on `seed`; when it arrives depends on `delays`."""
    counts = defaultdict(itertools.count)

    async def step(asked):
        draw = random.Random(f"{seed}-{asked.phase}-{next(counts[asked.phase])}")
        await asyncio.sleep(delays.choice([0, 0, 0.002, 0.01]))
        properties = asked.schema["properties"]
        labels = draw.sample(list(asked.proposals), len(asked.proposals))
        adoptable = properties.get("adopt", {"anyOf": [{}]})["anyOf"][0].get("enum", [])
        fields = {
            "position": draw.choice(POSITIONS),
            "cannot_decide": draw.random() < mischief / 3,
            "adopt": draw.choice([None, None, *adoptable]),
            "ranking": labels,
            "same_conclusion": [labels[:2]] * draw.choice([0, 1]),
            "choice": next(iter(labels), None),
            "rating": draw.randint(1, 5),
        }
        fields = {name: value for name, value in fields.items() if name in properties}
        if draw.random() >= mischief:
            return fields
        cut_off = AIMessage(json.dumps(asked.reply(**fields))[:-9])
        return draw.choice([AIMessage("%$#"), cut_off, RuntimeError("down"), TimeoutError()])

    return ScriptedModel(script=dict.fromkeys(PHASES.values(), step))


@st.composite
def scenarios(draw, budgets=True):
    seats, reviewed, decides = draw(st.integers(1, 6)), draw(st.booleans()), draw(st.booleans())
    limits = Limits(
        max_turns=draw(st.integers(1, 4)),
        decision_required_after=draw(st.integers(1, 4)),
        loop_threshold=draw(st.integers(2, 3)),
        agreement=draw(st.sampled_from([0.5, 0.66, 1])),
        quorum=draw(st.none() | st.integers(1, seats)),
        early_exit=draw(st.booleans()),
        max_calls=draw(st.none() | st.integers(seats + 1, 30)) if budgets else None,
    )
    authority = draw(st.sampled_from(["tally", "decider"])) if decides else "tally"
    seed, mischief = draw(st.integers(0, 10**6)), draw(st.sampled_from([0, 0.15, 0.4]))
    options, advised = draw(st.sampled_from([[], POSITIONS])), draw(st.booleans())

    def run(arrival_seed=0):
        delays = random.Random(arrival_seed)

        def member(name, **flags):
            model = erratic(f"{seed}{name}", mischief, delays)
            return Member(name=name, role=name, model=model, **flags)

        members = [member(f"m{n}", can_decide=decides and n == 0) for n in range(seats)]
        members += [member("critic", reviewer=True)] * reviewed
        members += [member("aide", advisor=True)] * advised
        panel = Panel(members=members, limits=limits, authority=authority)
        asked = {"question": "Which route?", "options": options, "run_id": "r", "trust_input": True}
        return panel, Result(**asyncio.run(build_graph(panel).ainvoke(asked))["result"])

    return run


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(scenarios())
def test_every_run_ends_within_its_limits_and_tells_the_truth(run):
    panel, result = run()
    limits, seats = panel.limits, len(panel.drafters)
    assert result.turns <= limits.max_turns
    assert result.usage.calls == sum(len(member.model.asked) for member in panel.members)
    assert result.usage.calls <= (limits.max_calls or result.usage.calls)
    if result.status != "decided":
        assert result.decided_by is None and result.stop_reason
        return

    latest = {
        it.sender: it.payload for it in result.transcript if it.type in ("analysis", "synthesis")
    }
    holders = [latest[name] for name in result.tally[0].members]
    (standing,) = (it for it in result.tally if it.position == result.position)
    assert result.answer in [latest[name]["main_response"] for name in standing.members]
    drafted = {it.sender: it.payload for it in result.transcript if it.type == "analysis"}
    assert (
        0
        <= result.support
        <= sum(not it["cannot_decide"] for it in drafted.values()) / len(drafted) + 1e-3
    )
    picks = [
        it.payload
        for it in result.transcript
        if it.payload["phase"] == "decide" and it.type == "vote"
    ]
    ballots = [it for it in result.transcript if "ranking" in it.payload]
    match result.decided_by:
        case "consensus":
            assert len(holders) == seats > 1
        case "vote":
            assert len(holders) >= seats * limits.agreement or ballots
            assert panel.authority == "tally"
        case "forced" | "decider":
            assert picks[-1]["position"] == result.position and picks[-1]["reason"] == result.reason
        case "single" | "review":
            assert seats == 1
        case _:
            assert result.decided_by == "rule"
            assert picks[-1]["position"] == result.position and not result.reason
    if panel.reviewer:
        assert result.review.rating >= 4
        assert result.answer in panel.reviewer.model.prompts("review")[-1]


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(scenarios(budgets=False))
def test_the_order_of_arrival_changes_nothing(run):
    def outcome(panel, result):
        said = result.transcript
        shown = {
            (member.name, phase): member.model.prompts(phase)
            for member in panel.members
            if member.name not in {it.member for it in result.absent}
            for phase in PHASES.values()
        }
        return result.status, result.position, result.tally, [it.sender for it in said], shown

    assert outcome(*run(1)) == outcome(*run(2))
