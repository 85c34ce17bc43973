"""Measures what each stage of retrieval adds.

python benchmarks/retrieval.py SET WORK_FOLDER [--questions 200] [--by-document]

SET holds queries.jsonl, and docs/ or a BEIR corpus.jsonl. With --by-document, qrels.tsv is the truth and the score is
nDCG@10. Otherwise each query's `evidence` quotes are, and the score is the share of them that is missing from the first
4,000 characters returned. The index stays in WORK_FOLDER for the next run.
"""

import argparse
import json
import math
import re
import statistics
from dataclasses import replace
from pathlib import Path

import openbook
from openbook.models.choice import reranker_for
from openbook.retrieval import Tuning
from openbook.settings import DEFAULT_RERANKER

BUDGET = 4000
FULL = Tuning()
NO_STOP = replace(FULL, rerank_slack=99, skim_slack=99)
NO_NEIGHBOURS = replace(NO_STOP, neighbour_share=0)
NO_HOP = replace(NO_NEIGHBOURS, hop_share=0)
STAGES = {
    "keywords": (replace(NO_HOP, document_weight=0), {"mode": "keyword", "rerank": False}),
    "+ vectors": (replace(NO_HOP, document_weight=0), {"rerank": False}),
    "+ document score": (NO_HOP, {"rerank": False}),
    "+ reranker": (NO_HOP, {}),
    "+ second hop": (NO_NEIGHBOURS, {}),
    "+ neighbours": (NO_STOP, {}),
    "+ early stop": (FULL, {}),
}


class RememberingReranker:
    """The stages rerank mostly the same pairs."""

    knows_only_english = True

    def __init__(self) -> None:
        self.model, self.known = reranker_for(DEFAULT_RERANKER), {}

    def score(self, query, texts):
        new = [text for text in texts if (query, text) not in self.known]
        self.known.update(zip(((query, text) for text in new), self.model.score(query, new), strict=True))
        return [self.known[query, text] for text in texts]


def records(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def documents(dataset: Path, work: Path, by_document: bool) -> Path:
    if (dataset / "docs").is_dir() and not by_document:
        return dataset / "docs"
    (folder := work / "docs").mkdir(parents=True, exist_ok=True)
    for entry in records(dataset / "corpus.jsonl"):
        if not (file := folder / f"{entry['_id']}.md").exists():
            file.write_text((f"# {entry['title']}\n\n" if entry["title"] else "") + entry["text"] + "\n", "utf-8")
    return folder


def questions(dataset: Path, by_document: bool) -> list[dict]:
    found = records(dataset / "queries.jsonl")
    if not by_document:
        long_enough = ([e for e in query.get("evidence", []) if len(shingles(e["quote"])) >= 3] for query in found)
        return [query | {"evidence": evidence} for query, evidence in zip(found, long_enough, strict=True) if evidence]
    gains: dict[str, dict[str, int]] = {}
    for query, document, gain in map(str.split, (dataset / "qrels.tsv").read_text().splitlines()[1:]):
        if int(gain):
            gains.setdefault(query, {})[document] = int(gain)
    return [query | {"gains": gains[query["_id"]]} for query in found if query["_id"] in gains]


def shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", text.lower())
    return set(zip(words, words[1:], words[2:], words[3:], strict=False))


def stem(document: str) -> str:
    return Path(document).name.removesuffix(".md")


def missed(question: dict, hits: list[openbook.Hit]) -> float:
    seen, room = set(), BUDGET
    for hit in hits:
        text = " ".join(hit.text.split())[:room]
        seen |= {(stem(hit.document), shingle) for shingle in shingles(text)}
        room -= len(text)
    wanted = [{(stem(e["doc"]), shingle) for shingle in shingles(e["quote"])} for e in question["evidence"]]
    return statistics.fmean(len(quote - seen) / len(quote) for quote in wanted)


def ndcg(question: dict, hits: list[openbook.Hit]) -> float:
    """Järvelin and Kekäläinen, 2002."""
    found = [question["gains"].get(name, 0) for name in dict.fromkeys(stem(hit.document) for hit in hits)]
    ideal = sorted(question["gains"].values(), reverse=True)
    ours, best = (sum(gain / math.log2(rank) for rank, gain in enumerate(gains[:10], 2)) for gains in (found, ideal))
    return ours / best


def measure(book: openbook.Book, asked: list[dict], **options) -> float:
    score = ndcg if "gains" in asked[0] else missed
    return statistics.fmean(score(question, book.search(question["text"], 20, **options)) for question in asked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--questions", type=int, default=200, help="an evenly spaced sample of this many")
    parser.add_argument("--by-document", action="store_true")
    given = parser.parse_args()
    everything = questions(given.set, given.by_document)
    count = min(given.questions, len(everything))
    asked = [everything[at * len(everything) // count] for at in range(count)]
    with openbook.open(given.work / "index") as book:
        book.add(documents(given.set, given.work, given.by_document))
    reranker = RememberingReranker()
    for stage, (tuning, options) in STAGES.items():
        with openbook.open(given.work / "index", reranker=reranker, tuning=tuning) as book:
            print(f"{stage:<18}{measure(book, asked, **options):.3f}", flush=True)


if __name__ == "__main__":
    main()
