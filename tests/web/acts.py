"""What a person does on the page, and what they look at."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 800}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def headline(page):
    return page.locator(".outcome h2")


def figure(page, name):
    return page.locator(".figure", has_text=name)


def question(page):
    return page.get_by_label("Your question")


def attach(page, **texts):
    """Each keyword names a text file."""
    files = [
        {"name": f"{name}.txt", "mimeType": "text/plain", "buffer": text.encode("utf-16")}
        for name, text in texts.items()
    ]
    page.locator("[type=file]").first.set_input_files(files)
    expect(page.locator(".attachments")).to_contain_text(files[-1]["name"])
    expect(page.locator(".attachments")).not_to_contain_text("Reading")


def open_debate(page, tab=None):
    page.get_by_role("heading", name="The debate").click()
    if tab:
        page.get_by_role("tab", name=tab).click()


def assert_accessible(page):
    """By axe, in light and in dark, with nothing wider than the window."""
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_css("color-scheme", scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **rules}).response
        assert [
            (it["id"], node["html"][:100], node["failureSummary"])
            for it in found["violations"]
            for node in it["nodes"]
            if it["impact"] in ("serious", "critical")
        ] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
