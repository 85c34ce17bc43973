"""The candidates of one query, and the steps that change their order."""

import heapq
import statistics
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from openbook.models import Reranker
from openbook.retrieval.hops import named_in
from openbook.retrieval.query import EXACT_BONUS, Query, Ranked
from openbook.retrieval.skimming import Skimmer
from openbook.retrieval.tuning import Tuning
from openbook.store import Match, View

_HOP_SOURCES = 2
_HOPS_EACH = 3
_STEP = 4
_NEAREST = 3
_CONTESTED = 5  # So many are read at once, and reranking goes on for as long as another may get among them.


class Ranking:
    def __init__(
        self, view: View, query: Query, fused: list[Match], held: Counter[int], depth: int, tuning: Tuning
    ) -> None:
        """`held` counts the literals in each text. Only the first `depth` candidates are fetched."""
        self._view, self._query, self._held, self._tuning = view, query, held, tuning
        self._fused = {match.text_id: match for match in fused}
        self._entries: dict[int, Ranked] = {}  # By text id.
        self._take(sorted(fused, key=lambda match: -held[match.text_id])[:depth])

    def best(self) -> list[Ranked]:
        return [self._with_bonus(text) for text in self._order()]

    def rerank(self, reranker: Reranker, by_meaning: list[Match]) -> int:
        """Let the reranker read the best passages, and look at those that may still beat them. Returns how many."""
        tuning, order = self._tuning, self._order()
        # An exact match comes first whatever it scores, and one that is near in meaning may say it in other words.
        whole = {*order[:_CONTESTED], *self._held, *(match.text_id for match in by_meaning[:_NEAREST])}
        skimmed = set(order) - whole if self._query.may_skim else set()
        least = max(min(tuning.least_reranked, tuning.most_reranked), 1)
        cut = max(entry.score for entry in self._entries.values()) - tuning.rerank_margin
        doubtful = [text for text in order[least : tuning.most_reranked] if self._entries[text].score >= cut]
        seen = order[:least]
        self._read(reranker, seen, skimmed)
        for start in range(0, len(doubtful), _STEP):
            # Relevance falls along the order, so the last few that were seen tell what to hope for from the next.
            hope, bar = statistics.fmean(map(self._reranked, seen[-_STEP:])) + tuning.rerank_slack, self._bar(seen)
            batch = [
                t for t in doubtful[start : start + _STEP] if hope + tuning.fused_weight * self._first_score(t) >= bar
            ]
            self._read(reranker, batch, skimmed)
            seen += batch
        while promising := self._worth_reading(seen):
            self._read(reranker, promising)
        floor = min(map(self._reranked, seen))
        for text in set(order).difference(seen):
            self._score(text, floor + tuning.fused_weight * self._entries[text].score)
        return len(seen)

    def hop(self, reranker: Reranker) -> None:
        """Lift what the question names, and then what the best passages name."""
        asked_about = named_in(self._view, self._query.text)[: 2 * _HOPS_EACH]
        # With one, the question is about something in that document, and its opening has no special claim.
        if len({match.document_id for match in asked_about}) > 1:
            for text in self._bring_in(reranker, asked_about):
                self._score(text, self._entries[text].score + self._tuning.named_bonus)
        before = dict(self._entries)
        for source in [before[text] for text in self._order()[:_HOP_SOURCES]]:
            named = [
                match for match in named_in(self._view, source.stored.passage.text) if match.id != source.stored.id
            ]
            named.sort(key=lambda match: -self._first_score(match.text_id))
            for text in self._bring_in(reranker, named[:_HOPS_EACH]):
                own = before.setdefault(text, self._entries[text]).score
                lifted = own + self._tuning.hop_share * (source.score - own)
                self._score(text, max(self._entries[text].score, lifted))

    def lift_neighbours(self) -> None:
        """Evidence comes in runs: what stands next to a good passage, in the same section, is likelier to count."""
        scores = {_spot(entry, 0): entry.score for entry in self._entries.values()}
        for text, entry in list(self._entries.items()):
            best = max(scores.get(_spot(entry, step), entry.score) for step in (-1, 0, 1))
            self._score(text, entry.score + self._tuning.neighbour_share * (best - entry.score))

    def _reranked(self, text: int) -> float:
        """The reranker's part of the score."""
        return self._entries[text].score - self._tuning.fused_weight * self._first_score(text)

    def _first_score(self, text: int) -> float:
        return self._fused[text].score if text in self._fused else 0

    def _take(self, matches: Iterable[Match]) -> None:
        new = [self._fused.get(match.text_id, match) for match in matches if match.text_id not in self._entries]
        for match, stored in zip(new, self._view.passages([match.id for match in new]), strict=True):
            self._entries[match.text_id] = Ranked(
                stored, self._first_score(match.text_id), literals=self._held[match.text_id]
            )

    def _bring_in(self, reranker: Reranker, matches: list[Match]) -> list[int]:
        self._take(matches)
        texts = list(dict.fromkeys(match.text_id for match in matches))
        self._read(reranker, [text for text in texts if self._entries[text].relevance is None])
        return texts

    @cached_property
    def _skimmer(self) -> Skimmer:
        return Skimmer(f"{self._query.text} {self._query.in_conversation}")

    def _bar(self, seen: list[int]) -> float:
        """The score that gets a passage among the contested places."""
        return min(heapq.nlargest(_CONTESTED, (self._entries[text].score for text in seen)))

    def _worth_reading(self, seen: list[int]) -> list[int]:
        """Those that were only skimmed, and came near the bar."""
        near = self._bar(seen) - self._tuning.skim_slack
        return [text for text in seen if self._entries[text].relevance is None and self._entries[text].score >= near]

    def _read(self, reranker: Reranker, texts: list[int], skimmed: Collection[int] = ()) -> None:
        if not texts:
            return
        whole = {text: self._entries[text].stored.passage for text in texts}
        skims = {text: self._skimmer.skim(whole[text]) for text in texts if text in skimmed}
        passages = [skims.get(text) or whole[text].model_text for text in texts]
        logits = reranker.score(self._query.text, passages)
        in_conversation = (
            reranker.score(self._query.in_conversation, passages) if self._query.in_conversation else logits
        )
        for text, logit, other in zip(texts, logits, in_conversation, strict=True):
            score = (logit + other) / 2 + self._tuning.fused_weight * self._first_score(text)
            # Relevance is to the question alone, or an earlier turn's evidence would pass for an answer to anything.
            self._entries[text] = replace(
                self._entries[text], score=score, relevance=None if skims.get(text) else logit
            )

    def _score(self, text: int, score: float) -> None:
        self._entries[text] = replace(self._entries[text], score=score)

    def _order(self) -> list[int]:
        return sorted(self._entries, key=lambda text: (-self._held[text], -self._entries[text].score, text))

    def _with_bonus(self, text: int) -> Ranked:
        entry = self._entries[text]
        return replace(entry, score=entry.score + EXACT_BONUS * entry.literals) if entry.is_exact else entry


def _spot(entry: Ranked, step: int) -> tuple[str, tuple[str, ...], int]:
    return entry.stored.document.name, entry.stored.passage.headings, entry.stored.position + step
