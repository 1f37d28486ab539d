"""A member, and the model that it runs on."""

import re
from collections.abc import Sequence
from itertools import chain, count
from typing import Annotated, Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from moot.errors import PanelError
from moot.panel.definition import Count, Definition, Name, Text, Variable, check_url
from moot.panel.tools import GivenTools

# Senders and receivers in a transcript that are not members.
RESERVED_NAMES = ("moot", "panel", "person", "user")


def model_name(model: Any) -> str:
    """How a model appears on the record. An object's repr could hold a key, so it is not used."""
    return model if isinstance(model, str) else f"python:{type(model).__name__}"


def listed_models(model: Any) -> list[Any]:
    """What was given as `model`: nothing, one, or a list."""
    if not isinstance(model, list | tuple):
        return [] if model is None else [model]
    if not model or any(it is None for it in model):
        raise PanelError("`model` takes a model or a list of them, with no gaps.")
    return [UsesModel(model=it).model for it in model]


def names_for(models: Sequence[Any]) -> list[str]:
    """A distinct member's name for each model: `openrouter:openai/gpt-6` gives `gpt-6`."""
    names: list[str] = []
    for model in models:
        ids = (model, getattr(model, "model_name", None), getattr(model, "model", None))
        full = next((it for it in ids if isinstance(it, str)), type(model).__name__)
        stem = full.split(":", 1)[-1].rstrip("/").rpartition("/")[2]
        stem = re.sub(r"[^\w.-]+", "-", stem)[:60] or "member"
        candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
        names.append(next(it for it in candidates if it not in (*names, *RESERVED_NAMES)))
    return names


class UsesModel(Definition):
    model: Any = None
    """An `init_chat_model` id, `local:<id>`, `a2a:<url>`, or a `BaseChatModel`."""
    base_url: Text | None = None
    api_key_env: Variable | None = None
    context_window: Annotated[int, Field(ge=1024)] | None = None

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, model: Any) -> Any:
        if isinstance(model, str) and model.strip() and not model.strip().endswith(":"):
            return model.strip()
        if model is None or hasattr(model, "ainvoke"):
            return model
        raise PanelError("give a model id such as `google_genai:gemini-flash-latest`.")

    @model_validator(mode="after")
    def _urls_hold_no_secret(self) -> Self:
        remote = model_name(self.model).partition("a2a:")[2]
        for url in filter(None, (self.base_url, remote)):
            check_url(url)
        return self

    @field_serializer("model")
    def _name_only(self, model: Any) -> str | None:
        return None if model is None else model_name(model)


class Member(UsesModel):
    name: Name
    role: Text
    persona: str = ""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_output_tokens: Count | None = None
    reasoning_effort: Text | None = None
    """How long the model thinks, in its provider's words, such as `low` or `high`."""
    google_model: Text | None = None
    """Takes the place of the default Gemini model, when that would have been chosen."""
    can_decide: bool = False
    reviewer: bool = False
    advisor: bool = False
    """Only critiques: neither drafts nor votes."""
    asks_once: bool = False
    allowed_actions: tuple[Text, ...] = ()
    forbidden_actions: tuple[Text, ...] = ()
    must_consult: tuple[Text, ...] = ()
    tools: GivenTools = ()
    """What it may call before it drafts, besides the panel's."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.name in RESERVED_NAMES:
            raise PanelError(f"the name `{self.name}` is reserved. Choose another.")
        if self.can_decide + self.reviewer + self.advisor > 1:
            raise PanelError(f"`{self.name}` can be only one of can_decide, reviewer and advisor.")
        if both := sorted(set(self.allowed_actions) & set(self.forbidden_actions)):
            raise PanelError(f"`{both[0]}` is both allowed and forbidden to `{self.name}`.")
        return self
