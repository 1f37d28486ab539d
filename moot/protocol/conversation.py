"""What was said before a question: the same for a follow-up, a chat and a parent graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from typing_extensions import TypedDict

from moot.errors import InputError
from moot.text import one_line

# Every member reads the history in every phase, so it is bounded whatever a window would hold.
MAX_HISTORY_MESSAGES = 40
MAX_HISTORY_CHARACTERS = 120_000
LAST_EXCHANGE = 2

Content = str | Sequence[str | Mapping[str, Any]]
"""A chat message's text, or its parts, as both LangChain and OpenAI write them."""


class HistoryMessage(TypedDict):
    role: Literal["user", "assistant", "tool"]
    content: str


def texts_of(history: Iterable[HistoryMessage]) -> Iterator[str]:
    return (it["content"] for it in history)


def newest(history: Sequence[HistoryMessage]) -> list[HistoryMessage]:
    """The end of the history that is within the limits, and never less than the last exchange."""
    kept, size = 0, 0
    for text in texts_of(history[: -MAX_HISTORY_MESSAGES - 1 : -1]):
        size += len(text)
        if size > MAX_HISTORY_CHARACTERS and kept >= LAST_EXCHANGE:
            break
        kept += 1
    return list(history[len(history) - kept :])


def oldest(count: int) -> str:
    """The subject of a sentence about the messages that had to go."""
    some = (
        "message of the conversation was"
        if count == 1
        else f"{count:,} messages of the conversation were"
    )
    return f"The oldest {some}"


def from_chat(messages: Sequence[tuple[str, Content]]) -> dict[str, Any]:
    """A request's fields from (role, content) pairs. The last user message is the question."""
    last = max((at for at, (role, _) in enumerate(messages) if role == "user"), default=None)
    fields: dict[str, Any] = {"question": "", "history": []}
    background = []
    for at, (role, content) in enumerate(messages):
        text, unread = _read(content)
        if unread and (at == last or role == "system"):
            raise InputError(
                f"A panel reads only text, and the message has a part of type `{unread[0]}`. "
                "Leave it out, or put what it shows in words."
            )
        if at == last:
            fields["question"] = text
        elif role == "system":
            background.append(text)
        # A client sends a refused message again with each later one, so it is refused only once.
        elif text := text + (
            f"\n[Not shown: {', '.join(unread)}]" if unread and role != "assistant" else ""
        ):
            fields["history"].append({"role": role, "content": text})
    return fields | {"background": "\n\n".join(background).strip()}


def _read(content: Content) -> tuple[str, list[str]]:
    """The text, and the types of the parts that are something else."""
    texts, unread = [], []
    for part in [content] if isinstance(content, str) else content:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            unread.append(one_line(str(part.get("type")), 40))
    return "\n".join(texts).strip(), unread
