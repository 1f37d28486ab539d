"""Stores an attachment's text once, however many runs and checkpoints hold it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from moot.errors import RunNotFoundError
from moot.runs.database import Database, Statement

# Each begins with the digest's row of `attachment_uses`, whose lock keeps a text from being
# erased while another run is being added. Digests are taken in order, so there is no deadlock.
_USE = (
    "INSERT INTO attachment_uses VALUES (?, 1) "
    "ON CONFLICT (digest) DO UPDATE SET runs = attachment_uses.runs + 1"
)
_KEEP = "INSERT INTO attachment_texts VALUES (?, ?) ON CONFLICT DO NOTHING"
_RELEASE = (
    "UPDATE attachment_uses SET runs = runs - 1 WHERE digest = ?",
    "DELETE FROM attachment_texts WHERE digest = "
    "(SELECT digest FROM attachment_uses WHERE digest = ? AND runs = 0)",
    "DELETE FROM attachment_uses WHERE digest = ? AND runs = 0",
)


def stored_apart(request: dict[str, Any]) -> tuple[str, list[Statement]]:
    """The request as JSON that names each text by its digest, and what stores those texts."""
    texts, named = {}, []
    for it in request["attachments"]:
        texts[digest := hashlib.sha256(it["text"].encode()).hexdigest()] = it["text"]
        named.append({"name": it["name"], "digest": digest})
    statements: list[Statement] = []
    for digest in sorted(texts):
        statements += [(_USE, (digest,)), (_KEEP, (digest, texts[digest]))]
    return json.dumps(request | {"attachments": named}), statements


async def with_texts(database: Database, stored: str) -> dict[str, Any]:
    request: dict[str, Any] = json.loads(stored)
    if not (digests := _digests(request)):
        return request
    marks = ", ".join("?" * len(digests))
    rows = await database.query(
        f"SELECT * FROM attachment_texts WHERE digest IN ({marks})", digests
    )
    if len(texts := {row["digest"]: row["text"] for row in rows}) < len(digests):
        raise RunNotFoundError("The run has just been erased.")
    whole = [{"name": it["name"], "text": texts[it["digest"]]} for it in request["attachments"]]
    return request | {"attachments": whole}


def release(stored: str) -> list[Statement]:
    """What erases the request's texts, but for those that another run still uses."""
    return [(sql, (digest,)) for digest in _digests(json.loads(stored)) for sql in _RELEASE]


def _digests(request: dict[str, Any]) -> list[str]:
    """None for a request of format 1, which holds its texts itself."""
    return sorted({it["digest"] for it in request.get("attachments", ()) if "digest" in it})


class TextReferences:
    """In a run's checkpoints, an attachment's text is only its place in the run's request."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self._texts = texts
        self._places = {text: place for place, text in enumerate(texts)}

    def without_texts(self, value: Any) -> Any:
        def reference(text: Any) -> Any:
            place = self._places.get(text) if isinstance(text, str) else None
            return text if place is None else {"attachment": place}

        return _with_each_text(value, reference) if self._texts else value

    def with_texts(self, value: Any) -> Any:
        def text(found: Any) -> Any:
            return self._texts[found["attachment"]] if isinstance(found, dict) else found

        return _with_each_text(value, text) if self._texts else value


def _with_each_text(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of nested containers, with `change` applied to the text of each attachment."""
    if type(value) is dict:
        if value.keys() == {"name", "text"}:
            return value | {"text": change(value["text"])}
        return {key: _with_each_text(it, change) for key, it in value.items()}
    if not isinstance(value, list | tuple):
        return value
    items = [_with_each_text(it, change) for it in value]
    return getattr(type(value), "_make", type(value))(items)  # A named tuple has `_make`.
