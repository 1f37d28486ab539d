"""`moot screen`: the input guard on its own."""

from argparse import Namespace

from moot.cli.output import EXIT_CODES, print_json
from moot.cli.terminal import argument_text, note
from moot.documents import read_paths
from moot.documents.text import numbered_lines
from moot.guards.screening import screen_text
from moot.text import one_line, printable


async def screen(options: Namespace) -> int:
    any_blocked = False
    for source, text in _inputs(options):
        verdict = await screen_text(text, None)
        any_blocked |= verdict.blocked
        if options.json:
            where = {"source": source, "passage": verdict.passage} if verdict.blocked else {}
            print_json({"blocked": verdict.blocked, "score": verdict.score} | where, indent=None)
        elif verdict.blocked:
            print(
                printable(f'blocked {verdict.score:.2f}  {source}: "{one_line(verdict.passage)}"')
            )
        else:
            print(printable(f"ok      {verdict.score:.2f}  {source}"))
    return EXIT_CODES["blocked"] if any_blocked else 0


def _inputs(options: Namespace) -> list[tuple[str, str]]:
    if options.attach:
        reading = read_paths(options.attach)
        for name, reason in reading.left_out.items():
            note(f"Left out: {name} ({reason})")
        return [(it["name"], it["text"]) for it in reading.attachments]
    if options.lines is None:
        return [("text", argument_text(options.text))]
    return numbered_lines(options.lines)
