"""The result of a run: the same through every interface."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from moot.result.base import Record
from moot.result.findings import (
    Absence,
    Block,
    DecidedBy,
    Dissent,
    Evidence,
    Point,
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
from moot.result.pause import Pause
from moot.result.stages import StageResult
from moot.result.usage import Usage
from moot.text import as_sentence


class Result(Record):
    run_id: str
    status: Status
    question: str = ""
    options: list[str] = Field(default=[])
    attachments: list[str] = Field(default=[])
    follows: str | None = Field(default=None, description="The run that this one follows up.")
    panel: str = ""
    title: str | None = None
    position: str | None = None
    answer: str | None = None
    value: Any = Field(default=None, description="The typed answer: one member's, whole.")
    spread: Spread | None = None
    field_support: dict[str, float] = Field(default={}, description="By field: drafts that agree.")
    points: list[Point] = Field(default=[])
    evidence: list[Evidence] = Field(default=[])
    unverified: list[str] = Field(default=[], description="Notes on quotes that no source holds.")
    coverage: float | None = Field(default=None, description="The share of the attachments read.")
    requirement: Requirement | None = None
    rejected: list[Rejected] = Field(default=[], description="Why each other position lost.")
    open_questions: list[str] = Field(default=[])
    next_steps: list[str] = Field(default=[])
    decided_by: DecidedBy | None = None
    stop_reason: StopReason | None = None
    reason: str | None = Field(default=None, description="The decider's reason for its pick.")
    tied: bool = False
    would_change_if: str | None = None
    turns: int = 0
    tally: list[Standing] = Field(default=[])
    dissent: list[Dissent] = Field(default=[])
    insights: list[str] = Field(default=[])
    support: float | None = Field(default=None, description="The share of drafts that held it.")
    chance: float | None = Field(default=None, description="Calibrated: that it is right.")
    confidence: float | None = Field(default=None, description="The mean that its holders stated.")
    review: Review | None = None
    missing: list[str] = Field(default=[], description="What members need in order to decide.")
    absent: list[Absence] = Field(default=[])
    not_awaited: list[Absence] = Field(default=[], description="Late, and no longer needed.")
    violations: list[Violation] = Field(default=[])
    not_consulted: list[str] = Field(default=[], description="Unheard members the decider needed.")
    omitted: list[str] = Field(default=[], description="What did not fit in a member's context.")
    trusted_input: bool = False
    blocked: Block | None = None
    pause: Pause | None = None
    error: str | None = None
    stages: list[StageResult] = Field(default=[])
    usage: Usage = Field(default_factory=Usage)
    transcript: list[TranscriptMessage] = Field(default=[])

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
