"""Times openbook beside a peer, or beside itself at another size. Run it on an idle machine, with the models cached.

python benchmarks/speed.py embedding PEERS_PYTHON FOLDER
python benchmarks/speed.py first-answer PEERS_PYTHON FOLDER
python benchmarks/speed.py pdf PEERS_PYTHON FOLDER
python benchmarks/speed.py interfaces FOLDER
python benchmarks/speed.py sync
python benchmarks/speed.py large-files

PEERS_PYTHON is the Python of an environment with benchmarks/peers.txt installed.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import openbook
from openbook.models.choice import embedder_for
from openbook.settings import DEFAULT_EMBEDDER

OPENBOOK = [sys.executable, "-m", "openbook"]


def timed(work, times=1):
    """The best of so many runs."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def run(*command):
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def peer(python, *job):
    return float(run(python, Path(__file__).with_name("peer_jobs.py"), *job).split()[-1])


def compared(ours, theirs):
    return f"{ours:.3g} s against {theirs:.3g} s: {theirs / ours:.3g} times as fast"


def embedding(scratch, python, folder):
    with openbook.open(scratch / "index") as book:
        book.add(folder, embed=False)
        texts = [
            p.model_text for document in book.documents() if document.passages for p in book.passages(document.name)
        ]
    texts = random.Random(0).sample(texts, min(600, len(texts)))
    (scratch / "texts.json").write_text(json.dumps(texts))
    theirs = peer(python, "embedding", scratch / "texts.json", scratch / "vectors.npy")
    embedder, vectors = embedder_for(DEFAULT_EMBEDDER), []
    embedder.embed_passages(texts[:8])
    ours = timed(lambda: vectors.append(embedder.embed_passages(texts)))
    return f"{compared(ours, theirs)}; mean cosine {(vectors[0] * np.load(scratch / 'vectors.npy')).sum(axis=1).mean():.4f}"


def first_answer(scratch, python, folder):
    unseen = shutil.copytree(folder, scratch / "docs")
    ours = timed(lambda: run(*OPENBOOK, "ask", "How do I create a virtual environment?", unseen))
    return compared(ours, peer(python, "langchain", folder))


def pdf(scratch, python, folder):
    """Identical files count once, since openbook would read them once. Our time includes cutting and indexing."""
    files = {path.read_bytes(): path for path in sorted(Path(folder).glob("*.pdf"))}.values()
    files = sorted(files, key=lambda path: -path.stat().st_size)
    ours = timed(lambda: run(*OPENBOOK, "add", *files, "--no-embed", "--index", scratch / "index"))
    return compared(ours, peer(python, "pdf", *files))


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


def interfaces(scratch, folder):
    """Searches and questions, in Python and by the command. A large folder has no vectors yet."""
    docs, index = shutil.copytree(folder, scratch / "docs"), ["--index", scratch / "index"]
    print(f"add --no-embed: {timed(lambda: run(*OPENBOOK, 'add', docs, '--no-embed', *index)):.1f} s")
    question = "What is the default size of the buffer?"
    edited = min(path for path in docs.rglob("*") if path.suffix in (".md", ".txt"))

    def edit():
        edited.write_text(edited.read_text() + "\nOne more line.\n")
        book.sync(embed=False)

    with openbook.open(scratch / "index") as book:
        book.refresh()
        print(f"passages: {book.status().passages:,}")
        for name, work in {
            "search(rerank=False)": lambda: book.search(question, rerank=False),
            "search()": lambda: book.search(question),
            "ask()": lambda: book.ask(question),
            "sync() of one edit": edit,
            "openbook search --no-rerank": lambda: run(*OPENBOOK, "search", question, "--no-rerank", *index),
            "openbook search": lambda: run(*OPENBOOK, "search", question, *index),
            "openbook ask": lambda: subprocess.run([*OPENBOOK, "ask", question, *index], capture_output=True),
        }.items():
            print(f"{name}: {timed(work, 3) * 1000:,.0f} ms")
    return ""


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


def resident(pid):
    """The bytes of memory that a process and its children hold, on Linux."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return own + sum(map(resident, children))
    return 0


def large_files(scratch):
    cases = {"10MB.log": 10**7, "100MB.log": 10**8, "20000-rows.xlsx": 20_000, "200000-rows.xlsx": 200_000}
    for name, size in cases.items():
        (write_log if name.endswith(".log") else write_sheet)(scratch / name, size)
        started, peak = time.perf_counter(), 0
        command = [*OPENBOOK, "add", scratch / name, "--no-embed", "--json", "--index", scratch / f"{name}.index"]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            peak = max(peak, resident(child.pid))
            time.sleep(0.05)
        assert not json.load(child.stdout)["problems"]
        print(
            f"{name}: {time.perf_counter() - started:.1f} s, {peak / 1e6:.0f} MB at most in all processes", flush=True
        )
    return ""


if __name__ == "__main__":
    jobs = {
        "embedding": embedding,
        "first-answer": first_answer,
        "pdf": pdf,
        "interfaces": interfaces,
        "sync": sync,
        "large-files": large_files,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        print(jobs[sys.argv[1]](Path(folder), *sys.argv[2:]))
