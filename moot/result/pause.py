"""A question for a person."""

from typing import Literal

from pydantic import Field

from moot.result.base import Record
from moot.result.findings import Standing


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
    choices: list[Choice] = Field(default=[])
    tally: list[Standing] = Field(default=[])
    open_questions: list[str] = Field(default=[])
    stage: str | None = None
    deliverable: str | None = None
    is_last_attempt: bool = Field(default=False, description="Rejecting it fails the run.")
