import sqlite3
from contextlib import closing

import pytest
from databases import running_pgbouncer
from helpers import bytes_on_disk, find, free_port, names

import openbook
from openbook.sources import Entry, ObjectSource, SqlSource

TICKETS = """
CREATE TABLE tickets (id INTEGER, subject TEXT, body TEXT, team TEXT, readers TEXT);
INSERT INTO tickets VALUES (1, 'Lamp', 'The lantern is 100% broken.', 'support', '*'),
    (2, 'Pay', 'My lantern bonus is late.', 'hr', 'group:hr, user:ada'), (3, 'Lost', 'A lantern, unowned.', 'hr', NULL);
"""
QUERY = "SELECT id, subject AS title, body AS text, team, readers AS allow FROM tickets WHERE body NOT LIKE '%:spam%'"


@pytest.fixture(scope="module")
def pooler(postgres):
    with running_pgbouncer(postgres, default_pool_size=1) as address:
        yield address


def without_password(address):
    return address.replace(":p%40ss%2Fword", "")  # It is in PGPASSWORD.


@pytest.fixture(params=["sqlite", "postgresql", "pgbouncer"])
def database(request, tmp_path, monkeypatch):
    """Its address, and a function that runs statements on it."""
    if request.param == "sqlite":
        db = sqlite3.connect(tmp_path / "help desk.db")
        address, run = "sqlite:///help desk.db", db.executescript
    else:
        import psycopg

        port = request.getfixturevalue("postgres").port
        monkeypatch.setenv("DB_PASSWORD", "p@ss/word")
        db = psycopg.connect(
            host="127.0.0.1", port=port, user="ada", password="p@ss/word", dbname="postgres", autocommit=True
        )
        address, run = f"postgresql://ada:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres", db.execute
        if request.param == "pgbouncer":
            address = without_password(request.getfixturevalue("pooler"))
    with closing(db):
        run("DROP TABLE IF EXISTS tickets;" + TICKETS)
        yield address, run


def test_rows_are_documents_with_metadata_and_access(book, database):
    book.add(SqlSource(database[0], QUERY))
    assert names(find(book, "lantern", principals=[])) == ["1"]
    assert names(find(book, "lantern", principals=["user:ada"], where={"team": "hr"})) == ["2"]
    assert find(book, "broken")[0].headings == ("Lamp",)
    assert len(find(book, "lantern")) == 3
    assert b"p@ss" not in bytes_on_disk(book) and b"p%40ss" not in bytes_on_disk(book)


def test_only_changed_rows_cost_anything(book, database):
    address, run = database
    book.add(SqlSource(address, QUERY))
    run("UPDATE tickets SET readers = 'user:bo' WHERE id = 1; UPDATE tickets SET body = 'Paid.' WHERE id = 2")
    run("DELETE FROM tickets WHERE id = 3")
    with openbook.open(book.location) as later:
        report = later.sync()
    assert (names(report.updated), names(report.removed), report.embedded) == (["2"], ["3"], 1)
    assert not find(book, "lantern", principals=[])


def test_a_failing_query_deletes_nothing(book, database):
    address, run = database
    book.add(SqlSource(address, QUERY))
    run("DROP TABLE tickets")
    assert "tickets" in book.sync().offline[0].reason
    assert len(find(book, "lantern")) == 3


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT id, body FROM tickets", "one `id` and one `text` column"),
        ("SELECT team AS id, body AS text FROM tickets", "two rows with the id hr"),
        ("DELETE FROM tickets RETURNING id, body AS text", "readonly|read-only|syntax"),
    ],
)
def test_a_bad_query_is_refused(book, database, query, reason):
    with pytest.raises(openbook.SourceOfflineError, match=reason):
        book.add(SqlSource(database[0], query))
    assert not book.status().sources


def test_a_failed_add_changes_no_access(book, database):
    book.add(SqlSource(database[0], QUERY), allow="group:hr")
    with pytest.raises(openbook.SourceOfflineError):
        book.add(SqlSource(database[0], "SELECT oops FROM tickets", "tickets"), allow="group:sales")
    assert not find(book, "lantern", principals=["group:sales"])
    assert not book.sync().offline


def test_a_second_query_replaces_the_first_only_by_its_name(book, database, caplog):
    book.add(SqlSource(database[0], QUERY), embed=False)
    before, narrower = book.documents(), f"{QUERY} AND id = 1"
    with pytest.raises(openbook.UsageError, match="--name tickets"):
        book.add(SqlSource(database[0], narrower))
    assert book.documents() == before
    book.add(SqlSource(database[0], narrower, "tickets"), embed=False)
    assert len(book.documents()) == 1 and "replaces the earlier one" in caplog.text


