"""A run's events in a line each, for the terminal and for a chat."""

from typing import Any

from moot.protocol import transcript
from moot.protocol.phases import TITLES
from moot.text import one_line


def gist(entry: transcript.Entry) -> str:
    """What follows the sender's name. Empty if the entry is no news."""
    match entry:
        case transcript.ProposalEntry(cannot_decide=True):
            return " cannot decide"
        case transcript.SynthesisEntry(phase="write_up"):
            return " has written the panel's answer"
        case transcript.SynthesisEntry(adopt=str(author)):
            return f" adopts the proposal of {author}: {entry.position}"
        case transcript.ProposalEntry() | transcript.PickEntry():
            return f": {entry.position}"
        case transcript.CritiqueEntry():
            return f": {entry.critique}"
        case transcript.RatingEntry():
            return f" rates it {entry.rating}/5: {entry.explanation}"
        case transcript.BallotEntry(ranking=[first, *_]):
            return f" prefers: {first}"
        case transcript.ApprovalEntry():
            return f" {'approves' if entry.approved else 'refuses'}: {' '.join(entry.reasons)}"
        case transcript.AbsenceEntry(retried=False):
            return f" {'could not read a part' if entry.part else 'is absent'}: {entry.absent}"
        case transcript.OverflowEntry():
            what = "a part" if entry.part else "the attachments"
            return f" will read {what} in {len(entry.parts)} parts"
        case transcript.ResearchEntry(omitted=[_, *_]):
            return f": {' '.join(entry.omitted)}"
        case transcript.ToolEntry(evidence=[found, *_]):
            return f" got from {entry.tool}: {found.text}"
        case transcript.ToolEntry():
            return f" got nothing from {entry.tool}: {entry.error}"
        case transcript.SkipEntry():
            return " is late, and can no longer change the winner"
    return ""


def headline(event: dict[str, Any]) -> str:
    match event:
        case {"type": "started"}:
            return f"Run {event['run_id']} ({event['panel']})"
        case {"type": "phase", "stage": stage}:
            return f"[{stage}] {TITLES[event['phase']]}"
        case {"type": "phase", "turn": turn}:
            return TITLES[event["phase"]] + (f", turn {turn}" if turn else "")
        case {"type": "wait"}:
            return f"{event['member']} waits {event['seconds']:g} s: {event['reason']}"
        case {"type": "tool"}:
            return f"{event['member']} calls {event['tool']}: {one_line(event['input'], 200)}"
        case {"type": "tally", "tally": [_, _, *_] as tally}:
            return "Tally: " + " | ".join(
                f"{it['votes']} {one_line(it['position'], 24)}" for it in tally
            )
        case {"type": "position"}:
            return f"Settled: {event['position']}"
        case {"type": "handoff"}:
            return f"Handoff: {event['from_stage']} -> {event['to_stage']} ({event['next_agent']})"
        case {"type": "stage_started"}:
            return f"Stage {event['stage']}, attempt {event['attempt']}"
        case {"type": "stage_complete"}:
            return f"Stage {event['stage']} passed its gate"
        case {"type": "gate_failure"}:
            reasons = " ".join(event["result"]["gate"]["reasons"])
            return f"Stage {event['stage']} failed its gate: {reasons}"
    return ""
