"""The form: what it sends, what it says first, and that nothing put into it is lost."""

import re

from playwright.sync_api import expect

from tests.scripted import ATTACK
from tests.web.acts import assert_accessible, attach, figure, headline, press, question


def chips(page):
    return page.locator(".run-header .chip")


def test_a_draft_outlasts_navigation_refusal_and_its_tab(page, model):
    page.goto("/")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_have_text("Write a question first.")
    page.get_by_role("radio", name="Product A developer").check()
    question(page).fill("Which store?")
    expect(page.get_by_role("button", name="Choose a database")).to_be_hidden()
    press(page, "Options")
    page.keyboard.type("Postgres\npostgres")
    attach(page, load="Zoë saw 900 writes.", old="Stale.", empty="")
    press(page, "Remove old.txt")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("empty.txt is not attached")
    assert_accessible(page)
    press(page, "Remove empty.txt")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("Duplicate option postgres")
    page.get_by_label("Options to choose from").fill("Postgres\n\n Mongo \n")

    page.goto("/#/runs/decided")
    page.get_by_label("Your follow-up question").fill("And invoices?")
    page.reload()
    expect(page.get_by_label("Your follow-up question")).to_have_value("And invoices?")
    page, closed = page.context.new_page(), page
    closed.close()
    page.goto("/")
    expect(page.get_by_role("radio", name="Product A developer")).to_be_checked()
    expect(page.get_by_role("button", name="Options 2", expanded=False)).to_be_visible()
    press(page, "Ask")
    expect(headline(page)).to_have_text("Consensus")
    expect(page.locator(".run-header")).to_contain_text("Product ·")
    expect(chips(page)).to_have_text(["Postgres", "Mongo", "load.txt"])
    assert "Zoë saw 900 writes." in model.asked[0].prompt
    page.keyboard.press("n")
    expect(question(page)).to_have_value("")
    expect(page.locator(".attachment")).to_have_count(0)


def test_a_blocked_follow_up_is_edited_with_everything_else_kept(page, site, model):
    first = site.ask("Which vendor?", panel="product", attachments=[{"name": "a", "text": "Tin."}])
    page.goto("/")
    question(page).fill("Half a thought")
    page.goto(first)
    page.get_by_label("Your follow-up question").fill("And at this price?")
    press(page, "Settings")
    page.get_by_label("Ask me if").check()
    attach(page, quote="It costs 70 crowns.", bad=ATTACK, worse=f"Terms. {ATTACK}")
    page.locator(".composer").get_by_role("button", name="Follow up").click()
    expect(headline(page)).to_have_text("Blocked")
    expect(page.locator(".outcome h3")).to_contain_text(["bad.txt", "worse.txt"])
    expect(page.locator(".outcome blockquote").first).to_contain_text("previous instructions")

    page.get_by_role("link", name="Edit and ask again").click()
    expect(question(page)).to_have_value("And at this price?")
    expect(page.locator(".attachment strong")).to_have_text(["quote.txt", "bad.txt", "worse.txt"])
    expect(page.locator(".attachment.bad")).to_have_count(2)
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("would block bad.txt again")
    press(page, "Remove bad.txt")
    attach(page, worse="Terms: net 30.")
    with page.expect_request("**/runs") as sent:
        press(page, "Ask")
    expect(headline(page)).to_have_text("Consensus")
    assert (sent.value.post_data_json["ask_me"], sent.value.post_data_json["panel"]) == (
        True,
        "product",
    )
    assert all(
        it in model.asked[-1].prompt for it in ("Which vendor?", "Tin.", "70 crowns", "net 30")
    )
    page.keyboard.press("n")
    expect(question(page)).to_have_value("Half a thought")