def test_a_refused_login_does_not_show_the_password(book, postgres, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    with pytest.raises(openbook.SourceOfflineError, match="authentication failed") as raised:
        book.add(SqlSource(f"postgresql://ada:${{DB_PASSWORD}}@127.0.0.1:{postgres.port}/postgres", QUERY))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg", "postgres+psycopg"])
def test_every_spelling_of_postgresql_is_read_only_and_leaves_a_pooler_as_it_was(postgres, pooler, scheme):
    import psycopg

    postgres.execute("CREATE SEQUENCE IF NOT EXISTS counter")
    address = without_password(pooler).replace("postgresql", scheme, 1)
    with pytest.raises(openbook.SourceOfflineError, match="read-only transaction"):
        list(SqlSource(address, "SELECT nextval('counter') AS id, 'x' AS text").scan())
    settings = "SELECT current_setting('transaction_read_only') AS id, current_setting('statement_timeout') AS text"
    [entry] = (source := SqlSource(address, settings)).scan()
    with psycopg.connect(pooler) as db:
        assert (source.read(entry), db.execute(settings).fetchall()) == (b"10min", [("off", "0")])


def test_sqlite_with_its_driver_named_is_read_only():
    with closing(sqlite3.connect("desk.db")) as db:
        db.executescript(TICKETS)
    with pytest.raises(openbook.SourceOfflineError, match="readonly"):
        list(SqlSource("sqlite+pysqlite:///desk.db", "DELETE FROM tickets RETURNING id, body AS text").scan())


def test_the_options_in_an_address_are_kept(postgres):
    address = f"{without_password(postgres.address)}?options=-csearch_path%3Ddesk%20-cstatement_timeout%3D1h"
    source = SqlSource(
        address, "SELECT current_setting('search_path') AS id, current_setting('statement_timeout') AS text"
    )
    [entry] = source.scan()
    assert entry.name.endswith("/desk") and source.read(entry) == b"1h"


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://a:SECRET@db/x",
        "postgresql://db/x?password=SECRET",
        "postgresql://db/x?conninfo=host%3Ddb+password+%3D+'SECRET'",
        "postgresql://db/x?dsn=postgresql://a:SECRET@db/x",
        "mssql+pyodbc:///?odbc_connect=DSN%3Ddesk%3BPwd%3DSECRET%3BUID%3Dada",
        "mssql+pyodbc:///?odbc_connect=DSN%253Ddesk%253BPWD%253DSECRET",
        "mssql+pyodbc:///?odbc_connect=APP=#1;Password={SECRET};Authentication=SqlPassword",
        "mssql://db;user=ada;password=SECRET",
        "oracle+oracledb://@?dsn=ada/SECRET@db",
        'trino://db/x?http_headers={"user": "ada", "token": "SECRET"}',
        "zip://docs::ftp://ada:SECRET@files/docs.zip",
    ],
)
def test_a_password_is_refused_wherever_it_stands_and_a_variable_is_not(address):
    for password in ("hunter2", "hun/ter#2", "${PASSWORD}2"):
        if "/" not in password or "oracle" not in address:
            with pytest.raises(openbook.UsageError, match="environment") as raised:
                SqlSource(address.replace("SECRET", password), QUERY)
            assert password not in str(raised.value)
    assert "${PASSWORD}" in SqlSource(address.replace("SECRET", "${PASSWORD}"), QUERY).options["address"]


@pytest.mark.parametrize(
    "address", ["s3://files/key=5/design=a", "mssql+pyodbc:///?odbc_connect=DSN=desk;Trusted_Connection=yes;PWD="]
)
def test_an_address_without_a_password_is_taken(address):
    assert ObjectSource(address).location == address


def test_a_bucket_is_kept_in_step(book, monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "hunter2"}
    for name, value in (settings | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server.start()
    try:
        bucket = boto3.resource("s3").create_bucket(Bucket="files")
        for key in ("docs/a.md", "docs/deep/b.md", "docs/c.md", "docs/.env", "docs-old/d.md"):
            bucket.put_object(Key=key, Body=f"Lantern {key}".encode())
        assert book.add("s3://files/docs/").added == tuple(
            f"s3://files/docs/{key}" for key in ("a.md", "c.md", "deep/b.md")
        )
        bucket.put_object(Key="docs/a.md", Body=b"Candle")
        bucket.Object("docs/c.md").delete()
        report = book.sync()
    finally:
        server.stop()
    assert (names(report.updated), names(report.removed), report.unchanged) == (["a.md"], ["c.md"], 1)
    assert b"hunter2" not in bytes_on_disk(book)


class Notes:
    location = "notes"

    def __init__(self, notes):
        self.notes, self.reads = notes, 0

    def scan(self):
        return [Entry(f"notes/{key}", version=text, suffix=".md") for key, text in self.notes.items()]

    def read(self, entry):
        self.reads += 1
        return self.notes[entry.name.removeprefix("notes/")].encode()


def test_a_users_own_source_is_incremental_and_outlives_its_process(book):
    book.add(source := Notes({"a": "Lanterns.", "b": "Candles."}), allow="group:x")
    source.notes["b"] = "Mirrors."
    assert (book.sync().updated, source.reads) == (("notes/b",), 3)
    with openbook.open(book.location) as later:
        assert not later.sync().removed
        assert find(later, "mirror") and not find(later, "mirror", principals=[])
        assert len(later.remove("notes").removed) == 2
