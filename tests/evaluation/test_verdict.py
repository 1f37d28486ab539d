import pytest

from moot.evaluation.report import ARMS, PAIRS, Attempt, compare, score_arm
from moot.evaluation.verdict import judge
from moot.result import Usage


def judged(single, vote, panel, jury=0):
    """Each arm gets that many of 40 questions right, the first ones."""
    right = {"single": single, "vote": vote, "panel": panel, "jury": jury, "drafts": 0}
    tokens = {"single": 100, "vote": 500, "panel": 900, "jury": 300, "drafts": 0}

    def attempt(arm, number):
        return Attempt(
            status="decided",
            position="x",
            right=number < right[arm],
            usage=Usage(calls=1, input_tokens=tokens[arm]),
            run_ids=[],
        )

    trials = [{arm: attempt(arm, number) for arm in ARMS} for number in range(40)]
    scores = {arm: score_arm([trial[arm] for trial in trials]) for arm in ARMS}
    return judge(scores, [compare(trials, *pair) for pair in PAIRS], False)


@pytest.mark.parametrize(
    ("right", "best_buy", "words"),
    [
        ((20, 22, 30), "panel", "worth its cost if 25.0 points"),
        ((20, 29, 30), "vote", "within chance of a plain vote"),
        ((20, 24, 27), "panel", "within chance of a plain vote"),
        ((20, 38, 30), "vote", "vote beats the panel"),
        ((20, 27, 24), "vote", "vote beats one call, which the panel does not"),
        ((20, 20, 10), "single", "25.0 points worse than one call, for 9.0 times the tokens"),
        ((20, 21, 25), "single", "12.5 points ahead of one call, which is within chance"),
        ((20, 20, 20), "single", "level with one call"),
        ((20, 30, 20, 29), "jury", "within chance of a plain vote for 60% of the tokens"),
        ((20, 22, 30, 38), "jury", "beats the panel beyond chance"),
        ((20, 38, 20, 27), "vote", "A plain vote is the better buy"),
    ],
)
def test_the_verdict_follows_the_evidence(right, best_buy, words):
    best, verdict = judged(*right)
    assert best == best_buy
    assert words in verdict
