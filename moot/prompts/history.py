"""Fits the conversation so far into a prompt. The oldest goes first."""

from collections.abc import Callable, Sequence

from moot.protocol.conversation import LAST_EXCHANGE, HistoryMessage, oldest
from moot.state import RunInput

HISTORY_TITLE = "conversation before this question"
SHARE_BESIDE_DOCUMENTS = 0.5
_SPEAKERS = {"user": "User", "assistant": "Panel", "tool": "Tool"}
_GAP = " […] "


def fitted_history(
    given: RunInput, room: int, count: Callable[[str], int]
) -> tuple[str, list[str]]:
    """As much as fits in its share of `room` tokens, and a note of what was left out."""
    history = given["history"]
    if not history:
        return "", []
    documents = [given["background"], *(it["text"] for it in given["attachments"])]
    # A token takes at least a character, so short documents leave the history nearly all the room.
    room -= min(sum(map(len, documents)), int(room * (1 - SHARE_BESIDE_DOCUMENTS)))
    kept, used = 0, 0
    for message in reversed(history):
        used += count(_written([message])) + 1
        if used > room:
            break
        kept += 1
    shown = history[-max(kept, LAST_EXCHANGE) :]
    dropped = len(history) - len(shown)
    notes = [f"{oldest(dropped)} left out, to fit the model's window."] if dropped else []
    if kept == len(shown):
        return _written(shown), notes
    fits, too_long = 0, max(len(it["content"]) for it in shown)
    while too_long - fits > 16:
        length = (fits + too_long) // 2
        if count(_written(shown, length)) <= room:
            fits = length
        else:
            too_long = length
    cut = f"The conversation's last exchange was cut to {fits:,} characters a message."
    return _written(shown, fits), [*notes, cut]


def _written(history: Sequence[HistoryMessage], length: int | None = None) -> str:
    def cut(text: str) -> str:
        """A long message tends to make its point at one end or the other."""
        if length is None or len(text) <= length:
            return text
        return text[: length // 2] + _GAP + text[len(text) - length // 2 :]

    return "\n\n".join(f"{_SPEAKERS[it['role']]}: {cut(it['content'])}" for it in history)
