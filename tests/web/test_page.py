"""What holds on every view: keys, lost connections, themes and the list of runs."""

import pytest
from playwright.sync_api import expect

from tests.web.acts import attach, headline, press, question
from tests.web.site import Site

KEY, OTHER_KEY = "first-key-0123456789", "other-key-0123456789"


@pytest.fixture
def keyed_site(model, tmp_path):
    site = Site(tmp_path, model, MOOT_API_KEYS=f"{KEY},{OTHER_KEY}")
    yield site
    site.kill()


def test_keys_and_a_run_that_outlives_the_server(page, keyed_site, model):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))

    def enter(key, remembered=False):
        page.get_by_label("Remember it").set_checked(remembered)
        page.get_by_role("dialog").get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    page.goto(keyed_site.url)
    enter("wrong")
    expect(page.get_by_role("alert")).to_have_text("The server did not accept that key.")
    enter(KEY)
    expect(page.locator("nav")).to_contain_text("No runs yet")
    model.flowing.clear()
    question(page).fill("Does it survive?")
    assert page.evaluate("localStorage.length") == 0
    page.keyboard.press("Control+Enter")
    expect(page.locator(".live .prose")).to_have_count(5)
    keyed_site.kill()
    expect(page.get_by_role("alert")).to_contain_text("Trying again")
    model.flowing.set()
    with page.expect_response("**/events") as reconnection:
        keyed_site.start()
    assert int(reconnection.value.request.headers["last-event-id"]) > 0
    expect(headline(page)).to_have_text("Consensus")
    expect(page.get_by_role("alert")).to_have_count(0)

    press(page, "API key")
    enter(KEY, remembered=True)
    second = page.context.new_page()
    second.goto(keyed_site.url)
    question(second).fill("Something private")
    attach(second, pay="Salaries.")
    expect(second.locator("nav")).to_contain_text("Does it survive?")
    press(page, "API key")
    press(page, "Forget my key")
    expect(second.get_by_role("dialog")).to_contain_text("This server needs a key")
    expect(second.locator("nav")).not_to_contain_text("Does it survive?")
    expect(question(second)).to_have_value("")
    expect(second.locator(".attachment")).to_have_count(0)
    enter(OTHER_KEY)
    expect(page.locator("h1")).to_have_text("There is no such run")
    assert not any("0123456789" in address for address in addresses)


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    light, dark = "rgb(248, 248, 250)", "rgb(16, 17, 22)"
    page.goto("/")
    expect(page.locator("main")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("main")).to_have_css("background-color", dark)
    press(page, "Switch to the light theme")
    page.reload()
    expect(page.locator("main")).to_have_css("background-color", light)


def test_10000_runs_are_searched_and_paged_past_a_deleted_one(page, site):
    site.add_old_runs(10_000)
    page.goto("/#/runs/decided")
    expect(headline(page)).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("9876 ANCIENT")
    expect(page.locator(".entry")).to_have_text(["Ancient question 9876?Forced decision · Rail"])

    page.get_by_label("Search runs").fill("ancient")
    expect(page.locator(".entry")).to_have_count(30)
    page.route("**/runs?limit=30&search=ancient", lambda route: None)  # No poll tells of it.
    site.write("DELETE FROM runs WHERE id = 'old30'")
    page.get_by_role("button", name="Show older runs").press("Enter")
    expect(page.get_by_role("link", name="Ancient question 31?")).to_be_focused()
    expect(page.locator(".entry")).to_have_count(60)
