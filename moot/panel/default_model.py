"""The model for a member that names none."""

import logging
from functools import cache

from moot import settings
from moot.panel.members import Member

_FLAGS = {
    "anthropic": "--model anthropic:claude-sonnet-5-6",
    "openai": "--model openai:gpt-6.2-sol",
    "openrouter": "--panel vendors",
    "deepseek": "--model deepseek:deepseek-flash",
    "mistral": "--model mistral:mistral-large-4",
    "xai": "--model xai:grok-4.7",
    "groq": "--model groq:openai/gpt-oss-120b",
}


def default_model(member: Member) -> str:
    if chosen := settings.model():
        return chosen
    if settings.uses_vertex():  # Its catalogue is not the Gemini API's.
        return settings.DEFAULT_GEMINI_MODEL
    if settings.gemini_is_set_up():
        return member.google_model or settings.DEFAULT_GEMINI_MODEL
    if unused := tuple(filter(settings.has_key, _FLAGS)):
        mention_unused_keys(unused)
    return settings.DEFAULT_LOCAL_MODEL


@cache
def mention_unused_keys(providers: tuple[str, ...]) -> None:
    """Once a process. Such a key may be there for another program, so it is never used unasked."""
    ways = "; ".join(f"for your {name} key, pass {_FLAGS[name]}" for name in providers)
    logging.getLogger("moot").warning(
        "Members that name no model run on a small local one. To use a hosted model: %s.", ways
    )
