"""Agent cards. They are public, so they name no model, key or other agent."""

from collections.abc import Sequence
from importlib.metadata import version

from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentExtension,
    AgentInterface,
    AgentSkill,
    StringList,
)

from moot.runs import Plan

INPUT_MODES = [
    "text/plain",
    "text/markdown",
    "text/html",
    "text/csv",
    "application/json",
    "application/pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/x-ipynb+json",
    "application/mbox",
    "message/rfc822",
]


def skill_of(plan: Plan) -> AgentSkill:
    roles = "; ".join(member.role for member in plan.members)
    description = plan.description or f"A {plan.kind} of: {roles}."
    return AgentSkill(id=plan.name, name=plan.name, description=description, tags=[plan.kind])


def card_of(name: str, description: str, skills: Sequence[AgentSkill], dialect: str) -> AgentCard:
    extension = AgentExtension(uri=dialect, description="Takes typed data from another moot.")
    return AgentCard(
        name=name,
        description=description,
        version=version("moot"),
        capabilities=AgentCapabilities(
            streaming=True, push_notifications=False, extensions=[extension]
        ),
        default_input_modes=INPUT_MODES,
        default_output_modes=["text/plain", "application/json"],
        skills=skills,
    )


def published(card: AgentCard, url: str, needs_key: bool, protocols: Sequence[str]) -> AgentCard:
    """The card as seen by a caller who reaches the agent at `url`."""
    shown = AgentCard()
    shown.CopyFrom(card)
    shown.supported_interfaces.extend(
        AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=protocol)
        for protocol in protocols
    )
    if needs_key:
        shown.security_schemes["key"].http_auth_security_scheme.scheme = "bearer"
        shown.security_requirements.add(schemes={"key": StringList()})
    return shown
