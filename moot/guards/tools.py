"""Refuses tools that a member could never call, before anything is paid for."""

from moot.errors import PanelError
from moot.panel import Member, Roster, model_name
from moot.panel.tools import OBJECT_MARK, is_placeholder


def check_tools(roster: Roster) -> None:
    if roster.tools or any(it.tools for it in roster.members):
        for member in roster.seated().members:
            _check_tools_of(member)


def _check_tools_of(member: Member) -> None:
    from moot.models.providers import endpoint_of

    if lost := [it.removeprefix(OBJECT_MARK) for it in member.tools if is_placeholder(it)]:
        raise PanelError(
            f"The tool `{lost[0]}` is a Python object, which is not stored. "
            "Pass it again from Python: tools=[...]."
        )
    endpoint, model = endpoint_of(member), model_name(member.model)
    if member.tools and endpoint.provider.name == "a2a":
        raise PanelError(
            f"`{member.name}` is a remote agent, which can't be given tools. "
            "In a panel file, set `tools` on the other members."
        )
    if "web" in member.tools and not endpoint.provider.search_arguments(endpoint):
        raise PanelError(
            f"`{member.name}` runs on {model}, which has no web search. Use a model of Google, "
            "OpenAI, Anthropic or OpenRouter, or in a panel file give `web` only to those."
        )
