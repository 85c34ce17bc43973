import threading
import time
import zlib
from email.utils import formatdate

import pytest
from helpers import bytes_on_disk, find, serving
from pdfs import drawn

import openbook
from openbook.sources import WebSource, fetching, web


class Site:
    """`pages` gives, for each path, its text, a whole answer, or a list of them to give in turn."""

    def __init__(self):
        self.pages, self.asked, self.logins = {}, [], set()

    def answer(self, request):
        page = self.pages.get(request.path, (404, {}, ""))
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        if isinstance(page, str):
            tag = str(zlib.crc32(page.encode()))
            is_known = request.headers.get("if-none-match") == tag
            page = (304, {}, "") if is_known else (200, {"content-type": "text/html; charset=utf-8", "etag": tag}, page)
        self.asked.append((request.path, page[0]))
        self.logins.add(request.headers.get("authorization"))
        return page

    def source(self, path="/docs/", **options):
        return WebSource(self.address + path, **{"rate": 1000} | options)

    def paths_in(self, book):
        return sorted(document.name.removeprefix(self.address) for document in book.documents())


def links(*targets):
    return "<p>Start.</p>" + "".join(f'<a href="{target}">link</a> ' for target in targets)


@pytest.fixture
def site():
    site = Site()
    site.pages = {
        "/docs/": links("a#top", "b"),
        "/docs/a": links("deep") + "Lanterns.",
        "/docs/b": "Candles.",
        "/docs/deep": "Deep.",
    }
    with serving(site.answer) as site.address:
        yield site


def test_a_crawl_stays_under_its_address_and_obeys_robots(book, site):
    other = Site()
    with serving(other.answer) as elsewhere:
        site.pages |= {
            "/robots.txt": (200, {}, "User-agent: *\nDisallow: /docs/*secret\n"),
            "/docs/b": links(
                "../up", "/docs-old/", "%2e%2e/up", "top-secret", "away", "out", "moved", "plan", elsewhere
            ),
            "/docs/away": (302, {"location": f"{elsewhere}/docs/"}, ""),
            "/docs/out": (302, {"location": "/up"}, ""),
            "/docs/moved": (301, {"location": "/docs/a"}, ""),
            "/docs/plan": (200, {"content-type": "application/pdf"}, drawn(["The plan."])),
        }
        report = book.add(site.source())
    assert site.paths_in(book) == ["/docs/", "/docs/a", "/docs/b", "/docs/deep", "/docs/plan"]
    assert not other.asked and not [path for path, _ in site.asked if "up" in path or "secret" in path or "old" in path]
    assert len(report.skipped) == 3


def test_only_changed_pages_are_fetched_again(book, site):
    book.add(site.source())
    site.pages["/docs/deep"], site.asked = "Mirrors.", []
    del site.pages["/docs/b"]
    with openbook.open(book.location) as later:
        report = later.sync()
    assert [path for path, status in site.asked if status == 200] == ["/docs/deep"]
    assert (len(report.updated), len(report.removed)) == (1, 1)
    assert find(book, "mirror") and not find(book, "candle")


@pytest.mark.parametrize("failing", ["/docs/a", "/docs/", "/robots.txt"])
def test_a_passing_error_deletes_nothing(book, site, failing):
    book.add(site.source())
    site.pages[failing] = (503, {}, "")
    report = book.sync()
    assert not report.removed and "503" in (report.problems + report.offline)[0].reason
    assert find(book, "lantern") and find(book, "deep")


@pytest.mark.parametrize("hub", ["/docs/", "/docs/a"])
@pytest.mark.parametrize("refusal", [(401, {}, ""), (403, {}, ""), (302, {"location": "/sign-in"}, "")])
def test_a_refused_page_keeps_its_text_for_a_while_and_its_children_for_good(book, site, monkeypatch, hub, refusal):
    book.add(site.source())
    everything, text = site.paths_in(book), site.pages[hub]
    site.pages |= {hub: refusal, "/docs/deep": "Mirrors."}
    report = book.sync()
    assert not report.removed and "24 hours" in report.problems[0].reason and find(book, "mirror")

    monkeypatch.setattr(web, "_GRACE_HOURS", 0)
    for _ in ("when it is removed", "and after"):
        assert [problem.document for problem in book.sync().problems] == [site.address + hub]
        assert site.paths_in(book) == [path for path in everything if path != hub]
    site.pages[hub] = text
    assert not book.sync().problems and site.paths_in(book) == everything


def test_the_day_of_grace_runs_from_the_first_of_an_unbroken_row_of_refusals(site, monkeypatch):
    source, now = site.source(), time.time()
    list(source.scan())
    kept = []
    for hours, answer in ((0, 403), (20, 304), (30, 403), (50, 403), (55, 403)):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        site.pages["/docs/b"] = (answer, {}, "")
        kept += [found.may_pass for found in source.scan() if isinstance(found, web.Unreadable)]
    assert kept == [True, True, True, False]


