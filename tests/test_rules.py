"""A rule does what its owner meant, or says why not."""

import sqlite3
from contextlib import closing

import pytest
from fsspec.implementations.memory import MemoryFileSystem
from helpers import find, names, prose, serving, write

import openbook
from openbook.sources import SqlSource, WebSource


def seen_by(book, *principals):
    return sorted(names(document.name for document in book.documents(principals=principals)))


def test_a_glob_that_the_shell_has_expanded_is_refused(run, docs):
    run("add", write(docs, {"a.md": "One.", "b.md": "Two."}), "--no-embed")
    refused = run("allow", "docs/a.md", "docs/b.md", "group:hr")
    assert refused.exit_code == 2 and "quotation marks" in refused.stderr and "rules" not in run("status").stdout
    assert run("allow", "docs", "docs").exit_code == 0


@pytest.mark.parametrize("typed", ["group:hr,group:it", "group:hr; user:ada", " group:hr"])
def test_principals_that_nobody_could_have_are_refused(book, docs, typed):
    with pytest.raises(openbook.UsageError, match="one principal"):
        book.add(docs, allow=typed)


def test_the_owner_is_told_where_a_rule_does_less_than_it_says(book, docs, tmp_path, caplog):
    book.add(write(docs, {"hr/pay.md": "Pay.", "old/pay.md": "Pay."}), embed=False)
    for path, principals, said in [
        (docs / "hr", "group:hr", f"Everyone can still read the same text in {docs / 'old/pay.md'}."),
        (docs / "hr/pay.md", None, f"A reader must still meet the rule on {docs / 'hr'}."),
        (docs, None, f"A reader must still meet the rule on {docs / 'hr'}. --reset lifts those too."),
        (write(tmp_path / "other", {"a.md": "A."}), "group:hr", "restricts nothing yet."),
    ]:
        caplog.clear()
        book.allow(path, principals)
        assert caplog.messages[0].endswith(said)


def test_sync_and_status_give_the_command_that_settles_a_doubt(run, docs):
    run("add", write(docs, {"hr/a.md": prose(1, 9), "b.md": prose(2, 9)}), "--no-embed")
    run("allow", "docs/hr", "group:hr")
    write(docs, {"b.md": f"{prose(2, 9)}\n\n{prose(1)}"})
    for said in (run("sync", "--no-embed").stderr, run("status").stdout):
        assert "docs/b.md may hold restricted text from docs/hr/a.md" in said
        assert "openbook allow docs/b.md --everyone" in said
    run("allow", "docs/b.md", "--everyone")
    assert "docs/b.md" in run("search", "harbour", "--mode", "keyword", "--no-rerank", "--as", "anyone").stdout


def test_remove_says_why_text_stays_and_exclude_takes_it_out(run, docs):
    run("add", write(docs, {"private/x.md": "Okapi.", "a.md": "Lanterns."}), docs / "private", "--no-embed")
    assert f"openbook exclude {docs / 'private'}" in run("remove", "docs/private").stderr
    assert "1 removed" in run("exclude", "docs/private").stdout and "  docs/private\n" in run("status").stdout
    assert "Undo that exclusion" in run("exclude", "--undo", "docs/private/x.md").stderr
    assert "1 added" in run("exclude", "--undo", "docs/private").stdout
    assert "not excluded" in run("exclude", "--undo", "docs/private").stderr


@pytest.fixture
def site(book):
    home = '<p>Home.</p><a href="hr/">1</a> <a href="hr/pay scale.html">2</a> <a href="hr?page=2">3</a> <a href="hrx">4</a>'

    def answer(request):
        return 200, {"content-type": "text/html"}, home if request.path == "/" else f"<p>{prose(request.path)}</p>"

    with serving(answer) as address:
        book.add(WebSource(f"{address}/", rate=1000), embed=False)
        yield address


@pytest.mark.parametrize(
    ("path", "left"), [("/hr", 2), ("/hr/", 2), ("/hr/pay scale.html", 4), ("/hr/*.html", 4), ("", 0)]
)
def test_a_rule_holds_on_a_part_of_a_site_and_can_be_lifted(book, site, path, left):
    book.allow(site + path, "group:hr")
    assert (len(seen_by(book)), len(seen_by(book, "group:hr"))) == (left, 5)
    book.allow(site + path, None)
    assert len(seen_by(book)) == 5


def test_an_address_outside_every_source_is_refused(book, site):
    with pytest.raises(openbook.NotFoundError, match="no part of a source"):
        book.allow("https://example.com/hr", "group:hr")


def test_excluding_a_page_leaves_the_pages_under_it(book, site):
    book.exclude(f"{site}/")
    book.sync(embed=False)
    assert len(book.documents()) == 4


@pytest.mark.parametrize(("path", "left"), [("", []), ("#notes", []), ("#notes/1", ["12"]), ("#notes/*2", ["1"])])
def test_a_rule_holds_on_a_database_as_it_was_typed(book, path, left):
    with closing(sqlite3.connect("desk.db")) as db:
        db.executescript("CREATE TABLE notes (id, text); INSERT INTO notes VALUES (1, 'One.'), (12, 'Twelve.')")
    book.add(SqlSource("sqlite:///desk.db", "SELECT * FROM notes"), embed=False)
    book.allow(f"sqlite:///desk.db{path}", "group:hr")
    assert seen_by(book) == left


def test_a_rule_on_a_part_of_a_bucket_follows_it(book, monkeypatch):
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    bucket = MemoryFileSystem()
    bucket.pipe({"/files/hr/pay.md": prose(1).encode(), "/files/a.md": b"Lanterns."})
    book.add("memory://files", embed=False)
    book.allow("memory://files/hr/", "group:hr")
    bucket.mv("/files/hr/pay.md", "/files/people/pay.md")
    bucket.pipe({"/files/people/new.md": b"Carl is dismissed.", "/files/b.md": f"{prose(1)} More.".encode()})
    book.sync(embed=False)
    assert seen_by(book) == ["a.md"] and find(book, "Carl", principals=["group:hr"])


def test_a_rule_holds_on_the_start_of_some_ids(book):
    for name in ("hr/1", "hrx/2"):
        book.put(name, "Text.", embed=False)
    book.allow("hr/", "group:hr")
    assert seen_by(book) == ["2"]
