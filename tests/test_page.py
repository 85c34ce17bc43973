"""The web page, in a real Chromium."""

import re
import shutil

import pytest
from helpers import EXAMPLES, Scripted, chromium, lacking, write
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        lacking("Chromium is not installed")
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser, book, serve):
    """Opens the page, and holds it to no error and no request to anywhere else."""
    context, troubles = browser.new_context(), []

    def visited(served=book, role="admin", signed_in=True):
        address, page = serve(served), context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and troubles.append(said.text))
        page.on("request", lambda request: address in request.url or troubles.append(request.url))
        page.goto(f"{address}/#token={book.tokens.create('ada', role=role)}" if signed_in else address)
        return page

    yield visited
    context.close()
    assert not troubles


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".turn").last.get_by_text("This is wrong")).to_be_visible()
    return page.locator(".turn").last


def test_a_newcomer_uploads_asks_opens_a_citation_and_diagnoses(visit, book):
    page = visit()
    expect(page.get_by_text("There is nothing to ask yet")).to_be_visible()
    assert "token" not in page.url
    page.locator("nav").get_by_text("Documents").click()
    page.get_by_label("Upload files").set_input_files([EXAMPLES / "warranty.pdf", EXAMPLES / "refunds.md"])
    expect(page.get_by_label("Only me")).to_be_checked()
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.locator("#listing").get_by_text("ready")).to_have_count(2)
    assert not book.documents(principals=[])

    page.locator("nav").get_by_text("Ask").click()
    turn = ask(page, "How long is the battery covered?")
    turn.get_by_label("Source 1: warranty.pdf").first.click()
    expect(page.get_by_alt_text("Page 1, with the quote highlighted")).to_be_visible()
    expect(page.locator("#source mark")).to_contain_text("2 years")
    page.keyboard.press("Escape")
    expect(turn.get_by_label("Source 1: warranty.pdf").first).to_be_focused()
    turn.get_by_text("How was this found?").click()
    expect(turn.get_by_label(re.compile("the cited one at rank 1")).first).to_be_visible()

    turn = ask(page, "What about the frame?")
    turn.get_by_text("This is wrong").click()
    page.keyboard.type("custom painted frames cannot be returned\n")
    expect(turn.get_by_text("Lost at:")).to_be_visible()
    turn.get_by_text("Save as a test case").click()
    expect(turn.get_by_text("Saved.")).to_be_visible()
    assert book.log().cases()[0]["history"][0]["content"] == "How long is the battery covered?"
    expect(ask(page, "Who won the World Cup?").locator(".abstained")).to_contain_text("not in the documents")


def test_search_filters_and_removal(visit, book, docs):
    book.add(write(docs, {"a.md": "Lanterns glow.", "b.txt": "Lanterns swing.", "c.pdf": b"%PDF junk"}))
    page = visit()
    page.locator("nav").get_by_text("Search").click()
    page.get_by_label("Search for").fill("lanterns")
    page.get_by_label("Filters").fill("extension=txt modified>=2020")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_text([re.compile("b.txt.*swing")])
    page.locator("nav").get_by_text("Documents").click()
    expect(page.locator("#listing li").first).to_contain_text("not read")
    page.get_by_label("Remove a.md").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#listing li")).to_have_count(2)
    assert (docs / "a.md").exists()


def test_documents_names_and_model_output_stay_text(visit, book):
    markup = '<img src="http://x.test/a.png" onerror="alert(1)"> ![b](http://x.test/b.png)'
    book.put("<b>name</b> <i>", f"The refund window is 30 days {markup}.")
    page = visit(book.trial(llm=Scripted(f"The refund window is 30 days. It is 77 weeks {markup}.")), role="reader")
    turn = ask(page, "How long is the <b>refund</b> window?")
    expect(turn.locator(".badge")).to_have_text("unsupported")
    turn.locator("button.cite").click()
    expect(page.locator("#source mark")).to_contain_text(markup)
    expect(page.locator("#panes :is(img, b, i)")).to_have_count(0)


