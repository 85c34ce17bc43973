"""Times a store at a size that takes too long to embed, on the corpus of generated.py.

python benchmarks/scale.py PASSAGES WORK_FOLDER [--index postgresql://...] [--peers PEERS_PYTHON]

What is built stays for the next run. With --peers, LanceDB runs too. Queries bring their vectors, so no model runs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import generated
from measuring import peak_memory, timed

import openbook
from openbook.indexing.preparing import Preparer
from openbook.records import Passage, Span
from openbook.store import StoredDocument
from openbook.store.opening import open_store
from openbook.store.protocol import EmbedderRecord
from openbook.store.rows import vector_key


class Given:
    name = identity = "generated"
    window = 256

    def __init__(self, asked=()):
        self.embed_query = dict(asked).__getitem__

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]


def fill(location, passages):
    """In one transaction, as `migrate` does."""
    with openbook.open(location, embedder=Given()) as book:
        preparer: Preparer = book._preparer()
        if book.status().passages:
            return
    started = time.perf_counter()
    with closing(open_store(location, create=True)) as store, store.write() as writer:
        writer.use_embedder(EmbedderRecord("generated", "generated"))
        for number, (texts, vectors, metadata) in enumerate(generated.documents(passages)):
            cut = [Passage(text, spans=(Span("paragraph", 0, len(text), None),)) for text in texts]
            writer.replace(
                StoredDocument(str(number), None, recipe=preparer.recipe, language="english", metadata=metadata), cut
            )
            writer.save_vectors("generated", list(map(vector_key, cut)), vectors)
        print(f"Loaded in {time.perf_counter() - started:.0f} s", flush=True)
    print(f"Built in {time.perf_counter() - started:.0f} s", flush=True)


def size_of(location):
    if "://" not in location:
        return sum(file.stat().st_size for file in Path(location).iterdir())
    with closing(open_store(location, create=False)) as store, store._primary.connection() as db:
        tables = "SELECT relname, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r' AND relnamespace = ?::regnamespace"
        sizes = dict(db.execute(tables, [store._primary.schema]).fetchall())
        for table in sizes:  # As autovacuum soon would.
            db.execute(f"VACUUM ANALYZE {table}")
    print({table: f"{size / 1e6:,.0f} MB" for table, size in sizes.items() if size > 1e6})
    return sum(sizes.values())


def searching(location, passages, work):
    """It runs in a process of its own, so that its memory is that of searching alone."""
    asked, nearest = list(generated.queries(passages)), json.loads((work / "nearest.json").read_text())
    figures = {"open_ms": 1000 * timed(lambda: openbook.open(location, embedder=Given()).close(), 3)}
    with openbook.open(location, embedder=Given(asked)) as book:
        figures["first_search_ms"] = 1000 * timed(lambda: book.search(asked[0][0], rerank=False))
        for name, condition in generated.FILTERS.items():
            options = {"rerank": False, "where": dict([condition]) if condition else None}
            found = [book.search(text, mode="vector", **options) for text, _ in asked]
            numbers = [
                {int(hit.document) * generated.PASSAGES_IN_DOCUMENT + hit.passage for hit in hits} for hits in found
            ]
            recall = statistics.fmean(
                len(ours & set(true)) / 10 for ours, true in zip(numbers, nearest[name], strict=True)
            )
            passes = ([timed(lambda t=t, o=options: book.search(t, **o)) for t, _ in asked] for _ in range(2))
            figures[name] = {"ms": 1000 * min(map(statistics.median, passes)), "recall": recall}
        (note := work / "folder" / "note.md").parent.mkdir(exist_ok=True)
        note.write_text("A note.")
        book.add(note.parent, embed=False)
        figures["edit_ms"] = 1000 * timed(lambda: (note.write_text(f"{time.time()}"), book.sync(embed=False)), 5)
        figures["search_after_edit_ms"] = 1000 * timed(lambda: book.search(asked[0][0], rerank=False))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("passages", type=int)
    parser.add_argument("work", type=Path)
    parser.add_argument("--index")
    parser.add_argument("--peers")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    location = given.index or str(given.work / "index")
    if given.child:
        print(json.dumps(searching(location, given.passages, given.work)))
        return
    given.work.mkdir(parents=True, exist_ok=True)
    if not (truth := given.work / "nearest.json").exists():
        truth.write_text(json.dumps(generated.exact_nearest(given.passages, list(generated.queries(given.passages)))))
    fill(location, given.passages)
    size = size_of(location)
    said, memory = peak_memory(sys.executable, *sys.argv, "--child")
    ours = json.loads(said, parse_float=lambda text: round(float(text), 3))
    print(f"openbook: {size / 1e6:,.0f} MB on disk, {memory / 1e6:,.0f} MB in memory, {ours}")
    if given.peers:
        command = [given.peers, Path(__file__).with_name("peer_lancedb.py"), str(given.passages), given.work]
        theirs = json.loads(
            subprocess.run(
                command, stdout=subprocess.PIPE, check=True, env=os.environ | {"LANCEDB_LOG": "error"}
            ).stdout
        )
        print(f"LanceDB: {theirs}")
        print({name: f"{theirs[name]['ms'] / ours[name]['ms']:.2f}x" for name in generated.FILTERS})


if __name__ == "__main__":
    main()
