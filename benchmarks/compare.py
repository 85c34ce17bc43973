"""Runs openbook beside LangChain, LlamaIndex and Haystack: one after another, on the same cores and models.

python benchmarks/compare.py PEERS_PYTHON SET [--unseen FOLDER]

PEERS_PYTHON is the Python of an environment with peers.txt installed. SET is a folder of text files, or has queries.jsonl
with docs/ or a BEIR corpus.jsonl. FOLDER is a large one for the first answer. Run it on an idle machine, with the models
cached.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import peak_memory, run, timed
from retrieval import documents, records

import openbook

OPENBOOK = [sys.executable, "-m", "openbook"]
QUESTIONS, EMBEDDED = 40, 600


def row(work, peer, ours, theirs, unit="s"):
    print(f"| {work} | {ours:,.3g} {unit} | {theirs:,.3g} {unit}, {peer} | {theirs / ours:.3g}x |", flush=True)


class Comparison:
    def __init__(self, python, scratch):
        self.peer, self.scratch = [python, Path(__file__).with_name("peer_jobs.py")], scratch

    def saved(self, name, value):
        (self.scratch / name).write_text(json.dumps(value))
        return self.scratch / name

    def indexed_by(self, system, folder, questions=()):
        work = self.scratch / f"{system}-{folder.name}"
        said, memory = peak_memory(
            *self.peer, "index_and_search", system, folder, work, self.saved("questions.json", questions)
        )
        return json.loads(said.splitlines()[-1]) | {"memory": memory, "work": work}

    def on_a_set(self, folder, questions):
        index, memory = self.scratch / "index", []
        indexing = timed(lambda: memory.append(peak_memory(*OPENBOOK, "add", folder, "--index", index)[1]))
        with openbook.open(index) as book:
            texts = [p.model_text for found in book.documents() if found.passages for p in book.passages(found.name)]
            texts = random.Random(0).sample(texts, min(EMBEDDED, len(texts)))
            questions = questions or [" ".join(text.split()[-10:]) for text in texts[:QUESTIONS]]
            searching, plain = (
                statistics.median(timed(lambda q=q, r=r: book.search(q, rerank=r)) for q in questions)
                for r in (True, False)
            )
            self.embedding(book.pipeline.retriever.embedder, texts)
        peers = {
            name: self.indexed_by(name.lower(), folder, questions) for name in ("Haystack", "LangChain", "LlamaIndex")
        }
        for name, found in peers.items():
            row("Whole indexing", name, indexing, found["index"])
            row("Peak memory", name, memory[0] / 1e9, found["memory"] / 1e9, "GB")
            is_reranked = name == "Haystack"
            row(
                "Reranked search" if is_reranked else "Search without reranking",
                name,
                1000 * (searching if is_reranked else plain),
                1000 * found["search"],
                "ms",
            )
        ours = statistics.median(
            timed(lambda q=q: run(*OPENBOOK, "search", "--index", index, "--", q)) for q in questions[:7]
        )
        row(
            "A search from a cold process",
            "LangChain",
            ours,
            timed(lambda: run(*self.peer, "reopen", peers["LangChain"]["work"], questions[0]), 2),
        )

    def embedding(self, embedder, texts):
        theirs, vectors = (
            json.loads(run(*self.peer, "embedding", self.saved("texts.json", texts), self.scratch / "vectors.npy")),
            [],
        )
        ours = timed(lambda: vectors.append(embedder.embed_passages(texts)))
        cosine = (vectors[0] * np.load(self.scratch / "vectors.npy")).sum(axis=1).mean()
        row(f"Embedding (mean cosine {cosine:.3f})", "sentence-transformers", ours, theirs)

    def first_answer(self, folder):
        """LangChain indexes every tenth file, and its time after start-up is scaled by size."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        for name, chosen in (("one", [min(files, key=lambda path: path.stat().st_size)]), ("tenth", files[::10])):
            (self.scratch / name).mkdir()
            for number, path in enumerate(chosen):
                shutil.copyfile(path, self.scratch / name / f"{number}.txt")
        start_up, tenth = (self.indexed_by("langchain", self.scratch / name)["index"] for name in ("one", "tenth"))
        scale = sum(path.stat().st_size for path in files) / sum(path.stat().st_size for path in files[::10])
        unseen = shutil.copytree(folder, self.scratch / "unseen")
        ours = timed(lambda: run(*OPENBOOK, "ask", "How do I create a virtual environment?", unseen))
        row("First answer on a new folder", "LangChain, to index it", ours, start_up + (tenth - start_up) * scale)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers")
    parser.add_argument("set", type=Path)
    parser.add_argument("--unseen", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        comparison, folder, questions = Comparison(given.peers, Path(scratch)), given.set, []
        if (given.set / "queries.jsonl").exists():
            folder, asked = documents(given.set, Path(scratch), by_document=False), records(given.set / "queries.jsonl")
            questions = [asked[at * len(asked) // QUESTIONS]["text"] for at in range(QUESTIONS)]
        comparison.on_a_set(folder, questions)
        if given.unseen:
            comparison.first_answer(given.unseen)


if __name__ == "__main__":
    main()
