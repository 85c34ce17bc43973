"""All of retrieval, top to bottom."""

from dataclasses import dataclass

from openbook.language.query import term_groups
from openbook.models import Embedder, Reranker
from openbook.retrieval.fusion import fuse
from openbook.retrieval.query import Query, Ranked
from openbook.retrieval.tracing import Tracer
from openbook.store import Match, View

CANDIDATES = 100
RERANK_DEPTH = 20
FUSED_WEIGHT = 12


@dataclass(frozen=True)
class Retriever:
    embedder: Embedder
    reranker: Reranker

    def retrieve(self, view: View, query: Query, trace: Tracer) -> list[Ranked]:
        depth = max(CANDIDATES, query.k)
        groups = term_groups(query.text, view.languages()) if query.mode != "vector" else []
        by_words = trace.matches("keyword", view.match_words(groups, depth))
        by_meaning = trace.matches("vector", self._by_meaning(view, query, depth))
        weight = {"hybrid": 0.5 if by_meaning else 0, "keyword": 0, "vector": 1}[query.mode]
        fused = trace.matches("fuse", fuse(by_words, by_meaning, view.match_documents(groups, depth), weight, depth))
        fused = fused[: max(query.k, RERANK_DEPTH)]
        ranked = [Ranked(s, m.score) for s, m in zip(view.passages([m.id for m in fused]), fused, strict=True)]
        if query.rerank and ranked:
            logits = self.reranker.score(query.text, [r.stored.passage.model_text for r in ranked[:RERANK_DEPTH]])
            top = [Ranked(r.stored, logit + FUSED_WEIGHT * r.score, logit) for r, logit in zip(ranked, logits)]
            rest = [Ranked(r.stored, min(logits) + FUSED_WEIGHT * r.score) for r in ranked[RERANK_DEPTH:]]
            ranked = sorted(top, key=lambda r: -r.score) + rest
            trace.record("rerank", ranked)
        return ranked[: query.k]

    def _by_meaning(self, view: View, query: Query, depth: int) -> list[Match]:
        counts, stored = view.counts(), view.embedder()
        if query.mode == "keyword" or counts.passages == counts.without_vector:
            return []
        if not stored or stored.identity != self.embedder.identity:
            return []
        return view.match_vector(self.embedder.embed_query(query.text), depth)
