"""What a deliberation found: the tally, the points and their evidence, and what went wrong."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from moot.result.base import Record
from moot.text import as_sentence, one_line

Status = Literal["running", "decided", "undecided", "blocked", "paused", "failed", "cancelled"]
DecidedBy = Literal["consensus", "vote", "single", "review", "decider", "forced", "rule", "human"]
StopReason = Literal[
    "agreement",
    "loop",
    "decision_required",
    "max_turns",
    "budget",
    "max_cost",
    "cannot_decide",
    "blocked",
    "no_quorum",
    "unsure",
    "far_apart",
]
MessageType = Literal[
    "handshake", "task_proposal", "analysis", "critique", "synthesis", "vote", "consensus"
]
Priority = Literal["normal", "high"]


class TranscriptMessage(Record):
    sender: str
    receiver: str
    type: MessageType
    payload: dict[str, Any]
    timestamp: str
    priority: Priority


class Standing(Record):
    """One position's place in the tally."""

    position: str
    votes: int
    members: list[str]
    margins: dict[str, int] = Field(
        default_factory=dict, description="By rival position: seats for this one minus against."
    )
    chance: float | None = None


class Dissent(Record):
    member: str
    position: str
    reason: str

    def as_text(self) -> str:
        return f"{self.member}: {as_sentence(self.position)} {one_line(self.reason)}"


class Evidence(Record):
    """A quote that code has found in its source, or a tool's result."""

    id: str
    source: str
    place: str
    text: str

    @property
    def location(self) -> str:
        return ", ".join(filter(None, [self.source, self.place]))

    def as_text(self) -> str:
        return f'{self.location}: "{one_line(self.text, 400)}"'


class Point(Record):
    """Something that members found, with those who did."""

    text: str
    kind: Literal["agreed", "disputed", "minority"]
    members: list[str]
    quotes: list[str] = Field(default=[], description="Ids in the result's `evidence`.")
    in_answer: bool = Field(default=False, description="Whether the answer or a next step says it.")

    def as_text(self, evidence: Iterable[Evidence] = ()) -> str:
        quotes = "; ".join(it.as_text() for it in evidence if it.id in self.quotes)
        return f"{self.text} ({', '.join(self.members)}) {quotes}".strip()


class Requirement(Record):
    """Whether the panel really chose the option that was required of it."""

    option: str
    met: bool = False
    reasons: list[str] = Field(default=["The run has not ended."], description="Why it is not met.")
    blocking: list[Point] = Field(default=[], description="The findings that still block it.")

    def as_text(self) -> str:
        verdict = f'The requirement "{self.option}" is {"met" if self.met else "not met"}.'
        return " ".join([verdict, *self.reasons])


class Spread(Record):
    """Of the members' numbers."""

    low: float
    median: float
    high: float


class Rejected(Record):
    position: str
    reason: str


class Absence(Record):
    member: str
    reason: str


class Review(Record):
    rating: int
    explanation: str


class Violation(Record):
    member: str
    reason: str
    outcome: Literal["corrected", "dropped", "flagged"]


class BlockedText(Record):
    source: str
    passage: str
    score: float


class Block(BlockedText):
    """The first text that the guard refused."""

    others: list[BlockedText] = Field(default=[], description="Every further one, in order.")

    def as_text(self) -> str:
        refused = [self, *self.others]
        return "\n".join(f'Blocked by the guard ({it.source}): "{it.passage}"' for it in refused)

    def advice(self) -> str:
        passages = "these passages" if self.others else "this passage"
        return f"To go on, reword or leave out {passages} and ask again."
