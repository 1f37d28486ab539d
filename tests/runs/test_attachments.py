"""An attachment is stored once, and erased with the last run that uses it."""

import asyncio

import pytest

from moot import Workflow
from moot.panel import Overrides
from tests.evidence.readers import CLAUSE, contract
from tests.runs.scenes import question, rows, stored_bytes
from tests.scripted import panel_of, says

DOCUMENT = contract(200)


async def copies(runs):
    """Of a line that no member quotes, in any table."""
    return (await stored_bytes(runs)).count(DOCUMENT["text"].splitlines()[7].encode())


async def ended(runs, plan, request, **options):
    return await runs.outcome(await runs.start(plan, request, **options))


async def test_follow_ups_share_it_and_the_last_one_takes_it_along(runs):
    twice = [DOCUMENT, DOCUMENT | {"name": "copy.txt"}]
    first = await ended(runs, panel_of("A"), question(attachments=twice))
    second = await ended(runs, panel_of("A"), question("And?"), follow_up=first.run_id)
    assert await copies(runs) == 1
    await runs.delete(first.run_id)
    third = await ended(
        runs, panel_of(model := says("A")), question("So?"), follow_up=second.run_id
    )
    assert DOCUMENT["text"] in model.asked[0].prompt and third.attachments == [
        "contract.txt",
        "copy.txt",
    ]
    assert await runs.erase_older_than(-1) == 2
    assert await copies(runs) == 0 and not (await rows(runs)).get("attachment_uses")


@pytest.mark.parametrize("parallel", [False, True])
async def test_no_stages_checkpoint_holds_it_and_a_resume_has_it_back(runs, elsewhere, parallel):
    model = says()
    plan = Workflow.load("delivery").model_copy(update={"parallel": parallel})
    first, second, *others = plan.stages
    asks = first.model_copy(update={"gate": first.gate.model_copy(update={"approver": "person"})})
    plan = plan.model_copy(update={"stages": (asks, second, *others)})
    plan = Overrides(model=model, context_window=100_000).applied_to(plan)
    paused = await ended(runs, plan, question(attachments=[DOCUMENT]))
    assert paused.status == "paused" and await copies(runs) == 1
    model.asked.clear()
    seen = await elsewhere.resume(paused.run_id, reply="approve", plan=plan)
    assert (await elsewhere.outcome(paused.run_id, after=seen)).status == "decided"
    assert all(CLAUSE in it for it in model.prompts("analyze")) and model.prompts("analyze")
    assert await copies(runs) == 1


async def test_erasing_one_run_never_takes_it_from_another_that_is_starting(runs, elsewhere):
    request = question(attachments=[{"name": "a", "text": f"Note {n}."} for n in range(5)])
    earlier = (await ended(runs, panel_of("A"), request)).run_id
    for _ in range(8):
        _, later = await asyncio.gather(
            elsewhere.delete(earlier), ended(runs, panel_of("A"), request)
        )
        assert later.status == "decided"
        earlier = later.run_id
        assert (await runs.store.inputs(earlier))["request"] == request.model_dump()
