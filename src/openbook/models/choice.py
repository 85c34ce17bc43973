"""Finds the model that a name stands for."""

from openbook.models.local import LocalEmbedder, LocalGenerator, LocalReranker
from openbook.models.protocols import Embedder, Generator, Reranker


def embedder_for(chosen: Embedder | str) -> Embedder:
    return LocalEmbedder(chosen) if isinstance(chosen, str) else chosen


def reranker_for(chosen: Reranker | str) -> Reranker:
    return LocalReranker(chosen) if isinstance(chosen, str) else chosen


def generator_for(chosen: Generator | str) -> Generator:
    return LocalGenerator(chosen) if isinstance(chosen, str) else chosen
