"""Embedders and rerankers of any other architecture, through the `sentence-transformers` extra."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from openbook.errors import ModelError
from openbook.models.prefixes import prefixes_of
from openbook.models.protocols import Vectors


def _load(kind: str, name: str) -> Any:
    import sentence_transformers

    load = getattr(sentence_transformers, kind)
    try:
        try:
            return load(name, local_files_only=True)
        except OSError, ValueError:
            return load(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"sentence-transformers cannot load {name}: {str(error).splitlines()[0]}") from error


class TorchEmbedder:
    def __init__(self, name: str) -> None:
        self.name, self.identity = name, f"sentence-transformers {name}"

    @cached_property
    def _model(self) -> Any:
        model = _load("SentenceTransformer", self.name)
        if not any(model.prompts.values()):
            model.prompts = dict(zip(("query", "document"), prefixes_of(self.name), strict=True))
        return model

    @cached_property
    def window(self) -> int:
        prompt = self._model.prompts.get("document") or self._model.prompts.get("passage") or ""
        return int(min(self._model.max_seq_length, 8192)) - len(self._model.tokenizer(prompt)["input_ids"])

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        encoded = (
            self._model.tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"] if texts else []
        )
        return list(map(len, encoded))

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return np.asarray(self._model.encode_document(list(texts), show_progress_bar=False), np.float32)

    def embed_query(self, text: str) -> Vectors:
        return np.asarray(self._model.encode_query(text, show_progress_bar=False), np.float32)


class TorchReranker:
    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _model(self) -> Any:
        return _load("CrossEncoder", self._name)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        pairs = [(query, text) for text in texts]
        return [
            float(logit) for logit in self._model.predict(pairs, activation_fn=lambda raw: raw, show_progress_bar=False)
        ]
