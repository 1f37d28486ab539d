"""Watching a run and reading its decision."""

import re
import threading

from playwright.sync_api import expect

from tests.evidence.readers import CLAUSE, contract, finding
from tests.standin import gemini_error
from tests.tools.researchers import step
from tests.vendors.server import Says
from tests.web.acts import PHONE, assert_accessible, figure, headline, open_debate, press, question
from tests.web.scenes import DISPUTE, QUESTION, databases, deadlock

MARKUP = '<img src="/static/x.png" onerror="document.title=1"> List<String>'
MARKDOWN = f"""**Bold** and `a<b`.

{MARKUP}

<script>document.title = 1</script>

![chart](/static/chart.png) [run](javascript:document.title=1) [docs](https://example.invalid/d)

| Item | Cost |
|---|--:|
| Bus | 4 |
"""
AS_WRITTEN = [
    *("12*15*10", "x**2 + y**2", "(a+b)*(c+d)*(e)", "2~3 or 4~5 weeks", "1800.", "__init__.py"),
    *(r"C:\app\.venv", "List<str>", "<5%", ">5%", "a&amp;b", "[1]: notes.txt", "a[0](x)", "-"),
]


def test_a_decision_says_what_how_sure_who_disagreed_and_what_it_cost(page, site, model):
    model.behave = databases
    model.flowing.clear()
    page.goto("/")
    expect(page.get_by_role("radio", name="Council")).to_be_checked()
    page.keyboard.type(QUESTION)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".member .live .prose")).to_have_count(5)
    expect(page.locator(".members")).to_contain_text("Invoices are")
    expect(page.locator(".progress")).to_contain_text("Drafting0 of 5 in · 5 calls, about $")
    assert_accessible(page)

    page.goto("about:blank")
    model.flowing.set()
    page.goto("/")
    page.get_by_role("link", name=QUESTION).click()
    expect(headline(page)).to_have_text("Decided by vote")
    result = site.call("GET", page.url.partition("#")[2]).json()
    expect(page.locator(".position")).to_have_text("PostgreSQL")
    expect(figure(page, "Support")).to_contain_text("4 of 5")
    cost = figure(page, "Cost").locator(".value")
    assert abs(float(cost.inner_text()[1:]) / result["usage"]["cost"] - 1) < 0.05
    dissent = page.locator(".dissenters li")
    expect(dissent).to_have_text(re.compile("Creative innovator.*DynamoDB.*nobody on call"))
    for part in (page.locator(".position"), cost, dissent, page.get_by_text("buys nothing yet")):
        expect(part).to_be_in_viewport()
    expect(page.locator(".entry[aria-current]")).to_contain_text("Decided by vote · PostgreSQL")

    expect(page.locator(".agreed li")).to_contain_text("Data scientist and Product manager")
    expect(page.locator(".disputed li")).to_contain_text(["Why it lostIts saving", DISPUTE])
    expect(page.locator(".minority li")).to_have_text(re.compile("no gaps.*Risk analyst"))

    expect(page.locator(".member").first).to_be_hidden()
    page.locator(".debate > summary").press("Enter")
    expect(page.locator(".member .who")).to_contain_text(["gemini-flash-latest"] * 5)
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("tab", name="Critiquing", selected=True)).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_contain_text("P2 does not say how reports would be built.")
    ballots = [it for it in result["transcript"] if it["payload"]["kind"] == "ballot"]
    places = [str(1 + it["payload"]["ranking"].index("DynamoDB")) for it in ballots]
    expect(page.get_by_role("row", name="DynamoDB").locator(".place")).to_have_text(places)
    assert_accessible(page)


def test_the_position_is_said_once_and_findings_beyond_the_answer_come_first(page, site, model):
    found = {"Mayor": "Trams are cheap to run.", "Planner": "Bridges limit the weight."}

    def behave(asked):
        if asked.phase == "analyze":
            return {"position": "Rail", "key_insights": [found[asked.role]]}
        stated = [id for id, text in asked.findings.items() if "Trams" in text]
        return {"main_response": f"**Rail.** {found['Mayor']}", "in_answer": stated}

    model.behave = behave
    page.goto(site.ask(panel="pair"))
    expect(page.locator(".answer")).to_have_text(found["Mayor"])
    expect(page.locator(".minority li")).to_have_text(
        [f"{found['Planner']}Planner", f"{found['Mayor']}MayorIn the answer"]
    )


