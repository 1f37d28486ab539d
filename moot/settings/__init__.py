"""Every setting that moot reads, with its type. Call one for its present value."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from moot.errors import InputError
from moot.forking import in_child
from moot.settings import services, sources
from moot.settings.env_file import EnvFile
from moot.settings.sources import credentials as credentials
from moot.settings.sources import setting as setting
from moot.settings.sources import unset as unset

T = TypeVar("T")

DEFAULT_GEMINI_MODEL = "google_genai:gemini-flash-latest"
DEFAULT_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"

NAMES: list[str] = []
"""moot's own variables."""
_loading = threading.Lock()
in_child(lambda: globals().update(_loading=threading.Lock()))


def _variable(name: str, parse: Callable[[str], T], default: str = "") -> Callable[[], T]:
    NAMES.append(name)

    def read() -> T:
        text = setting(name) or default
        try:
            return parse(text)
        except ValueError as error:
            raise InputError(f"{name} {error}.") from None

    return read


def _optional(text: str) -> str | None:
    return text or None


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ValueError("must be a whole number above 0")
    return int(text)


def _switch(text: str) -> bool | None:
    if text.lower() not in ("", "true", "1", "false", "0"):
        raise ValueError("must be `true` or `false`")
    return text.lower() in ("true", "1") if text else None


def _log_format(text: str) -> str:
    if text.lower() not in ("text", "json"):
        raise ValueError("must be `text` or `json`")
    return text.lower()


def _keys(text: str) -> list[str]:
    keys = [key.strip() for key in text.split(",") if key.strip()]
    if text and not keys:
        raise ValueError("holds only commas. List the keys, or unset it")
    return keys


def _pem_file(text: str) -> bytes | None:
    try:
        return Path(text).expanduser().read_bytes() if text else None
    except OSError as error:  # Its text would quote the value, which may be the key itself.
        raise ValueError(f"must name a PEM file: {error.strerror}") from None


home = _variable("MOOT_HOME", lambda text: Path(text).expanduser().absolute(), "~/.moot")
model = _variable("MOOT_MODEL", _optional)
local_precision = _variable("MOOT_LOCAL_PRECISION", str.lower)
guard = _variable("MOOT_GUARD", _optional)
guard_key = _variable("MOOT_GUARD_KEY", _optional)
parts = _variable("MOOT_PARTS", str)
parts_key = _variable("MOOT_PARTS_KEY", _optional)

api_key = _variable("MOOT_API_KEY", _optional)
api_keys = _variable("MOOT_API_KEYS", _keys)
allowed_hosts = _variable("MOOT_ALLOWED_HOSTS", lambda text: text.lower().replace(",", " ").split())
max_queued_runs = _variable("MOOT_MAX_QUEUED_RUNS", _count, "1000")
log_format = _variable("MOOT_LOG_FORMAT", _log_format, "text")
metrics_host = _variable("MOOT_METRICS_HOST", str, "127.0.0.1")

database_url = _variable("MOOT_DATABASE_URL", _optional)
temporal_address = _variable("MOOT_TEMPORAL_ADDRESS", _optional)
temporal_namespace = _variable("MOOT_TEMPORAL_NAMESPACE", str, "default")
temporal_task_queue = _variable("MOOT_TEMPORAL_TASK_QUEUE", str, "moot")
temporal_api_key = _variable("MOOT_TEMPORAL_API_KEY", _optional)
temporal_tls = _variable("MOOT_TEMPORAL_TLS", _switch)
temporal_tls_ca = _variable("MOOT_TEMPORAL_TLS_CA", _pem_file)
temporal_tls_cert = _variable("MOOT_TEMPORAL_TLS_CERT", _pem_file)
temporal_tls_key = _variable("MOOT_TEMPORAL_TLS_KEY", _pem_file)


def uses_vertex() -> bool:
    return (setting("GOOGLE_GENAI_USE_VERTEXAI") or "").lower() in ("true", "1", "yes")


def gemini_is_set_up() -> bool:
    return uses_vertex() or has_key("google_genai")


def has_key(provider: str) -> bool:
    return any(setting(key) for service in services.PROVIDERS[provider] for key in service.keys)


def tracing_is_requested() -> bool:
    return any(setting(name) == "true" for name in services.TRACING.options if "TRACING" in name)


def has_tracing_key() -> bool:
    return any(map(setting, services.TRACING.keys))


def load_env_file() -> None:
    """Take settings from `.env` in the current folder too. Raises if it needs approval."""
    with _loading:
        sources.use(EnvFile.read(), NAMES)


def environment_for_part(models: Iterable[str], key_names: Iterable[str]) -> dict[str, str]:
    """For a process that serves one part of a panel: of `.env`, only what that part uses."""
    needed = [services.TRACING]
    for provider in map(services.provider_of, models):
        needed += services.PROVIDERS[provider] if provider else services.MODEL_SERVICES
    shared = ("HOME", "MODEL", "LOCAL_PRECISION", "GUARD", "MAX_QUEUED_RUNS", "LOG_FORMAT")
    return sources.environment_for_child(needed, [*(f"MOOT_{it}" for it in shared), *key_names])
