"""Faults are put into the real pipeline, at each stage in turn, and `why` must name that stage."""

import json
import random
from collections import Counter
from typing import NamedTuple

import pypdfium2
import pytest
from helpers import WORDS, Scripted, names, prose, write
from pdfs import drawn
from reportlab.lib.utils import ImageReader

import openbook
from openbook.models.choice import reranker_for
from openbook.readers import FormatReader, formats
from openbook.retrieval import Tuning
from openbook.settings import DEFAULT_RERANKER

SEEDS = range(8)
SHIPS = "Albatross Bergamot Calliope Drummond Evangeline Fairhaven Galloway Hesperus".split()


class Fact(NamedTuple):
    ship: str
    text: str
    question: str

    @classmethod
    def seeded(cls, seed, stage):
        chance, ship = random.Random(f"{stage} {seed}"), SHIPS[seed]
        cargo = " and ".join(chance.sample(WORDS, 2))
        return cls(
            ship,
            f"The ferry {ship} carries {chance.randint(101, 999)} passengers with their {cargo}.",
            f"How many passengers does the ferry {ship} carry?",
        )

    def typed_loosely(self, seed):
        return [
            self.text,
            self.text.upper().rstrip("."),
            self.text.replace("passengers", "pasengers").replace("The ", "").replace("their ", ""),
        ][seed % 3]


class InThisProcess(FormatReader):
    pass


class Biased:
    """The real reranker, but for its dislike of ferries."""

    def score(self, query, texts):
        return [
            score - 40 * ("carries" in text)
            for score, text in zip(reranker_for(DEFAULT_RERANKER).score(query, texts), texts, strict=True)
        ]


def scanned(text):
    picture = pypdfium2.PdfDocument(drawn([text]))[0].render().to_pil()
    return drawn(lambda canvas: canvas.drawImage(ImageReader(picture), 0, 0, 595, 842))


def rivals(fact, count=5):
    """Short texts in the question's very words."""
    return {
        f"{fact.ship}-{n}.md": f"{fact.question} Visitor {n} asked the {WORDS[n]} desk. " + prose(n, 1, 3)
        for n in range(count)
    }


FILES = {
    None: lambda fact: {f"{fact.ship}.md": fact.text},
    "absent": lambda fact: {f"{fact.ship}.md": f"The ferry {fact.ship} carries 7 passengers."},
    "skipped": lambda fact: {f".drafts/{fact.ship}.md": fact.text},
    "unreadable": lambda fact: {f"{fact.ship}.pdf": drawn([fact.text], encrypt="secret")},
    "scanned": lambda fact: {f"{fact.ship}.pdf": scanned(fact.text)},
    "stale": lambda fact: {f"{fact.ship}.md": "Nothing yet."},
    "reading": lambda fact: {
        f"{fact.ship}.html": f"<html><body><p>A ferry sails.</p><!-- {fact.text} --></body></html>"
    },
    "chunking": lambda fact: {f"{fact.ship}.md": f"{fact.text}\n\n## Stores\n\n{prose(fact.ship, 1, 1)}"},
    "ranking": lambda fact: {f"{fact.ship}.md": fact.text} | rivals(fact),
    "context": lambda fact: {f"{fact.ship}.md": f"{fact.text} {prose(1, 1, 12)}"} | rivals(fact, 1),
    "generation": lambda fact: {f"{fact.ship}.md": f"{fact.text} The ferry is painted blue."},
}
OPENING = {
    "ranking": {"reranker": Biased()},
    "context": {"llm": Scripted("NOT IN THE DOCUMENTS", window=600)},
    "refusal": {"tuning": Tuning(caution=30)},
    "generation": {"llm": Scripted("The ferry is painted blue.")},
    "scanned": {"reader": InThisProcess()},
}
STAGES = [*FILES, "filter", "access", "retrieval", "refusal"]


def diagnoses(stage, folder):
    facts = [Fact.seeded(seed, stage) for seed in SEEDS]
    docs = write(folder / "docs", {f"other-{n}.md": prose(n) for n in range(4)})
    for fact in facts:
        write(docs, FILES.get(stage, FILES[None])(fact))
    with openbook.open(folder / "index", **OPENING.get(stage, {})) as book:
        book.add(docs, embed=stage != "retrieval")
        for seed, fact in enumerate(facts):
            question, expect, options = fact.question, fact.typed_loosely(seed), {}
            if stage == "stale":
                write(docs, {f"{fact.ship}{'-new' * (seed % 2)}.md": fact.text})
            elif stage == "chunking":
                expect = f"{fact.text} Stores {prose(fact.ship, 1, 1)}"
            elif stage == "filter":
                options = {"where": f"name!={fact.ship}.md"}
            elif stage == "access":
                book.allow(docs / f"{fact.ship}.md", "group:crew")
                options = {"principals": ["group:guests"], "reveal": True}
            elif stage == "retrieval":
                question = "How many people fit aboard?"
            yield (book.trial() if stage == "stale" else book).why(question, expect, **options)


def test_why_names_the_stage_of_an_injected_fault(models, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "find_spec", lambda _: None)  # As if the ocr extra were not installed.
    found = [(stage, each) for stage in STAGES for each in diagnoses(stage, tmp_path / str(stage))]
    wrong = Counter((stage, each.stage) for stage, each in found if each.stage != stage)
    print(f"{len(found) - wrong.total()} of {len(found)} named rightly; the others: {dict(wrong)}")
    assert sum(stage is not None for stage, _ in found) >= 100 and wrong.total() <= 0.05 * len(found), wrong
    assert all(each.remedy for _, each in found if each.stage)


def test_to_others_a_forbidden_or_unindexed_file_is_a_missing_one(book, docs):
    fact = Fact.seeded(0, "")
    book.add(write(docs, {"open.md": "The ferry is blue."}))

    def seen():
        found = [
            book.why(fact.question, *expect, **named, principals=["guest"])
            for expect, named in (([fact.text], {}), ([], {"document": "secret.md"}))
        ]
        return [(each.stage, each.summary, each.remedy, each.ranks, each.evidence, each.hits) for each in found]

    missing = seen()
    write(docs, {"secret.md": fact.text, ".hidden.md": fact.text})
    assert seen() == missing and missing[0][0] == "absent"
    book.allow(docs / "secret.md", "crew")
    book.sync()
    assert seen() == missing


def test_the_command_shows_ranks_rivals_and_a_remedy(run, handbook):
    words = ["why", "How long is the refund window?", "--index", handbook.location]
    shown = run(*words, "--document", "shipping").stdout
    assert all(part in shown for part in ("Lost at: ranking", "Remedy", "keyword", "Outranked by", "refunds.md"))
    found = json.loads(run(*words, "--expect", "full refund within 30 DAYS", "--json").stdout)
    assert found["stage"] is None and names(hit["document"] for hit in found["evidence"]) == ["refunds.md"]
    assert run(*words).exit_code == 2


@pytest.mark.parametrize("expect", ["", " ", "x" * 10_000])
def test_an_empty_or_huge_expectation_is_refused(handbook, expect):
    with pytest.raises(openbook.UsageError):
        handbook.why("How long?", expect)


def test_a_word_within_another_or_a_misspelt_document_is_absent(book, docs):
    book.add(write(docs, {"tutorial.md": "We trust the mirror."}), embed=False)
    assert book.why("What is it?", "Rust", answer=False).stage == "absent"
    assert "Did you mean tutorial.md?" in book.why("What is it?", document="tutorail.md", answer=False).summary
