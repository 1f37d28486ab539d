"""Measure the web page in Chromium, on a large run and a long history: python -m benchmarks.page"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

from benchmarks import machine, print_table, skip
from tests.standin import GeminiStandIn
from tests.web.scenes import ANSWER, QUESTION, served
from tests.web.site import CHROMIUM, QUIET, Site

STORED = 10_000
PIECE_CHARACTERS, PIECE_SECONDS = 60, 0.1
WATCH_LONG_TASKS = """
    window.longTasks = [];
    new PerformanceObserver(it => longTasks.push(...it.getEntries().map(task => task.duration)))
        .observe({ type: "longtask" });
"""


def four_camps(asked: Any) -> dict[str, Any]:
    if asked.phase == "analyze":
        position = f"Store {max(int(asked.role.split()[-1]) % 8 - 4, 0)}"
        return {"position": position, "main_response": "\n\n".join([ANSWER] * 6)}
    return {"critique" if asked.phase == "critique" else "main_response": ANSWER * 3}


class PacedModel(GeminiStandIn):
    """Writes about 150 tokens a second."""

    def stream(self, handler: Any, text: str) -> None:
        pieces = [text[at : at + PIECE_CHARACTERS] for at in range(0, len(text), PIECE_CHARACTERS)]
        events = self.events(pieces)
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.send_header("Content-Length", str(len("".join(events))))
        handler.end_headers()
        for event in events:
            handler.wfile.write(event.encode())
            time.sleep(PIECE_SECONDS)


class Meter:
    def __init__(self, page: Page) -> None:
        self.page, self.rows = page, list[tuple[str, ...]]()
        page.add_init_script(WATCH_LONG_TASKS)
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def _busy_seconds(self) -> float:
        metrics = self._tools.send("Performance.getMetrics")["metrics"]
        return float(next(it["value"] for it in metrics if it["name"] == "TaskDuration"))

    @contextmanager
    def step(self, name: str, until: str) -> Iterator[None]:
        """Ends once `until` is on the page, and that has been painted."""
        self.page.evaluate("longTasks.length = 0")
        began, busy = time.monotonic(), self._busy_seconds()
        yield
        self.page.wait_for_selector(until, timeout=300_000)
        self.page.evaluate("new Promise(it => requestAnimationFrame(() => setTimeout(it)))")
        seconds, busy = time.monotonic() - began, self._busy_seconds() - busy
        longest = self.page.evaluate("Math.max(0, ...longTasks)")
        freeze = f"{longest:.0f}" if longest else "under 50"
        self.rows.append((name, f"{seconds:.2f}", f"{busy:.2f}", freeze))


def measure(page: Page, site: Site) -> list[tuple[str, ...]]:
    meter = Meter(page)

    def show(address: str) -> None:
        page.evaluate("hash => location.hash = hash", address.partition("#")[2])

    page.goto(site.url)
    page.wait_for_selector(".entry")
    with meter.step(f"search {STORED:,} runs for the oldest", f".entry:has-text('{STORED}?')"):
        page.fill("#search", f"ancient {STORED}")
    with meter.step("list the newest again", ".entry:has-text('question 30?')"):
        page.fill("#search", "")
    with meter.step("show older runs", ".entry:has-text('question 60?')"):
        page.click("text=Show older runs")
    with meter.step("watch 32 members draft and critique", ".outcome"):
        show(address := site.ask(QUESTION, panel="crowd"))
    show("#/")
    page.wait_for_selector(".home")
    with meter.step("open that run", ".outcome"):
        show(address)
    with meter.step("open its debate", ".member.heard:nth-child(32)"):
        page.click(".debate > summary")
    return meter.rows


def main() -> None:
    if not CHROMIUM:
        skip("there is no chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder, PacedModel(four_camps) as model:
        site = Site(Path(folder), model, *served(Path(folder)))
        try:
            site.add_old_runs(STORED)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
                rows = measure(browser.new_page(), site)
        finally:
            site.kill()
    header = ["step", "seconds", "the page's CPU, s", "longest freeze, ms"]
    print_table(f"The web page ({machine()})", header, rows)


if __name__ == "__main__":
    main()
