"""Indexes that earlier releases wrote open whole. released/make.py says what they hold."""

import gzip
import json
import socket
import tarfile
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from helpers import client_of, find, names, write

import openbook

ON_BOTH_STORES = True
FORMATS = sorted(Path(__file__).parent.glob("released/format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def frozen(request, store_kind, models, tmp_path):
    """The index's location, with its documents in tmp_path, and the secret of its token."""
    with tarfile.open(request.param / "embedded.tar.xz") as archive:
        archive.extractall(tmp_path)
    secret = json.loads((request.param / "tokens.json").read_text())[store_kind]
    if store_kind == "embedded":
        return tmp_path / "index", secret
    server, database = request.getfixturevalue("postgres"), f"frozen{uuid4().hex}"
    server.execute(f"CREATE DATABASE {database}")
    address = server.address.removesuffix("postgres") + database
    dump = gzip.decompress((request.param / "postgres.sql.gz").read_bytes()).decode()
    here = dump.replace("/srv/frozen", str(tmp_path)).replace('"host":"frozen"', f'"host":"{socket.gethostname()}"')
    with psycopg.connect(address) as db:
        db.execute(f"CREATE EXTENSION vector; {here}")
    return address, secret


def seen_by(book, *principals):
    return sorted(names(document.name for document in book.documents(principals=principals)))


def test_documents_uploads_rules_and_exclusions_are_all_there(frozen):
    with openbook.open(frozen[0], create=False) as book:
        for _ in ("before a sync", "after it"):
            assert seen_by(book) == ["7", "office.md"]
            assert seen_by(book, "group:hr", "token:ada") == ["7", "copy.md", "office.md", "pay.md", "rates.csv"]
            assert seen_by(book, "group:finance") == ["7", "budget-2024.md", "office.md"]
            assert book.original("uploads/ada/rates.csv") == b"item,price\nkettle,40\n"
            assert book.document("ticket/7").title == "Rain"
            assert names(find(book, "courier", where={"open": True})) == ["7"]
            assert names(book.search("opening hours", 1, mode="vector", where={"team": "all"})) == ["office.md"]
            assert not find(book, "quokka")
            assert not book.sync().has_changes
        assert (book.status().without_vector, book.tuning.passage_size) == (0, 1000)


def test_a_token_keeps_its_uploads_its_log_and_its_cases(frozen, serve):
    location, secret = frozen
    with openbook.open(location, create=False) as book, client_of(serve(book), secret) as ada:
        assert ada.get("/api/original", params={"name": "uploads/ada/rates.csv"}).text.endswith("kettle,40\n")
        assert [entry["question"] for entry in ada.get("/api/traces").json()["entries"]] == [
            "What does the director earn?"
        ]
        assert book.log().cases() == [{"question": "When does the office open?", "quote": "at nine"}]
        assert ada.delete("/api/document", params={"name": "uploads/ada/rates.csv"}).is_success


def test_a_restricted_file_that_was_removed_is_restricted_when_it_returns(frozen, tmp_path):
    write(tmp_path / "docs", {"back.md": "Carl was dismissed in May over the okapi affair."})
    with openbook.open(frozen[0], create=False) as book:
        book.sync(embed=False)
        assert not find(book, "okapi", principals=[]) and find(book, "okapi", principals=["group:hr"])


def test_what_was_restricted_or_excluded_is_followed_from_the_first_sync_on(frozen, tmp_path):
    docs = tmp_path / "docs"
    with openbook.open(frozen[0], create=False) as book:
        book.sync(embed=False)
        write(docs, {"hr/new.md": "Dina is on leave.", "edited.md": f"{(docs / 'budget-2024.md').read_text()} Or so."})
        (docs / "hr").rename(docs / "people")
        (docs / "oops.md").rename(docs / "renamed.md")
        book.sync(embed=False)
        assert seen_by(book) == ["7", "office.md"] and not find(book, "quokka")


@pytest.mark.embedded_only
def test_a_read_only_one_is_searched_and_left_as_it_is(frozen, monkeypatch):
    before = {file: file.read_bytes() for file in frozen[0].iterdir()}
    monkeypatch.setattr("os.access", lambda *_: False)  # File modes do not bind root.
    with openbook.open(frozen[0], create=False) as book:
        assert names(find(book, "office director", principals=[])) == ["office.md"]
        assert names(book.status().excluded) == ["oops.md"] and book.tokens.identify(frozen[1]).name == "ada"
        with pytest.raises(openbook.StoreError, match="read-only"):
            book.put("ticket/8", "It would be lost with the copy.")
    assert {file: file.read_bytes() for file in frozen[0].iterdir()} == before
