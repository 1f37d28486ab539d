"""The result of a run, and its parts."""

from moot.result.base import Record
from moot.result.findings import (
    Absence,
    Block,
    BlockedText,
    DecidedBy,
    Dissent,
    Evidence,
    MessageType,
    Point,
    Priority,
    Rejected,
    Requirement,
    Review,
    Spread,
    Standing,
    Status,
    StopReason,
    TranscriptMessage,
    Violation,
)
from moot.result.pause import Choice, Pause
from moot.result.result import Result
from moot.result.stages import GateVerdict, StageDecision, StageResult
from moot.result.usage import Estimate, ModelUsage, Usage

__all__ = [
    "Absence",
    "Block",
    "BlockedText",
    "Choice",
    "DecidedBy",
    "Dissent",
    "Estimate",
    "Evidence",
    "GateVerdict",
    "MessageType",
    "ModelUsage",
    "Pause",
    "Point",
    "Priority",
    "Record",
    "Rejected",
    "Requirement",
    "Result",
    "Review",
    "Spread",
    "StageDecision",
    "StageResult",
    "Standing",
    "Status",
    "StopReason",
    "TranscriptMessage",
    "Usage",
    "Violation",
]
