"""Tells whether a stored reply was bought again: every reply carries a serial number."""

import itertools
import json
import re

from moot.runs.packing import unpack
from tests.standin import split_by_role

COLUMNS = ("seq", "type", "data", "packed")
_SERIAL = re.compile(rb"receipt (\d+)\.")
_TOOL_SERIAL = re.compile(rb"call number (\d+)\.")
_serials = itertools.count()


def numbered(asked, split=True):
    """A reply for the stand-in. If members are `split`, they go on to critique and vote."""
    text = f"REQUIREMENTS: receipt {next(_serials)}."
    fields = dict.fromkeys(("main_response", "critique", "reasoning", "reason", "plan"), text)
    fields = {
        name: value
        for name, value in (fields | {"reasons": [text]}).items()
        if name in asked.schema["properties"]
    }
    return fields | ((split and split_by_role(asked)) or {})


def replies_in(result):
    """A late call that was not awaited has a cost, but no reply."""
    paid = (entry for entry in result["transcript"] if "usage" in entry["payload"])
    return [entry for entry in paid if entry["payload"].get("kind") != "skip"]


def bought_twice(result, stored):
    """Replies that are among a run's `stored` values, and that its result holds others for.

    Stored events are never changed, so a reply that was bought again leaves its first copy behind.
    Leave `text` events out of `stored`: they show a reply that is still being written.
    """
    replies = replies_in(result)
    used = set(_SERIAL.findall(json.dumps(replies).encode()))
    assert len(used) == len(replies) > 0, "Each reply should carry one serial number."
    values = (it if isinstance(it, bytes) else it.encode() for it in stored if it)
    return set(_SERIAL.findall(b" ".join(values))) - used


def events_in(rows):
    """From the `COLUMNS` of `run_events`."""
    return unpack(dict(zip(COLUMNS, row, strict=True)) for row in rows)


def called_twice(result, stored):
    """Likewise for the results of the MCP server's `serial` tool."""
    values = b" ".join(it if isinstance(it, bytes) else it.encode() for it in stored if it)
    used = _TOOL_SERIAL.findall(json.dumps(result["transcript"]).encode())
    return set(_TOOL_SERIAL.findall(values)) - set(used)


def stored_in_postgres(postgres, url, run_id):
    writes = postgres.query(url, "SELECT blob FROM checkpoint_writes WHERE thread_id = %s", run_id)
    sql = f"SELECT {', '.join(COLUMNS)} FROM run_events WHERE run_id = %s"
    events = events_in(postgres.query(url, sql, run_id))
    return [value for (value,) in writes] + [it.json for it in events if it.type != "text"]
