"""What a server's answers have taught about one model. It all lapses, since servers change."""

import hashlib
import time
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from moot import settings
from moot.models.cache import DiskCache

SAVED_SECONDS = 24 * 3600
UNSAVED_SECONDS = 600  # For a guess, and for one's own server, which a restart can change.

Facts = dict[str, tuple[int, float]]
"""By name, a value and the time at which it lapses."""


class Learned:
    def __init__(self, key: str | None = None) -> None:
        """With a `key`, what is sure is saved for other processes."""
        self._key = key
        self._facts: Facts = _saved().read().get(key, {}) if key else {}
        self.has_answered = False
        self.prefixes_being_cached: set[int] = set()
        self.cached_prefixes: dict[int, None] = {}

    def get(self, name: str) -> int | None:
        value, until = self._facts.get(name, (None, 0))
        return value if time.time() < until else None

    def note(self, name: str, value: int = 1, is_sure: bool = True) -> None:
        is_saved = bool(self._key and is_sure)
        lasts = SAVED_SECONDS if is_saved else UNSAVED_SECONDS
        self._facts = self._facts | {name: (value, time.time() + lasts)}
        if is_saved:
            self._save()

    @property
    def refused(self) -> set[str]:
        names = (it for it in self._facts if it.startswith("refuses ") and self.get(it))
        return {name.removeprefix("refuses ") for name in names}

    def note_refused(self, steps: Iterable[str]) -> None:
        for step in set(steps) - self.refused:
            self.note(f"refuses {step}")

    def at_most(self, window: int) -> int:
        """A window that the server has refused to fill is no larger than it then seemed."""
        return min(window, self.get("window") or window, self.get("guessed_window") or window)

    def forget(self) -> None:
        self._facts = {}
        self._save()

    def _save(self) -> None:
        if self._key:
            soon = time.time() + UNSAVED_SECONDS
            _saved().write(
                self._key, {name: it for name, it in self._facts.items() if it[1] > soon}
            )


def learned_about(name: str, is_saved: bool) -> Learned:
    return _learned_about(settings.home(), name, is_saved)


@lru_cache(maxsize=1024)
def _learned_about(home: Path, name: str, is_saved: bool) -> Learned:
    # The name holds an address, which may hold a password.
    return Learned(hashlib.sha256(name.encode()).hexdigest()[:24] if is_saved else None)


@cache
def _saved() -> DiskCache[Facts]:
    return DiskCache("learned-1.json", dict[str, Facts])
