"""A panel is data: who sits, on which models, under which limits."""

import os
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from moot import settings
from moot.errors import PanelError
from moot.panel.definition import Source, Text, read_definition
from moot.panel.limits import Limits
from moot.panel.members import Member, UsesModel

MAX_MEMBERS = 32


class Roster(UsesModel):
    """Members and their limits: what a panel and a workflow have in common."""

    kind: ClassVar[str]

    name: Text = "custom"
    description: str = ""
    members: tuple[Member, ...]
    limits: Limits = Field(default_factory=Limits)
    guard: Text | None = None
    detectors: dict[str, Callable[[str], bool]] = Field(default_factory=dict, exclude=True)
    """By action: whether a reply's text performs it."""

    @classmethod
    def load(cls, source: Source | Self) -> Self:
        """Read a preset by name, or a TOML file."""
        if isinstance(source, cls):
            return source
        if not isinstance(source, str | os.PathLike):
            given = type(source).__name__
            raise PanelError(f"Give a preset's name, a file or a {cls.__name__}, not {given}.")
        data = read_definition(source, cls.kind)
        try:
            return cls(**data)
        except PanelError as error:
            raise PanelError(f"{source}: {error}") from None

    @model_validator(mode="after")
    def _members_fit_together(self) -> Self:
        if not 1 <= len(self.members) <= MAX_MEMBERS:
            raise PanelError(
                f"there are {len(self.members)} members; the limit is 1 to {MAX_MEMBERS}."
            )
        names = Counter(member.name for member in self.members)
        for member in self.members:
            if names[member.name] > 1:
                raise PanelError(f"two members are named `{member.name}`. Rename one.")
            for other in member.must_consult:
                if other not in names or other == member.name:
                    raise PanelError(
                        f"`{member.name}` must consult `{other}`, who is not another member."
                    )
        return self

    def member(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def seated(self, model: Any = None) -> Self:
        """A copy in which every member's model is settled; `model` overrides."""
        override = None if model is None else UsesModel(model=model)
        members = tuple(self._seat(member, override) for member in self.members)
        return self.model_copy(update={"members": members, "model": None})

    def _seat(self, member: Member, override: UsesModel | None) -> Member:
        if override:
            # An address and key belong to the model they were written for.
            return member.model_copy(update=dict(override))
        if member.model is not None:
            return member
        inherited = {
            key: getattr(member, key) or getattr(self, key) for key in UsesModel.model_fields
        }
        if inherited["model"] is None:
            inherited["model"] = UsesModel(model=_default_model(member)).model
        return member.model_copy(update=inherited)

    def python_parts(self) -> list[str]:
        """What can't be stored with a run, and so must be given again to resume it."""
        models = [f"model of {m.name}" for m in self.members if not isinstance(m.model, str)]
        return models + [f"detector for {action}" for action in self.detectors]


def _default_model(member: Member) -> str:
    if chosen := settings.model():
        return chosen
    if settings.uses_vertex():  # Its catalogue is not the Gemini API's.
        return settings.DEFAULT_GEMINI_MODEL
    if settings.gemini_is_set_up():
        return member.google_model or settings.DEFAULT_GEMINI_MODEL
    return settings.DEFAULT_LOCAL_MODEL


class Panel(Roster):
    kind: ClassVar[str] = "panel"

    authority: Literal["tally", "decider"] = "tally"
    brief: bool = False
    """Make no write-up call: the answer is the winning draft."""

    @model_validator(mode="after")
    def _can_reach_a_decision(self) -> Self:
        for flag in ("can_decide", "reviewer"):
            if len(names := [m.name for m in self.members if getattr(m, flag)]) > 1:
                raise PanelError(f"only one member may have `{flag}`; {' and '.join(names)} do.")
        seats = len(self.drafters)
        if not seats:
            raise PanelError("nobody drafts. Add a member who is not a reviewer or an advisor.")
        if self.authority == "decider" and not self.decider:
            raise PanelError('`authority = "decider"` needs a member with `can_decide = true`.')
        if self.quorum > seats:
            raise PanelError(
                f"`quorum` is {self.quorum} but only {seats} members vote. "
                "Lower it or add a member."
            )
        fewest = seats + bool(self.reviewer)
        if (self.limits.max_calls or fewest) < fewest:
            raise PanelError(f"`max_calls` must be at least {fewest}, so that all can be heard.")
        return self

    @property
    def drafters(self) -> list[Member]:
        """The seats: members who draft and vote."""
        return [member for member in self.members if not (member.reviewer or member.advisor)]

    @property
    def advisors(self) -> list[Member]:
        return [member for member in self.members if member.advisor]

    @property
    def decider(self) -> Member | None:
        return next((member for member in self.members if member.can_decide), None)

    @property
    def reviewer(self) -> Member | None:
        return next((member for member in self.members if member.reviewer), None)

    @property
    def quorum(self) -> int:
        return self.limits.quorum or len(self.drafters) // 2 + 1
