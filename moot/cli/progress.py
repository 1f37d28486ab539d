"""Who is doing what: a line for each thing done and, at a terminal, the replies being written."""

from typing import TYPE_CHECKING, Any, Self

from moot.cli.terminal import note, shows_live_view
from moot.protocol import transcript
from moot.protocol.phases import TITLES
from moot.text import one_line, printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

LINE_WIDTH = 160


class Progress:
    def __init__(self) -> None:
        self._writing: dict[tuple[str | None, str], str] = {}
        self._models: set[str] = set()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if shows_live_view():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(console=Console(stderr=True), transient=True, refresh_per_second=8)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, event: Any) -> None:
        stage = event.get("stage")
        match event["type"]:
            case "phase":
                self._writing |= {(stage, member): "" for member in event["members"]}
                turn = f", turn {event['turn']}" if event["turn"] and not stage else ""
                self._line(
                    f"{f'[{stage}] ' if stage else ''}{TITLES[event['phase']]}{turn}", "bold"
                )
            case "text":
                so_far = self._writing.get((stage, event["member"]), "")
                self._writing[stage, event["member"]] = so_far[: event["offset"]] + event["text"]
            case "message":
                self._writing.pop((stage, event["message"]["sender"]), None)
                self._entry(transcript.from_wire(event["message"]))
            case "wait":
                wait = f"{event['member']} waits {event['seconds']:g} s: {event['reason']}"
                self._line(f"  {wait}", "yellow")
            case _:
                self._line(_headline(event), "bold cyan")
        if self._live:
            self._live.update(self._table())

    def _entry(self, entry: transcript.Entry) -> None:
        if isinstance(entry, transcript.SeatEntry) and entry.model not in self._models:
            self._models.add(entry.model)
            self._line(f"Model: {entry.model}", "dim")
        elif isinstance(entry, transcript.AbsenceEntry) and not entry.retried:
            what = "could not read a part" if entry.part else "is absent"
            self._line(f"  {entry.sender} {what}: {entry.absent}", "yellow")
        elif said := _gist(entry):
            self._line(f"  {entry.sender}{said}")

    def _line(self, text: str, style: str = "") -> None:
        if not text:
            return
        line = " " * (len(text) - len(text.lstrip())) + one_line(text, LINE_WIDTH)
        if not self._live:
            return note(line)
        from rich.text import Text

        self._live.console.print(Text(printable(line), style), no_wrap=True, overflow="ellipsis")

    def _table(self) -> "Table":
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        assert self._live
        table = Table.grid(padding=(0, 1))
        room = max(self._live.console.width - 30, 10)
        for (_, member), text in self._writing.items():
            tail = Text(printable(one_line(text))[-room:], "dim", no_wrap=True)
            table.add_row(Spinner("dots"), Text(printable(member), no_wrap=True), tail)
        return table


def _gist(entry: transcript.Entry) -> str:
    match entry:
        case transcript.ProposalEntry(cannot_decide=True):
            return " cannot decide"
        case transcript.SynthesisEntry(phase="write_up"):
            return " has written the panel's answer"
        case transcript.SynthesisEntry(adopt=str(author)):
            return f" adopts the proposal of {author}: {entry.position}"
        case transcript.ProposalEntry() | transcript.PickEntry():
            return f": {entry.position}"
        case transcript.CritiqueEntry():
            return f": {entry.critique}"
        case transcript.RatingEntry():
            return f" rates it {entry.rating}/5: {entry.explanation}"
        case transcript.BallotEntry(ranking=[first, *_]):
            return f" prefers: {first}"
        case transcript.ApprovalEntry():
            return f" {'approves' if entry.approved else 'refuses'}: {' '.join(entry.reasons)}"
        case transcript.OverflowEntry():
            what = "a part" if entry.part else "the attachments"
            return f" will read {what} in {len(entry.parts)} parts"
        case transcript.SkipEntry():
            return " is late, and can no longer change the winner"
    return ""


def _headline(event: dict[str, Any]) -> str:
    match event:
        case {"type": "started"}:
            return f"Run {event['run_id']} ({event['panel']})"
        case {"type": "tally", "tally": [_, _, *_] as tally}:
            return "Tally: " + " | ".join(
                f"{it['votes']} {one_line(it['position'], 24)}" for it in tally
            )
        case {"type": "position"}:
            return f"Settled: {event['position']}"
        case {"type": "handoff"}:
            return f"Handoff: {event['from_stage']} -> {event['to_stage']} ({event['next_agent']})"
        case {"type": "stage_started"}:
            return f"Stage {event['stage']}, attempt {event['attempt']}"
        case {"type": "stage_complete"}:
            return f"Stage {event['stage']} passed its gate"
        case {"type": "gate_failure"}:
            reasons = " ".join(event["result"]["gate"]["reasons"])
            return f"Stage {event['stage']} failed its gate: {reasons}"
    return ""
