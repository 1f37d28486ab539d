"""python -m tests.soak [KILLS] [--seed N] [--only SCENARIO]..."""

import argparse
import os
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from tests.soak import faults, kills
from tests.soak.site import site

KILLS = ("worker", "server", "workflow", "command_line", "tools", "batch")
FAULTS = ("full_disk", "locked_store", "damaged_store", "two_processes")


def passes(name, options):
    began = time.monotonic()
    try:
        with site(f"{options.seed} {name}", clustered=name == "worker") as place:
            if name in KILLS:
                getattr(kills, name)(
                    place, len(range(KILLS.index(name), options.kills, len(KILLS)))
                )
            else:
                getattr(faults, name)(place)
    except Exception:
        print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
        return False
    counts = ", ".join(f"{count} {what}" for what, count in place.counts.items())
    print(f"ok      {name}: {counts} ({time.monotonic() - began:.0f} s)", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description="Kill and obstruct moot, and audit every run.")
    parser.add_argument("kills", type=int, nargs="?", default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=KILLS + FAULTS)
    options = parser.parse_args()
    with ThreadPoolExecutor(len(KILLS)) as pool:
        passed = list(pool.map(lambda name: passes(name, options), options.only or KILLS + FAULTS))
    print(f"{sum(passed)} of {len(passed)} passed; load average {os.getloadavg()[0]:.1f}")
    return 0 if all(passed) else 1


sys.exit(main())
