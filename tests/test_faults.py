import multiprocessing
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import stress
from helpers import contents, find, names, prose, write

import openbook
from openbook.indexing import applying
from openbook.models.local import LocalEmbedder
from openbook.settings import DEFAULT_EMBEDDER
from openbook.store.embedded import database


def tamper(book, script):
    with closing(sqlite3.connect(Path(book.location) / "openbook.sqlite3")) as db:
        db.executescript(script)


def test_kills_lose_nothing(models, tmp_path):
    assert "nothing lost" in stress.kills(tmp_path, 6, seed=1)


def test_writers_and_readers_share_an_index(models, tmp_path):
    assert "no error" in stress.crowd(tmp_path, 8, readers=3)


def test_processes_may_create_one_index_at_once(models, docs, tmp_path):
    write(docs, {"a.md": "Lanterns."})
    command = [sys.executable, "-m", "openbook", "add", docs, "--index", tmp_path / "new"]
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    with openbook.open(tmp_path / "new") as book:
        assert (book.status().passages, book.status().without_vector) == (1, 0)


def test_an_interrupted_sync_resumes(models, docs, tmp_path, monkeypatch):
    monkeypatch.setattr(applying, "_BATCH_PASSAGES", 4)
    write(docs, {f"{n}.md": prose(n) for n in range(10)})

    def interrupt(progress):
        if progress.done > progress.total / 2:
            raise KeyboardInterrupt

    with openbook.open(tmp_path / "index", progress=interrupt) as book, pytest.raises(KeyboardInterrupt):
        book.add(docs)
    with openbook.open(tmp_path / "index") as book:
        report = book.sync()
        assert (report.unchanged, len(report.added)) == (6, 4)


def test_a_full_disk_is_one_clear_error_and_loses_nothing(book, docs, monkeypatch):
    book.add(write(docs, {"a.md": "Lanterns."}))
    write(docs, {"big.md": prose(1, 2000)})
    connect = database.Database._connect

    def on_a_small_disk(self):
        db = connect(self)
        db.execute("PRAGMA max_page_count = 100")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(database.Database, "_connect", on_a_small_disk)
        with openbook.open(book.location) as cramped:
            with pytest.raises(openbook.StoreError, match="Free some disk space"):
                cramped.sync(embed=False)
            assert names(find(cramped, "lanterns")) == ["a.md"]
    assert names(book.sync(embed=False).added) == ["big.md"]


def test_a_question_is_answered_while_another_thread_embeds(models, docs, tmp_path):
    is_embedding, may_go_on = threading.Event(), threading.Event()

    class Slow(LocalEmbedder):
        def embed_passages(self, texts):
            is_embedding.set()
            assert may_go_on.wait(60)
            return super().embed_passages(texts)

    with openbook.open(tmp_path / "index", embedder=Slow(DEFAULT_EMBEDDER)) as book, ThreadPoolExecutor() as pool:
        adding = pool.submit(book.add, write(docs, {"a.md": "The refund window is 30 days."}))
        assert is_embedding.wait(60)
        write(docs, {"a.md": "The refund window is 14 days."})
        book.refresh()
        assert book.ask("How long is the refund window?").short == "14 days"
        may_go_on.set()
        assert adding.result().without_vector == 0


def test_a_question_is_told_who_holds_the_index(book, docs, caplog):
    book.add(write(docs, {"a.md": "Lanterns."}))
    with book._store.turn("text", wait=0), openbook.open(book.location) as other:
        write(docs, {"b.md": "Candles."})
        other.refresh()
        assert f"process {os.getpid()}" in caplog.text
        assert find(other, "lantern")


def test_a_read_only_index_is_searched_and_withholds_changed_files(book, docs, monkeypatch):
    book.add(write(docs, {"a.md": "Red lanterns.", "b.md": "Blue lanterns."}))
    book.close()
    before = {path: path.read_bytes() for path in Path(book.location).iterdir()}
    write(docs, {"b.md": "Gone."})
    monkeypatch.setattr(database.os, "access", lambda *_: False)  # File modes do not bind root.
    with openbook.open(book.location) as reader:
        reader.refresh()
        assert names(reader.search("lanterns")) == ["a.md"]
        with pytest.raises(openbook.StoreError, match="read-only"):
            reader.sync()
    assert {path: path.read_bytes() for path in Path(book.location).iterdir()} == before


def test_an_index_of_a_newer_format_is_refused(book):
    tamper(book, "PRAGMA user_version = 99")
    with pytest.raises(openbook.StoreError, match=r"format 99.*Upgrade openbook"):
        openbook.open(book.location)


def test_a_file_that_is_no_index_is_refused_and_left_alone(tmp_path):
    write(tmp_path, {"index/openbook.sqlite3": "not a database " * 100})
    with pytest.raises(openbook.StoreError, match="backup"):
        openbook.open(tmp_path / "index")
    assert (tmp_path / "index" / "openbook.sqlite3").read_text() == "not a database " * 100


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM postings",
        "DROP TABLE postings",
        "UPDATE postings SET data = x'ffffff'",
        "DELETE FROM roster_slabs",
        "UPDATE roster_slabs SET data = x'0102'",
        "DELETE FROM vector_slabs",
        "UPDATE vector_slabs SET data = x'01'",
        "UPDATE meta SET value = 'older' WHERE key = 'seal'; UPDATE postings SET term = term || 'x'",
    ],
)
def test_what_is_derived_is_rebuilt_from_the_text(book, docs, damage):
    book.add(write(docs, {"a.md": prose(1, 4), "b.md": "Lanterns."}))
    book.put("ticket", "A lantern is broken.")
    before, hits = contents(book), book.search("lantern", rerank=False)
    tamper(book, damage)
    with openbook.open(book.location) as reopened:
        assert {"b.md", "ticket"} <= set(names(reopened.search("lantern", rerank=False)))
        reopened.sync()
        assert (contents(reopened), reopened.search("lantern", rerank=False)) == (before, hits)


