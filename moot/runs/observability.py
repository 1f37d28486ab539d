"""Prometheus metrics and logs, for servers and workers. Neither holds a question or a reply."""

import asyncio
import json
import logging
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from prometheus_client import Counter, Histogram

from moot import settings
from moot.errors import MootError
from moot.protocol.transcript import AbsenceEntry, CallEntry, SeatEntry, SkipEntry, read
from moot.result import ModelUsage, Result
from moot.runs.runner import Runner
from moot.runs.store import Store
from moot.text import printable, redact

_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 900)
RUNS = Counter("moot_runs", "Runs, by how they first ended.", ["panel", "outcome"])
RETRIES = Counter("moot_retries", "Failed runs tried again, by outcome.", ["panel", "outcome"])
PAUSES = Counter("moot_pauses", "Questions put to a person.", ["panel"])
CALLS = Counter("moot_model_calls", "Requests to models, repeats included.", ["model"])
TOKENS = Counter("moot_tokens", "Tokens, as the providers count them.", ["model", "direction"])
DOLLARS = Counter("moot_cost_dollars", "US dollars, abandoned requests included.", ["model"])
ABSENCES = Counter("moot_absences", "Replies that never came.", ["panel", "member", "model"])
LATENCY = Histogram(
    "moot_model_seconds", "Time to one member's reply.", ["model", "phase"], buckets=_SECONDS
)

# Their messages can quote a caller's request.
_QUOTING_LOGGERS = ("a2a", "mcp")

log = logging.getLogger("moot")


def observe(runner: Runner) -> None:
    """Count and log every run that ends or pauses on this runner."""
    recording: set[asyncio.Task[None]] = set()

    def on_result(result: Result) -> None:
        recording.add(task := asyncio.create_task(record(runner.store, result)))
        task.add_done_callback(recording.discard)

    runner.on_result.append(on_result)


async def record(store: Store, result: Result) -> None:
    """Count what a result, just stored, adds to the earlier results of its run."""
    earlier: list[Result] = []
    with suppress(MootError):  # Erased already, or the store is down: count it as a first result.
        if result.status == "cancelled" or (await store.run(result.run_id))["pending"]:
            stored = [it for it in await store.events(result.run_id) if it.type == "result"]
            earlier = [Result(**it.data["result"]) for it in stored[:-1]]
    if result.status == "paused":
        PAUSES.labels(result.panel).inc()
    else:
        has_ended = any(it.status != "paused" for it in earlier)
        (RETRIES if has_ended else RUNS).labels(result.panel, result.status).inc()
    _count_replies(result, earlier)
    facts = {"run_id": result.run_id, "panel": result.panel, "status": result.status}
    absent = [it.member for it in result.absent]
    more = {"stop_reason": result.stop_reason, "absent": absent, **result.usage.model_dump()}
    level = logging.WARNING if result.status == "failed" else logging.INFO
    log.log(level, "Run %s is %s.", result.run_id, result.status, extra={"facts": facts | more})


def _count_replies(result: Result, earlier: list[Result]) -> None:
    before = earlier[-1].usage.by_model if earlier else {}
    for model, usage in result.usage.by_model.items():
        added = {name: max(it - before.get(model, ModelUsage())[name], 0) for name, it in usage}
        CALLS.labels(model).inc(added["calls"])
        TOKENS.labels(model, "input").inc(added["input_tokens"])
        TOKENS.labels(model, "output").inc(added["output_tokens"])
        DOLLARS.labels(model).inc(added["cost"])
    counted = {entry.id for it in earlier for entry in read(it.transcript)}
    entries = read(result.transcript)
    models = {it.sender: it.model for it in entries if isinstance(it, SeatEntry)}
    for entry in (it for it in entries if isinstance(it, CallEntry) and it.id not in counted):
        model = models.get(entry.sender) or entry.model or ""
        if isinstance(entry, AbsenceEntry):
            ABSENCES.labels(result.panel, entry.sender, model).inc()
        elif entry.usage and not isinstance(entry, SkipEntry):
            LATENCY.labels(model, entry.phase).observe(entry.usage.seconds)


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        line = f"{fields['message']}\n{fields.get('stack', '')}"
        return printable(line.strip())


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    quotes = record.name.partition(".")[0] in _QUOTING_LOGGERS
    place = f"{record.name} reported a fault in {record.funcName}, line {record.lineno}."
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "severity": record.levelname,  # The name that Cloud Logging reads.
        "logger": record.name,
        "message": place if quotes else redact(record.getMessage().strip()),
        **getattr(record, "facts", {}),
    }
    if record.exc_info and (error := record.exc_info[1]):
        # An exception's own text may quote a question, so only its kind and place are kept.
        fields["stack"] = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
    return fields


def set_up_logging() -> None:
    """Log to stderr, in the form that MOOT_LOG_FORMAT names."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if settings.log_format() == "json" else _Lines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
