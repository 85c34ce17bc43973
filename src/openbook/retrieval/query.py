"""What goes into retrieval, and what comes out."""

from dataclasses import dataclass
from typing import Literal, get_args

from openbook.errors import UsageError
from openbook.store import Stored

Mode = Literal["hybrid", "keyword", "vector"]
MOST_CHARACTERS = 20_000
MOST_HITS = 1000
EXACT_BONUS = 100  # More than any two scores differ by otherwise.


@dataclass(frozen=True)
class Query:
    text: str
    k: int = 10
    mode: Mode = "hybrid"
    rerank: bool = True
    may_skim: bool = False
    """Whether the reranker may judge doubtful passages by a part of their words."""
    own_words: str = ""
    """What the user typed, if `text` is a follow-up that was made to stand alone."""
    others: tuple[tuple[str, float], ...] = ()
    """More texts to search for, each with its weight beside the 1 of `text`."""
    in_conversation: str = ""
    """The user's last two turns together. The reranker reads this too."""

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise UsageError("The question is empty. Say what you are looking for.")
        if len(self.text) > MOST_CHARACTERS:
            raise UsageError(f"The question has {len(self.text):,} characters, over the limit of {MOST_CHARACTERS:,}.")
        if not isinstance(self.k, int) or not 1 <= self.k <= MOST_HITS:
            raise UsageError(f"k must be a whole number from 1 to {MOST_HITS:,}, not {self.k!r}.")
        if self.mode not in get_args(Mode):
            raise UsageError(f"The mode must be hybrid, keyword or vector, not {self.mode!r}.")


@dataclass(frozen=True)
class Ranked:
    stored: Stored
    score: float
    relevance: float | None = None
    """The reranker's log-odds that the passage answers the question, if it read all of the passage."""
    literals: int = 0
    """How many of the question's quoted phrases and rare identifiers it holds."""

    @property
    def is_exact(self) -> bool:
        return self.literals > 0

    @property
    def model_score(self) -> float:
        """The score without what exact matches add."""
        return self.score - EXACT_BONUS * self.literals
