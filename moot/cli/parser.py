"""Every command and its arguments. This imports nothing heavy, so `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from typing import Any, NoReturn

from moot.text import printable

EXIT_CODES = (
    "Exit codes: 0 decided, 1 failed, 2 wrong usage or input, 3 blocked, "
    "4 paused for a person, 5 undecided, 6 --require not met."
)


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise ArgumentTypeError(f"`{text}` is not a number above 0, such as 2.5")


def probability(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"`{text}` is not a number between 0 and 1, such as 0.95")


_SHARED: dict[str, dict[str, Any]] = {
    "--panel": {
        "metavar": "NAME|FILE",
        "help": "council (the default), jury, product, review, validated, vendors, or a TOML file",
    },
    "--model": {
        "action": "append",
        "metavar": "ID",
        "help": "use this model; repeat it to seat one member each, or a panel's members in turn",
    },
    "--tool": {
        "action": "append",
        "dest": "tools",
        "metavar": "TOOL",
        "help": "let members use calculator, documents, web, an MCP server's URL or mcp:COMMAND",
    },
    "--max-cost": {"type": amount, "metavar": "USD", "help": "the most that it may cost (5)"},
    "--dry-run": {"action": "store_true", "help": "print the cost to expect, and call no model"},
    "--brief": {"action": "store_true", "help": "no write-up: answer with the winning draft"},
    "--calibration": {"metavar": "FILE", "help": "ask as a jury, by what `moot calibrate` fitted"},
    "--sure": {"type": probability, "metavar": "P", "help": "decide only at this chance or more"},
    "--debate": {"action": "store_true", "help": "let a jury that is still split critique"},
    "--samples": {"type": positive, "metavar": "N", "help": "the most drafts a jury may ask for"},
    "--type": {"metavar": "number|FILE", "help": "answer with a number, or by a JSON Schema"},
    "--call-timeout": {"type": amount, "metavar": "SECONDS", "help": "the wait for a reply"},
    "--context-window": {"type": positive, "metavar": "TOKENS", "help": "what each model can read"},
    "--max-output-tokens": {"type": positive, "metavar": "TOKENS", "help": "the longest reply"},
    "--attach": {
        "action": "append",
        "default": [],
        "metavar": "PATH",
        "help": "a file, a folder or a quoted glob to read",
    },
    "--skim": {"action": "store_true", "help": "read only passages of what doesn't fit"},
    "--run-id": {"metavar": "ID", "help": "name the run yourself"},
    "--follow-up": {"metavar": "RUN", "help": "build on an earlier run's decision"},
    "--ask-me": {"action": "store_true", "help": "decide yourself if no position wins"},
    "--trust-input": {"action": "store_true", "help": "skip the guard; the result records it"},
    "--server": {"metavar": "URL", "help": "use a moot server (its key goes in MOOT_API_KEY)"},
    "--json": {"action": "store_true", "help": "print JSON"},
}


class _Parser(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A command refuses an unknown flag itself, so that the error names its own help."""
        options, unknown = super().parse_known_args(args, namespace)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return options, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}. See `{self.prog} --help`.\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="moot",
        description="Put a question to a panel of language models and get a decision.",
        epilog=EXIT_CODES,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str, shared: str = "") -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(handler=handler, server=None)
        for flag in shared.split():
            sub.add_argument(flag, **_SHARED[flag])
        return sub

    limits = "--max-cost --call-timeout --context-window --max-output-tokens"
    starting = f"--model --tool {limits} --attach --skim --ask-me --trust-input --server"
    jury = "--calibration --sure --debate --samples"
    asking = f"--panel {starting} --brief {jury} --type --run-id --follow-up --dry-run --json"
    ask = command("ask", "asking:ask", "put a question to a panel", asking)
    ask.add_argument(
        "question", nargs="?", metavar="QUESTION", help="the question; without it, stdin"
    )

    batch = command("batch", "batch:batch", "put each row of a table to a jury", asking)
    batch.add_argument("file", metavar="FILE", help="CSV, xlsx or JSON Lines")
    batch.add_argument(
        "--output", required=True, metavar="OUT", help="the table with the decisions added"
    )
    batch.add_argument("--question", metavar="TEMPLATE", help='such as "Is this urgent? {text}"')
    batch.add_argument(
        "--concurrency", type=positive, default=16, metavar="N", help="rows at a time (16)"
    )
    for sub in (ask, batch):
        sub.add_argument(
            "--option", action="append", default=[], metavar="TEXT", help="a possible answer"
        )
        sub.add_argument("--require", metavar="OPTION", help="exit 6 unless the panel chose it")

    command(
        "chat",
        "asking:chat",
        "ask one question after another, each building on the last",
        f"--panel {starting} --brief {jury} --follow-up",
    )

    flow = command(
        "flow",
        "asking:flow",
        "take a task through a workflow",
        f"{starting} --run-id --dry-run --json",
    )
    flow.add_argument("question", nargs="?", metavar="TASK", help="the task; without it, stdin")
    flow.add_argument(
        "--workflow", default="delivery", metavar="NAME|FILE", help="delivery, or a TOML file"
    )

    resume = command(
        "resume",
        "asking:resume",
        "go on with an interrupted, failed or paused run",
        f"--model {limits} --brief --server --json",
    )
    resume.add_argument("run", metavar="RUN")
    resume.add_argument("--panel", "--workflow", metavar="FILE", help="go on with this edited file")
    resume.add_argument("--reply", metavar="TEXT", help="your answer, or a note for a failed stage")
    resume.add_argument("--pause", metavar="ID", help="the pause that the reply is meant for")

    show = command("show", "stored:show", "print a stored run", "--server")
    show.add_argument("run", metavar="RUN")
    form = show.add_mutually_exclusive_group()
    form.add_argument("--json", **_SHARED["--json"])
    form.add_argument("--markdown", action="store_true", help="print a decision record")
    for sub in (flow, resume, show):
        sub.add_argument("--out", metavar="DIR", help="write each deliverable as a file")

    runs = command("runs", "stored:runs", "list stored runs, newest first", "--server --json")
    runs.add_argument("--limit", type=positive, default=20, metavar="N")

    cancel = command("cancel", "stored:cancel", "stop a running or paused run", "--server")
    cancel.add_argument("run", metavar="RUN")

    erase = command("erase", "stored:erase", "erase a run, or all runs past an age")
    which = erase.add_mutually_exclusive_group(required=True)
    which.add_argument("run", metavar="RUN", nargs="?")
    which.add_argument("--older-than", metavar="AGE", help="such as 30d, 12h or 45m")
    erase.add_argument(
        "--unfinished", action="store_true", help="with --older-than: running and paused runs too"
    )

    screen = command("screen", "screen:screen", "check text with the input guard", "--json")
    source = screen.add_mutually_exclusive_group(required=True)
    source.add_argument("text", metavar="TEXT", nargs="?", help="the text, or - to read stdin")
    source.add_argument("--lines", metavar="FILE", help="screen each line of a file")
    source.add_argument("--attach", **_SHARED["--attach"])

    command(
        "doctor", "doctor:doctor", "check models, keys, the store and tracing", "--panel --model"
    )
    for name, summary in (
        ("allow", "use a folder's .env, or let a panel file start programs, until it changes"),
        ("deny", "never read a folder's .env, or take back a file's approval"),
    ):
        verdict = command(name, f"approving:{name}", summary)
        verdict.add_argument("folder", metavar="FOLDER|FILE", nargs="?", default=".")
    command("status", "serving:status", "show the state of a server's parts", "--server --json")

    serving = "--model --tool --max-cost --brief --calibration --sure"
    serve = command("serve", "serving:serve", "serve the web page, HTTP, A2A and MCP", serving)
    serve.add_argument("--host", default="127.0.0.1", metavar="H")
    serve.add_argument("--port", type=int, default=9001)
    parts = serve.add_mutually_exclusive_group()
    parts.add_argument(
        "--only", metavar="PART", help="serve just `safeguard` or one member, on A2A"
    )
    parts.add_argument("--split", action="store_true", help="run each part as its own process")

    mcp = command("mcp", "mcp:mcp", "serve MCP tools on stdin and stdout", serving)
    mcp.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="FOLDER",
        help="a folder whose files a client may name (the working folder)",
    )
    for sub in (serve, mcp):
        for kind in ("panel", "workflow"):
            sub.add_argument(
                f"--{kind}",
                action="append",
                default=[],
                metavar="NAME|FILE",
                help=f"a {kind} to serve besides the presets; a file goes by its stem",
            )

    worker = command("worker", "worker:worker", "execute runs that servers hand to Temporal")
    worker.add_argument("--concurrency", type=positive, default=64, metavar="N")
    worker.add_argument("--metrics-port", type=int, metavar="PORT", help="serve /metrics here")

    evaluate = command(
        "eval",
        "evaluate:evaluate",
        "measure whether a panel is worth its cost",
        f"--model --tool {limits} {jury} --dry-run --server --json",
    )
    evaluate.add_argument(
        "--panel", metavar="NAME|FILE", help="the default is council, or validated with --guard"
    )
    evaluate.add_argument("file", metavar="FILE", nargs="?", help="JSON Lines, CSV or xlsx")
    evaluate.add_argument(
        "--votes", type=positive, metavar="N", help="the plain vote's size (the panel's calls)"
    )
    evaluate.add_argument("--guard", action="store_true", help="run the guard scenarios instead")
    evaluate.add_argument("--output", metavar="FILE", help="also write the report as JSON")

    calibrate = command(
        "calibrate",
        "calibrate:calibrate",
        "fit a jury's tally on labelled questions, so that its answers have a chance",
        f"--model --tool {limits} --dry-run --json",
    )
    calibrate.add_argument("file", metavar="FILE", help="JSON Lines, CSV or xlsx")
    calibrate.add_argument("--output", metavar="FILE", help="write the calibration here")
    calibrate.add_argument("--panel", metavar="NAME|FILE", help="fit this panel's members")
    calibrate.add_argument("--samples", type=positive, metavar="N", help="seats for one model (5)")
    calibrate.add_argument(
        "--sure", dest="level", type=probability, metavar="P", help="report on this level too"
    )
    for sub in (evaluate, calibrate):
        sub.add_argument("--limit", type=positive, metavar="N", help="use the first N questions")
        sub.add_argument(
            "--concurrency", type=positive, default=4, metavar="N", help="questions at a time (4)"
        )
        sub.add_argument("--fresh", action="store_true", help="erase stored answers first")
        sub.add_argument("--chart", metavar="FILE", help="draw the comparison: png, svg or pdf")
    return parser
