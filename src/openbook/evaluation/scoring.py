"""Asks one question, and scores what each stage made of it."""

import re
from dataclasses import dataclass, field
from typing import Any

from openbook.answering.judging import yes_or_no
from openbook.book import Book
from openbook.diagnosis.matching import Expected
from openbook.errors import ModelError
from openbook.evaluation.cases import Case
from openbook.evaluation.labels import Labels
from openbook.evaluation.metrics import answer_scores, ranking_scores
from openbook.evaluation.runs import Result
from openbook.evaluation.speaking import Speaker
from openbook.models.chat.fencing import fenced
from openbook.records import Answer, Diagnosis

_NAIVE_HITS = 5
_MARKS = re.compile(r"\[(?:\d+|unsupported|unchecked)\]")
_JUDGE = "Does the reply answer the question rightly, going by the expected answer? Reply with one word: YES or NO."


def diagnosed(book: Book, case: Case, *, answer: bool, **scope: Any) -> Diagnosis:
    best = max(case.documents, key=case.documents.__getitem__, default=None)
    document = best if len(case.documents) == 1 or not case.evidence else None
    expect = [text[:5000] for text in case.evidence]
    return book.why(case.question, expect, document=document, history=case.history, answer=answer, **scope)


def reply_scores(case: Case, answer: Answer) -> dict[str, float]:
    if case.unanswerable:
        return {"right_refusals": float(answer.abstained)}
    scores = {"wrong_refusals": float(answer.abstained)}
    if case.answers:
        text = "" if answer.abstained else _MARKS.sub("", answer.text)
        scores |= answer_scores(answer.short or text, text, case.answers)
    return scores


@dataclass(frozen=True)
class Scorer:
    book: Book
    answer: bool
    baselines: bool
    judge: bool
    scope: dict[str, Any] = field(default_factory=dict)

    def score(self, case: Case) -> Result:
        result = Result(case.key, case.question, tuple(dict.fromkeys((*case.answers, *case.quotes, *case.documents))))
        if not case.is_labelled:
            if self.answer:
                self._score_answer(case, self.book.ask(case.question, history=case.history, **self.scope), result)
            return result
        found, labels = diagnosed(self.book, case, answer=self.answer, **self.scope), Labels(case)
        result.scores |= ranking_scores(labels.ranking(found.hits), labels.gains)
        if found.answer:
            met = [labels.of(hit) for hit in found.context]
            result.scores["context_recall"] = len({label for each in met for label in each}) / len(labels.gains)
            result.scores |= {"context_precision": sum(map(bool, met)) / len(met)} if met else {}
            if cited := [bool(labels.met_by(c.quote, [c.document])) for c in found.answer.citations]:
                result.scores["citation_precision"] = sum(cited) / len(cited)
            self._score_answer(case, found.answer, result)
        # Any of several relevant documents will do, and a right answer may rest on other evidence than the labelled.
        is_right = result.scores.get(
            "right", result.scores.get("citation_precision", 0 if self.answer else result.scores["recall@10"])
        )
        if not is_right and found.stage:
            result.stage, result.summary, result.remedy = found.stage, found.summary, found.remedy
        elif not is_right and "right" in result.scores:
            result.stage, result.summary = "generation", "The reply cites the evidence, but lacks the expected answer."
        if self.baselines:
            self._score_baselines(case, labels, found, result)
        return result

    def _score_answer(self, case: Case, answer: Answer, result: Result) -> None:
        result.reply = answer.text
        result.scores |= reply_scores(case, answer)
        if checked := [claim.status == "supported" for claim in answer.claims if claim.status != "unchecked"]:
            result.scores["faithfulness"] = sum(checked) / len(checked)
        elif answer.citations and not answer.claims:
            quotes = " ".join(" ".join(citation.quote for citation in answer.citations).split())
            result.scores["faithfulness"] = float((answer.short or "") in quotes)
        for stage in answer.trace.stages:
            result.seconds[stage.name] = result.seconds.get(stage.name, 0) + stage.seconds
            result.tokens[stage.name] = result.tokens.get(stage.name, 0) + stage.tokens_in + stage.tokens_out
        if case.unanswerable and not answer.abstained:
            result.stage, result.summary = "no refusal", "The question is labelled unanswerable, but was answered."
        if self.judge and (expected := case.answers or case.quotes):
            verdict = False if answer.abstained else self._judgement(case.question, expected, answer.text)
            result.scores |= {"failed_judgements": float(verdict is None)} | (
                {} if verdict is None else {"judged_right": float(verdict)}
            )

    def _judgement(self, question: str, expected: tuple[str, ...], reply: str) -> bool | None:
        texts = [fenced("question", question), fenced("expected-answer", "\n".join(expected)), fenced("reply", reply)]
        try:
            return yes_or_no(Speaker(self.book.pipeline).say(_JUDGE, texts))
        except ModelError:
            return None

    def _score_baselines(self, case: Case, labels: Labels, found: Diagnosis, result: Result) -> None:
        naive = self.book.search(case.question, _NAIVE_HITS, mode="vector", rerank=False, **self.scope)
        result.baselines["naive_rag"] = {"recall@5": ranking_scores(labels.ranking(naive), labels.gains)["recall@5"]}
        if not (self.answer and case.answers):
            return
        # A quote may be a few words that mean nothing without their passage.
        given = [hit.text for hit in found.evidence]
        given += [quote for quote in case.quotes if not any(map(Expected(quote).overlaps, given))]
        for name, texts in (
            ("no_retrieval", []),
            ("naive_rag", [hit.text for hit in naive]),
            ("labelled_evidence", given),
        ):
            said = Speaker(self.book.pipeline).answer(case.question, texts)
            result.baselines[name] = result.baselines.get(name, {}) | answer_scores(said, said, case.answers)
