"""Screens outside text with the panel's guard, and fails closed."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from moot import settings
from moot.errors import GuardError
from moot.panel import Limits
from moot.result import Block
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
