"""How each of a workflow's stages went."""

from typing import Literal

from pydantic import Field

from moot.result.base import Record
from moot.result.findings import DecidedBy, Dissent, Point, Standing, StopReason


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
    points: list[Point] = Field(default=[])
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
