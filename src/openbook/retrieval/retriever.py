"""All of retrieval, top to bottom."""

from dataclasses import dataclass, field, replace

from openbook.language.detection import is_english_question, is_foreign, is_in_another_script
from openbook.language.query import also_in_paths, term_groups
from openbook.models import Embedder, Reranker, knows_only_english
from openbook.retrieval.exact import exact_matches
from openbook.retrieval.fusion import blend, fuse
from openbook.retrieval.query import Query, Ranked
from openbook.retrieval.ranking import Ranking
from openbook.retrieval.tracing import Tracer
from openbook.retrieval.tuning import Tuning
from openbook.store import Match, View

_TELLING_MATCHES = 3


@dataclass(frozen=True)
class Retriever:
    embedder: Embedder
    reranker: Reranker
    tuning: Tuning = field(default_factory=Tuning)

    def retrieve(self, view: View, query: Query, trace: Tracer) -> list[Ranked]:
        tuning = self.tuning
        exact, held = exact_matches(view, query.text if query.mode != "vector" else "", query.k)
        fused, by_meaning, foreign = self._first_stage(view, query, exact, trace)
        if query.others:
            unseen = Tracer(view, shown=0)
            others = [(self._first_stage(view, replace(query, text=t), [], unseen)[0], w) for t, w in query.others]
            fused = blend([(fused, 1), *others])
        trace.matches("fuse", fused, f"with {len(query.others)} more searches" if query.others else "")

        ranking = Ranking(view, query, fused, held, max(query.k, tuning.most_reranked if query.rerank else 0), tuning)
        if fused and query.rerank and foreign and knows_only_english(self.reranker):
            trace.record("rerank", note="left out, since the reranker reads only English")
        elif fused and query.rerank:
            read = ranking.rerank(self.reranker, by_meaning)
            trace.record("rerank", ranking.best(), f"{read} passages")
            if tuning.hop_share:
                ranking.hop(self.reranker)
            ranking.lift_neighbours()
            trace.record("hop", ranking.best())
        return ranking.best()[: query.k]

    def _first_stage(
        self, view: View, query: Query, exact: list[Match], trace: Tracer
    ) -> tuple[list[Match], list[Match], bool]:
        """The fused ranking, the one by meaning, and whether the search is in another language than English."""
        depth = max(self.tuning.candidates, query.k)
        groups = also_in_paths(term_groups(query.text, view.languages())) if query.mode != "vector" else []
        by_words = trace.matches("keyword", view.match_words(groups, depth))
        foreign = _is_foreign_search(view, query.text, by_words)
        by_meaning = trace.matches("vector", *self._by_meaning(view, query, depth, foreign))
        fused = fuse(by_words, by_meaning, view.match_documents(groups, depth), exact, self.tuning, depth)
        return fused, by_meaning, foreign

    def _by_meaning(self, view: View, query: Query, depth: int, foreign: bool) -> tuple[list[Match], str]:
        counts, stored = view.counts(), view.embedder()
        if query.mode == "keyword" or not counts.passages:
            return [], ""
        note = f"{counts.without_vector:,} passages have no vector yet" if counts.without_vector else ""
        if counts.passages == counts.without_vector:
            return [], note
        if not stored or stored.identity != self.embedder.identity:
            return [], "left out, since the vectors are another embedder's until the next sync"
        if foreign and query.mode == "hybrid" and knows_only_english(self.embedder):
            return [], "left out, since the embedder reads only English"
        return view.match_vector(self.embedder.embed_query(query.text), depth), note


def _is_foreign_search(view: View, query: str, by_words: list[Match]) -> bool:
    """A query is too short to tell its language, but the documents that share its words are not."""
    if is_in_another_script(query):
        return True
    if is_english_question(query) or not any(map(is_foreign, view.languages())):
        return False
    best = view.passages([match.id for match in by_words[:_TELLING_MATCHES]])
    votes = [
        match.score * (1 if is_foreign(s.document.language) else -1) for s, match in zip(best, by_words, strict=False)
    ]
    return sum(votes) > 0