def test_without_a_valid_token_it_asks_for_one(visit, book):
    page = visit(signed_in=False)
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token is not valid")).to_be_visible()
    page.get_by_label("Token", exact=True).fill(book.tokens.create("bob"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Question")).to_be_focused()
    book.tokens.revoke("bob")
    expect(page.get_by_label("Token", exact=True)).to_be_visible()


def another_tab(page, fragment):
    tab = page.context.new_page()
    tab.goto(f"{page.url.partition('#')[0]}{fragment}")
    return tab


def shows(page, name):
    expect(page.locator("header")).to_contain_text(f"Signed in as {name}", use_inner_text=True)


def upload_for_me(page):
    page.locator("nav").get_by_text("Documents").click()
    page.get_by_label("Upload files").set_input_files([EXAMPLES / "refunds.md"])
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_text("Uploaded refunds.md")).to_be_visible()


@pytest.mark.parametrize("in_new_tab", [True, False])
def test_a_link_does_not_switch_the_account_unasked(visit, book, in_new_tab):
    shows(page := visit(), "ada")
    linked = page.context.new_page() if in_new_tab else page
    linked.goto(f"{page.url.partition('#')[0]}#token={book.tokens.create('eve', role='writer')}")
    expect(linked.get_by_role("dialog")).to_contain_text("Switch from ada to eve?")
    assert "token" not in linked.url
    linked.keyboard.press("Enter")
    expect(linked.get_by_role("dialog")).to_be_hidden()
    linked.reload()
    shows(linked, "ada")
    upload_for_me(page)
    assert [document.name for document in book.documents()] == ["uploads/ada/refunds.md"]


def test_an_agreed_switch_and_signing_out_clear_every_tab(visit, book):
    book.put("pay", "The salary is 91,000 euros.", allow="token:ada")
    expect(ask(page := visit(), "What is the salary?")).to_contain_text("91,000")
    linked = another_tab(page, f"#token={book.tokens.create('bob')}")
    linked.get_by_role("button", name="Switch to bob").click()
    for tab in (page, linked):
        shows(tab, "bob")
    assert "91,000" not in page.content()
    ask(page, "Where is the lantern?")
    linked.get_by_text("Sign out").click()
    for tab in (page, linked):
        expect(tab.get_by_label("Token", exact=True)).to_be_visible()
    assert "lantern" not in page.content() and page.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("secret", ["ob_wrong", "", "%E2%82%AC"])
def test_an_invalid_link_signs_nobody_out(visit, secret):
    shows(page := visit(), "ada")
    linked = another_tab(page, f"#token={secret}")
    expect(linked.get_by_text("You are still signed in as ada")).to_be_visible()
    page.reload()
    shows(page, "ada")


def test_a_tab_that_missed_a_switch_acts_as_the_account_that_it_shows(visit, book):
    shows(page := visit(), "ada")
    # A tab gets no event for what it stores itself.
    page.evaluate("secret => localStorage.setItem('openbook-token', secret)", book.tokens.create("eve", role="writer"))
    upload_for_me(page)
    assert [document.name for document in book.documents()] == ["uploads/ada/refunds.md"]


def test_a_link_replaces_a_revoked_token_but_not_one_that_could_not_be_checked(visit, book):
    shows(page := visit(), "ada")
    address, secret = page.url.partition("#")[0], book.tokens.create("bob")
    page.goto(f"{address}health")
    page.route("**/api/status", lambda route: route.fulfill(status=503), times=1)
    page.goto(f"{address}#token={secret}")
    expect(page.get_by_text("The server answered 503")).to_be_visible()
    page.reload()
    shows(page, "ada")
    page.goto(f"{address}health")
    book.tokens.revoke("ada")
    page.goto(f"{address}#token={secret}")
    shows(page, "bob")
