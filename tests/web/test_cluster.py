"""The page on Postgres and Temporal, with the run executed by a worker."""

import pytest
from playwright.sync_api import expect

from tests.cluster.fixtures import postgres, temporal  # noqa: F401
from tests.cluster.processes import Fleet
from tests.web.acts import figure, headline, press, question
from tests.web.scenes import QUESTION, databases

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def site(_model, postgres, temporal):  # noqa: F811
    settings = {
        "MOOT_DATABASE_URL": postgres.new_database(),
        "MOOT_TEMPORAL_ADDRESS": temporal.address,
    }
    with Fleet(settings | _model.environment) as fleet:
        worker, server = fleet.worker(), fleet.server()
        worker.ready()
        yield server.ready()


def test_a_run_is_asked_watched_followed_up_found_and_erased(page, model):
    model.behave = databases
    model.flowing.clear()
    page.goto("/")
    question(page).fill(QUESTION)
    press(page, "Ask")
    expect(page.locator(".progress")).to_contain_text("0 of 5 in")
    model.flowing.set()
    expect(headline(page)).to_have_text("Decided by vote")
    expect(figure(page, "Support")).to_contain_text("4 of 5")

    page.get_by_label("Your follow-up question").fill("And at 100% more load?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".thread")).to_contain_text("Decided by vote: PostgreSQL")
    expect(headline(page)).to_have_text("Decided by vote")
    page.get_by_label("Search runs").fill("INVOICING postgres")
    expect(page.locator(".entry")).to_have_text([f"{QUESTION}Decided by vote · PostgreSQL"])
    page.locator(".entry").click()
    expect(page.locator("h1")).to_have_text(QUESTION)
    press(page, "Delete")
    press(page, "Delete it and 1 follow-up")
    page.get_by_label("Search runs").fill("")
    expect(page.locator("#history")).to_contain_text("No runs yet")
