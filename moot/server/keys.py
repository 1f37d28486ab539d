"""API keys, and the owner that each stands for."""

import hashlib
import hmac
from collections.abc import Iterable
from typing import Self

from moot import settings
from moot.errors import InputError

NOBODY = ""
"""The owner of runs made without a key, on the command line too."""


def checked_key(key: str, variable: str) -> str:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InputError(
            f"{variable} holds a key with a space or a character outside ASCII, which HTTP "
            "can't carry. Make one with: openssl rand -hex 24"
        )
    return key


class Keys:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._digests = [_digest(key) for key in keys]

    @classmethod
    def from_settings(cls) -> Self:
        return cls(checked_key(key, "MOOT_API_KEYS") for key in settings.api_keys())

    def __bool__(self) -> bool:
        return bool(self._digests)

    def owner(self, authorization: str | None) -> str | None:
        """Who sent this `Authorization` header; None if it holds no valid key."""
        if not self:
            return NOBODY
        scheme, _, key = (authorization or "").partition(" ")
        digest = _digest(key.strip())
        matches = sum(hmac.compare_digest(digest, known) for known in self._digests)
        return digest if matches and scheme.lower() == "bearer" else None


def _digest(key: str) -> str:
    return hashlib.sha256(b"moot owner:" + key.encode(errors="replace")).hexdigest()
