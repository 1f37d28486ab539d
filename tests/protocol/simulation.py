"""Takes a deliberation through the policy alone, with no graph and no model."""

from moot import Member, Panel
from moot.protocol.deliberation import Deliberation
from moot.protocol.policy import next_step
from moot.protocol.steps import End
from moot.protocol.transcript import (
    BallotEntry,
    CritiqueEntry,
    DraftEntry,
    PickEntry,
    SynthesisEntry,
)

UNSAID = {
    **dict.fromkeys(["main_response", "next_action", "would_change_if"], ""),
    "key_insights": [],
    "questions_for_others": [],
    "confidence": 0.5,
    "cannot_decide": False,
}


class Unlimited:
    def shortfall(self, calls, is_closing=False):
        return None


def at(sender, phase, turn=1):
    return {"id": f"{turn}/{phase}/{sender}", "sender": sender, "phase": phase, "turn": turn}


def drafted(positions, seed="", **limits):
    members = [Member(name=f"m{n}", role="Expert") for n in range(len(positions))]
    drafts = [
        DraftEntry(**at(member.name, "analyze", 0), position=it, **UNSAID)
        for member, it in zip(members, positions, strict=True)
    ]
    panel = Panel(members=members, limits=limits, brief=True)
    return Deliberation(panel, "Which?", [], str(seed), False, drafts, 0)


def critique(name, turn, shown, ranking, same=()):
    common, labels = at(name, "critique", turn), {it: it for it in shown}
    said = CritiqueEntry(**common, critique="", labels=labels, same_conclusion=list(same))
    return [said, BallotEntry(**common, ranking=ranking, labels=labels)]


def to_the_end(run, rank):
    """The position that wins if `rank(shown)` is every ballot, and nobody moves."""
    while not isinstance(step := next_step(run, Unlimited()), End):
        before, said = run.at(step.turn).before(step.phase), []
        for name in step.members:
            common = at(name, step.phase, step.turn)
            if step.phase == "critique":
                shown = before.shown_to(run.panel.member(name))
                said += critique(name, step.turn, shown, rank(shown))
            elif step.phase == "vote":
                shown = before.shuffled(before.finalists, name)
                said.append(
                    BallotEntry(**common, ranking=rank(shown), labels={it: it for it in shown})
                )
            else:
                said.append(
                    SynthesisEntry(**common, position=run.proposals[name].position, **UNSAID)
                )
        if step.phase == "decide":
            leader, _ = run.tally.leader(run.seed)
            said.append(PickEntry(**at("moot", "decide", step.turn), position=leader))
        run = run.after(said)
    return step.position
