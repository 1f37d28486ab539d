"""What a run reports as it goes: the same in Python, LangGraph's `custom` stream and SSE."""

from typing import Any, Literal

from typing_extensions import TypedDict


class InStage(TypedDict, total=False):
    """Set on the events of a workflow's stage."""

    stage: str
    attempt: int


class Started(TypedDict):
    type: Literal["started"]
    run_id: str
    question: str
    panel: str
    stages: list[str]
    trusted_input: bool
    follows: str | None


class RunResumed(TypedDict):
    type: Literal["resumed"]


class PhaseBegan(InStage):
    type: Literal["phase"]
    phase: str
    turn: int
    members: list[str]


class TextWritten(InStage):
    """More of a member's reply. `text` replaces everything from `offset` (in code points) on."""

    type: Literal["text"]
    phase: str
    turn: int
    member: str
    offset: int
    text: str


class RequestSent(InStage):
    """A request is on its way. `usage` is what the call with this `id` has cost, with that one."""

    type: Literal["request"]
    phase: str
    turn: int
    member: str
    id: str
    usage: dict[str, Any]


class Waiting(InStage):
    """A member's call is held up, and will be tried again after `seconds`."""

    type: Literal["wait"]
    phase: str
    turn: int
    member: str
    reason: str
    seconds: float


class ToolCalled(InStage):
    """A tool is at work. The entry with this `id` will say what came of it."""

    type: Literal["tool"]
    phase: str
    turn: int
    member: str
    id: str
    tool: str
    input: str


class MessageAdded(InStage):
    type: Literal["message"]
    message: dict[str, Any]


class Tallied(InStage):
    type: Literal["tally"]
    turn: int
    tally: list[dict[str, Any]]


class PositionSettled(InStage):
    """The position is final, and the answer that argues for it is about to be written."""

    type: Literal["position"]
    position: str


class HandedOff(InStage):
    type: Literal["handoff"]
    from_stage: str
    to_stage: str
    next_agent: str


class StageChanged(InStage):
    type: Literal["stage_started", "stage_complete", "gate_failure"]
    result: dict[str, Any]
    """The stage as it appears in a result's `stages`."""


class Paused(TypedDict):
    type: Literal["pause"]
    pause: dict[str, Any]


class Ended(TypedDict):
    """The last event, until a paused or failed run is resumed."""

    type: Literal["result"]
    result: dict[str, Any]


Event = (
    Started
    | RunResumed
    | PhaseBegan
    | TextWritten
    | RequestSent
    | Waiting
    | ToolCalled
    | MessageAdded
    | Tallied
    | PositionSettled
    | HandedOff
    | StageChanged
    | Paused
    | Ended
)
