"""Pauses, gates, failures and cancelling."""

import threading

from playwright.sync_api import expect

from tests.scripted import ATTACK
from tests.standin import Raw, gemini_error
from tests.web.acts import assert_accessible, figure, headline, press, question
from tests.web.scenes import deadlock


def steps(page):
    return page.locator(".step .muted")


def test_a_pause_keeps_refused_guidance_and_is_answered_only_once(page, site, model):
    model.behave = deadlock
    page.goto(address := site.ask(panel="pair", ask_me=True))
    press(page, "Decide on this proposal")
    expect(page.get_by_role("alert")).to_have_text("Pick one of the proposals first.")
    assert_accessible(page)
    guidance = page.get_by_label("Or send them back")
    guidance.fill(ATTACK)
    press(page, "Take another turn")
    expect(page.get_by_role("alert")).to_contain_text("The guard refused")
    page.reload()
    expect(guidance).to_have_value(ATTACK)
    guidance.fill("Mind the hills.")
    press(page, "Take another turn")
    expect(guidance).to_have_value("")
    assert any("Mind the hills." in asked.prompt for asked in model.asked)

    guidance.fill("Too late?")
    path = address.removeprefix("/#")
    pause = site.call("GET", path).json()["pause"]
    site.call("POST", f"{path}/resume", json={"reply": "Cycling", "pause_id": pause["id"]})
    press(page, "Take another turn")
    expect(headline(page)).to_have_text("Decided by a person")
    expect(page.locator(".position")).to_have_text("Cycling")
    expect(page.get_by_role("alert")).to_contain_text("This was already answered")
    expect(page.locator(".unused")).to_contain_text("Too late?")


def test_a_second_click_does_not_approve_the_next_gate(page, site):
    page.goto(site.ask(panel="twins"))
    asked = page.locator(".outcome h3").first
    first = asked.inner_text()
    # The second click comes at the worst moment: as the next gate is drawn.
    page.evaluate(
        """first => new MutationObserver((_, observer) => {
            const asked = document.querySelector(".outcome h3");
            if (!asked || asked.innerText === first) return;
            document.querySelector("button[value=approve]").click();
            observer.disconnect();
        }).observe(document.body, { childList: true, subtree: true })""",
        first,
    )
    press(page, "Approve")
    expect(asked).not_to_have_text(first)
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_enabled()
    assert sorted(steps(page).all_inner_texts()) == ["Approved", "Paused"]

    press(page, "Cancel")
    press(page, "Cancel the run")
    expect(headline(page)).to_have_text("Cancelled")
    expect(page.locator(".deliverable .prose")).to_contain_text(["the case for"] * 2)


def test_a_workflow_through_a_rejection_an_outage_and_a_note(page, site, model):
    outage = gemini_error(403, "Down for now.")
    model.behave = lambda asked: outage if asked.phase == "gate" else None
    page.goto(address := site.ask(panel="signoff"))
    expect(steps(page)).to_have_text(["Paused", "Not started"])
    expect(page.get_by_text("last attempt")).to_have_count(0)
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("Say what is wrong")
    page.get_by_label("Your reasons").fill("No owner.")
    page.reload()
    press(page, "Reject")
    expect(steps(page)).to_have_text(["Paused, 2 attempts", "Not started"])
    expect(page.locator(".reply")).to_contain_text("This is the last attempt.")
    press(page, "Approve")
    expect(steps(page)).to_have_text(["Approved, 2 attempts", "Failed"])
    expect(page.locator(".deliverable").last).to_contain_text("attempt 1, not approvedREQUIRE")
    assert_accessible(page)

    model.behave = lambda asked: outage
    page.get_by_label("A note for the next attempt").fill("Two lines at most.")
    press(page, "Resume")
    expect(page.locator(".caveats")).to_contain_text("Absent while drafting: Editor")
    model.behave, model.asked = (lambda asked: None), []
    expect(page.get_by_label("A note for the next attempt")).to_have_value("")
    press(page, "Resume")
    expect(headline(page)).to_have_text("Workflow complete")
    expect(page.locator(".caveats")).to_have_count(0)
    assert "Two lines at most." in model.asked[0].prompt
    expect(page.locator(".stage")).to_contain_text("Two lines at most.")
    assert "Two lines at most." in site.call("GET", f"{address[2:]}/markdown").text
    page.locator(".step", has_text="Plan").click()
    page.get_by_role("tab", name="Attempt 1").click()
    expect(page.locator(".gate")).to_contain_text("refused by a person")
    expect(page.locator(".gate li")).to_have_text(["No owner."])


