"""A calibration as data: the members that it was fitted on, their weights, and its file."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, model_validator

from moot.errors import InputError, PanelError
from moot.panel.definition import Count, Definition, Name, Source, read_file
from moot.panel.members import Member
from moot.panel.programs import admit_servers
from moot.text import decode

FORMAT = 1
FEWEST_DRAFTS = 2
"""A jury hears at least so many, since one draft says nothing about agreement."""
# All else about a member shapes its drafts.
_INCIDENTAL = {
    "name",
    "api_key_env",
    "can_decide",
    "must_consult",
    "context_window",
    "max_output_tokens",
}

Probability = Annotated[float, Field(gt=0, lt=1, strict=True)]
_Score = Annotated[float, Field(ge=-100, le=100)]


def traits(member: Member) -> dict[str, Any]:
    """What a seated member's drafts depend on."""
    return member.model_dump(mode="json", exclude=_INCIDENTAL)


class Weight(Definition):
    member: Name
    weight: Annotated[float, Field(ge=0, le=100)]


class NobodyRight(Definition):
    """The score of the case that no position held is right."""

    base: _Score
    per_weight: Annotated[float, Field(ge=0, le=1)]
    """For each unit of weight that has replied: members share mistakes, so agreement adds less."""
    per_split: _Score
    """For each doubling of the positions held: the first dissent says the most."""


class Calibration(Definition):
    format: Literal[1] = 1
    members: tuple[Member, ...]
    answer_words: Count | None = None
    prompts: str
    """The version of the prompts that the drafts were written with."""
    questions: Count
    weights: tuple[Weight, ...] = Field(min_length=FEWEST_DRAFTS)
    """In the order of asking."""
    nobody_right: NobodyRight
    ceiling: Annotated[float, Field(ge=0, lt=1)]
    """The highest chance that the labelled questions bear out. No chance is given above it."""
    calls: Annotated[float, Field(ge=1)] = FEWEST_DRAFTS
    """The mean number of drafts that a question took."""

    @model_validator(mode="after")
    def _weighs_each_member_once(self) -> Self:
        if sorted(it.member for it in self.weights) != sorted({it.name for it in self.members}):
            raise PanelError("`weights` must name each of the `members` once.")
        return self

    @field_serializer("members")
    def _without_defaults(self, members: Sequence[Member]) -> list[dict[str, Any]]:
        return [it.model_dump(mode="json", exclude_defaults=True) for it in members]

    @classmethod
    def load(cls, source: Source) -> Self:
        if not (path := Path(source).expanduser()).is_file():
            raise PanelError(f"There is no calibration `{source}`. `moot calibrate` writes one.")
        try:
            data = json.loads(decode(content := read_file(path, "calibration"), str(source)))
        except InputError as error:
            raise PanelError(str(error)) from None
        except (ValueError, RecursionError) as error:
            raise PanelError(f"{source} is not valid JSON: {error}.") from None
        if not (isinstance(data, dict) and "format" in data):
            raise PanelError(f"{source} is not a calibration. `moot calibrate` writes one.")
        if isinstance(data["format"], int) and data["format"] > FORMAT:
            raise PanelError(f"{source} has a format that this moot can't read. Upgrade moot.")
        admit_servers(path, content, data)
        try:
            return cls(**data)
        except PanelError as error:
            raise PanelError(f"{source}: {error}") from None

    def as_json(self) -> str:
        return f"{self.model_dump_json(indent=2, exclude_none=True)}\n"

    def check_seats(self, seats: Sequence[Member], answer_words: int | None) -> None:
        """Refuses other drafts than those it was fitted on, of which its chances say nothing."""
        fix = "Leave out --panel and --model to use its own members, or run `moot calibrate` again."
        fitted = {it.name: traits(it) for it in self.members}
        if fitted.keys() != {it.name for it in seats}:
            names = ", ".join(fitted)
            raise PanelError(f"The calibration was fitted on other members: {names}. {fix}")
        for seat in seats:
            then = fitted[seat.name] | {"answer_words": self.answer_words}
            for key, now in (traits(seat) | {"answer_words": answer_words}).items():
                if now != then[key]:
                    raise PanelError(
                        f"The calibration was fitted with another `{key}` for `{seat.name}`: "
                        f"{then[key] or 'none'}, not {now or 'none'}. {fix}"
                    )


def loaded(given: Any) -> Any:
    return Calibration.load(given) if isinstance(given, str | os.PathLike) else given


GivenCalibration = Annotated[Calibration | None, BeforeValidator(loaded)]
"""A calibration, or the path of its file, which is read at once."""