def test_a_closed_section_does_not_end_the_crawl_but_a_dead_login_does(book, site):
    section = {f"/docs/{number}": f"Page {number}." for number in range(15)}
    site.pages |= section | {"/docs/": links(*section, "b")}
    book.add(site.source(), embed=False)
    site.pages |= dict.fromkeys(section, (403, {}, "")) | {"/docs/b": "Mirrors."}
    assert not book.sync(embed=False).offline and find(book, "mirror")
    site.pages, site.asked = dict.fromkeys(site.pages, (401, {}, "")), []
    report = book.sync(embed=False)
    assert "401" in report.offline[0].reason and not report.removed and len(site.asked) == 11


@pytest.mark.parametrize(
    ("status", "wait", "least"), [(429, "7", 6), (503, "7", 6), (429, "a date", 20), (429, "soon", 0.5)]
)
def test_a_server_that_asks_for_a_wait_gets_it(site, monkeypatch, status, wait, least):
    wait = formatdate(time.time() + 30, usegmt=True) if wait == "a date" else wait
    site.pages["/docs/b"], slept = [(status, {"retry-after": wait}, ""), "Candles."], []
    monkeypatch.setattr(time, "sleep", slept.append)
    assert [type(found) for found in site.source().scan()] == [web.Entry] * 4
    assert slept[site.asked.index(("/docs/b", 200))] > least


def test_a_long_wait_ends_the_crawl_and_deletes_nothing(book, site):
    book.add(site.source())
    site.pages["/docs/a"], site.asked = (429, {"retry-after": "3600"}, ""), []
    report = book.sync()
    assert "3,600 seconds" in report.offline[0].reason and not report.removed
    assert [path for path, _ in site.asked] == ["/robots.txt", "/docs/", "/docs/a"]


def test_robots_txt_is_followed_to_another_server_without_the_login(book, site, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", "hunter2")
    other = Site()
    with serving(other.answer) as elsewhere:
        site.pages["/robots.txt"] = (301, {"location": elsewhere.replace("127.0.0.1", "localhost") + "/first"}, "")
        other.pages = {
            "/first": (302, {"location": f"{elsewhere}/rules"}, ""),  # The site's host, but another port.
            "/rules": (200, {}, "User-agent: *\nDisallow: /docs/b\n"),
        }
        book.add(WebSource(site.address.replace("//", "//ada:${SITE_PASSWORD}@") + "/docs/", rate=1000))
    assert site.paths_in(book) == ["/docs/", "/docs/a", "/docs/deep"]
    assert other.logins == {None} and None not in site.logins


def test_a_sitemap_gives_just_its_pages(book, site):
    listed = "".join(f"<url><loc>{site.address}{path}</loc></url>" for path in ("/docs/a", "/elsewhere"))
    site.pages["/docs/sitemap.xml"] = (200, {"content-type": "application/xml"}, f"<urlset>{listed}</urlset>")
    book.add(site.source("/docs/sitemap.xml"))
    assert site.paths_in(book) == ["/docs/a"]


def test_limits_on_pages_and_size_are_reported(book, site, monkeypatch):
    monkeypatch.setattr(fetching, "MOST_BYTES", 200)
    site.pages["/docs/"] = links("big", "a", "b")
    site.pages["/docs/big"] = "x" * 201
    reasons = " ".join(problem.reason for problem in book.add(site.source(most_pages=2)).problems)
    assert site.paths_in(book) == ["/docs/", "/docs/a"]
    assert "more than 2 pages" in reasons and "over the limit" in reasons


def test_an_address_that_gives_nothing_is_an_error_and_is_not_kept(book, site):
    with pytest.raises(openbook.SourceOfflineError, match="404"):
        book.add(site.source("/nothing"))
    assert not book.status().sources


def test_its_age_shows_in_status_and_citations(book, site):
    site.pages["/docs/b"] = "<p>The refund window is 30 days.</p>"
    book.add(site.source())
    assert book.ask("How long is the refund window?").citations[0].as_of == book.status().sources[0].as_of is not None


def test_watch_keeps_the_refresh_interval(book, site):
    book.add(site.source(), every="1s")
    site.pages["/docs/b"] = "Mirrors."
    stop = threading.Event()
    (give_up := threading.Timer(60, stop.set)).start()
    assert any(report.updated for report in book.watch(stop))
    give_up.cancel()


def test_a_password_is_used_but_never_stored(book, site, monkeypatch, tmp_path):
    with pytest.raises(openbook.UsageError, match="environment") as raised:
        book.add(site.address.replace("//", "//ada:hunter2@"))
    assert "hunter2" not in str(raised.value)
    monkeypatch.setenv("SITE_PASSWORD", "hunter2")
    book.add(WebSource(site.address.replace("//", "//ada:${SITE_PASSWORD}@") + "/docs/", rate=1000))
    assert site.logins == {"Basic YWRhOmh1bnRlcjI="}
    assert b"hunter2" not in bytes_on_disk(book) and b"SITE_PASSWORD" in bytes_on_disk(book)

    monkeypatch.setenv("OPENBOOK_STATE", str(tmp_path / "another user"))
    site.asked.clear()
    assert "add it again" in book.sync().offline[0].reason
    assert not site.asked
