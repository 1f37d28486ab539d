"""The result of a run: the same through every interface."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from moot.text import as_sentence, dollars, one_line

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


class Record(BaseModel):
    """Reads as `record.field` or `record["field"]`, as it does in a graph's state."""

    model_config = ConfigDict(defer_build=True)

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field)


class TranscriptMessage(Record):
    sender: str
    receiver: str
    type: MessageType
    payload: dict[str, Any]
    timestamp: str
    priority: Priority


class ModelUsage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = Field(default=0, description="US dollars, abandoned requests included.")


class Usage(ModelUsage):
    """What one call, or any number of them, took."""

    seconds: float = 0
    by_model: dict[str, ModelUsage] = {}

    @classmethod
    def of(cls, model: str, seconds: float = 0, **counts: Any) -> "Usage":
        return cls(**counts, seconds=seconds, by_model={model: ModelUsage(**counts)})

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        parts, by_model = list(parts), defaultdict[str, list[ModelUsage]](list)
        for part in parts:
            for model, counts in part.by_model.items():
                by_model[model].append(counts)
        return cls(
            **_sums(parts),
            seconds=round(sum(part.seconds for part in parts), 3),
            by_model={model: ModelUsage(**_sums(it)) for model, it in sorted(by_model.items())},
        )

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.total([self, other])

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Estimate(Usage):
    """What a run, or a whole job, is expected to take."""

    max_cost: float
    parts: int = Field(default=0, description="The calls that read a part of the attachments.")
    unpriced: list[str] = Field(default=[], description="Models counted at a cautious price.")

    def as_text(self) -> str:
        tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        guess = f" No price is known for {', '.join(self.unpriced)}, so a cautious one is assumed."
        parts = f" {self.parts:,} of the calls read the attachments in parts, which --skim avoids."
        return (
            f"Expect about {dollars(self.cost)} ({self.calls:,} calls, {tokens}); "
            f"the cap is {dollars(self.max_cost)}.{guess if self.unpriced else ''}"
            f"{parts if self.parts else ''}"
        )


def _sums(parts: Sequence[ModelUsage]) -> dict[str, Any]:
    return {name: round(sum(part[name] for part in parts), 8) for name in ModelUsage.model_fields}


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


class Choice(Record):
    number: int
    position: str
    answer: str
    members: list[str]


class Pause(Record):
    """A question for a person."""

    id: str = ""
    kind: Literal["decision", "gate"]
    question: str
    expected: str
    problem: str | None = Field(default=None, description="Why the last answer was not taken.")
    choices: list[Choice] = []
    tally: list[Standing] = []
    open_questions: list[str] = []
    stage: str | None = None
    deliverable: str | None = None
    is_last_attempt: bool = Field(default=False, description="Rejecting it fails the run.")


class GateVerdict(Record):
    requirement: str
    approver: str
    approved: bool
    reasons: list[str]
    self_approved: bool = False


class StageDecision(Record):
    """How a stage's members reached its deliverable. The fields are those of a `Result`."""

    position: str | None
    decided_by: DecidedBy | None
    stop_reason: StopReason | None
    reason: str | None
    tied: bool
    turns: int
    tally: list[Standing]
    dissent: list[Dissent]
    insights: list[str]
    points: list[Point] = []
    support: float | None = None
    confidence: float | None
    missing: list[str]


class StageResult(Record):
    name: str
    status: Literal["pending", "running", "completed", "failed"] = "pending"
    deliverable: str | None = None
    attempts: int = 0
    gate: GateVerdict | None = None
    decision: StageDecision | None = None


