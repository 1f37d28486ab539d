"""LangSmith set-up: nothing leaves without a key, and a dead endpoint never holds up exit."""

import atexit
import json
import os
import threading
from functools import cache
from typing import Any

from moot.forking import in_child
from moot.settings import has_tracing_key, tracing_is_requested
from moot.text import redact

FLUSH_SECONDS = 1.5


@cache
def set_up_tracing() -> None:
    if not tracing_is_requested():
        return
    import langsmith
    from langsmith.run_trees import get_cached_client

    if not has_tracing_key():
        langsmith.configure(enabled=False)  # LangSmith would upload even without a key.
        return
    os.environ.setdefault("LANGSMITH_USE_DAEMON", "true")
    client = get_cached_client(anonymizer=_without_keys)

    def start_afresh() -> None:
        langsmith.configure(client=None)  # Its sender thread stayed in the parent.
        atexit.unregister(flush)
        set_up_tracing.cache_clear()

    in_child(start_afresh)

    @atexit.register
    def flush() -> None:
        # The client's own timeout leaves out the time it spends draining its buffer.
        sender = threading.Thread(target=client.flush, daemon=True)
        sender.start()
        sender.join(FLUSH_SECONDS)


def _without_keys(data: dict[str, Any]) -> dict[str, Any]:
    """Some providers quote the key in their errors, and errors are traced."""
    cleaned: dict[str, Any] = json.loads(redact(json.dumps(data)))
    return cleaned
