"""Who is doing what: a line for each thing done and, at a terminal, the replies being written."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, Self

from moot.cli.terminal import note, shows_live_view
from moot.cli.time_left import TimeLeft
from moot.protocol import transcript
from moot.record.progress import gist, headline
from moot.text import one_line, printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

LINE_WIDTH = 160


class Progress:
    def __init__(self) -> None:
        self._writing: dict[tuple[str | None, str], str] = {}
        self._models: set[str] = set()
        self._left: dict[str | None, TimeLeft] = defaultdict(TimeLeft)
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
                self._left[stage].begin(event["phase"], event["members"])
                self._line(headline(event), "bold")
            case "text":
                so_far = self._writing.get((stage, event["member"]), "")
                text = so_far[: event["offset"]] + event["text"]
                self._writing[stage, event["member"]] = text
                self._left[stage].wrote(event["member"], len(text))
            case "message":
                if (entry := transcript.from_wire(event["message"])).phase != "research":
                    self._writing.pop((stage, entry.sender), None)
                    self._left[stage].finished(entry.sender)
                self._entry(entry)
            case "tool":
                self._line(f"  {headline(event)}", "dim")
            case "wait":
                self._line(f"  {headline(event)}", "yellow")
            case _:
                self._line(headline(event), "bold cyan")
        if self._live:
            self._live.update(self._table())

    def _entry(self, entry: transcript.Entry) -> None:
        if isinstance(entry, transcript.SeatEntry) and entry.model not in self._models:
            self._models.add(entry.model)
            self._line(f"Model: {entry.model}", "dim")
        elif said := gist(entry):
            is_amiss = isinstance(entry, transcript.AbsenceEntry | transcript.ResearchEntry)
            is_amiss |= isinstance(entry, transcript.ToolEntry) and bool(entry.error)
            self._line(f"  {entry.sender}{said}", "yellow" if is_amiss else "")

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
        table.caption_justify = "left"
        room = max(self._live.console.width - 30, 10)
        for (_, member), text in self._writing.items():
            tail = Text(printable(one_line(text))[-room:], "dim", no_wrap=True)
            table.add_row(Spinner("dots"), Text(printable(member), no_wrap=True), tail)
        if any(it.startswith("local:") for it in self._models):
            for stage in dict.fromkeys(stage for stage, _ in self._writing):
                if left := self._left[stage].as_text():
                    table.caption = Text(printable(f"{left} in {stage}" if stage else left), "dim")
        return table
