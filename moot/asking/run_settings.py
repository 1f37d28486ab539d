"""What LangGraph's context changes for one run of a graph: its panel, models and limits."""

from collections.abc import Callable, Coroutine, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

from langgraph.runtime import get_runtime
from pydantic import Field, create_model

from moot.asking.graph_input import handover_of, is_embedded
from moot.asking.reporting import is_stored
from moot.errors import PanelError
from moot.panel import Limits, Overrides, Panel, Roster
from moot.panel.definition import Definition, presets
from moot.state import Update
from moot.text import one_line

R = TypeVar("R", bound=Roster)
Steps = dict[str, Callable[[Any], Coroutine[Any, Any, Update]]]
_UNCHANGED = "{}"


# A context may come from a server's client, so it names no panel file and no calibration.
_overrides: dict[str, Any] = {
    name: (it.annotation, it)
    for name, it in Overrides.model_fields.items()
    if name != "calibration"
}
_OverrideFields: Any = create_model("OverrideFields", __base__=Definition, **_overrides)


class RunSettings(_OverrideFields):
    """A graph's context: what is chosen for one run."""

    model: str | list[str] | None = Field(None, description="The members take these in turn.")
    panel: str | None = Field(
        None, description="A preset.", json_schema_extra={"examples": [*presets("panel")]}
    )
    limits: Limits | None = None
    trust_input: bool = Field(False, description="Skip the guard; the result records it.")

    def chosen(self, roster: R) -> R:
        if self.panel and not isinstance(roster, Panel):
            raise PanelError("A workflow has its own members. Leave `panel` out of its context.")
        if self.panel and self.panel not in (known := presets("panel")):
            raise PanelError(
                f"`{one_line(self.panel, 60)}` is not a preset. Choose from {', '.join(known)}, "
                "or give a file to `build_graph`."
            )
        if self.panel:
            roster = type(roster).load(self.panel)
        if self.limits:
            limits = dict(roster.limits) | self.limits.model_dump(exclude_unset=True)
            roster = type(roster)(**dict(roster) | {"limits": limits})
        return Overrides(**self.model_dump(include={*_overrides})).applied_to(roster)


def with_settings(roster: R, steps_of: Callable[[R], Steps]) -> Steps:
    """The graph's steps, each run on the roster that was chosen when its run began."""

    @lru_cache(maxsize=16)
    def steps(settings: str) -> Steps:
        if settings == _UNCHANGED:
            return steps_of(roster)
        return steps_of(RunSettings.model_validate_json(settings).chosen(roster))

    async def run(name: str, state: Mapping[str, Any]) -> Update:
        if name != "guard":
            return await steps(state.get("settings") or _UNCHANGED)[name](state)
        if is_stored() or "stage" in handover_of(state):  # moot has chosen already.
            return await steps(_UNCHANGED)[name](state)
        given = _in_context()
        # A parent's state may hold a `trust_input` that was never meant for this graph.
        is_trusted = given.trust_input or (not is_embedded() and state.get("trust_input"))
        # A context is not checkpointed, so a run that is resumed without it needs this copy.
        settings = given.model_dump_json(exclude_unset=True)
        update = await steps(settings)[name]({**state, "trust_input": is_trusted})
        return update | {"settings": settings}

    return {name: partial(run, name) for name in steps(_UNCHANGED)}


def _in_context() -> RunSettings:
    """A parent's context arrives as it is, and only what it keeps under `moot` is meant for us."""
    found: Any = get_runtime().context
    if not isinstance(found, RunSettings):
        found = found.get("moot") if isinstance(found, Mapping) else getattr(found, "moot", None)
    return found if isinstance(found, RunSettings) else RunSettings(**found or {})