class Result(Record):
    run_id: str
    status: Status
    question: str = ""
    options: list[str] = []
    attachments: list[str] = []
    follows: str | None = Field(default=None, description="The run that this one follows up.")
    panel: str = ""
    title: str | None = None
    position: str | None = None
    answer: str | None = None
    value: Any = Field(default=None, description="The typed answer: one member's, whole.")
    spread: Spread | None = None
    field_support: dict[str, float] = Field(default={}, description="By field: drafts that agree.")
    points: list[Point] = []
    evidence: list[Evidence] = []
    unverified: list[str] = Field(default=[], description="Notes on quotes that no source holds.")
    coverage: float | None = Field(default=None, description="The share of the attachments read.")
    requirement: Requirement | None = None
    rejected: list[Rejected] = Field(default=[], description="Why each other position lost.")
    open_questions: list[str] = []
    next_steps: list[str] = []
    decided_by: DecidedBy | None = None
    stop_reason: StopReason | None = None
    reason: str | None = Field(default=None, description="The decider's reason for its pick.")
    tied: bool = False
    would_change_if: str | None = None
    turns: int = 0
    tally: list[Standing] = []
    dissent: list[Dissent] = []
    insights: list[str] = []
    support: float | None = Field(default=None, description="The share of drafts that held it.")
    chance: float | None = Field(default=None, description="Calibrated: that it is right.")
    confidence: float | None = Field(default=None, description="The mean that its holders stated.")
    review: Review | None = None
    missing: list[str] = Field(default=[], description="What members need in order to decide.")
    absent: list[Absence] = []
    not_awaited: list[Absence] = Field(default=[], description="Late, and no longer needed.")
    violations: list[Violation] = []
    not_consulted: list[str] = Field(default=[], description="Unheard members the decider needed.")
    omitted: list[str] = Field(default=[], description="What did not fit in a member's context.")
    trusted_input: bool = False
    blocked: Block | None = None
    pause: Pause | None = None
    error: str | None = None
    stages: list[StageResult] = []
    usage: Usage = Field(default_factory=Usage)
    transcript: list[TranscriptMessage] = []

    @property
    def is_format_1(self) -> bool:
        """It was stored by the first release, and is shown as that showed it."""
        return bool(self.transcript) and "kind" not in self.transcript[-1].payload

    def partial_basis(self) -> str:
        """For a headline: how much of the attachments was read, if that was not all."""
        if self.coverage in (None, 1):
            return ""
        percent = int(round(100 * (self.coverage or 0), 1))
        return f"on {percent or 'under 1'}% of the attachments"

    def as_text(self) -> str:
        """What to say where only text will do, as in a chat."""
        if self.blocked:
            advice = "" if self.is_format_1 else f"\n{self.blocked.advice()}"
            return self.blocked.as_text() + advice
        if self.pause:
            choices = [f"{choice.number}. {choice.position}" for choice in self.pause.choices]
            lines = [self.pause.problem, self.pause.deliverable, self.pause.question, *choices]
            return "\n".join(filter(None, [*lines, self.pause.expected]))
        if self.status == "decided":
            said = [None if self.stages else self.position, self.answer, *self._reservations()]
            parts = dict.fromkeys([*said, self.chance_as_text()])
        elif self.status == "undecided" and self.position and not (self.review or self.stages):
            leading = f"Undecided. The leading answer: {self.position}"
            parts = dict.fromkeys([leading, self.answer, self.chance_as_text()])
        elif self.status == "undecided":
            why = f"The reviewer rated this {self.review.rating}/5." if self.review else ""
            parts = dict.fromkeys([f"Undecided. {why}".strip(), self.answer, *self.missing])
        else:
            parts = dict.fromkeys([f"The run's status is {self.status}.", self.error])
        verdict = self.requirement.as_text() if self.requirement else None
        basis = self.position and self.partial_basis() and f"Reached {self.partial_basis()}."
        return "\n\n".join(filter(None, [verdict, basis, *parts]))

    def cited(self, points: Iterable[Point]) -> list[str]:
        """Each point as a line, with its quotes and their places."""
        evidence = [
            # The only attachment needs no naming on every line.
            it.model_copy(update={"source": ""})
            if it.place and [it.source] == self.attachments
            else it
            for it in self.evidence
        ]
        return [it.as_text(evidence) for it in points]

    def further(self, kind: str) -> list[str]:
        """The points of a kind that neither the answer nor the blocking findings state."""
        blocking = {it.text for it in self.requirement.blocking} if self.requirement else ()
        unsaid = (it for it in self.points if not (it.in_answer or it.text in blocking))
        return self.cited(it for it in unsaid if it.kind == kind)

    def dissent_by_position(self) -> list[str]:
        """A line for each other position, with its holders and their reasons."""
        camps: dict[str, list[Dissent]] = {}
        for it in self.dissent:
            camps.setdefault(it.position, []).append(it)
        return [
            Dissent(
                member=", ".join(it.member for it in camp),
                position=position,
                reason=" ".join(dict.fromkeys(as_sentence(it.reason) for it in camp if it.reason)),
            ).as_text()
            for position, camp in camps.items()
        ]

    def chance_as_text(self) -> str:
        return "" if self.chance is None else f"The chance that it is right is {self.chance:.1%}."

    def _reservations(self) -> list[str]:
        if self.support is None or self.stages:
            return []
        found = {
            "Blocking": self.cited(self.requirement.blocking if self.requirement else ()),
            "Disputed": self.further("disputed"),
            "Dissent": self.dissent_by_position(),
            "Raised by one member": self.further("minority"),
            # A finding that is not listed above may be stated only here.
            "Next steps": self.next_steps if any(it.in_answer for it in self.points) else [],
        }
        return ["\n- ".join([f"{title}:", *lines]) for title, lines in found.items() if lines]
