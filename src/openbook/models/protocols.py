"""What openbook needs of each kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def knows_only_english(model: object) -> bool:
    """Any model may say so with an attribute of this name. It is then kept away from other languages."""
    return bool(getattr(model, "knows_only_english", False))


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """What the index remembers, to load the same model next time."""

    @property
    def identity(self) -> str:
        """Differs whenever the vectors would. An index never holds vectors of two identities."""

    @property
    def window(self) -> int:
        """The most tokens of a passage that the model reads at once."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """One row a text."""

    def embed_query(self, text: str) -> Vectors: ...


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """The log-odds that each text answers the query."""


class Verifier(Protocol):
    def entailment(self, claim: str, premises: Sequence[str]) -> list[float]:
        """The log-odds that each premise entails the claim."""


@dataclass(frozen=True, slots=True)
class Generation:
    text: str
    confidence: float
    """The probability that the model gave to the whole text."""


class Generator(Protocol):
    @property
    def window(self) -> int:
        """The most tokens that a prompt may have."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def generate(self, prompt: str) -> Generation: ...