def test_the_answer_is_shown_as_it_is_written(page, site, model):
    def behave(asked):
        if asked.phase == "write_up":
            model.flowing.clear()
        return databases(asked)

    model.behave = behave
    page.goto(site.ask())
    expect(page.locator(".progress .position")).to_have_text("PostgreSQL")
    expect(page.locator(".progress .answer")).to_contain_text("Invoices are")
    model.flowing.set()
    expect(headline(page)).to_be_focused()


def test_outside_text_stays_text_and_loads_nothing(page, site, model):
    fields = {"main_response": MARKDOWN, "position": f"**A** {MARKUP}", "key_insights": [MARKUP]}
    model.behave = lambda asked: fields
    page.goto(site.ask("Is <b>bold</b> or <i>italic</i> clearer?"))
    answer = page.locator(".answer")
    expect(headline(page)).to_have_text("Consensus")
    expect(answer.locator("strong")).to_have_text("Bold")
    expect(answer.locator("code")).to_have_text("a<b")
    expect(answer.locator("td[align=right]")).to_have_text("4")
    expect(answer).to_contain_text(MARKUP)
    expect(answer.locator("a[href]")).to_have_text(["docs"])
    expect(answer.locator("a[href]")).to_have_attribute("rel", "noopener noreferrer")
    expect(page.locator(".position")).to_have_text(f"A {MARKUP}")
    expect(page.locator("h1")).to_have_text("Is <b>bold</b> or <i>italic</i> clearer?")
    open_debate(page)
    page.locator(".member summary").first.click()
    expect(page.locator(".said")).to_contain_text(MARKUP)
    expect(page.locator("main, nav").locator("img, script, b, i")).to_have_count(0)


def test_text_reads_as_it_was_written(page):
    page.goto("/")

    def shown(how, texts, read="it => it.textContent"):
        script = f"""async texts =>
            texts.map((await import("/static/js/markdown.js")).{how}).map({read})"""
        return page.evaluate(script, texts)

    assert shown("markdown", AS_WRITTEN) == shown("inline", AS_WRITTEN) == AS_WRITTEN
    assert shown("markdown", ["| a |\n|-|\n| x | y |"]) == ["| a |\n|-|\n| x | y |"]
    numbers = "it => [...it.querySelectorAll('li')].map(item => item.value)"
    assert shown("markdown", ["1800. Coal\n1950. Oil"], numbers) == [[1800, 1950]]
    stressed = ["A **b**, *c* and (***d***)."]
    assert shown("inline", stressed) == ["A b, c and (d)."]


def test_live_text_is_placed_by_code_points(page):
    page.goto("/")
    written = page.evaluate("""async () => {
        const { Debate } = await import("/static/js/run/debate.js");
        const debate = new Debate();
        const place = { phase: "analyze", turn: 0, member: "m" };
        return [[0, "🚌🚲 ab"], [4, "c🚋"], [0, "again"]].map(([offset, text]) => {
            debate.write({ ...place, offset, text });
            return debate.round(place).texts.get("m").join("");
        });
    }""")
    assert written == ["🚌🚲 ab", "🚌🚲 ac🚋", "again"]


def test_only_the_tally_says_which_wordings_are_one_position(page, site, model):
    wordings = {"Data scientist": "1,000", "Product manager": "1000", "Risk analyst": "1000"}
    model.behave = lambda it: it.phase == "analyze" and {"position": wordings.get(it.role, "10.00")}
    page.goto(site.ask())
    expect(headline(page)).to_have_text("Decided by vote")
    open_debate(page)
    expect(page.locator(".member .badge")).to_have_text(["P1", "P1", "P2", "P2", "P1"])


