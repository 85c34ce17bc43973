"""What only a shared index must do. The contract of both stores is in the modules that set ON_BOTH_STORES."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from databases import running_postgres
from helpers import EXAMPLES, client_of, contents, eventually, find, free_port, names, prose, write

import openbook
from openbook.language import terms
from openbook.store.postgres import database, graph
from openbook.store.postgres import store as postgres_store
from openbook.store.postgres import view as postgres_view
from openbook.store.protocol import EmbedderRecord

QUESTION = "How long is the refund window?"
POLICY = "The refund window is 30 days."


@pytest.fixture
def store_kind():
    return "postgres"


def schema_of(book):
    return "openbook_" + book.location.rpartition("=")[2]


def test_an_index_is_copied_either_way_without_embedding(models, new_index, run, tmp_path):
    shared = new_index()
    with openbook.open("first") as first:
        first.add(handbook := shutil.copytree(EXAMPLES, tmp_path / "handbook"))
        first.put("note", "Lanterns\0 glow.", allow="group:x", embed=False)
        first.upload("up.pdf", (EXAMPLES / "warranty.pdf").read_bytes(), embed=False)
        first.allow(handbook / "office.txt", "group:y")
        token, entry = first.tokens.create("ada"), first.ask(QUESTION).id
        assert [
            run("migrate", *pair).exit_code for pair in (("first", shared), (shared, "back"), ("first", shared))
        ] == [0, 0, 1]
        for location in (shared, "back"):
            with openbook.open(location) as copy:
                assert contents(copy) == contents(first) and copy.status().rules == first.status().rules
                assert copy.status().without_vector == first.status().without_vector == 1
                assert copy.original("note") == b"Lanterns\0 glow." and copy.original("up.pdf") == first.original(
                    "up.pdf"
                )
                assert copy.tokens.identify(token) and copy.log().entry(entry)
                for mode in ("keyword", "vector"):
                    ours, theirs = (
                        each.search("battery by air", 5, mode=mode, rerank=False, principals=[])
                        for each in (copy, first)
                    )
                    assert names(ours) == names(theirs) and np.allclose(
                        [h.score for h in ours], [h.score for h in theirs], atol=0.02
                    )
                report = copy.sync()
                assert (report.embedded, report.updated, report.unchanged) == (1, (), 5)


def test_two_servers_share_tokens_and_see_each_others_changes_at_once(book, serve, docs):
    book.add(write(docs, {"policy.md": POLICY}))
    token = book.tokens.create("ada", role="admin")
    with openbook.open(book.location) as other:
        one, two = client_of(serve(book), token), client_of(serve(other), reader := other.tokens.create("bob"))

        def quoted(question):
            return names(c["document"] for c in two.post("/api/ask", json={"question": question}).json()["citations"])

        for sharing, seen in (({"everyone": True}, ["pay.md"]), ({}, [])):
            one.put("/api/uploads/pay.md", content="The director earns 900 euros.", params=sharing)
            assert quoted("What does the director earn?") == seen
        assert quoted(QUESTION) == ["policy.md"]
        one.delete("/api/document", params={"name": "policy.md"})
        assert quoted(QUESTION) == []
        assert len(client_of(str(one.base_url), reader).get("/api/traces").json()["entries"]) == 4


@pytest.mark.parametrize("how", ["gone", "another machine's"])
def test_a_server_without_the_files_answers_and_deletes_nothing(book, docs, monkeypatch, how):
    book.add(write(docs, {"policy.md": POLICY}))
    shutil.rmtree(docs) if how == "gone" else (docs / "policy.md").unlink()
    if how == "another machine's":
        write(docs, {"other.md": "Other files, at the same path."})
        monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
    report = book.sync()
    answer = book.ask(QUESTION)
    assert not report.has_changes and report.offline
    assert answer.short == "30 days" and answer.citations[0].as_of
    if how == "another machine's":
        assert names(book.add(docs).added) == ["other.md"]


def test_a_folder_that_its_own_machine_finds_empty_is_withheld(book, docs):
    book.add(write(docs, {"policy.md": POLICY}))
    (docs / "policy.md").unlink()
    assert not find(book, "refund") and book.sync().offline and not find(book, "refund") and book.documents()


def test_writers_work_at_once(book, tmp_path):
    shared = prose(99)

    def add(number):
        folder = write(
            tmp_path / f"folder{number}",
            {f"{n}.md": f"{shared}\n\n# Own\n\n{prose((number * 10) + n)}" for n in range(8)},
        )
        with openbook.open(book.location) as own:
            own.add(folder)
            own.put("same", f"Version {number}.")

    with book._store.turn("text", 0, ["another source"]), ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    status = book.status()
    assert (status.documents, status.passages, status.without_vector) == (33, 65, 0)


def test_a_change_of_rules_waits_for_writers_that_have_read_the_old_ones(book, docs):
    book.add(write(docs, {"a.md": POLICY}))
    with ThreadPoolExecutor() as pool, book._store.turn("text", 0, [str(docs)]):
        allowing = pool.submit(book.allow, docs, "group:x")
        with pytest.raises(TimeoutError):
            allowing.result(0.3)
    assert not book.documents(principals=[])


def test_removed_text_and_vectors_leave_the_tables(book, postgres):
    book.put("a", POLICY)
    book.delete("a")
    for table in ("passages", "postings", "vectors", "originals", "facts", "released_vectors"):
        assert postgres.execute(f"SELECT count(*) FROM {schema_of(book)}.{table}") == [(0,)]


def test_the_graph_finds_what_the_exact_search_does(book, docs, monkeypatch):
    book.add(write(docs, {f"{n}.md": f"---\nhalf: {n % 2}\n---\n{prose(n, 1, 1)}" for n in range(150)}))

    def found():
        return [
            names(book.search("a river market", mode="vector", rerank=False, where=where))
            for where in (None, "half=1", "name=7.md")
        ]

    exact = found()
    monkeypatch.setattr(postgres_view, "EXACT_SEARCH", 0)
    assert found() == exact and exact[2] == ["7.md"]


def with_vectors(book, docs, vectors):
    book.add(write(docs, {f"{n}.md": f"Text {n}." for n in range(len(vectors))}), embed=False)
    with book._store.view() as view, book._store.write() as writer:
        writer.use_embedder(EmbedderRecord("long", "long"))
        writer.save_vectors("long", list(view.without_vector(len(vectors))), vectors)


def test_vectors_longer_than_the_graph_takes_are_found_through_it_and_scored_whole(book, docs, monkeypatch):
    chance = np.random.default_rng(0)
    query, *vectors = chance.normal(size=(121, 20)) @ chance.normal(size=(20, 4096))
    with_vectors(book, docs, vectors)
    with book._store.view() as view:
        exact = view.match_vector(query, 5)
        monkeypatch.setattr(postgres_view, "EXACT_SEARCH", 0)
        assert view.match_vector(query, 5) == exact
        assert view._db.execute("SELECT pg_stat_get_xact_numscans('nearest'::regclass)").fetchone()[0]


def test_vectors_longer_than_pgvector_takes_are_refused(book, docs):
    with pytest.raises(openbook.ModelError, match="16,001 dimensions"):
        with_vectors(book, docs, np.ones((1, 16_001)))


def test_a_large_index_tells_of_a_missing_graph_and_an_unsound_pgvector(book, postgres, monkeypatch, caplog):
    def said():
        caplog.clear()
        openbook.open(book.location).close()
        return "".join(caplog.messages)

    book.put("a", POLICY)
    monkeypatch.setattr(graph, "_SOUND_PGVECTOR", (99,))
    assert not said()
    monkeypatch.setattr(postgres_store, "EXACT_SEARCH", 0)
    assert "Upgrade it to 0.8.4" in said()
    postgres.execute(said().partition("run: ")[2])
    monkeypatch.setattr(graph, "_SOUND_PGVECTOR", (0, 8))
    postgres.execute(f"DROP INDEX {schema_of(book)}.nearest")
    assert "no graph" in said()
    postgres.execute(said().partition("run: ")[2])
    assert not said()


@pytest.mark.parametrize("change", ["DELETE FROM {}.meta", "UPDATE {}.meta SET value = 'older'"])
def test_postings_of_another_analyzer_are_made_anew(book, postgres, docs, change):
    book.add(write(docs, {"a.md": POLICY, "b.md": f"# Refunds\n\n{prose(1, 9)}", "c.md": "No refund."}), embed=False)
    before, schema = find(book, "refund window"), schema_of(book)
    postgres.execute(f"UPDATE {schema}.postings SET term = term # 1 WHERE document < 3")
    postgres.execute(f"UPDATE {schema}.documents SET terms = 1 WHERE id < 3")
    postgres.execute(f"{change.format(schema)} WHERE key = 'terms'")
    assert len(find(book, "refund window")) == 1
    with openbook.open(book.location) as later:
        assert find(later, "refund window") == find(book, "refund window") == before
    assert postgres.execute(f"SELECT value FROM {schema}.meta WHERE key = 'terms'") == [(terms.VERSION,)]


def test_a_process_adds_no_terms_of_its_own_kind_to_those_of_another(book, monkeypatch):
    book.put("a", POLICY)
    with monkeypatch.context() as patch:
        patch.setattr(terms, "VERSION", "newer")
        openbook.open(book.location).close()
    with pytest.raises(openbook.StoreError, match="same versions"):
        book.put("b", "Lanterns glow.")
    assert book.delete("a").removed == ("a",)


def test_a_role_that_may_only_read_searches_old_terms_and_is_told_of_an_old_format(book, postgres, monkeypatch, caplog):
    book.put("a", POLICY)
    postgres.execute("CREATE ROLE onlooker LOGIN PASSWORD 'p@ss/word' IN ROLE pg_read_all_data")
    address = book.location.replace("ada@", "onlooker@")
    monkeypatch.setattr(terms, "VERSION", "newer")
    with openbook.open(address) as reader:
        assert find(reader, "refund") and "once with write access" in caplog.text
    monkeypatch.setattr(database, "FORMAT", database.FORMAT + 1)
    with pytest.raises(openbook.StoreError, match="once as the owner"):
        openbook.open(address)


def test_indexes_of_one_database_are_apart_and_a_newer_format_is_refused(book, new_index, postgres):
    book.put("a", POLICY)
    with pytest.raises(openbook.NotFoundError):
        openbook.open(new_index(), create=False)
    with openbook.open(new_index()) as other:
        assert not other.documents()
    postgres.execute(f"UPDATE {schema_of(book)}.meta SET value = '99' WHERE key = 'format'")
    with pytest.raises(openbook.StoreError, match="Upgrade openbook"):
        openbook.open(book.location)


def test_troubles_are_one_line_without_the_password(run, postgres):
    postgres.execute("CREATE ROLE plain LOGIN PASSWORD 'hunter22'")
    postgres.execute("CREATE DATABASE bare OWNER plain")
    addresses = {
        f"ada:hunter22@127.0.0.1:{free_port()}/postgres": "Is it running?",
        f"ada:hunter22@127.0.0.1:{postgres.port}/postgres": "Check the user and the password",
        f"127.0.0.1:{postgres.port}/postgres?user=ada&password=hunter22": "Check the user and the password",
        f"plain:hunter22@127.0.0.1:{postgres.port}/bare": "CREATE EXTENSION vector",
        f"ada:hunter22@x/y@127.0.0.1:{postgres.port}/postgres": "%40",
    }
    for address, said in addresses.items():
        result = run("add", EXAMPLES, "--index", f"postgresql://{address}")
        assert (
            result.exit_code
            and said in result.stderr
            and "hunter22" not in result.stderr
            and result.stderr.count("\n") == 1
        )


def test_a_server_recovers_from_a_restart_of_the_database(book, serve, postgres, docs):
    book.add(write(docs, {"a.md": POLICY}))
    client = client_of(serve(book), book.tokens.create("ada"))
    postgres.stop()
    try:
        assert client.get("/health").status_code == 503
    finally:
        postgres.start()
    write(docs, {"b.md": "Lanterns glow."})
    eventually(lambda: client.get("/api/status").json().get("documents") == 2)


def test_reads_go_to_a_replica_but_never_to_one_that_lags(book, postgres):
    book.put("a", POLICY)
    with (
        running_postgres(replica_of=postgres) as replica,
        openbook.open(book.location, replica=replica.address) as reader,
    ):

        def is_read_there():
            with reader._store.view(postgres_view.Scope()) as view:
                return view._db.execute("SELECT pg_is_in_recovery()").fetchone()[0]

        assert eventually(is_read_there) and find(reader, "refund")
        replica.execute("SELECT pg_wal_replay_pause()")
        eventually(lambda: replica.execute("SELECT pg_get_wal_replay_pause_state()") == [("paused",)])
        book.delete("a")
        assert not is_read_there() and not find(reader, "refund")
