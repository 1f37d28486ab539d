"""The graph's typed state. It is JSON-shaped, as it is checkpointed, and holds no secret."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired, TypeVar

from langchain_core.messages import AnyMessage
from langgraph.channels import DeltaChannel, EphemeralValue
from langgraph.graph import add_messages
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from moot.documents import Attachment
from moot.panel import Member, Panel, model_name
from moot.protocol.conversation import HistoryMessage
from moot.protocol.deliberation import Deliberation
from moot.protocol.steps import Ask, End, Step
from moot.protocol.transcript import Message, SeatEntry, read

Update = dict[str, Any]
T = TypeVar("T")
# Studio draws its form from the input's schema.
_NOT_IN_FORM = SkipJsonSchema()  # type: ignore[type-arg]


class StageContext(TypedDict):
    """Where a deliberation stands in a workflow."""

    name: str
    attempt: int
    required_text: list[str]
    spent: dict[str, Any]
    """The `Usage` of the rest of the workflow, which its budgets also cover."""
    sharers: int
    """How many stages run at once, each on an equal share of the budgets."""


class Resumption(TypedDict, total=False):
    """What a run that stopped short has already got, and need not buy again."""

    transcript: list[Message]
    seconds: float
    stages: list[dict[str, Any]]
    note: str


class Handover(TypedDict, total=False):
    """The input that only moot itself may set, under one key so that it is easy to keep out."""

    follows: str
    """The run whose answer ends the history."""
    screened: int
    """How many of the history's newest messages were screened in their own runs."""
    dropped: int
    """How many older messages the history has lost to its limits."""
    callers: list[str]
    """The panels already waiting on this one, so that a panel never seats itself."""
    has_system_text: bool
    """The background is a chat's system messages, and nothing else."""
    required_text: list[str]
    """What another panel, on which this one sits, needs its answer to contain."""
    stage: StageContext
    resume: Resumption


class RunInput(TypedDict):
    """The checked input, which stays the same for the whole run."""

    run_id: str
    date: str
    question: str
    options: list[str]
    answer_type: NotRequired[dict[str, Any] | None]
    attachments: list[Attachment]
    background: str
    history: list[HistoryMessage]
    skim: bool
    require: str | None
    ask_me: bool
    trust_input: bool
    callers: list[str]
    required_text: list[str]
    stage: StageContext | None


def extend(entries: list[T], writes: Sequence[list[T]]) -> list[T]:
    return [*entries, *(entry for write in writes for entry in write)]


def latest(value: T, writes: Sequence[T]) -> T:
    return writes[-1] if writes else value


class GraphInput(TypedDict, total=False):
    """It is ephemeral, so that a second run on a thread inherits none of it."""

    question: Annotated[str, EphemeralValue]
    options: Annotated[list[str], EphemeralValue]
    answer_type: Annotated[str | dict[str, Any] | None, EphemeralValue]
    attachments: Annotated[list[Attachment], EphemeralValue]
    background: Annotated[str, EphemeralValue]
    history: Annotated[list[HistoryMessage], _NOT_IN_FORM, EphemeralValue]
    skim: Annotated[bool, EphemeralValue]
    require: Annotated[str | None, EphemeralValue]
    ask_me: Annotated[bool, EphemeralValue]
    trust_input: Annotated[bool, _NOT_IN_FORM, EphemeralValue]
    run_id: Annotated[str, _NOT_IN_FORM, EphemeralValue]
    moot_handover: Annotated[Handover, _NOT_IN_FORM, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class GraphOutput(TypedDict, total=False):
    result: dict[str, Any] | None
    messages: Annotated[list[AnyMessage], add_messages]


class RunState(GraphInput, GraphOutput, total=False):
    """What a deliberation and a workflow both keep."""

    # Delta channels store each write once instead of the whole value at every step.
    input: Annotated[RunInput, DeltaChannel(latest)]
    transcript: Annotated[list[Message], DeltaChannel(extend)]
    seconds: float
    settings: str
    """The `RunSettings` that the run began with, as JSON."""


class PanelState(RunState, total=False):
    step: dict[str, Any]
    """What the policy has said is to happen next."""
    problem: str | None
    """Why a person's last answer was not taken."""


def step_of(state: PanelState) -> Step:
    return Ask(**state["step"]) if state["step"]["kind"] == "ask" else End(**state["step"])


def deliberation_of(panel: Panel, given: RunInput, transcript: Sequence[Message]) -> Deliberation:
    entries = read(transcript)
    turn = max((it.turn for it in entries), default=0)
    asked = given["question"], given["options"]
    return Deliberation(
        panel,
        *asked,
        given["run_id"],
        given["ask_me"],
        entries,
        turn,
        given["require"],
        given.get("answer_type"),
    )


def stage_keys(given: RunInput) -> dict[str, Any]:
    """The keys that tie an entry or event to a workflow's stage; none outside a workflow."""
    stage = given["stage"]
    return {"stage": stage["name"], "attempt": stage["attempt"]} if stage else {}


def place(given: RunInput, sender: str, phase: str, turn: int = 0) -> dict[str, Any]:
    """The common fields of an entry. Its id is the same if its node has to run again."""
    fields = {**stage_keys(given), "turn": turn, "phase": phase, "sender": sender}
    return fields | {"id": "/".join(map(str, fields.values()))}


def seat_entry(given: RunInput, member: Member) -> SeatEntry:
    seat = member.model_dump(include={"role", "can_decide", "reviewer", "advisor"})
    return SeatEntry(**place(given, member.name, "guard"), **seat, model=model_name(member.model))
