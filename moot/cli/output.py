"""Prints a result, and turns it into an exit code."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any, TextIO

from moot.cli.terminal import note
from moot.errors import InputError
from moot.record import cost, drawn_on, how, reasons, sections, to_markdown, trust
from moot.result import Pause, Result
from moot.text import one_line, printable

EXIT_CODES = {"decided": 0, "running": 0, "blocked": 3, "paused": 4, "undecided": 5}
UNMET = 6


def report(result: Result, options: Namespace) -> int:
    if options.json:
        print_json(result.model_dump())
    elif getattr(options, "markdown", False):
        print(printable(to_markdown(result)), end="")
    else:
        print_result(result)
    if folder := getattr(options, "out", None):
        _write_deliverables(result, Path(folder))
    server = f" --server {options.server}" if options.server else ""
    if result.status == "failed":
        note(f"moot: {result.error}")
        takes_note = any(stage.status == "failed" for stage in result.stages)
        reply = ' --reply "your note"' if takes_note and not result.stop_reason else ""
        note(f"To go on from here: moot resume {result.run_id}{reply}{server}")
        if not server:
            note(
                "A run keeps its settings. To change one, add its flag, such as --model or "
                f"--call-timeout, or --{'workflow' if result.stages else 'panel'} FILE."
            )
    elif result.pause:
        command = f"moot resume {result.run_id} --pause {result.pause.id}{server}"
        note(f'To answer: {command} --reply "..."')
    elif result.blocked and not options.server:
        note("If this is a mistake and you trust the text, pass --trust-input.")
    is_unmet = result.requirement and not result.requirement.met
    if is_unmet and result.status in ("decided", "undecided"):
        return UNMET
    return EXIT_CODES.get(result.status, 1)


def print_json(data: Any, indent: int | None = 2) -> None:
    print(json.dumps(data, indent=indent))  # ASCII, so that no character in it steers a terminal.


def print_result(result: Result) -> None:
    if result.pause:
        return print_pause(result.pause, sys.stdout)
    if result.blocked:
        return _write(result.as_text())
    if result.requirement:
        _write(result.requirement.as_text(), bold=True)
    if result.position and not result.stages:
        undecided = "Not accepted" if result.review else "Leading answer"
        label = "Decision" if result.status == "decided" else undecided
        label += f" ({result.partial_basis()})" if result.partial_basis() else ""
        _write(f"{label}: {result.position}", bold=True)
        _write(f"\n{why}\n" if (why := reasons(result)) else "")
    for stage in result.stages:
        if stage.deliverable:
            _write(stage.name.upper(), bold=True)
            _write(f"{stage.deliverable}\n")
    _write(f"{how(result)} {trust(result)}".strip(), bold=True)
    if counts := drawn_on(result):
        _write(f"{counts} `moot show --markdown` lists them.")
    for title, lines in sections(result).items():
        if not (title == "Absent" and result.stop_reason == "no_quorum"):  # The error has them.
            _write(f"\n{title}", bold=True)
            _write("\n".join(f"  - {one_line(line)}" for line in lines))
    stated = (
        "" if result.confidence is None else f"mean stated confidence {result.confidence:.0%}; "
    )
    _write(f"\nRun {result.run_id}: {stated}{cost(result)}")


def print_pause(pause: Pause, file: TextIO) -> None:
    if pause.deliverable:
        _write(f"{pause.deliverable}\n", file)
    for choice in pause.choices:
        _write(f"{choice.number}. {choice.position} ({', '.join(choice.members)})", file, bold=True)
        _write(f"{choice.answer}\n", file)
    if pause.open_questions:
        _write("Open questions", file, bold=True)
        _write("".join(f"  - {question}\n" for question in pause.open_questions), file)
    _write(" ".join(filter(None, [pause.problem, pause.question])), file, bold=True)
    _write(pause.expected, file)


def _write(text: str, file: TextIO | None = None, bold: bool = False) -> None:
    file = file or sys.stdout
    if not file.isatty():
        return print(printable(text), file=file, flush=True)
    from rich.console import Console
    from rich.text import Text

    Console(file=file).print(Text(printable(text), "bold" if bold else ""))


def prepare_folder(folder: str | None) -> None:
    """Find out that `--out` can't be used before anything is paid for."""
    try:
        if folder:
            Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't use {folder} for --out: {error.strerror}.") from None


def _write_deliverables(result: Result, folder: Path) -> None:
    """A file that holds something else is kept, and the deliverable gets a numbered name."""
    for stage in result.stages:
        if stage.deliverable is None:
            continue
        name, content = Path(stage.name).name, printable(f"{stage.deliverable}\n").encode()
        path, copies = folder / f"{name}.md", 1
        try:
            while path.exists() and path.read_bytes() != content:
                path = folder / f"{name}-{(copies := copies + 1)}.md"
            path.write_bytes(content)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror}.") from None
        note(f"Wrote {path}")
