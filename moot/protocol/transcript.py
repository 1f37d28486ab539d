"""The record of a run: one class for each kind of entry, and their shape on the wire."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from moot.protocol.format1 import upgraded
from moot.result import (
    Block,
    DecidedBy,
    Evidence,
    MessageType,
    Point,
    Rejected,
    Status,
    StopReason,
    Usage,
)

Message = dict[str, Any]
"""An entry as it is stored and sent: the fields of a `TranscriptMessage`."""

_ENVELOPE = ("sender", "receiver", "timestamp")


class Excerpt(Evidence):
    """Evidence as the transcript keeps it. Only a quote has `surroundings`."""

    surroundings: str = ""

    @classmethod
    def of(cls, source: str, place: str, text: str, surroundings: str = "") -> Self:
        """Its id comes from its content, so calls that run at once give the same words one id."""
        id = "E" + hashlib.sha256(f"{source}\0{place}\0{text}".encode()).hexdigest()[:10]
        return cls(id=id, source=source, place=place, text=text, surroundings=surroundings)


class Finding(BaseModel, frozen=True, defer_build=True):
    text: str
    quote: str | None = None
    """The id of the evidence that backs it."""
    blocking: bool = False
    dropped_quote: str | None = None
    """What the member gave as its quote, though no source holds it."""


class Extent(BaseModel, frozen=True, defer_build=True):
    """A part of the attachments, in characters, counting through each in turn."""

    start: int
    end: int


class ToolRequest(BaseModel, frozen=True, defer_build=True):
    tool: str
    input: str


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
    wire_type: ClassVar[MessageType] = "handshake"
    is_urgent: ClassVar[bool] = False

    kind: str
    id: str
    sender: str
    receiver: str = "panel"
    timestamp: str = Field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
    )
    phase: str
    turn: int
    stage: str | None = None
    attempt: int | None = None
    evidence: list[Excerpt] = []
    """It joins the result's, and is shown to every member once the drafts are in."""

    def to_wire(self) -> Message:
        fields = self.model_dump()
        envelope = {name: fields.pop(name) for name in _ENVELOPE}
        unused = {name for name in _OPTIONAL if not fields.get(name)}
        is_urgent = self.is_urgent or self.phase in ("decide", "gate")
        return envelope | {
            "type": self.wire_type,
            "payload": {name: it for name, it in fields.items() if name not in unused},
            "priority": "high" if is_urgent else "normal",
        }


class SeatEntry(Entry):
    kind: Literal["seat"] = "seat"
    role: str
    model: str
    can_decide: bool
    reviewer: bool
    advisor: bool


class QuestionEntry(Entry):
    wire_type = "task_proposal"
    kind: Literal["question"] = "question"
    question: str
    options: list[str]
    attachments: list[str]
    require: str | None = None
    follows: str | None = None
    omitted: list[str] = []
    """What no member was shown of the conversation so far."""


class GuidanceEntry(Entry):
    """A person's request for another turn."""

    wire_type = "task_proposal"
    kind: Literal["guidance"] = "guidance"
    guidance: str


class NoteEntry(Entry):
    """What a person told a failed stage on resuming. Each later attempt at it is given this."""

    wire_type = "task_proposal"
    kind: Literal["note"] = "note"
    note: str
    to_stage: str
    to_attempt: int
    """The first attempt that it was for."""


class CallEntry(Entry):
    """What came of asking someone. It has a `usage` if that was a model."""

    usage: Usage | None = None
    model: str | None = None
    omitted: list[str] = []
    violations: list[dict[str, str]] = []
    findings: list[Finding] = []
    """Its `key_insights` with their quotes, if there was anything to quote."""
    part: Extent | None = None
    """What it was to read, if that was only a part."""
    coverage: float | None = None
    """The share that it was shown: of its part or, for a draft, of the attachments."""


class OverflowEntry(CallEntry):
    """The attachments, or its `part` of them, were too long for a member: it is to read `parts`."""

    kind: Literal["overflow"] = "overflow"
    room: int
    """The bytes that fit."""
    parts: list[Extent]


class ReadingEntry(CallEntry):
    """A member's notes on one part of the attachments."""

    wire_type = "analysis"
    kind: Literal["reading"] = "reading"
    summary: str


class ResearchEntry(CallEntry):
    """One step of a member's research. If that was cut short, `omitted` says why."""

    wire_type = "analysis"
    kind: Literal["research"] = "research"
    plan: str = ""
    calls: list[ToolRequest] = []
    is_last: bool = False
    """The member expects to need no more."""


class ToolEntry(CallEntry):
    """One call of a tool. Its result is its `evidence`."""

    wire_type = "analysis"
    kind: Literal["tool"] = "tool"
    step: str
    """The id of the step that asked for it."""
    tool: str
    input: str
    seconds: float = 0
    error: str | None = None
    timed_out: bool = False
    blocked: Block | None = None
    """Why the guard had the result dropped."""


class AbsenceEntry(CallEntry):
    is_urgent = True
    kind: Literal["absence"] = "absence"
    absent: str
    lasting: bool = False
    """Asking again in this run would not help."""
    answered: bool = False
    """The model was there, but its reply could not be used."""
    retried: bool = False
    """The run was resumed, and the member asked again."""