def test_whatever_weakens_a_decision_is_in_its_banner(page, site, model):
    def colour():
        return headline(page).evaluate("heading => getComputedStyle(heading).color")

    page.goto(site.ask())
    expect(headline(page)).to_have_text("Consensus")
    expect(page.locator(".dissenters")).to_contain_text("Nobody")
    green = colour()

    partial = [{"name": "scan.txt", "text": "[Page 1]\nSales rose.\n[Not read: page 2]"}]
    page.goto(site.ask(attachments=partial))
    expect(page.locator(".caveats")).to_contain_text("page 2")
    assert "data_scientist" not in page.locator("main").inner_text()
    amber = colour()

    refusal = gemini_error(403, "Not for this key.")
    model.behave = lambda asked: refusal if asked.role == "Creative innovator" else None
    page.goto(site.ask())
    expect(page.locator(".caveats")).to_contain_text("Absent while drafting: Creative innovator.")
    expect(page.locator(".caveats")).to_contain_text("Not for this key.")
    assert green != amber == colour()

    model.behave = deadlock
    page.goto(site.ask(panel="pair"))
    expect(headline(page)).to_have_text("Forced decision")
    expect(page.locator(".outcome > header")).to_contain_text(
        re.compile("Mayor picked.*Only 1 of 2")
    )
    assert colour() == amber and "consensus" not in page.locator("main").inner_text().lower()
    assert_accessible(page)

    model.behave = lambda asked: {"cannot_decide": True, "questions_for_others": ["What budget?"]}
    page.goto(site.ask())
    expect(headline(page)).to_have_text("Undecided")
    expect(page.locator(".outcome li")).to_have_text(["What budget?"])


def test_one_click_on_a_claim_shows_its_passage(page, site, model):
    def behave(asked):
        invented = [finding("We can cancel.", "Either side may cancel.")] * (asked.role == "Mayor")
        found = [finding("The penalty is ruinous.", CLAUSE, blocking=True), *invented]
        return asked.phase == "analyze" and {"position": "Reject", "findings": found}

    model.behave = behave
    options = {"options": ["Sign", "Reject"], "require": "Sign"}
    page.goto(site.ask(panel="pair", attachments=[contract(20)], **options))
    expect(figure(page, "Attachments read")).to_contain_text("100%")
    expect(page.locator(".caveats li")).to_contain_text(
        [re.compile("“Sign” is not met.*held by Mayor, Planner."), "Not verified: Mayor gave a"]
    )
    expect(page.locator(".outcome .claim")).to_contain_text(["The penalty is ruinous."])
    page.locator(".agreed").get_by_text("The penalty is ruinous.").click()
    expect(page.locator(".passage mark")).to_have_text(CLAUSE)
    expect(page.locator(".passage")).to_contain_text("on floor 8.")
    expect(page.locator(".passage figcaption")).to_have_text("contract.txt, line 10")
    assert "Either side" not in page.locator("main").inner_text()
    assert_accessible(page)


def test_tool_calls_show_live_and_open_on_their_results(page, site, model, vendors):
    (claude, _), freed, source = vendors, threading.Event(), "https://rates.example/today"
    calls = [("calculator", "12*15*10"), ("web", "The rate?"), ("web", "The fee?")]

    def behave(asked):
        if asked.searches:
            freed.wait(60)
            return Says("It is 4.2%.", sources=(source,) * ("The rate?" in asked.prompt))
        return asked.phase == "research" and step(*calls)

    claude.behave = behave
    page.goto(site.ask(panel="equipped"))
    elder = page.locator(".member", has_text="Elder")
    expect(page.locator(".progress")).to_contain_text("Drafting1 of 2 in")
    expect(elder.locator("li", has_text="The rate?")).to_contain_text("Running")
    elder.get_by_text("12*15*10").click()
    expect(elder.locator(".passage")).to_contain_text("12*15*10 = 1800")
    assert_accessible(page)

    freed.set()
    expect(page.locator(".caveats li")).to_have_text(
        "In the research of Elder: The tool web failed. The search gave no sources."
    )
    expect(elder.locator(".said .passage")).to_be_visible()
    expect(elder.locator(".calls .clamped")).to_have_text([" ".join(it) for it in calls])
    expect(elder.locator("li", has_text="The fee?")).to_contain_text("No result")
    elder.get_by_text("The rate?").first.click()
    expect(elder.get_by_role("link", name=source)).to_have_attribute("href", source)
    expect(page.locator(".findings")).to_contain_text("12*15*10 = 1800")


