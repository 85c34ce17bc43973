"""Tries to break an index: kills during indexing, and writers beside readers.

python benchmarks/stress.py kills 200
python benchmarks/stress.py crowd 60

The tests run both in a short form.
"""

import multiprocessing
import random
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import openbook

WORDS = "harbour ledger copper signal meadow engine winter paper garden bridge lantern market river stone".split()
SPAWN = multiprocessing.get_context("spawn")


def page(number: int, edition: int) -> str:
    """Every passage names its edition, so a document that mixes two shows it."""
    chance = random.Random(number * 1_000_003 + edition)
    body = (
        f"## Part {part}\n\nitem{number} edition {edition} {' '.join(chance.choices(WORDS, k=8))}." for part in range(3)
    )
    return "\n\n".join(body)


def save(docs: Path, number: int, edition: int) -> None:
    (draft := docs / f".draft{number}").write_text(page(number, edition))
    draft.replace(docs / f"{number}.md")


def sync_forever(index: Path, docs: Path, seed: int, started) -> None:
    """It keeps changing files, so that a kill always finds it at work."""
    chance = random.Random(seed)
    with openbook.open(index) as book:
        book.search("load the model", rerank=False)
        started.set()
        while True:
            for number in chance.sample(range(30), 4):
                if chance.random() < 0.2:
                    (docs / f"{number}.md").unlink(missing_ok=True)
                else:
                    save(docs, number, chance.randrange(1000))
            book.sync()


def check_whole(book: openbook.Book) -> None:
    with closing(sqlite3.connect(Path(book.location) / "openbook.sqlite3")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for (texts,) in db.execute("SELECT group_concat(text) FROM passages GROUP BY document"):
            editions = re.findall(r"edition (\d+)", texts)
            assert len(editions) == 3 and len(set(editions)) == 1, f"a document is half updated: {texts}"


def check_equals_fresh(book: openbook.Book, docs: Path, scratch: Path) -> None:
    with openbook.open(tempfile.mkdtemp(dir=scratch)) as fresh:
        fresh.add(docs)
        for mode in ("keyword", "vector"):
            ours, theirs = (b.search(" ".join(WORDS), 1000, mode=mode, rerank=False) for b in (book, fresh))
            assert ours == theirs, f"the index differs from a fresh one in {mode} search"


def start(scratch: Path) -> tuple[Path, Path]:
    (docs := scratch / "docs").mkdir()
    for number in range(30):
        save(docs, number, 0)
    with openbook.open(scratch / "index") as book:
        book.add(docs)
    return scratch / "index", docs


def kills(scratch: Path, times: int, seed: int = 0) -> str:
    index, docs = start(scratch)
    chance = random.Random(seed)
    with openbook.open(index) as book:
        book.put("ticket", page(99, 0))
    for kill in range(times):
        started = SPAWN.Event()
        child = SPAWN.Process(target=sync_forever, args=(index, docs, seed + kill, started))
        child.start()
        assert started.wait(120), "the indexer did not start"
        time.sleep(chance.uniform(0, 0.3))
        assert child.is_alive(), "the indexer failed by itself"
        child.kill()
        child.join()
        with openbook.open(index) as book:
            check_whole(book)
            assert book.sync().without_vector == 0
            assert len(book.passages("ticket")) == 3
            for file in docs.glob("*.md"):
                assert all(p.text.split("\n")[-1] in file.read_text() for p in book.passages(file))
    with openbook.open(index) as book:
        book.delete("ticket")
        check_equals_fresh(book, docs, scratch)
    return f"{times} kills: nothing lost, nothing stale"


def write_until(index: Path, docs: Path, own: range, editions, deadline: float) -> None:
    with openbook.open(index) as book:
        while time.time() < deadline:
            number = random.choice(own)
            save(docs, number, editions[number] + 1)
            editions[number] += 1
            book.sync()


def read_until(index: Path, editions, searches, deadline: float) -> None:
    with openbook.open(index) as book:
        while time.time() < deadline:
            oldest = list(editions)
            for hit in book.search(f"item{random.randrange(30)} {random.choice(WORDS)}", rerank=False):
                number, edition = map(int, re.search(r"item(\d+) edition (\d+)", hit.text).groups())
                assert edition >= oldest[number], f"stale: {hit.text}"
            with searches.get_lock():
                searches.value += 1


def crowd(scratch: Path, seconds: int, readers: int = 8) -> str:
    index, docs = start(scratch)
    editions, searches, deadline = SPAWN.Array("i", 30), SPAWN.Value("i"), time.time() + seconds
    jobs = [(write_until, (index, docs, range(first, 30, 2), editions, deadline)) for first in (0, 1)]
    jobs += [(read_until, (index, editions, searches, deadline))] * readers
    children = [SPAWN.Process(target=job, args=arguments) for job, arguments in jobs]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * len(children)
    assert sum(editions) and searches.value
    with openbook.open(index) as book:
        check_whole(book)
        assert not book.sync().has_changes
        check_equals_fresh(book, docs, scratch)
    return f"{sum(editions)} edits and {searches.value} searches: nothing lost, nothing stale, no error"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print({"kills": kills, "crowd": crowd}[sys.argv[1]](Path(folder).resolve(), int(sys.argv[2])))
