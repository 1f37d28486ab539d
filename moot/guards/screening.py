"""Screens outside text with the panel's guard, and fails closed."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from moot import settings
from moot.documents.marks import HEADING
from moot.errors import GuardError
from moot.panel import Limits
from moot.result import Block, BlockedText
from moot.text import one_line, redact, storable

if TYPE_CHECKING:
    from moot.guards.injection import Screening

_passed = deque[bytes](maxlen=2048)
"""Digests of the latest texts that the built-in guard let through."""


async def screen_text(text: str, guard: str | None, limits: Limits | None = None) -> "Screening":
    """`limits` give a remote guard its deadline."""
    guard = guard or settings.guard()
    if guard and guard.startswith("a2a:"):
        from moot.a2a.direct import screen_remotely

        return await screen_remotely(text, guard, limits or Limits())

    def screen() -> "Screening":
        from moot.guards import injection

        return injection.screen(text, guard)

    try:
        return await asyncio.to_thread(screen)
    except GuardError:
        raise
    except Exception as error:
        raise GuardError(f"The guard failed: {one_line(redact(str(error)), 300)}") from error


async def first_block(
    texts: Iterable[tuple[str, str]], guard: str | None, limits: Limits | None = None
) -> Block | None:
    """The first of these (source, text) pairs that the guard refuses."""
    for source, text in texts:
        # The runs of a job share their options and attachments. Another guard may change.
        is_reusable = source != "question" and not (guard or settings.guard())
        digest = (
            hashlib.sha256(text.encode(errors="surrogatepass")).digest() if is_reusable else None
        )
        if not text or digest in _passed:
            continue
        if (verdict := await screen_text(text, guard, limits)).blocked:
            return Block(source=source, passage=storable(verdict.passage), score=verdict.score)
        if digest:
            _passed.append(digest)
    return None


async def full_block(
    texts: Iterable[tuple[str, str]], guard: str | None, limits: Limits | None = None
) -> Block | None:
    """The first refusal, with every further one in `others`, so that all can be fixed at once."""

    async def refused(parts: Iterable[tuple[str, str]]) -> list[Block]:
        return [block for part in parts if (block := await first_block([part], guard, limits))]

    found: list[Block] = []
    for source, text in texts:
        # A folder is judged whole, or a forged mark could cut an order in two. Its files are
        # screened apart only to name them.
        if whole := await refused([(source, text)]):
            found += await refused(_files_in(source, text)) or whole
    if not found:
        return None
    others = [BlockedText(**block.model_dump(exclude={"others"})) for block in found[1:]]
    return found[0].model_copy(update={"others": others})


def _files_in(source: str, text: str) -> Iterator[tuple[str, str]]:
    """A folder's or an email's files, and what stands before the first. Other texts have none."""
    if not HEADING.match(text):
        return
    starts = [(0, source)]
    for mark in HEADING.finditer(text):
        if mark[0].startswith("[File: "):
            file = mark[0].removeprefix("[File: ").removesuffix("]")
            name = file if file.startswith(f"{source}/") else f"{file} in {source}"
            starts.append((mark.start(), name))
    if len(starts) > 1:
        for (start, name), (end, _) in pairwise([*starts, (len(text), "")]):
            yield name, text[start:end]