def test_a_long_document_is_read_in_parts_or_its_banner_says_how_much(page, site, model):
    model.flowing.clear()
    page.goto(site.ask(panel="narrow", attachments=[contract(300)]))
    expect(page.locator(".progress h2")).to_have_text("Reading in parts")
    expect(page.locator(".member")).to_contain_text(re.compile(r"0 of \d+ parts read"))
    model.flowing.set()
    expect(figure(page, "Attachments read")).to_contain_text("100%")
    open_debate(page, "Reading in parts")
    parts = sum(it.phase == "read" for it in model.asked)
    expect(page.locator(".member")).to_contain_text(f"Read in {parts} parts")

    page.goto(page.url + "/edit")
    press(page, "Settings")
    page.get_by_label("Read only passages").check()
    press(page, "Ask")
    expect(page.locator(".caveats")).to_contain_text(re.compile(r"read only \d\d?% of"))


def test_runs_of_format_1_display_and_take_a_reply(page):
    page.goto("/#/runs/decided")
    expect(headline(page)).to_have_text("Decided by vote")
    expect(page.locator(".position")).to_have_text("Plan of the Creative innovator")
    expect(figure(page, "Support")).to_contain_text("1 of 5members held it at the end")
    expect(figure(page, "Cost")).to_contain_text("Not recorded20 calls")
    expect(page.locator(".rival")).to_have_count(4)
    expect(page.locator(".findings")).to_contain_text("Plan of the Risk analyst is practical.")
    open_debate(page, "Critiquing")
    expect(page.get_by_role("tab")).to_have_text(["Drafting", "Critiquing", "Revising", "Voting"])
    expect(page.locator(".member", has_text="says Risk")).to_contain_text("On Data scientist")
    chosen = page.get_by_role("row", name="Chosen").locator(".place")
    expect(chosen).to_have_text(["1", "1", "1", "–", "1"])

    page.goto("/#/runs/paused")
    page.get_by_role("radio", name="SQLite").check()
    press(page, "Decide on this proposal")
    expect(headline(page)).to_have_text("Decided by a person")
    expect(page.locator(".position")).to_have_text("SQLite")
    expect(figure(page, "Cost")).to_contain_text("Not recorded")


def test_32_members_and_long_words_on_a_phone(page, site, model):
    def behave(asked):
        words = {"main_response": "w" * 300 + "\n\nMore. " * 50 + "The end."}
        position = {"position": "Walk" if asked.role == "Seat 7" else "p" * 200}
        return {"analyze": words | position, "write_up": words}.get(asked.phase)

    model.behave = behave
    model.flowing.clear()
    page.set_viewport_size(PHONE)
    page.goto(site.ask("Where to? " * 300, panel="crowd"))
    expect(page.locator(".member")).to_have_count(32)
    page.locator(".member").last.scroll_into_view_if_needed()
    model.flowing.set()
    expect(headline(page)).to_be_in_viewport()
    expect(figure(page, "Support")).to_contain_text("31 of 32")
    expect(figure(page, "Cost")).to_be_in_viewport()
    page.locator(".answer").get_by_text("The end.").scroll_into_view_if_needed()
    expect(page.locator(".answer").get_by_text("The end.")).to_be_in_viewport()
    open_debate(page)
    expect(page.locator(".member.heard")).to_have_count(32)
    assert_accessible(page)

    address, place = page.url, page.evaluate("scrollY")
    for close in (page.go_back, lambda: press(page, "Close")):
        press(page, "Runs")
        expect(page.get_by_label("Search runs")).to_be_in_viewport()
        close()
        expect(page.get_by_label("Search runs")).to_be_hidden()
        assert (page.url, page.evaluate("scrollY")) == (address, place)
    press(page, "Runs")
    page.get_by_role("link", name="New question").click()
    expect(question(page)).to_be_focused()
    assert_accessible(page)


def test_what_is_cut_short_can_be_opened(page, site):
    page.goto(site.ask("Which? " * 400, options=[f"Route {n}" for n in range(12)], panel="jury"))
    expect(page.locator(".outcome > header")).to_contain_text("No member holds another position.")
    press(page, "4 more")
    expect(page.locator(".chip", has_text="Route 8")).to_be_focused()
    short = page.locator(".run-header").bounding_box()["height"]
    press(page, "Show all")
    assert page.locator(".run-header").bounding_box()["height"] > 2 * short

    page.goto("/#/runs/decided")
    expect(page.locator(".rival")).to_have_count(4)
    press(page, "1 more, and both sides")
    expect(page.get_by_role("heading", name="Disputed")).to_be_focused()