class SkipEntry(CallEntry):
    """A reply that was late, and not awaited because it could no longer change the winner."""

    kind: Literal["skip"] = "skip"


class ProposalEntry(CallEntry):
    main_response: str
    position: str
    rationale: str = ""
    key_insights: list[str] = []
    questions_for_others: list[str] = []
    next_action: str = ""
    would_change_if: str = ""
    confidence: float
    cannot_decide: bool
    action: str | None = None
    unsourced: list[str] = []
    """The start of each quotation in `main_response` that no source holds."""


class DraftEntry(ProposalEntry):
    wire_type = "analysis"
    kind: Literal["draft"] = "draft"


class SynthesisEntry(ProposalEntry):
    """A contender's revision, or the write-up of the winning position."""

    wire_type = "synthesis"
    kind: Literal["synthesis"] = "synthesis"
    adopt: str | None = None
    """The other member whose position it took."""
    title: str = ""
    points: list[Point] = []
    rejected: list[Rejected] = []
    next_steps: list[str] = []


class CritiqueEntry(CallEntry):
    wire_type = "critique"
    kind: Literal["critique"] = "critique"
    critique: str
    labels: dict[str, str] = {}
    """The position that each label in the text stands for."""
    key_insights: list[str] = []
    same_conclusion: list[list[str]] = []
    flagged: dict[str, str] = {}
    """By member: how its proposal seemed out of role."""
    withdrawn: list[Finding] = []
    """Its own blocking findings that it no longer holds."""


class BallotEntry(CallEntry):
    wire_type = "vote"
    kind: Literal["ballot"] = "ballot"
    ranking: list[str]
    labels: dict[str, str]
    reasoning: str = ""


class PickEntry(CallEntry):
    """The last word, from the decider, a person, or `moot` taking the tally's leader."""

    wire_type = "vote"
    kind: Literal["pick"] = "pick"
    position: str
    stop_reason: StopReason = "decision_required"
    reason: str | None = None
    tied: bool = False


class RatingEntry(CallEntry):
    wire_type = "critique"
    kind: Literal["rating"] = "rating"
    rating: int
    explanation: str


class ApprovalEntry(CallEntry):
    wire_type = "vote"
    kind: Literal["approval"] = "approval"
    approved: bool
    reasons: list[str]


class StopEntry(Entry):
    """The last entry of a run that stopped short: the `phase` and `turn` to resume at."""

    kind: Literal["stop"] = "stop"
    resume_at: dict[str, Any]


class OutcomeEntry(Entry):
    wire_type = "consensus"
    is_urgent = True
    kind: Literal["outcome"] = "outcome"
    status: Status
    position: str | None
    decided_by: DecidedBy | None
    stop_reason: StopReason | None


AnyEntry = Annotated[
    SeatEntry
    | QuestionEntry
    | GuidanceEntry
    | NoteEntry
    | AbsenceEntry
    | SkipEntry
    | OverflowEntry
    | ReadingEntry
    | ResearchEntry
    | ToolEntry
    | DraftEntry
    | SynthesisEntry
    | CritiqueEntry
    | BallotEntry
    | PickEntry
    | RatingEntry
    | ApprovalEntry
    | StopEntry
    | OutcomeEntry,
    Field(discriminator="kind"),
]
# Left off the wire when they are empty.
_OPTIONAL = (
    "stage",
    "attempt",
    "usage",
    "model",
    "omitted",
    "violations",
    "retried",
    "follows",
    "evidence",
    "findings",
    "part",
    "coverage",
    "unsourced",
    "withdrawn",
    "require",
)


@cache
def _reader() -> TypeAdapter[AnyEntry]:
    return TypeAdapter(AnyEntry)


def from_wire(message: Mapping[str, Any] | Any) -> Entry:
    fields = {name: message[name] for name in _ENVELOPE} | message["payload"]
    return _reader().validate_python(fields if "kind" in fields else upgraded(message, fields))


def read(messages: Iterable[Any]) -> list[Entry]:
    return list(map(from_wire, messages))


def write(entries: Iterable[Entry]) -> list[Message]:
    return [entry.to_wire() for entry in entries]


def evidence_in(entries: Iterable[Entry]) -> dict[str, Excerpt]:
    """By id, in the order found."""
    return {it.id: it for entry in entries for it in entry.evidence}


def usage_of(entries: Iterable[Entry], seconds: float = 0) -> Usage:
    """What these entries cost, with the wall time given, since calls overlap."""
    total = Usage.total(it.usage for it in entries if isinstance(it, CallEntry) and it.usage)
    return total.model_copy(update={"seconds": round(seconds, 3)})


def reopened(entries: Iterable[Entry]) -> tuple[list[Entry], dict[str, Any]]:
    """A stopped run's entries with no member barred any more, and where it is to resume."""
    entries = list(entries)
    point = entries[-1].resume_at if entries and isinstance(entries[-1], StopEntry) else {}

    def reopen(entry: Entry) -> Entry:
        if not isinstance(entry, AbsenceEntry):
            return entry
        phase = "analyze" if entry.phase == "read" else entry.phase  # Drafts wait on their parts.
        is_there = (phase, entry.turn) == (point.get("phase"), point.get("turn"))
        return entry.model_copy(update={"lasting": False, "retried": entry.retried or is_there})

    return [reopen(it) for it in entries if not isinstance(it, StopEntry)], point
