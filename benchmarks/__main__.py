"""Run the benchmarks in turn, each in a process of its own."""

import argparse
import subprocess
import sys

from benchmarks import SKIPPED

NAMES = (
    "peers",
    "overhead",
    "batch",
    "documents",
    "guard",
    "answers",
    "calibration",
    "server",
    "page",
    "interfaces",
    "a2a",
    "cluster",
    "local",
    "clause",
    "calculator",
)
TAKES_DATA = ("guard", "answers", "calibration", "calculator")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", metavar="PATH", help=f"a folder for {', '.join(TAKES_DATA)}")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"there is no benchmark `{unknown[0]}`. Choose from {', '.join(NAMES)}.")
    codes = {}
    for name in options.names or NAMES:
        print(f"\n## {name}", flush=True)
        data = [options.data] if options.data and name in TAKES_DATA else []
        codes[name] = subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *data])
    print()
    outcomes = {0: "done", SKIPPED: "skipped, as it lacks something named above"}
    for name, code in codes.items():
        print(f"{name}: {outcomes.get(code, f'failed with exit code {code}')}")
    return int(any(code not in outcomes for code in codes.values()))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