def test_a_refused_key_is_named_and_the_run_resumes_or_is_edited(page, site, vendors):
    claude, gpt = vendors
    claude.behave = lambda asked: claude.error("invalid x-api-key", 401)
    page.goto(site.ask("May we lend?", panel="mixed"))
    expect(headline(page)).to_have_text("Failed")
    expect(page.locator(".caveats")).to_contain_text("Absent while drafting: Lawyer. claude")
    expect(page.locator(".caveats")).to_contain_text("ANTHROPIC_API_KEY")
    page.get_by_role("link", name="Edit and ask again").click()
    expect(question(page)).to_have_value("May we lend?")
    expect(page.get_by_role("radio", name="Mixed")).to_be_checked()

    page.go_back()
    claude.behave = lambda asked: None
    press(page, "Resume")
    expect(headline(page)).to_have_text("Consensus")
    expect(page.locator(".caveats")).to_have_count(0)
    expect(figure(page, "Support")).to_contain_text("Across 2 models")
    assert [it.phase for it in gpt.asked].count("analyze") == 1


def test_a_timeout_says_what_to_change_and_resumes(page, site, vendors):
    (_, gpt), freed = vendors, threading.Event()
    gpt.behave = lambda asked: freed.wait() and None
    page.goto(site.ask(panel="hasty"))
    expect(page.locator(".caveats")).to_contain_text("call_timeout")
    freed.set()
    press(page, "Resume")
    expect(headline(page)).to_have_text("One member's answer")


def test_a_rate_limit_and_an_outage_say_what_moot_is_waiting_for(page, site, vendors):
    def later(refusal):
        return lambda asked: Raw(refusal.status, refusal.body, {"Retry-After": "60"})

    claude, gpt = vendors
    claude.behave = later(claude.error("An internal error has occurred.", 500))
    gpt.behave = later(gpt.error("Rate limit reached.", 429))
    page.goto(site.ask(panel="mixed"))
    waits = page.locator(".progress .banner")
    expect(waits.filter(has_text="Waiting for claude")).to_contain_text("An internal error")
    expect(waits.filter(has_text="Waiting for gpt")).to_contain_text("Banker again after 1 min")
    expect(page.locator(".member .pill")).to_contain_text(["Retrying after"] * 2)
    press(page, "Cancel")
    press(page, "Cancel the run")
    expect(headline(page)).to_have_text("Cancelled")


def test_a_cancelled_run_counts_every_call_and_can_be_shared(page, site, model):
    def behave(asked):
        if asked.phase == "critique":
            model.flowing.clear()
        return deadlock(asked)

    model.behave = behave
    page.goto(address := site.ask(panel="pair"))
    expect(page.locator(".progress")).to_contain_text("Critiquing0 of 2 in · 4 calls")
    press(page, "Cancel")
    press(page, "Cancel the run")
    expect(headline(page)).to_be_focused()
    expect(figure(page, "Cost")).to_contain_text("4 calls")
    press(page, "Copy link")
    expect(page.locator("#toast")).to_have_text("Link copied.")
    assert page.evaluate("navigator.clipboard.readText()") == site.url + address
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.path().read_text() == site.call("GET", f"{address[2:]}/markdown").text
