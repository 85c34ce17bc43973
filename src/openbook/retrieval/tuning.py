"""The numbers that retrieval runs on. One set serves every corpus; docs/retrieval.md shows what each stage adds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Tuning:
    candidates: int = 100
    """How many passages each first stage gives."""
    meaning_weight: float = 0.5
    """The vectors' share of the fused score. The keywords have the rest."""
    document_weight: float = 0.3
    """How much the whole document's keyword score adds to it."""
    least_reranked: int = 8
    most_reranked: int = 20
    rerank_margin: float = 0.7
    """A passage whose fused score is further than this behind the best is not worth reranking."""
    fused_weight: float = 8
    """What the fused score counts for, beside the reranker's log-odds."""
    hop_share: float = 0.5
    """A named passage makes up this share of its gap to the passage that names it."""
    named_bonus: float = 4
    """For each of several documents that the question itself names."""
    neighbour_share: float = 0.45
    """A passage makes up this share of its gap to a better one right beside it."""
    rerank_slack: float = 6
    """How much more relevant than the last few, in log-odds, the next passage to rerank is hoped to be."""
    skim_slack: float = 1
    """How much more relevant than its skim, in log-odds, a whole passage is hoped to be."""
    caution: float = 0
    """Added to the relevance, in log-odds, that an answer needs. More of it means more abstentions."""
    passage_size: int | None = None
    """The most characters in a passage, if not the index's. A change makes the next sync cut and embed all again."""

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Tuning:
        return cls(**{name: value for name, value in saved.items() if name in cls.__dataclass_fields__})