def test_a_book_does_not_write_into_an_index_that_was_replaced(book):
    shutil.rmtree(book.location)
    openbook.open(book.location).close()
    with pytest.raises(openbook.StoreError, match="Open it again"):
        book.put("ticket", "The only copy.")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_the_models(book, docs):
    book.add(write(docs, {"a.md": "The refund window is 30 days.", "b.md": "Candles."}))
    book.ask("How long is the refund window?")

    def ask():
        with openbook.open(book.location) as own:
            sys.exit(own.ask("How long is the refund window?").short != "30 days")

    child = multiprocessing.get_context("fork").Process(target=ask, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("file", ["openbook.sqlite3", "openbook.sqlite3.ledger"])
@pytest.mark.parametrize("data", [b"", b"junk" * 2000], ids=["empty", "junk"])
def test_a_wiped_file_is_damage_and_not_a_new_index(book, docs, file, data):
    book.add(write(docs, {"a.md": "Lanterns."}), embed=False)
    book.tokens.create("ada")
    book.close()
    (path := Path(book.location, file)).write_bytes(data)
    with pytest.raises(openbook.StoreError, match=r"damaged.*backup") as raised, openbook.open(book.location) as again:
        again.tokens.create("admin")
    assert path.read_bytes() == data and ("no document" in str(raised.value)) == file.endswith("ledger")


def test_tokens_do_not_outlive_the_rules_that_they_were_made_for(book):
    book.tokens.create("ada")
    book.close()
    Path(book.location, "openbook.sqlite3").unlink()
    with pytest.raises(openbook.StoreError, match="is missing"):
        openbook.open(book.location)


def test_damage_anywhere_gives_a_message_or_does_no_harm(book, docs):
    book.add(write(docs, {"a.md": prose(1, 9), "pay.md": "The okapi bonus."}))
    book.allow(docs / "pay.md", "group:hr")
    book.tokens.create("ada")
    book.close()
    sound = {
        file: file.read_bytes() for file in Path(book.location).iterdir() if file.suffix in (".sqlite3", ".ledger")
    }
    messages, chance = set(), random.Random(1)
    for _ in range(80):
        data = bytearray(sound[file := chance.choice(sorted(sound))])
        start = chance.choice([at for at in range(0, len(data) - 16, 4) if data[at]])
        data[start : start + 16] = chance.choice([bytes(16), chance.randbytes(16)])
        for path, content in (sound | {file: data}).items():
            path.write_bytes(content)
        try:
            with openbook.open(book.location) as damaged:
                assert "pay.md" not in names(damaged.search("harbour okapi", rerank=False, principals=[]))
                damaged.status(), damaged.tokens.list(), damaged.remove(docs)
        except openbook.OpenbookError as error:
            messages.add(str(error))
    assert len(messages) > 1 and not any("okapi" in message for message in messages)


def test_a_read_only_index_tells_of_files_that_it_cannot_take_in(book, docs, monkeypatch, run):
    book.add(write(docs, {"a.md": "Lanterns."}))
    book.close()
    write(docs, {"new.md": "The okapi fee is 7 euros."})
    monkeypatch.setattr(database.os, "access", lambda *_: False)
    said = run("ask", "What is the okapi fee?", docs / "new.md", "--index", book.location).stderr
    assert "read-only" in said and "new.md was not read" in said


@pytest.mark.parametrize("first", ["", "# Fees\n\n"], ids=["empty", "half"])
@pytest.mark.parametrize("meet", [lambda book: find(book, "zebra"), lambda book: book.sync()], ids=["search", "sync"])
def test_a_file_that_was_met_in_the_middle_of_a_save_is_read_again(book, docs, first, meet):
    book.add(write(docs, {"z.md": "The zebra fee is 40 euros.", "a.md": "Lanterns."}), embed=False)
    with (docs / "z.md").open("w") as file:
        print(first, end="", file=file, flush=True)
        meet(book)
        file.write("The zebra fee is 50 euros.")
    assert "50 euros" in find(book, "zebra")[0].text


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send")
@pytest.mark.parametrize("module", ["click", "numpy", "ctranslate2", "markdown_it"])
def test_ctrl_c_during_an_import_gives_one_line(models, docs, module):
    program = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, what: event == "import" and what[0] == {module!r} and signal.raise_signal(signal.SIGINT))
from openbook.__main__ import run
run()
"""
    write(docs, {"a.md": "The refund window is 30 days."})
    done = subprocess.run([sys.executable, "-c", program, "ask", "How long?", docs], capture_output=True, text=True)
    assert (done.returncode, done.stderr.split(".")[0], done.stderr.count("\n")) == (130, "Stopped", 1)