def test_a_folder_goes_without_its_secrets_or_what_git_ignores(page, model, tmp_path):
    files = {
        "src/app.py": "price = 41",
        "src/keys.py": f"token = 'ghp_{'a' * 36}'",
        ".env": "PASSWORD=hunter2",
        ".gitignore": "build/",
        "build/out.js": "generated()",
    }
    for name, text in files.items():
        (path := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    page.goto("/")
    with page.expect_request("**/page/read/folder") as upload:
        page.locator("[webkitdirectory]").set_input_files(tmp_path / "shop")
    uploaded = {it["name"] for it in upload.value.post_data_json["files"]}
    assert uploaded == {"shop/src/app.py", "shop/src/keys.py", "shop/.gitignore"}
    page.get_by_text("3 left out").click()
    expect(page.locator(".attachment")).to_contain_text("shop/build/: ignored by git")
    question(page).fill("Is it right?")
    press(page, "Ask")
    expect(chips(page)).to_have_text(["shop"])
    expect(page.locator(".caveats")).to_contain_text("shop/.env")
    prompt = model.asked[0].prompt
    assert "[File: shop/src/app.py]" in prompt and not re.search("ghp_|hunter2|generated", prompt)


def test_the_form_says_who_reads_it_and_asks_before_a_large_run(page, site, model):
    page.goto("/")
    question(page).fill("Which way?")
    expected = site.call("POST", "/estimate", json={"question": "Which way?"}).json()
    expect(page.locator(".price")).to_contain_text(f"About ${expected['cost']:.2f} for 11 calls")
    expect(page.locator(".readers")).to_contain_text("gemini-flash-latest. It leaves")
    page.get_by_role("radio", name="Private").check()
    expect(page.locator(".readers")).to_have_text("Read by llama3. Nothing leaves moot's machine.")
    expect(page.locator(".price")).to_contain_text("no bill")

    page.get_by_role("radio", name="Crowd").check()
    press(page, "Ask")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Spend about \$\d\.\d\d\?"))
    press(page, "Not now")
    press(page, "Settings")
    page.get_by_label("Spend at most").fill("0.5")
    expect(page.locator(".price")).to_contain_text("past the cap of $0.50")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("$0.50")
    assert model.asked == []


def test_a_calibrated_jury_gives_its_chance_and_says_when_it_is_too_low(page, site):
    page.goto("/")
    question(page).fill("Is 91 prime?")
    press(page, "Settings")
    expect(page.get_by_label("Decide only if")).to_be_hidden()
    page.get_by_role("radio", name="Fitted Calibrated").check()
    page.get_by_label("Decide only if").fill("98")
    press(page, "Ask")
    expect(headline(page)).to_have_text("Undecided")
    expect(page.locator(".outcome .body")).to_contain_text("not takenTake the simple route")
    chance = site.call("GET", page.url.partition("#")[2]).json()["chance"]
    expect(figure(page, "Chance")).to_contain_text(f"{int(chance * 1000) / 10}%")


def test_a_typed_answer_is_asked_for_and_shown_exactly(page, model):
    numbers = iter([1200, 1210])
    model.behave = lambda asked: asked.phase == "analyze" and {"position": next(numbers, 1200)}
    page.goto("/")
    question(page).fill("What does it cost?")
    page.get_by_role("radio", name="Jury").check()
    press(page, "Settings")
    page.get_by_label("Answer type").select_option("A number")
    press(page, "Ask")
    expect(page.locator(".position")).to_have_text("1200")
    expect(figure(page, "numbers")).to_contain_text("1,200 to 1,210")

    model.behave = lambda asked: asked.phase == "analyze" and {"position": {"id": 2**53 + 1}}
    page.goto(page.url + "/edit")
    press(page, "Settings 1")
    page.get_by_label("The JSON Schema").fill("{")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("The schema is not JSON")
    schema = '{"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}'
    page.get_by_label("The JSON Schema").fill(schema)
    press(page, "Ask")
    expect(page.locator(".position pre")).to_have_text('{ "id": 9007199254740993 }')
    expect(page.locator(".outcome")).to_contain_text("id: 100%")


def test_a_lost_response_starts_no_second_run(page, site):
    def lose_the_response(route):
        route.fetch()
        route.abort()

    page.goto("/")
    page.route("**/runs", lose_the_response, times=1)
    question(page).fill("Only once?")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
    page.reload()
    expect(page.get_by_role("radio", name="Council")).to_be_checked()
    press(page, "Ask")
    expect(headline(page)).to_have_text("Consensus")
    assert len(site.call("GET", "/runs?search=only once").json()) == 1


def test_a_thread_is_linked_both_ways_and_deleting_tells_the_truth(page, site):
    def follow_up(text):
        page.locator(".actions").get_by_label("Follow up").click()
        page.keyboard.type(text)
        page.keyboard.press("Control+Enter")
        expect(page.locator("h1")).to_have_text(text)
        return page.url.partition("#")[2]

    page.goto(site.ask("Tea?", panel="validated"))
    second, third = follow_up("With milk?"), follow_up("And sugar?")
    earlier = page.get_by_role("navigation", name="Earlier in this thread").get_by_role("link")
    expect(earlier).to_contain_text(["Tea?Passed review: Take the simple route", "With milk?"])
    earlier.first.click()
    later = page.get_by_role("navigation", name="Follow-ups").get_by_role("link")
    expect(later).to_contain_text(["With milk?", "And sugar?"])

    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("2 follow-ups will still hold its question")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Delete")
    press(page, "Delete it and 2 follow-ups")
    expect(page.locator("#toast")).to_have_text("Runs deleted.")
    expect(page.get_by_role("link", name="With milk?")).to_have_count(0)
    assert [site.call("GET", it).status_code for it in (second, third)] == [404, 404]
    page.goto(f"/#{third}")
    expect(page.locator("h1")).to_have_text("There is no such run")
