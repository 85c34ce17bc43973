"""Writes a starter set of questions from the documents themselves."""

import random
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from openbook.answering.excerpts import find_words
from openbook.book import Book
from openbook.errors import ReadError, UsageError
from openbook.evaluation.speaking import Speaker
from openbook.language.facts import words_of
from openbook.language.query import content_terms
from openbook.language.sentences import sentence_spans
from openbook.readers.own_output import marked
from openbook.records import Passage, Progress
from openbook.retrieval.conversation import subject_terms

MOST_QUESTIONS = 2000
_TRIES_EACH = 6
_UNANSWERABLE = 0.15
_NEEDS_ITS_TEXT = re.compile(
    r"\b(?:this|these|those|he|she|it|they|his|her|its|their|them|above|following|mentioned|here|I|my)\b"
    r"|\b(?:the|that) (?:text|passage|article|paragraph|sentence|author|speaker|document|person|name of the)\b"
    r"|\bmain (?:idea|topic)",
    re.IGNORECASE,
)
_OPENS_WELL = re.compile(r"(?:\w+ )?(?:wh\w+|how)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<= )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b")
_STRANGERS = (
    "Paraguay",
    "Bhutan",
    "Tromsø",
    "Mombasa",
    "Ingrid Okafor",
    "Tomas Lindqvist",
    "Halvorsen Freight",
    "Brightwater University",
)


def write_questions(
    book: Book, count: int = 30, *, seed: int = 0, progress: Callable[[Progress], None] = lambda _: None, **scope: Any
) -> list[dict[str, Any]]:
    """Fewer than `count` if the documents give no more. `scope` is `where` and `principals`."""
    if not 1 <= count <= MOST_QUESTIONS:
        raise UsageError(f"The number of questions must be from 1 to {MOST_QUESTIONS:,}, not {count}.")
    speaker, wanted = Speaker(book.pipeline), count - int(count * _UNANSWERABLE)
    written: dict[frozenset[str], dict[str, Any]] = {}
    progress(Progress("asking", 0, wanted))
    for _, (document, passage, sentence) in zip(
        range(_TRIES_EACH * count), _sentences(book, seed, scope), strict=False
    ):
        if case := _case_about(speaker, passage, sentence):
            written.setdefault(frozenset(content_terms(case["question"])), case | {"document": document})
            progress(Progress("asking", len(written), wanted))
        if len(written) == wanted:
            break
    progress(Progress("asking", wanted, wanted))
    cases = list(written.values())
    room = count - wanted if len(cases) == wanted else round(len(cases) * _UNANSWERABLE)
    unanswerable = _unanswerable(book, [case["question"] for case in cases], scope)[:room]
    return [marked(case | {"model_written": True}, "questions") for case in cases + unanswerable]


def _sentences(book: Book, seed: int, scope: dict[str, Any]) -> Iterator[tuple[str, Passage, str]]:
    """One from each document in turn, so that a long one does not crowd out the rest."""
    chance = random.Random(seed)

    def of(name: str) -> Iterator[tuple[str, Passage, str]]:
        try:
            passages = book.passages(name, principals=scope.get("principals"))
        except ReadError:
            return
        blocks = [(p, p.text[s.start : s.end]) for p in passages for s in p.spans if s.kind in ("paragraph", "list")]
        found = [
            (name, p, text[start:end])
            for p, text in blocks
            for start, end in sentence_spans(text)
            if 40 < end - start < 400
        ]
        chance.shuffle(found)
        # One with a name or a figure has a short answer.
        yield from sorted(found, key=lambda each: all(word.kind in ("plain", "opening") for word in words_of(each[2])))

    waiting = [of(document.name) for document in book.documents(**scope) if document.passages]
    chance.shuffle(waiting)
    while waiting:
        if found := next(stream := waiting.pop(0), None):
            waiting.append(stream)
            yield found


def _case_about(speaker: Speaker, passage: Passage, sentence: str) -> dict[str, Any] | None:
    text = f"{' > '.join(passage.headings[-2:])}: {' '.join(sentence.split())}".removeprefix(": ")
    said = speaker.say("Write one question that this text answers, and nothing else.", [text])
    question = said.strip().rpartition("\n")[2].strip(' "*')
    about = subject_terms(question)
    stands_alone = question.endswith("?") and _OPENS_WELL.match(question) and not _NEEDS_ITS_TEXT.search(question)
    if not stands_alone or len(about & content_terms(text)) < 2:
        return None
    # Read with its whole passage, the question must lead back to the same sentence.
    span = find_words(speaker.answer(question, [passage.model_text]).strip(" ."), sentence)
    answer = " ".join(sentence[slice(*span)].split()) if span else ""
    is_given_away = len(content_terms(answer) - content_terms(question)) <= len(content_terms(answer)) / 2
    return None if is_given_away else {"question": question, "answer": answer, "quote": " ".join(sentence.split())}


def _unanswerable(book: Book, questions: list[str], scope: dict[str, Any]) -> list[dict[str, Any]]:
    """The same questions, about someone or somewhere that no document names."""
    strangers = [
        name
        for name in _STRANGERS
        if not book.search(max(name.split(), key=len), 1, mode="keyword", rerank=False, **scope)
    ]
    if not strangers:
        return []
    embedder = book.pipeline.retriever.embedder
    vectors, swapped, extended = embedder.embed_passages(strangers), [], []
    for at, question in enumerate(questions):
        if name := _NAME.search(question):
            likest = strangers[int(np.argmax(vectors @ embedder.embed_passages([name[0]])[0]))]
            swapped.append(question.replace(name[0], likest))
        else:
            extended.append(
                f"According to {strangers[-1 - at % min(4, len(strangers))]}, {question[0].lower()}{question[1:]}"
            )
    return [{"question": question, "unanswerable": True} for question in dict.fromkeys(swapped + extended)]
