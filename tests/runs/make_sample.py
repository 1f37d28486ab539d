"""Writes the sample store of the current format: python -m tests.runs.make_sample"""

import gzip
import sys
import threading
from pathlib import Path

from moot.runs.database import MIGRATIONS
from tests.cluster.services import until
from tests.soak.site import site
from tests.standin import split_by_role

SAMPLES = Path(__file__).with_name("samples")
NOTES = "We take 40,000 orders a year. " * 100
OPTIONS = ["Postgres", "MongoDB", "SQLite"]


def deadlock(asked):
    """Each member's role is an option, which it holds and ranks alone."""
    if "ranking" in asked.schema["properties"]:
        return {"ranking": [asked.label_of(asked.role)]}
    return {"position": asked.role}


def main():
    sample = SAMPLES / f"format-{len(MIGRATIONS)}.db.gz"
    if sample.exists():
        sys.exit(f"{sample} stands for stores that users have, so it is never rewritten.")
    with site(seed=0) as place:
        (notes := place.file.with_name("notes.txt")).parent.mkdir(exist_ok=True)
        notes.write_text(NOTES)
        ask = ("ask", "Where should we keep orders?", "--attach", notes, "--run-id")
        place.model.behave = split_by_role
        place.finish(*ask, "decided")

        place.model.behave = deadlock
        members = (f'[[members]]\nname = "{it}"\nrole = "{it}"\n' for it in OPTIONS)
        (panel := notes.with_name("three.toml")).write_text("".join(members))
        options = (f"--option={it}" for it in OPTIONS)
        place.finish(*ask, "paused", "--ask-me", "--panel", panel, *options)

        answers = threading.Semaphore(7)
        place.model.behave = lambda it: split_by_role(it) if answers.acquire() else None
        process = place.fleet.start(*ask, "interrupted")
        replies = (
            "SELECT 1 FROM run_events WHERE run_id = 'interrupted' "
            'AND data LIKE \'%"usage"%"sender"%\''
        )
        until(lambda: len(place.query(replies)) == 7)
        process.kill()

        place.query("VACUUM")
        place.query("PRAGMA wal_checkpoint(TRUNCATE)")
        sample.write_bytes(gzip.compress(place.file.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
