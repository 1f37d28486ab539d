"""What the policy may answer: ask these members, or end the run."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel

from moot.panel import Member
from moot.protocol.phases import PHASES, PhaseName
from moot.result import Block, DecidedBy, Review, Status, StopReason

Calls = list[tuple[PhaseName, Member]]


class Funds(Protocol):
    def shortfall(self, calls: Calls, is_closing: bool = False) -> str | None:
        """The limit that these calls would pass. Closing ones may overrun time and tokens."""


class Ask(BaseModel, frozen=True, defer_build=True):
    kind: Literal["ask"] = "ask"
    phase: PhaseName
    turn: int
    members: list[str]
    position: str | None = None
    """What is to be written up or reviewed."""
    stop_reason: StopReason = "decision_required"
    """Why it has come to a decider."""

    @property
    def node(self) -> str:
        return PHASES[self.phase].node


class End(BaseModel, frozen=True, defer_build=True):
    kind: Literal["end"] = "end"
    status: Status
    position: str | None = None
    decided_by: DecidedBy | None = None
    stop_reason: StopReason | None = None
    reason: str | None = None
    tied: bool = False
    review: Review | None = None
    blocked: Block | None = None
    error: str | None = None
    resume_at: dict[str, Any] | None = None

    @property
    def node(self) -> str:
        return "finish"


Step = Ask | End
