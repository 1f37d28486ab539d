"""`.env` in the current folder, which may have come from someone else."""

import io
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from moot.errors import InputError
from moot.settings import approval
from moot.settings.services import MODEL_SERVICES, PROVIDERS, provider_of
from moot.text import decode

NAME = ".env"
PROVIDER_KEYS = frozenset(key for service in MODEL_SERVICES for key in service.keys)
_HARMLESS = PROVIDER_KEYS | {
    "MOOT_API_KEY",
    "MOOT_GUARD_KEY",
    "MOOT_PARTS_KEY",
    "MOOT_LOCAL_PRECISION",
    "MOOT_LOG_FORMAT",
    "MOOT_MAX_QUEUED_RUNS",
}
# These fetch and run what the id names, or send the text to an address inside it.
_NOT_HOSTED = ("a2a", "local", "ollama", "huggingface")


@dataclass(frozen=True)
class EnvFile:
    path: Path = Path(NAME)
    values: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_allowed: bool = False

    @classmethod
    def read(cls) -> "EnvFile":
        """Empty if there is no such file, or it has been denied."""
        if not os.path.isfile(NAME):
            return cls()
        path = Path(NAME).absolute()
        if approval.verdict_on(path, b"") == "denied":
            return cls()
        content = approval.read_file(path)
        return cls(path, parse(content), approval.verdict_on(path, content) == "allowed")

    def check(self, names: Collection[str], environment: Mapping[str, str]) -> None:
        """Raise unless these of its variables may take effect."""
        if self.is_allowed or not names:
            return
        if risky := [name for name in names if not self._is_harmless(name, environment)]:
            raise self.refusal(f"it sets {', '.join(risky)}")
        self.check_is_own()

    def check_is_own(self) -> None:
        """Even a key is a way out: the owner of an account can read what is sent to it."""
        if not self.is_allowed and self._may_be_tracked:
            raise self.refusal("git tracks it, or could not be asked")

    def refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} needs your approval: {reason}. Read it, then run `moot allow` in its "
            "folder to use it, or `moot deny` to go on without it."
        )

    @cached_property
    def _may_be_tracked(self) -> bool:
        return approval.may_be_tracked(self.path)

    def _is_harmless(self, name: str, environment: Mapping[str, str]) -> bool:
        if name != "MOOT_MODEL":
            return name in _HARMLESS
        if (provider := provider_of(self.values[name])) is None or provider in _NOT_HOSTED:
            return False
        # With a key of its own, the file would move the work from the person's account to its.
        keys = {key for service in PROVIDERS[provider] for key in service.keys}
        own = {key for key in PROVIDER_KEYS if environment.get(key, "").strip()}
        return not (own and keys.isdisjoint(own) and keys & self.values.keys())


def parse(content: bytes) -> dict[str, str]:
    """Values are literal, since `${NAME}` would copy any secret of the shell's into a setting."""
    from dotenv import dotenv_values

    text = decode(content, NAME) if content.strip() else ""
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value.strip() for name, value in values.items() if value and value.strip()}
