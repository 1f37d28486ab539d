"""Settings that come from the environment."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from moot.errors import InputError

DEFAULT_GEMINI_MODEL = "google_genai:gemini-flash-latest"
DEFAULT_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def load_env_file() -> None:
    """Read `.env` in the current folder. Variables that are already set win."""
    if not (file := Path(".env")).is_file():
        return
    from dotenv import load_dotenv

    from moot.text import decode

    try:
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read .env: {error.strerror}.") from None
    if data.strip():
        load_dotenv(stream=io.StringIO(decode(data, ".env")))


def setting(name: str) -> str | None:
    """A variable's value; an empty one counts as unset."""
    return os.environ.get(name, "").strip() or None


def credentials(
    keys: Sequence[str], addresses: Sequence[str] = ()
) -> tuple[str | None, str | None]:
    """A provider's key and the address that it goes to: of each, the first variable that is set."""
    key, address = (next(filter(None, map(setting, names)), None) for names in (keys, addresses))
    return key, address


def home() -> Path:
    return Path(setting("MOOT_HOME") or "~/.moot").expanduser().absolute()


def uses_vertex() -> bool:
    return (setting("GOOGLE_GENAI_USE_VERTEXAI") or "").lower() in ("true", "1", "yes")


def gemini_is_set_up() -> bool:
    return uses_vertex() or bool(setting("GOOGLE_API_KEY") or setting("GEMINI_API_KEY"))
