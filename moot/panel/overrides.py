"""What a flag, an argument or a request changes in a panel or workflow, for one run."""

from itertools import count, cycle, islice
from typing import Annotated, Any, TypeVar

from pydantic import Field, field_validator

from moot.errors import PanelError
from moot.panel.calibration import GivenCalibration, Probability
from moot.panel.definition import Count, Definition, Seconds, Source
from moot.panel.members import Member, listed_models
from moot.panel.panel import MAX_MEMBERS, Panel, Roster
from moot.panel.tools import GivenTools, joined, with_commands

R = TypeVar("R", bound=Roster)


class Overrides(Definition):
    model: Any = None
    """One model, or a list that the members take in turn."""
    max_cost: Annotated[float, Field(gt=0, strict=True)] | None = None
    stop_at_max_cost: bool = False
    brief: bool = False
    call_timeout: Seconds | None = None
    context_window: Annotated[int, Field(ge=1024)] | None = None
    max_output_tokens: Count | None = None
    calibration: GivenCalibration = None
    sure: Probability | None = None
    debate: bool = False
    samples: Annotated[Count, Field(le=MAX_MEMBERS)] | None = None
    """How many seats a jury has, which is the most drafts that it may ask for."""

    tools: GivenTools = ()
    """Added to those that the members have."""

    @field_validator("tools", mode="before")
    @classmethod
    def _read_commands(cls, tools: Any) -> Any:
        return [*with_commands(tools)] if isinstance(tools, list | tuple) else tools

    def panel(self, source: Panel | Source | None) -> Panel:
        """The seated panel that is named, or else the one that these overrides imply."""
        if source is None and self.calibration:
            seats = self.calibration.members
            source = Panel(name="calibrated", members=seats, calibration=self.calibration)
        return self.applied_to(Panel.chosen(source, self.model))

    def jury(self, source: Panel | Source | None) -> Panel:
        """Likewise, but asked as a jury, and by default the `jury` preset."""
        if self.calibration:
            return self.panel(source)
        panel = Panel.load("jury" if source is None else source)
        return self.applied_to(panel if panel.jury else _changed(panel, jury=True, brief=True))

    def _with_jury_settings(self, roster: R) -> R:
        given = {it: getattr(self, it) for it in ("calibration", "sure", "debate", "samples")}
        if not (changes := {name: it for name, it in given.items() if it}):
            return roster
        if not isinstance(roster, Panel):
            raise PanelError(f"`{next(iter(changes))}` is for a jury, not a workflow.")
        if self.calibration and not roster.jury:
            changes |= {"jury": True, "brief": True}
        if samples := changes.pop("samples", None):
            if self.calibration or roster.calibration or not roster.jury:
                raise PanelError("`samples` is for a jury with no calibration: --panel jury.")
            changes["members"] = _resized(roster, samples)
        return _changed(roster, **changes)

    def applied_to(self, roster: R) -> R:
        """A seated copy."""
        roster = self._with_jury_settings(roster)
        if (given := len(listed_models(self.model))) > len(roster.members):
            raise PanelError(
                f"{given} models were given, but `{roster.name}` has only {len(roster.members)} "
                "members. Give fewer, or name no panel, which seats one member for each."
            )
        if self.brief and not isinstance(roster, Panel):
            raise PanelError("`brief` is for panels: a workflow's stages are always written up.")
        roster = roster.model_copy(update={"tools": joined(roster.tools, self.tools)})
        roster = roster.seated(self.model)
        limits = self.model_dump(
            include={"max_cost", "stop_at_max_cost", "call_timeout"}, exclude_defaults=True
        )
        seat = self.model_dump(include={"context_window", "max_output_tokens"}, exclude_none=True)
        changes = {
            "limits": roster.limits.model_copy(update=limits),
            "members": tuple(member.model_copy(update=seat) for member in roster.members),
        }
        return roster.model_copy(update=changes | ({"brief": True} if self.brief else {}))


def _changed(roster: R, **changes: Any) -> R:
    """Unlike `model_copy`, this checks the result."""
    return type(roster)(**dict(roster) | changes)


def _resized(panel: Panel, seats: int) -> list[Member]:
    """Its first seats, followed by as many copies of them as it takes."""
    taken = {it.name for it in panel.members}
    names = (name for n in count(len(panel.drafters) + 1) if (name := f"juror_{n}") not in taken)
    copies = (
        it.model_copy(update={"name": name, "can_decide": False})
        for it, name in zip(cycle(panel.drafters), names)
    )
    kept = [*panel.drafters, *islice(copies, seats)][:seats]
    return [*kept, *(it for it in panel.members if it.reviewer or it.advisor)]
