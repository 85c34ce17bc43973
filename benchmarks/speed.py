"""Times openbook beside itself at another size, or beside a plain library. Run it on an idle machine.

python benchmarks/speed.py pdf PEERS_PYTHON FOLDER
python benchmarks/speed.py sync
python benchmarks/speed.py large-files
python benchmarks/speed.py ray FOLDER
python benchmarks/speed.py recall QUESTIONS INDEX...
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import peak_memory, run, timed

import openbook
from openbook.evaluation import load_cases
from openbook.models.choice import embedder_for
from openbook.records import Passage
from openbook.store import StoredDocument
from openbook.store.embedded import nearest
from openbook.store.opening import open_store
from openbook.store.protocol import EmbedderRecord
from openbook.store.rows import vector_key

OPENBOOK = [sys.executable, "-m", "openbook"]


def compared(ours, theirs):
    return f"{ours:.3g} s against {theirs:.3g} s: {theirs / ours:.3g} times as fast"


def pdf(scratch, python, folder):
    """Identical files count once, since openbook would read them once. Our time includes cutting and indexing."""
    files = {path.read_bytes(): path for path in sorted(Path(folder).glob("*.pdf"))}.values()
    files = sorted(files, key=lambda path: -path.stat().st_size)
    ours = timed(lambda: run(*OPENBOOK, "add", *files, "--no-embed", "--index", scratch / "index"))
    return compared(ours, json.loads(run(python, Path(__file__).with_name("peer_jobs.py"), "pdf", *files)))


def sync(scratch):
    docs = scratch / "docs"
    for number in range(10_000):
        (docs / f"{number % 100}").mkdir(parents=True, exist_ok=True)
        (docs / f"{number % 100}" / f"{number}.md").write_text(f"Note number {number}.")
    (docs / ".gitignore").write_text("*.tmp\nbuild/\n")

    def walk():
        return [os.stat(os.path.join(folder, name)) for folder, _, names in os.walk(docs) for name in names]  # noqa: PTH116, PTH118

    with openbook.open(scratch / "index") as book:
        book.add(docs, embed=False)
        ours, theirs = timed(lambda: book.sync(embed=False), 7), timed(walk, 7)
    return f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms: {ours / theirs:.1f} times as long as a walk"


def write_log(path, size):
    chance = random.Random(0)
    with path.open("w") as file:
        while file.tell() < size:
            moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1.7e9 + file.tell() / 500))
            request = f"GET /api/orders/{chance.randrange(10**6)} status={chance.choice([200, 200, 404, 500])}"
            file.write(
                f"{moment} INFO worker-{chance.randrange(8)} {request} took {chance.randrange(900)}ms id={chance.getrandbits(32):x}\n"
            )


def write_sheet(path, rows):
    import openpyxl

    chance, book = random.Random(0), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Orders")
    sheet.append(["Order", "Customer", "Town", "Items", "Amount", "Status"])
    for number in range(rows):
        town, status = chance.choice(["Ghent", "Lyon", "Porto"]), chance.choice(["paid", "open"])
        sheet.append(
            [
                f"A-{number}",
                f"Customer {chance.randrange(9000)}",
                town,
                chance.randrange(9),
                chance.randrange(10**5) / 100,
                status,
            ]
        )
    book.save(path)


def large_files(scratch):
    cases = {"10MB.log": 10**7, "100MB.log": 10**8, "20000-rows.xlsx": 20_000, "200000-rows.xlsx": 200_000}
    for name, size in cases.items():
        (write_log if name.endswith(".log") else write_sheet)(scratch / name, size)
        started = time.perf_counter()
        said, peak = peak_memory(
            *OPENBOOK, "add", scratch / name, "--no-embed", "--json", "--index", scratch / f"{name}.index"
        )
        assert not json.loads(said)["problems"]
        print(
            f"{name}: {time.perf_counter() - started:.1f} s, {peak / 1e6:.0f} MB at most in all processes", flush=True
        )
    return ""


def ray(scratch, folder):
    """Two nodes of one core each, against the local path on the same two. Joining and starting the workers count."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from clusters import running_cluster

    local = timed(lambda: run(*OPENBOOK, "add", folder, "--index", scratch / "local"))
    with running_cluster(1, 1) as cluster:
        on_ray = timed(lambda: run(*OPENBOOK, "add", folder, "--index", scratch / "ray", "--ray", cluster.address))
    return f"On Ray {compared(on_ray, local)}"


def recall(scratch, questions, *indexes):
    """The shortlist of a large index against the exact scan, on the real vectors of these indexes together."""
    found = []
    for index in indexes:
        with open_store(index, create=False).view() as view:
            embedder = embedder_for(view.embedder().name)
            found.append(
                view.vectors_of([stored.id for name in view.inventory() for stored in view.passages_of(name)])[1]
            )
    vectors = np.unique(np.concatenate(found), axis=0)
    queries = [embedder.embed_query(case.question) for case in load_cases(questions)]
    store, passages = open_store(str(scratch / "index"), create=True), [Passage(f"{n}") for n in range(len(vectors))]
    with store.write() as writer:
        writer.use_embedder(EmbedderRecord("real", "real"))
        writer.replace(StoredDocument("all", None), passages)
        writer.save_vectors("real", list(map(vector_key, passages)), vectors)
    with store.view() as view:
        nearest.SCANNED = len(vectors)
        exact = [{match.id for match in view.match_vector(query, 10)} for query in queries]
        nearest.SCANNED = nearest.COMPARED = 0
        for k in (100, 10):
            kept = [
                len(true & {match.id for match in view.match_vector(query, k)[:10]})
                for query, true in zip(queries, exact, strict=True)
            ]
            print(
                f"recall@10 among {len(vectors):,} vectors, with a shortlist of {(k + k // 4) * nearest.SHORTLIST:,}: {np.mean(kept) / 10:.3f}"
            )
    return ""


if __name__ == "__main__":
    jobs = {"pdf": pdf, "sync": sync, "large-files": large_files, "ray": ray, "recall": recall}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        print(jobs[sys.argv[1]](Path(folder), *sys.argv[2:]))
