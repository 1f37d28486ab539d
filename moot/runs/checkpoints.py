"""LangGraph's own savers, with their writes sent through the store's transactions.

That is what lets a checkpoint be refused, like any other write, once its run has been taken over.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from moot.runs.attachments import TextReferences
from moot.runs.database import Statement

Read = Callable[..., Awaitable[Any]]
"""Calls the saver's method of this name."""
Commit = Callable[[list[Statement]], Awaitable[object]]


def strict_serializer() -> JsonPlusSerializer:
    """The default one would rebuild any class that a checkpoint names."""
    return JsonPlusSerializer(allowed_msgpack_modules=None)


class Drafting(BaseCheckpointSaver[str]):
    """Mixed into a sync saver, this stands in for its cursor and keeps what it would execute."""

    drafted: list[Statement]

    @contextmanager
    def cursor(self, *_: Any, **__: Any) -> Iterator[Any]:
        self.drafted = []
        yield self

    _cursor = cursor

    def execute(self, sql: str, parameters: Sequence[Any]) -> None:
        self.drafted.append((sql, parameters))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.drafted += [(sql, row) for row in rows]


class Checkpointer(BaseCheckpointSaver[str]):
    references = TextReferences()

    def __init__(self, read: Read, drafter: Drafting, commit: Commit) -> None:
        super().__init__(serde=drafter.serde)
        self._read, self._drafter, self._commit = read, drafter, commit

    def through(self, commit: Commit, flush: Callable[[], Awaitable[None]]) -> "Checkpointer":
        """One whose writes go to `commit`, which may hold them until `flush`."""

        async def read(method: str, **arguments: Any) -> Any:
            await flush()
            return await self._read(method, **arguments)

        return Checkpointer(read, self._drafter, commit)

    def get_next_version(self, current: str | None, channel: None) -> str:
        return self._drafter.get_next_version(current, channel)

    async def aget_tuple(self, config: Any) -> Any:
        return self.references.with_texts(await self._read("get_tuple", config=config))

    async def aget_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        history = await self._read("get_delta_channel_history", config=config, channels=channels)
        return self.references.with_texts(history)

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        checkpoint = self.references.without_texts(checkpoint)
        saved = self._drafter.put(config, checkpoint, metadata, new_versions)
        await self._commit(self._drafter.drafted)
        return saved

    async def aput_writes(
        self, config: Any, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        self._drafter.put_writes(
            config, self.references.without_texts(list(writes)), task_id, task_path
        )
        await self._commit(self._drafter.drafted)

    def erasure(self, thread_id: str) -> list[Statement]:
        self._drafter.delete_thread(thread_id)
        return self._drafter.drafted
