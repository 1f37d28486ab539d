"""A panel is data: who sits, on which models, under which limits."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from moot.errors import PanelError
from moot.panel.default_model import default_model
from moot.panel.definition import Source, Text, read_definition
from moot.panel.limits import Limits
from moot.panel.members import Member, UsesModel, listed_models, names_for
from moot.settings.services import provider_of

MAX_MEMBERS = 32
_CONNECTION = ("base_url", "api_key_env")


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
        """A copy in which every member's model is settled. They take `model`, if given, in turn."""
        # An address and key belong to the model they were written for, so these replace them.
        given = [dict(UsesModel(model=it)) for it in listed_models(model)]
        seats = cycle(given) if given else map(self._seat, self.members)
        members = tuple(it.model_copy(update=next(seats)) for it in self.members)
        return self.model_copy(update={"members": members, **dict(UsesModel())})

    def _seat(self, member: Member) -> dict[str, Any]:
        if member.model is not None and not self._shares_address(member):
            return {}
        seat = {key: getattr(member, key) or getattr(self, key) for key in UsesModel.model_fields}
        if member.base_url not in (None, self.base_url):
            seat["api_key_env"] = member.api_key_env
        if seat["model"] is None:
            seat["model"] = UsesModel(model=default_model(member)).model
        return seat

    def _shares_address(self, member: Member) -> bool:
        """Whether the address and key at the top can only be meant for this named model."""
        if not (self.base_url or self.api_key_env) or not _takes_address(member.model):
            return False
        if member.base_url:
            return member.base_url == self.base_url
        others = [it.model for it in self.members if not it.base_url]
        providers = {_provider(it) for it in others if it is None or _takes_address(it)}
        return self.model is None and providers == {_provider(member.model)}

    @model_validator(mode="after")
    def _addresses_are_clear(self) -> Self:
        if not (self.base_url or self.api_key_env):
            return self
        is_used = any(it.model is None or self._shares_address(it) for it in self.members)
        for member in self.members:
            if member.base_url:
                is_unclear = not (self.base_url or member.api_key_env)
            elif _takes_address(member.model) and not self._shares_address(member):
                is_unclear = not is_used or self.model is None
            else:
                is_unclear = not is_used
            if is_unclear:
                top = " and ".join(f"`{it}`" for it in _CONNECTION if getattr(self, it))
                raise PanelError(
                    f"it is unclear whether `{member.name}` is meant to use the {top} at the top. "
                    "Move that to each member that should."
                )
        return self

    def python_parts(self) -> list[str]:
        """What can't be stored with a run, and so must be given again to resume it."""
        models = [f"model of {m.name}" for m in self.members if not isinstance(m.model, str)]
        return models + [f"detector for {action}" for action in self.detectors]


def _takes_address(model: Any) -> bool:
    return isinstance(model, str) and not model.startswith(("local:", "a2a:"))


def _provider(model: Any) -> str:
    return (provider_of(model) or model.partition(":")[0]) if isinstance(model, str) else ""


class Panel(Roster):
    kind: ClassVar[str] = "panel"

    authority: Literal["tally", "decider"] = "tally"
    brief: bool = False
    """Make no write-up call: the answer is the winning draft."""

    @classmethod
    def chosen(cls, source: Source | Self | None, model: Any = None) -> Self:
        """The panel that is named. If none is: a plain seat for each of several models."""
        if source is not None or len(models := listed_models(model)) < 2:
            return cls.load("council" if source is None else source)
        names = names_for(models)
        members = tuple(
            Member(name=name, role="Expert", model=it, can_decide=name == names[0])
            for name, it in zip(names, models, strict=True)
        )
        about = f"One seat each for {', '.join(names)}; the first breaks a deadlock."
        return cls(name="mixed", description=about, members=members)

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
