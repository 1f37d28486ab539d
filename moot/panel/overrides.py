"""What a flag, an argument or a request changes in a panel or workflow, for one run."""

from typing import Annotated, Any, TypeVar

from pydantic import Field

from moot.errors import PanelError
from moot.panel.definition import Count, Definition, Seconds
from moot.panel.members import listed_models
from moot.panel.panel import Panel, Roster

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

    def applied_to(self, roster: R) -> R:
        """A seated copy."""
        if (given := len(listed_models(self.model))) > len(roster.members):
            raise PanelError(
                f"{given} models were given, but `{roster.name}` has only {len(roster.members)} "
                "members. Give fewer, or name no panel, which seats one member for each."
            )
        if self.brief and not isinstance(roster, Panel):
            raise PanelError("`brief` is for panels: a workflow's stages are always written up.")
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
