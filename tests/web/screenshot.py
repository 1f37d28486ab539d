"""Takes the docs' picture of a stored run: python -m tests.web.screenshot RUN_ID [FILE]"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from moot import settings
from tests.standin import GeminiStandIn
from tests.web.site import CHROMIUM, QUIET, Site

PICTURE = Path(__file__).parents[2] / "docs/images/web.png"
WINDOW = {"width": 1280, "height": 860}


def main(run_id=None, file=PICTURE):
    if not run_id:
        sys.exit("Name a stored run: make screenshot RUN=RUN_ID")
    if not (store := settings.home() / "moot.db").exists():
        sys.exit(f"There is no store at {store}. Set MOOT_HOME to the folder that holds the run.")
    # It serves a copy of the store with no real key, so nothing is changed or bought.
    with tempfile.TemporaryDirectory() as folder, GeminiStandIn() as model:
        (home := Path(folder, "home")).mkdir()
        with (
            closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as db,
            closing(sqlite3.connect(home / "moot.db")) as copy,
        ):
            db.backup(copy)
        site = Site(Path(folder), model)
        try:
            if (found := site.call("GET", f"/runs/{run_id}")).is_error:
                sys.exit(found.json()["detail"])
            _shoot(f"{site.url}/#/runs/{run_id}", file)
        finally:
            site.kill()


def _shoot(address, file):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport=WINDOW, device_scale_factor=1.5)
        page.goto(address)
        page.locator(".outcome").wait_for()
        page.locator(".entry").first.wait_for()
        page.screenshot(path=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
