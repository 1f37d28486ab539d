"""Start, resume, cancel, list and follow runs: the one service behind every interface."""

from moot.runs.packing import StoredEvent
from moot.runs.plans import Plan
from moot.runs.service import OnEvent, Runs
from moot.runs.store import RunSummary

__all__ = ["OnEvent", "Plan", "RunSummary", "Runs", "StoredEvent"]
