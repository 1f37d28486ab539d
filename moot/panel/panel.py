"""A panel is data: who sits, on which models, under which limits."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from moot.errors import PanelError
from moot.panel.calibration import FEWEST_DRAFTS, Calibration, GivenCalibration, Probability, loaded
from moot.panel.default_model import default_model
from moot.panel.definition import Source, Text, read_definition
from moot.panel.limits import Limits, quorum_of
from moot.panel.members import Member, UsesModel, listed_models, names_for
from moot.panel.tools import GivenTools, is_object, joined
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
    tools: GivenTools = ()
    """For every member that drafts."""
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
        if self.tools:
            drafting = {it.name for it in self.drafters}
            members = tuple(
                it.model_copy(update={"tools": joined(it.tools, self.tools)})
                if it.name in drafting
                else it
                for it in members
            )
        return self.model_copy(update={"members": members, "tools": (), **dict(UsesModel())})

    @property
    def drafters(self) -> list[Member]:
        """Those who may be asked for a draft."""
        return list(self.members)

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
        tools = joined(self.tools, *(it.tools for it in self.members))
        objects = [f"tool {it.name}" for it in tools if is_object(it)]
        return models + objects + [f"detector for {action}" for action in self.detectors]


def _takes_address(model: Any) -> bool:
    return isinstance(model, str) and not model.startswith(("local:", "a2a:"))


def _provider(model: Any) -> str:
    return (provider_of(model) or model.partition(":")[0]) if isinstance(model, str) else ""


class Panel(Roster):
    kind: ClassVar[str] = "panel"

    authority: Literal["tally", "decider"] = "tally"
    brief: bool = False
    """Make no write-up call: the answer is the winning draft."""
    jury: bool = False
    """Ask the seats in waves, for short drafts, and stop once the winner is clear."""
    debate: bool = False
    """Send a jury that is still split on to critique."""
    calibration: GivenCalibration = None
    sure: Probability | None = None
    """Decide only at this calibrated chance or more."""
    answer_check: Callable[[str], object] | None = Field(default=None, exclude=True)
    """The validation of a Python `answer_type`. A run resumed without it has only the schema."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_a_jury(cls, data: Any) -> Any:
        """A calibration implies a jury of its own members, and a jury is brief."""
        if not isinstance(data, dict):
            return data
        if isinstance(calibration := loaded(data.get("calibration")), Calibration):
            limits = Limits(answer_words=calibration.answer_words)
            implied = {"jury": True, "members": calibration.members, "limits": limits}
            data = implied | data | {"calibration": calibration}
        return {"brief": True} | data if data.get("jury") else data

    def seated(self, model: Any = None) -> Self:
        if not self.calibration:
            return super().seated(model)
        # Naming the very models that it was fitted on, in any order, changes nothing.
        named = [it if isinstance(it, str) else None for it in listed_models(model)]
        own = {it.model for it in self.members if isinstance(it.model, str)}
        panel = super().seated(None if own == {*named} and own else model)
        self.calibration.check_seats(panel.drafters, self.limits.answer_words)
        if any(
            isinstance(it.model, str) and it.model.startswith("python:") for it in panel.members
        ):
            raise PanelError(
                "The calibration was fitted on Python objects, which a file can't hold. "
                "Pass the same `panel` or `model` with it."
            )
        return panel

    @model_validator(mode="after")
    def _jury_settings_fit_together(self) -> Self:
        if self.sure and not self.calibration:
            raise PanelError("`sure` needs a calibration. Fit one with `moot calibrate`.")
        if self.calibration and not self.jury:
            raise PanelError("a calibration is for a jury. Leave out `jury = false`.")
        if self.debate and not self.jury:
            raise PanelError(f"`debate` is for a jury, and `{self.name}` always debates.")
        if self.debate and self.sure:
            raise PanelError(
                "a chance rests on the drafts alone, so no debate can make a run `sure`. "
                "Leave out one of the two."
            )
        return self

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
        if idle := [it.name for it in self.members if it.tools and (it.reviewer or it.advisor)]:
            raise PanelError(f"tools are for drafting, which `{idle[0]}` doesn't do.")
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
        first_wave = min(seats, self.limits.quorum or FEWEST_DRAFTS) if self.jury else seats
        fewest = first_wave + bool(self.reviewer)
        if (self.limits.max_calls or fewest) < fewest:
            raise PanelError(f"`max_calls` must be at least {fewest}, so that all can be heard.")
        return self

    def lone_juror(self, member: Member) -> "Panel":
        """A jury of this one member, which buys the draft that it would write in any jury."""
        limits = self.limits.model_copy(update={"quorum": None, "max_calls": None})
        seat = member.model_copy(update={"can_decide": False, "must_consult": ()})
        shared = {name: getattr(self, name) for name in Roster.model_fields}
        about = {"name": "draft", "description": "", "members": (seat,), "limits": limits}
        return Panel(**shared | about, jury=True)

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
        return quorum_of(len(self.drafters), self.limits.quorum)
