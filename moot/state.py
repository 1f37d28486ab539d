"""The graph's typed state. It is JSON-shaped, as it is checkpointed, and holds no secret."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.messages import AnyMessage
from langgraph.channels import DeltaChannel, EphemeralValue
from langgraph.graph import add_messages
from typing_extensions import TypedDict

from moot.documents import Attachment
from moot.result import DecidedBy, MessageType, Priority, Status, StopReason

Phase = Literal["analyze", "critique", "review", "synthesize", "vote", "decide", "gate"]
Update = dict[str, Any]
T = TypeVar("T")


class Message(TypedDict):
    """One entry of the transcript. Every payload has the `phase` and `turn` it belongs to."""

    sender: str
    receiver: str
    type: MessageType
    payload: dict[str, Any]
    timestamp: str
    priority: Priority


class Spent(TypedDict):
    calls: int
    tokens: int
    seconds: float


class Handover(TypedDict, total=False):
    """What one part of moot tells the next about a run. Users never set it."""

    earlier: list[Message]
    """The transcript of a failed attempt, whose replies are reused instead of bought again."""
    seconds: float
    history: str
    """Earlier decisions that this run follows up. They were screened in their own runs."""
    stages: list[dict[str, Any]]
    note: str
    stage: str
    attempt: int
    required_text: list[str]
    spent: Spent
    """The part of a workflow's budgets that this deliberation can't use."""
    callers: list[str]
    """The panels already waiting on this one, so that a panel never seats itself."""


class Brief(TypedDict):
    """The checked input, which stays the same for the whole run."""

    run_id: str
    question: str
    options: list[str]
    attachments: list[Attachment]
    background: str
    ask_me: bool
    trust_input: bool
    handover: Handover


class Begun(TypedDict):
    """The calls that one node began for the next."""

    replies: dict[str, Message]
    ticket: str
    """Claims those still under way, in the process that made them."""


class Ending(TypedDict, total=False):
    status: Status
    position: str
    answer: str
    """Only where there is no position: a lone member's account of why it can't decide."""
    decided_by: DecidedBy
    stop_reason: StopReason
    reason: str
    tied: bool
    review: dict[str, Any]
    blocked: dict[str, Any]
    error: str
    resume_at: dict[str, Any]
    """The `phase` and `turn` that had no quorum, and any `ending` that awaited its review."""


def extend(entries: list[T], writes: Sequence[list[T]]) -> list[T]:
    return [*entries, *(entry for write in writes for entry in write)]


def latest(value: T, writes: Sequence[T]) -> T:
    return writes[-1] if writes else value


class GraphInput(TypedDict, total=False):
    """The input. It is ephemeral, so that a second run on a thread inherits none of it."""

    question: Annotated[str, EphemeralValue]
    options: Annotated[list[str], EphemeralValue]
    attachments: Annotated[list[Attachment], EphemeralValue]
    background: Annotated[str, EphemeralValue]
    ask_me: Annotated[bool, EphemeralValue]
    trust_input: Annotated[bool, EphemeralValue]
    run_id: Annotated[str, EphemeralValue]
    moot_handover: Annotated[Handover, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class GraphOutput(TypedDict, total=False):
    result: dict[str, Any] | None
    messages: Annotated[list[AnyMessage], add_messages]


class Proceedings(GraphInput, GraphOutput, total=False):
    """What a deliberation and a workflow both keep."""

    # Delta channels store each write once instead of the whole value at every step.
    brief: Annotated[Brief, DeltaChannel(latest)]
    transcript: Annotated[list[Message], DeltaChannel(extend)]
    seconds: float
    ending: Ending | None


class Deliberation(Proceedings, total=False):
    turn: int
    begin_at: str
    """The node after the guard: `analyze`, unless a failed run is being resumed."""
    head_start: Annotated[Begun | None, EphemeralValue]
    must_decide: StopReason | None
    problem: str | None
    """Why a person's last answer was not taken."""


def message(
    brief: Brief,
    type: MessageType,
    sender: str,
    receiver: str = "panel",
    *,
    phase: str,
    turn: int = 0,
    **payload: Any,
) -> Message:
    urgent = type == "consensus" or phase in ("decide", "gate") or "absent" in payload
    return {
        "sender": sender,
        "receiver": receiver,
        "type": type,
        "payload": {"phase": phase, "turn": turn, **stage_of(brief), **payload},
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "priority": "high" if urgent else "normal",
    }


def stage_of(brief: Brief) -> dict[str, Any]:
    """The keys that tie a message or event to a workflow's stage; none outside a workflow."""
    handover = brief["handover"]
    if "stage" not in handover:
        return {}
    return {"stage": handover["stage"], "attempt": handover["attempt"]}
