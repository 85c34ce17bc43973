"""Embedders and rerankers on a server: Ollama, or one that speaks OpenAI's embeddings or /v1/rerank."""

import math
from collections.abc import Sequence

import numpy as np

from openbook.models.prefixes import prefixes_of
from openbook.models.protocols import Vectors
from openbook.models.servers import Server

_BATCH = 64


class RemoteEmbedder:
    # No server tells its tokenizer. These passages fit the smallest usual window, and Ollama is told to refuse
    # a longer one instead of cutting it.
    window = 380

    def __init__(self, name: str) -> None:
        self.name = self.identity = name
        self._server = Server.named(name)
        self._query_prefix, self._passage_prefix = prefixes_of(self._server.model)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """An estimate on the high side: one for every four bytes, and one more for each digit or sign."""
        return [
            math.ceil(len(text.encode()) / 4) + sum(not c.isalpha() and not c.isspace() for c in text) for text in texts
        ]

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        texts = [self._passage_prefix + text for text in texts]
        return np.concatenate([self._embed(texts[at : at + _BATCH]) for at in range(0, len(texts), _BATCH)])

    def embed_query(self, text: str) -> Vectors:
        return np.asarray(self._embed([self._query_prefix + text])[0])

    def _embed(self, texts: list[str]) -> Vectors:
        try:
            if self._server.is_ollama:
                rows = self._server.post("/api/embed", {"input": texts, "truncate": False})["embeddings"]
            else:
                reply = self._server.post("/embeddings", {"input": texts, "encoding_format": "float"})
                rows = [item["embedding"] for item in sorted(reply["data"], key=lambda item: item["index"])]
            vectors = np.array(rows, np.float32)
        except KeyError, TypeError, ValueError:
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise self._server.failure(f"did not give one vector for each text. Is {self._server.model} an embedder?")
        return vectors


class RemoteReranker:
    def __init__(self, name: str) -> None:
        self._server = Server.named(name)
        self._gives_log_odds = False

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        reply = self._server.post("/rerank", {"query": query, "documents": list(texts), "top_n": len(texts)})
        try:
            by_index = {result["index"]: float(result["relevance_score"]) for result in reply["results"]}
            scores = [by_index[at] for at in range(len(texts))]
        except KeyError, TypeError, ValueError:
            raise self._server.failure(
                f"did not give one score for each text. Is {self._server.model} a reranker?"
            ) from None
        # llama-server gives log-odds, and most others probabilities.
        self._gives_log_odds |= not all(0 <= score <= 1 for score in scores)
        return scores if self._gives_log_odds else [math.log((p + 1e-6) / (1 - p + 1e-6)) for p in scores]
