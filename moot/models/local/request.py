"""One call to the engine, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

FinishReason = Literal["stop", "length"]


@dataclass(frozen=True)
class Finished:
    reason: FinishReason
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Avoided(TypedDict, total=False):
    """What the strings under one key are steered away from."""

    echo_of: str
    """A text whose phrases they should not copy."""
    words: Sequence[str]
    """In lower case. Only a word that the model writes as one token is held back."""


Event = str | Finished | Exception


@dataclass(eq=False)
class LocalRequest:
    messages: list[dict[str, str]]
    emit: Callable[[Event], object]
    """Called on the engine's thread with pieces of text, then `Finished` or an error."""
    temperature: float
    max_tokens: int
    schema: Mapping[str, Any] | None
    words: Mapping[str, tuple[int, int]]
    seed: int | None
    follow_up: str | None = None
    avoid: Mapping[str, Avoided] = field(default_factory=dict)
    cancelled: bool = False

    def send(self, event: Event) -> None:
        try:
            self.emit(event)
        except RuntimeError:  # The caller's event loop has closed.
            self.cancelled = True
