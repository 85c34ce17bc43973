"""An index behind a real PgBouncer in transaction mode, where each transaction may get another server connection."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from uuid import uuid4

import psycopg
import pytest
from databases import running_pgbouncer
from helpers import Scripted, eventually, find, lacking, names, prose, write

import openbook

POLICY = "The refund window is 30 days."
QUESTION = "How long is the refund window?"


@pytest.fixture
def database(postgres):
    """One of the test's own, so that all of its connections and locks are the test's."""
    postgres.execute(f"CREATE DATABASE {(name := f'pooled{uuid4().hex}')}")
    return name


@pytest.fixture
def pooled(models, postgres, database):
    """Starts a pooler with these settings, and gives the address."""
    with ExitStack() as stack:
        yield (
            lambda **settings: (
                stack.enter_context(running_pgbouncer(postgres, **settings)).removesuffix("postgres") + database
            )
        )


@pytest.fixture
def locks(postgres, database):
    """For each advisory lock: whether it is granted, its server process, and the snapshot that this holds."""
    return lambda: postgres.execute(
        "SELECT granted, pid, backend_xmin FROM pg_locks JOIN pg_stat_activity USING (pid)"
        f" WHERE locktype = 'advisory' AND datname = '{database}'"
    )


def test_indexes_stay_apart_and_leave_nothing_on_the_servers_connections(pooled, locks, docs):
    address = pooled(default_pool_size=3)
    with openbook.open(f"{address}?index=a") as one, openbook.open(f"{address}?index=b") as other:
        one.add(write(docs, {"policy.md": POLICY}), allow="group:x")
        other.put("note", "No refund for lanterns.")
        token = one.tokens.create("ada")
        for _ in range(3):
            assert names(one.search("refund")) == ["policy.md"] and names(other.search("refund")) == ["note"]
            assert one.tokens.identify(token) and not other.tokens.identify(token)
        assert not locks()
        with ExitStack() as stack:
            for db in [stack.enter_context(psycopg.connect(address)) for _ in range(3)]:
                assert db.execute("SELECT name FROM pg_settings WHERE source = 'session'").fetchall() in (
                    [],
                    [("application_name",)],  # PgBouncer sets it for each client.
                )


def test_searches_need_one_connection_each_and_take_it_in_turn(pooled, postgres, database):
    with openbook.open(postgres.address.removesuffix("postgres") + database) as direct:
        direct.put("a", POLICY, meta={"team": "all"})
    with openbook.open(pooled(default_pool_size=1)) as book, ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda _: book.ask(QUESTION, where="team=all", principals=[]), range(4))
        assert [answer.short for answer in answers] == ["30 days"] * 4


def test_writers_that_wait_leave_the_connections_to_the_one_at_work(pooled, docs):
    address, start = pooled(default_pool_size=3), threading.Barrier(6)
    write(docs, {f"{n}.md": prose(n) for n in range(5)})

    def add(number):
        start.wait()
        with openbook.open(address) as book:  # They also all create the index.
            return book.add(docs, allow=f"group:{number}", embed=False).added

    with ThreadPoolExecutor(6) as threads:
        assert sum(map(len, threads.map(add, range(6)))) == 5


def test_turns_exclude_each_other_and_a_change_of_rules_is_not_put_off(pooled, locks):
    with openbook.open(pooled(default_pool_size=4)) as book, ThreadPoolExecutor() as threads:
        book.put("a", POLICY, embed=False)

        def is_free(subjects):
            try:
                with book._store.turn("text", 0, subjects):
                    return True
            except openbook.BusyError:
                return False

        with book._store.turn("text", 0, ["b"]):
            assert [is_free(subjects) for subjects in (["b"], ["a", "b"], None, ["c"])] == [False, False, False, True]
            assert {snapshot for _, _, snapshot in locks()} == {None}  # One would hold up vacuuming for a whole sync.
            allowing = threads.submit(book.allow, "a", "group:x")
            eventually(lambda: not all(granted for granted, _, _ in locks()))
            assert not is_free(["c"])
        allowing.result()
        assert not find(book, "refund", principals=[])


def test_a_slow_source_and_a_slow_model_outlast_limits_on_idle_transactions(pooled, postgres, database):
    class Slow:
        location = "slow"

        def scan(self):
            time.sleep(4)
            return [openbook.sources.Entry("slow/a.md")]

        def read(self, entry):
            return POLICY.encode()

    postgres.execute(f"ALTER DATABASE {database} SET idle_in_transaction_session_timeout = '3s'")
    with openbook.open(pooled(idle_transaction_timeout=3), llm=Scripted([lambda: time.sleep(4), POLICY])) as book:
        assert book.add(Slow()).added == ("slow/a.md",)
        assert book.ask(QUESTION).citations[0].quote == POLICY


def test_a_turn_outlasts_the_limit_on_a_transactions_length(pooled, postgres, database, locks):
    if not postgres.execute("SELECT 1 FROM pg_settings WHERE name = 'transaction_timeout'"):
        lacking("This PostgreSQL is older than 17, and has no transaction_timeout")
    postgres.execute(f"ALTER DATABASE {database} SET transaction_timeout = '2s'")
    with openbook.open(pooled()) as book, book._store.turn("text", 0):
        time.sleep(2.5)
        assert locks()


def test_a_writer_that_has_lost_its_turn_writes_nothing(pooled, postgres, locks):
    with openbook.open(pooled()) as book:
        book.put("a", POLICY, embed=False)
        with pytest.raises(openbook.StoreError, match="was cut"), book._store.turn("text", 0, ["a"]):
            postgres.execute(f"SELECT pg_terminate_backend({locks()[0][1]}, 10000)")
            with book._store.write() as writer:
                writer.delete(["a"])
        assert find(book, "refund") and book.delete("a").removed


def test_a_pool_that_is_too_small_is_named(pooled, locks):
    with openbook.open(pooled(default_pool_size=1, query_wait_timeout=1)) as book:
        with pytest.raises(openbook.BusyError, match="pool is too small"):
            book.put("a", POLICY, embed=False)
        assert not locks()
