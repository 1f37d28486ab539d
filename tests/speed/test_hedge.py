"""When a second copy is sent, on a clock that skips every wait."""

import asyncio
import random
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.models.hedge import Latency


def simulate(work):
    """Run `work` on a loop whose time jumps to the next timer."""
    loop, now = asyncio.new_event_loop(), [0.0]

    def select(timeout):
        assert timeout is not None, "Nothing is left to wait for."
        now[0] += timeout
        return []

    loop.time, loop._selector.select = (lambda: now[0]), select
    try:
        return loop.run_until_complete(work)
    finally:
        loop.close()


class Model:
    def __init__(self):
        self.latency, self.calls, self.copied_after, self.cancelled = Latency(), 0, [], []

    async def call(self, original, copy=2, *, kind="analyze", allowed=True, failing=()):
        """Who answered, and after how many seconds."""
        clock = asyncio.get_running_loop().time
        began = clock()
        self.calls += 1

        async def send(is_copy):
            name = "copy" if is_copy else "original"
            if is_copy:
                self.copied_after.append(clock() - began)
            try:
                await asyncio.sleep(copy if is_copy else original)
            except asyncio.CancelledError:
                self.cancelled.append(name)
                raise
            if name in failing:
                raise ConnectionError(name)
            return name

        try:
            return await self.latency.race(kind, send, lambda: allowed), clock() - began
        finally:
            await asyncio.sleep(0)

    async def calls_of(self, seconds, count=40):
        for _ in range(count):
            await self.call(seconds)
        return self


def usual(seconds=2):
    return simulate(Model().calls_of(seconds))


def test_a_stalled_call_is_answered_by_its_copy_and_then_cancelled():
    model = usual()
    who, seconds = simulate(model.call(60))
    assert (who, model.cancelled) == ("copy", ["original"]) and 7 <= seconds < 7.5


def test_the_very_first_phase_does_not_wait_out_a_stall():
    async def work():
        return await asyncio.gather(*map(Model().call, [2, 2, 2, 2, 60]))

    who, seconds = simulate(work())[-1]
    assert who == "copy" and seconds < 8


def test_the_original_may_still_win():
    model = usual()
    assert simulate(model.call(6, copy=60)) == ("original", pytest.approx(6))
    assert model.cancelled == ["copy"]


def test_a_steady_model_gets_no_copy():
    model, draw = Model(), random.Random(0)

    async def work():
        for _ in range(60):
            await asyncio.gather(*(model.call(draw.uniform(1.5, 3.5)) for _ in range(5)))

    simulate(work())
    assert not model.copied_after


def test_a_model_that_has_stalled_gets_copies_sooner_until_it_is_steady_again():
    model = usual()
    simulate(model.call(60))
    simulate(model.call(4))
    assert model.copied_after[1:] == [pytest.approx(3)]
    simulate(model.calls_of(2, count=200))
    simulate(model.call(4))
    assert len(model.copied_after) == 2


def test_no_copy_within_the_first_second():
    model = usual(0.05)
    simulate(model.call(0.95))
    simulate(model.call(60))
    assert model.copied_after == [pytest.approx(1)]


def test_no_copy_without_times_for_that_kind_of_call_or_without_leave():
    model = usual()
    assert simulate(model.call(60, kind="vote"))[0] == "original"
    assert simulate(model.call(60, allowed=False))[0] == "original"


def test_the_first_replies_of_a_burst_do_not_make_the_rest_look_late():
    model = Model()

    async def burst():
        await asyncio.gather(*(model.call(0.5 if n < 10 else 5) for n in range(200)))

    simulate(burst())
    assert not model.copied_after


def test_a_process_that_was_busy_reads_its_replies_before_it_sends_copies():
    model = usual()

    async def work():
        loop = asyncio.get_running_loop()
        loop.call_later(0.5, loop._selector.select, 10)  # Ten seconds pass with nothing done.
        await model.call(10.6)

    simulate(work())
    assert not model.copied_after


def test_late_calls_leave_a_copy_for_a_stall():
    model = usual()
    simulate(model.call(60))
    for _ in range(10):
        simulate(model.call(3.5))
    assert simulate(model.call(60))[0] == "copy"


@pytest.mark.parametrize(("failing", "winner"), [("original", "copy"), ("copy", "original")])
def test_one_failure_is_outlived_by_the_other_request(failing, winner):
    copy = 1 if failing == "copy" else 10
    assert simulate(usual().call(8, copy, failing=[failing]))[0] == winner


def test_if_both_fail_the_original_says_why():
    with pytest.raises(ConnectionError, match="original"):
        simulate(usual().call(8, 1, failing=["original", "copy"]))


def test_cancelling_a_call_cancels_both_requests():
    model = usual()
    with pytest.raises(TimeoutError):
        simulate(asyncio.wait_for(model.call(60, 60), 10))
    assert sorted(model.cancelled) == ["copy", "original"]


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([0.1, 1, 2, 4, 30]), max_size=12), max_size=12))
def test_copies_never_pass_15_percent_of_the_calls_so_far_by_a_whole_one(phases):
    model = Model()

    async def work():
        for phase in phases:
            await asyncio.gather(*map(model.call, phase))
            assert len(model.copied_after) <= 0.15 * model.calls + 1

    simulate(work())
    assert all(after >= 1 - 1e-9 for after in model.copied_after)


def test_copies_cut_the_tail_of_a_stalling_model():
    model, draw = Model(), random.Random(1)

    def latency():
        return 2 * (draw.lognormvariate(0, 0.35) + 8 * (draw.random() < 0.03))

    async def phase():
        calls = await asyncio.gather(*(model.call(latency(), latency()) for _ in range(5)))
        return max(seconds for _, seconds in calls)

    async def work():
        return [await phase() for _ in range(300)]

    assert statistics.quantiles(simulate(work()), n=20)[-1] < 7  # About 18 without copies.
    assert 0.1 < len(model.copied_after) / model.calls <= 0.15
