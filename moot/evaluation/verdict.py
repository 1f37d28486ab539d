"""Whether the panel is worth its cost. The cheaper arm keeps the benefit of any doubt."""

from collections.abc import Mapping, Sequence

from moot.evaluation.report import Arm, ArmScore, Comparison

Scores = Mapping[Arm, ArmScore]
Pairs = Mapping[tuple[Arm, Arm], Comparison]
_NAMES: dict[Arm, str] = {"single": "one call", "vote": "a plain vote", "panel": "the panel"}
_ADVICE: dict[Arm, str] = {
    "single": "One call is the better buy, unless more questions show otherwise.",
    "vote": "A plain vote is the better buy.",
    "panel": "The panel is the better buy.",
}


def judge(scores: Scores, comparisons: Sequence[Comparison], is_jury: bool) -> tuple[Arm, str]:
    """The best buy, and why in a sentence or two."""
    pairs = {(it.arm, it.against): it for it in comparisons}
    unit = next((it for it in ("cost", "tokens") if scores["single"][it]), "calls")
    best, reason = _best_buy(scores, pairs, unit)
    if is_jury or not (standing := _jury_against(best, scores, pairs, unit)):
        return best, f"{reason} {_ADVICE[best]}"
    return "jury", f"{reason} A jury is the better buy: it {standing}."


def _jury_against(best: Arm, scores: Scores, pairs: Pairs, unit: str) -> str | None:
    if best == "panel":
        wins, loses = pairs["panel", "jury"].is_worse, pairs["panel", "jury"].is_better
    else:
        wins, loses = pairs["jury", best].is_better, pairs["jury", best].is_worse
    if wins:
        return f"beats {_NAMES[best]} beyond chance"
    if (
        pairs["jury", "single"].is_better
        and not loses
        and scores["jury"][unit] <= scores[best][unit]
    ):
        share = scores["jury"][unit] / (scores[best][unit] or 1)
        return (
            f"beats one call, and is within chance of {_NAMES[best]} for {share:.0%} of the {unit}"
        )
    return None


def _best_buy(scores: Scores, pairs: Pairs, unit: str) -> tuple[Arm, str]:
    to_single, to_vote = pairs["panel", "single"], pairs["panel", "vote"]
    cost = f"{scores['panel'][unit] / (scores['single'][unit] or 1):.1f} times the {unit}"
    gap = f"{abs(to_single.difference) * 100:.1f} points"
    if to_single.is_better and to_vote.is_better:
        return "panel", (
            f"The panel is worth its cost if {gap} of accuracy matter more to you than {cost}: "
            "it beats both one call and a plain vote beyond chance."
        )
    if to_single.is_better and not to_vote.is_worse:
        # The vote is a candidate only if it, too, has shown that it beats one call.
        is_cheaper = scores["vote"][unit] <= scores["panel"][unit]
        best: Arm = "vote" if is_cheaper and pairs["vote", "single"].is_better else "panel"
        return best, (
            f"The panel beats one call by {gap} for {cost}, but is within chance of a plain vote, "
            "so the gain may come from asking more often."
        )
    if pairs["vote", "single"].is_better:
        standing = "the panel" if to_vote.is_worse else "one call, which the panel does not"
        return "vote", f"The panel is not worth its cost here: a plain vote beats {standing}."
    if to_single.is_worse:
        return "single", (
            f"The panel is not worth its cost here: it is {gap} worse than one call, for {cost}."
        )
    side = "ahead of" if to_single.difference > 0 else "behind"
    standing = f"{gap} {side} one call, which is within chance,"
    return "single", (
        "The panel has not shown that it is worth its cost: it is "
        f"{standing if to_single.difference else 'level with one call'} for {cost}."
    )
